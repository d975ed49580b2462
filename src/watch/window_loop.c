/* Windows overlap, and each stall is to be closed in exactly one of them. Three times see to that:
 *
 *     judged_until   every stall that had ended by then is closed
 *     closed_start   so is every stall that had begun by then, even if it still goes on
 *     open_since     the start of the first stall that is open; 0 if none is
 *
 * Say that a stall is 100 ms, a request waits from 3.9 s to 4.3 s, and a window ends every 2 s. The
 * window that ends at 4.0 s shows the request still waiting. It is left open, and `judged_until`
 * moves only as far as its start. The next window goes back before that start, shows all of the
 * stall, and closes it. `judged_until` is then 6.0 s, and `closed_start` is 3.9 s.
 *
 * Invariants: `judged_until` and `closed_start` never go back. Only the recorder's process changes
 * them, from the verdict of a worker that has gone. The ring keeps all that the next window needs
 * unless it is full, and the client is told of any time that is dropped before it was judged. */
#include "watch/window_loop.h"

#include "base/invariant.h"
#include "ingest/ingest.h"
#include "present/open.h"
#include "watch/quick_search.h"
#include "watch/worker.h"

/* Windows overlap, so fewer of them cost less. */
#define BUSY_PERIOD_TIMES 2
/* What is only shown gets one part in this many of a CPU, as long as it stays this fresh. */
#define SHOWING_SHARE 16
#define SHOWING_PERIOD_MAX (3 * SECOND)
/* What is shown of a busy program is shortened to this many events. */
#define BUSY_SHOWN_EVENTS 15000
/* Events reach the ring a little late, so a window's last moments are judged again. */
#define UNSETTLED (SECOND / 4)
/* Up to this rate, the kernel's buffers hold what comes while symbols are being loaded. */
#define CALM_EVENTS_A_SECOND 300000

/* A server in which no request has stalled is searched for other stalls only as often as fits in
 * one part in this many of a CPU, unless so much time or so many events have gathered. */
#define QUIET_SHARE 1000
#define QUIET_PERIOD_MAX (60 * SECOND)
#define QUIET_EVENTS_MAX 200000

/* What a worker tells the recorder, in memory that they share. */
struct verdict {
    bool was_analysed, serves_requests;
    bool has_stall, is_open;
    nanos first_start, last_start; /* of its stalls */
    struct error failure;          /* "" if there was none */
};

struct window_loop {
    const struct window_client *client;
    const struct recording *recording;
    struct scratch *scratch;
    struct ring ring;
    struct worker worker;
    struct verdict *verdict;
    nanos judged_until, closed_start, open_since;
    nanos window_end;     /* of the last worker's */
    bool serves_requests; /* as the last analysis found */
    enum window_wish wish;
    bool is_last;
};

static struct label store_path(const struct scratch *scratch)
{
    return label("%s/window.ww", scratch->folder.text);
}

/* A stall that is not closed yet begins no sooner than this. */
static nanos earliest_stall(const struct window_loop *loop)
{
    const nanos earliest_new = loop->judged_until - loop->recording->request.stall;
    return loop->open_since ? MIN(loop->open_since, earliest_new) : earliest_new;
}

/* Events from here on are still to be judged or shown. */
static nanos needed_from(const struct window_loop *loop)
{
    const struct window_terms *terms = &loop->client->terms;
    return MIN(earliest_stall(loop) - terms->lead_up, loop->ring.end - terms->shown);
}

/* What was going on when a window began was judged in an earlier one, if they overlap. */
static struct trigger_terms trigger_terms_for(const struct window_loop *loop, nanos start)
{
    const bool overlaps = loop->worker.rested_at && start < loop->judged_until;
    return (struct trigger_terms){loop->recording->request.stall, loop->recording->thread,
                                  .since = loop->judged_until,
                                  .from = MAX(loop->closed_start, overlaps ? start : 0)};
}

/* Where the first stall could begin; or NANOS_MAX, if a quick search finds that there is none. */
static nanos first_possible_stall(struct window_loop *loop)
{
    const bool is_worth_searching =
        loop->serves_requests && !loop->open_since && ring_is_busy(&loop->ring);
    const struct trigger_terms terms = trigger_terms_for(loop, NANOS_MAX);
    nanos start = 0;
    if (is_worth_searching && quick_search(&loop->ring, &terms, &start))
        return start;
    return earliest_stall(loop);
}

/* Returns NANOS_MAX if the window is to be passed over. */
static nanos choose_start(struct window_loop *loop)
{
    const struct window_terms *terms = &loop->client->terms;
    /* Detail that comes in stretches is little, and a short window could have none of it. */
    const bool is_in_stretches =
        terms->shown && ring_lacks_detail_since(&loop->ring, needed_from(loop));
    if (loop->wish == WISH_WHOLE || !ring_is_busy(&loop->ring) ||
        (is_in_stretches && trace_saw(recorder_facts(loop->ring.recorder), CAPABILITY_COUNTS)))
        return needed_from(loop);
    const nanos stall = first_possible_stall(loop);
    const nanos for_stall = stall == NANOS_MAX ? NANOS_MAX : stall - terms->lead_up;
    const nanos for_showing =
        terms->shown ? ring_start_of_last(&loop->ring, BUSY_SHOWN_EVENTS) : NANOS_MAX;
    return MAX(MIN(for_stall, for_showing), needed_from(loop));
}

static bool stays_open(const struct window_loop *loop, const struct window *window)
{
    const struct window_terms *terms = &loop->client->terms;
    const struct trigger *trigger = &window->trigger;
    const nanos now = loop->ring.end;
    if (!trigger->longest.thread || loop->is_last)
        return false;
    const bool is_recent = trigger->goes_on || now <= trigger->last_end + terms->follow_up;
    const bool has_patience =
        now <= trigger->first_start + loop->recording->request.stall + terms->patience;
    /* If the ring is dropping what is needed, the next window could lack the stall's start. */
    const nanos needed = MAX(needed_from(loop), recorder_began(loop->ring.recorder));
    const bool has_room = ring_window_start(&loop->ring, needed) <= needed;
    return is_recent && has_patience && has_room;
}

static bool judge(struct window_loop *loop, struct window *window, struct error *error)
{
    struct verdict *verdict = loop->verdict;
    const nanos start = ring_window_start(&loop->ring, window->events.from);
    struct trigger_terms terms = trigger_terms_for(loop, start);
    /* The quick search found no stall that begins before a window that it has shortened. */
    if (window->events.from > earliest_stall(loop))
        terms.from = MAX(terms.from, start);
    window->trigger = trigger_find(window->analysis, &terms);
    window->is_open = stays_open(loop, window);
    *verdict = (struct verdict){.was_analysed = true,
                                .serves_requests = window->analysis->diagnosis.lead == JOB_REQUEST,
                                .has_stall = window->trigger.longest.thread != 0,
                                .is_open = window->is_open,
                                .first_start = window->trigger.first_start,
                                .last_start = window->trigger.last_start};
    return loop->client->take(loop->client->context, window, error);
}

/* Runs in the worker. */
static void examine(void *context)
{
    struct window_loop *loop = context;
    const struct window_client *client = loop->client;
    if (*loop->verdict->failure.text)
        return;
    struct analysis analysis = {0};
    struct window window = {{&loop->ring, choose_start(loop)}, &analysis, .is_open = false};
    if (window.events.from == NANOS_MAX)
        return;
    window.is_shortened = window.events.from > loop->ring.end - client->terms.shown;
    struct recorded recorded = recorded_in_window(&window.events);
    const struct ingest_source source = {replay_read, &recorded, .spares_disk = true};
    struct error error = {0};
    struct store *store =
        ingest_open_draft(&source, store_path(loop->scratch).text, client->choice, &error);
    const bool done = store && analysis_open(&analysis, store, client->choice, &error) &&
                      judge(loop, &window, &error);
    if (!done)
        loop->verdict->failure = error;
    draft_discard();
}

static void start_worker(struct window_loop *loop)
{
    const nanos oldest = ring_window_start(&loop->ring, needed_from(loop));
    loop->client->begin(loop->client->context, MAX(oldest - loop->judged_until, 0));
    *loop->verdict = (struct verdict){0};
    scratch_restore(loop->scratch, &loop->verdict->failure);
    loop->window_end = loop->ring.end;
    worker_start(&loop->worker, loop->ring.now, examine, loop);
}

/* A window that failed is not tried again, since it might fail for ever. The client is told. */
static void apply_verdict(struct window_loop *loop)
{
    const struct verdict *verdict = loop->verdict;
    const nanos window_end = loop->window_end;
    INVARIANT(verdict->has_stall || !verdict->is_open);
    if (verdict->was_analysed)
        loop->serves_requests = verdict->serves_requests;
    loop->open_since = verdict->is_open ? verdict->first_start : 0;
    nanos judged_until = window_end - UNSETTLED;
    if (verdict->is_open) {
        judged_until = verdict->first_start;
    } else if (verdict->has_stall) {
        judged_until = window_end;
        loop->closed_start = MAX(loop->closed_start, verdict->last_start);
    }
    loop->judged_until = MAX(loop->judged_until, judged_until);
}

static void reap_worker(struct window_loop *loop, bool wait)
{
    struct error *failure = &loop->verdict->failure;
    if (!worker_reap(&loop->worker, wait, failure))
        return;
    apply_verdict(loop);
    loop->client->end(loop->client->context, *failure->text ? failure : NULL);
}

/* Whether it is known without any analysis that none of a server's requests has stalled, and there
 * is no sign of another stall. */
static bool is_quiet_server(const struct window_loop *loop)
{
    const struct ring *ring = &loop->ring;
    const struct trace *facts = recorder_facts(ring->recorder);
    const bool wants_more = loop->client->terms.shown || loop->recording->thread ||
                            facts->counters[COUNTER_WHOLE_MACHINE] ||
                            loop->recording->request.command;
    const bool had_stall_lately =
        loop->open_since ||
        (loop->closed_start && ring->now - loop->closed_start < QUIET_PERIOD_MAX);
    /* Where requests come, their threads wake each other for no stall. */
    const bool may_have_other_stall =
        !loop->serves_requests && ring->long_sleeps.released_at >= loop->judged_until;
    if (wants_more || !ring->ports.count || had_stall_lately || may_have_other_stall)
        return false;
    if (trace_saw(facts, CAPABILITY_COUNTS))
        return recorder_stalled_at(ring->recorder) < loop->judged_until;
    return trace_saw(facts, CAPABILITY_ARRIVALS) && ring->asked_at < earliest_stall(loop);
}

static bool can_be_put_off(const struct window_loop *loop)
{
    const struct worker *worker = &loop->worker;
    const nanos period = worker->rested_at ? MIN(worker->cpu_time * QUIET_SHARE, QUIET_PERIOD_MAX)
                                           : QUIET_PERIOD_MAX;
    return is_quiet_server(loop) && loop->ring.now < worker->started_at + period &&
           ring_events_since(&loop->ring, loop->judged_until) < QUIET_EVENTS_MAX;
}

/* Time that has no detail cannot be analysed, and a source that counts has kept that of any stall.
 */
static void pass_over_left_out_time(struct window_loop *loop)
{
    const bool is_resting = !loop->worker.is_running && !loop->open_since;
    if (is_resting && !loop->client->terms.shown &&
        !ring_has_detail_since(&loop->ring, loop->judged_until))
        loop->judged_until = MAX(loop->judged_until, loop->ring.end - UNSETTLED);
}

static bool is_due(const struct window_loop *loop)
{
    const struct ring *ring = &loop->ring;
    const struct worker *worker = &loop->worker;
    if (worker->is_running || ring->tail.rounds.count == 0)
        return false;
    if (loop->wish == WISH_WHOLE || ring_is_crowded(ring, earliest_stall(loop)))
        return true;
    const bool can_wait = ring_is_busy(ring) && worker->rested_at && !loop->open_since;
    const nanos usual = loop->client->terms.period * (can_wait ? BUSY_PERIOD_TIMES : 1);
    const bool can_rest = loop->client->terms.shown && !loop->open_since;
    const nanos period =
        can_rest ? CLAMP(worker->cpu_time * SHOWING_SHARE, usual, SHOWING_PERIOD_MAX) : usual;
    if (ring->now < MAX(worker->started_at + period, worker->rested_at))
        return false;
    const bool has_something = loop->client->terms.shown || loop->open_since ||
                               ring_has_detail_since(ring, loop->judged_until);
    return has_something && !can_be_put_off(loop);
}

/* What is loaded here, no later worker has to load again. */
static void load_symbols_if_calm(struct window_loop *loop)
{
    const bool is_between_workers = loop->worker.rested_at && !loop->worker.is_running;
    if (is_between_workers && !ring_has_rate(&loop->ring, CALM_EVENTS_A_SECOND))
        symbols_load_ahead(recorder_symbols(loop->ring.recorder));
}

static void watch(struct window_loop *loop, struct events *events)
{
    const struct window_client *client = loop->client;
    while (recorder_poll(loop->ring.recorder, events)) {
        ring_add(&loop->ring, events, needed_from(loop));
        load_symbols_if_calm(loop);
        reap_worker(loop, false);
        loop->wish = client->wish ? client->wish(client->context) : WISH_USUAL;
        if (loop->wish == WISH_STOP) {
            worker_kill(&loop->worker);
            return;
        }
        pass_over_left_out_time(loop);
        if (is_due(loop))
            start_worker(loop);
    }
}

void window_loop_run(const struct window_client *client, const struct recording *recording,
                     struct recorder *recorder, struct scratch *scratch, struct events *events)
{
    struct window_loop loop = {
        client,
        recording,
        scratch,
        {.recorder = recorder, .long_sleeps.stall = recording->request.stall},
        {.started_at = recorder_began(recorder)},
        worker_share(sizeof *loop.verdict),
        .judged_until = recorder_began(recorder)};
    watch(&loop, events);
    /* Until a worker has gone, it holds the instance's files open. */
    reap_worker(&loop, true);
    recorder_stop(recorder, events);
    ring_add_last(&loop.ring, events, needed_from(&loop));
    loop.is_last = true;
    if (client->wants_last_window && loop.ring.tail.rounds.count)
        start_worker(&loop);
    reap_worker(&loop, true);
    worker_unshare(loop.verdict, sizeof *loop.verdict);
    ring_free(&loop.ring);
}
