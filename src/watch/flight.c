/* Every few seconds a worker analyses the latest window of the ring, unless a quick search rules a
 * stall out. If the window shows one that has ended, or has gone on too long, the worker saves the
 * same window for the user. */
#include "watch/flight.h"

#include <unistd.h>

#include "ingest/scratch.h"
#include "present/open.h"
#include "watch/quick_search.h"

#define PERIOD (2 * SECOND)
/* Windows overlap, so fewer of them cost less. */
#define BUSY_PERIOD (4 * SECOND)
#define BEFORE (2 * SECOND)
#define AFTER (SECOND / 2)
#define PATIENCE (3 * SECOND) /* for a stall to end, once it has become one */
/* Events reach the ring a little late, so a window's last moments are judged again. */
#define UNSETTLED (SECOND / 4)

/* What a worker tells the recorder, in memory that they share. */
struct verdict {
    nanos waits_from; /* the start of a stall that may not be over; or 0 */
    nanos length;     /* of the stall that it found; or 0 */
    nanos last_start; /* of all that it found */
    bool saved;
};

struct capture {
    char *path;
    nanos length;
};

struct flight {
    const struct recording *recording;
    struct ring ring;
    struct label folder;
    nanos from;         /* where the next window begins */
    nanos judged_until; /* stalls that ended by then are dealt with */
    nanos last_start;   /* so are those that began by then, even if they go on */
    bool is_last;
    bool awaits_end; /* of a stall that the last window showed */
    struct verdict *verdict;
    struct suspects_memory *memory;
    char *path; /* for the worker's store, if it saves one */
    VEC(struct capture) kept;
    bool any_saved, any_failed;
};

static struct capture *shortest_kept(struct flight *flight)
{
    struct capture *shortest = flight->kept.items;
    VEC_EACH (capture, &flight->kept)
        if (capture->length < shortest->length)
            shortest = capture;
    return shortest;
}

static bool is_over(const struct flight *flight, const struct trigger *trigger)
{
    const nanos now = flight->ring.now;
    return flight->is_last || now > trigger->last_end + AFTER ||
           now > trigger->first_start + flight->recording->stall + PATIENCE ||
           /* The ring is so crowded that the next window would have lost the stall's start. */
           ring_window_start(&flight->ring, flight->from) > flight->from;
}

static struct trigger_terms terms_of(const struct flight *flight)
{
    const struct recording *recording = flight->recording;
    const nanos start = ring_window_start(&flight->ring, flight->from);
    /* What was going on when this window began was judged in an earlier one, if any overlaps. */
    return (struct trigger_terms){
        recording->stall, recording->thread, flight->judged_until,
        MAX(flight->last_start, start < flight->judged_until ? start : 0)};
}

static bool judge(struct flight *flight, const struct analysis *analysis,
                  const struct suspects *suspects, struct error *error)
{
    const struct recording *recording = flight->recording;
    const struct trigger_terms terms = terms_of(flight);
    const struct trigger trigger = trigger_find(analysis, &terms);
    suspects_learn(flight->memory, suspects, analysis, &trigger);
    const struct stall *stall = &trigger.longest;
    if (!stall->thread)
        return true;
    if (!is_over(flight, &trigger)) {
        flight->verdict->waits_from = trigger.first_start;
        return true;
    }
    flight->verdict->length = stall->end - stall->start;
    flight->verdict->last_start = trigger.last_start;
    if (flight->kept.count == recording->keep &&
        shortest_kept(flight)->length >= flight->verdict->length)
        return true;
    trigger_note(analysis, stall, recorder_facts(flight->ring.recorder));
    flight->verdict->saved = ring_save(&flight->ring, recording, flight->from, flight->path, error);
    if (flight->verdict->saved)
        recording->saved(flight->path, trigger_describe(analysis, stall).text);
    return flight->verdict->saved;
}

/* Runs in the worker. */
static bool examine(void *context)
{
    struct flight *flight = context;
    const struct trigger_terms terms = terms_of(flight);
    struct suspects suspects = {0};
    if (!flight->awaits_end)
        suspects_find(&flight->ring, &terms, flight->memory, &suspects);
    if (suspects_rule_out_a_stall(&suspects))
        return true;
    const struct label path = label("%s/window.ww", flight->folder.text);
    struct error error = {0};
    struct analysis analysis = {0};
    struct store *store =
        ring_save(&flight->ring, SCRATCH_RECORDING, flight->from, path.text, &error)
            ? store_open(path.text, &error)
            : NULL;
    unlink(path.text);
    /* A window in which the program did nothing at all makes no store, and holds no stall. */
    const bool done = store
                          ? analysis_open(&analysis, store, &(struct program_choice){0}, &error) &&
                                judge(flight, &analysis, &suspects, &error)
                          : !draft_is_unwritable();
    if (!done)
        flight->recording->say(label("warning: %.300s", error.text).text);
    return done;
}

static void begin_examining(struct flight *flight)
{
    const struct recording *recording = flight->recording;
    const nanos start = ring_window_start(&flight->ring, flight->from);
    if (flight->judged_until && start > flight->judged_until)
        recording->say(label("warning: events come faster than they can be judged; %s went unseen",
                             nanos_span(start - flight->judged_until).text)
                           .text);
    *flight->verdict = (struct verdict){0};
    flight->path = recording->replace && !flight->any_saved ? mem_strdup(recording->path)
                                                            : recording_next_path(recording);
    ring_fork(&flight->ring, examine, flight);
}

static void keep(struct flight *flight)
{
    flight->any_saved = true;
    VEC_PUSH(&flight->kept, (struct capture){mem_strdup(flight->path), flight->verdict->length});
    if (flight->kept.count <= flight->recording->keep)
        return;
    struct capture *shortest = shortest_kept(flight);
    flight->recording->say(
        label("removed %s, to keep only the %u longest", shortest->path, flight->recording->keep)
            .text);
    unlink(shortest->path);
    free(shortest->path);
    *shortest = flight->kept.items[--flight->kept.count];
}

static void finish_examining(struct flight *flight, bool wait)
{
    bool succeeded = false;
    if (!ring_reap(&flight->ring, wait, &succeeded))
        return;
    flight->any_failed |= !succeeded;
    if (flight->verdict->saved)
        keep(flight);
    free(flight->path);
    flight->awaits_end = flight->verdict->waits_from;
    if (flight->awaits_end) {
        flight->from = MAX(flight->from, flight->verdict->waits_from - BEFORE);
        return;
    }
    flight->last_start = MAX(flight->last_start, flight->verdict->last_start);
    flight->judged_until = flight->ring.forked_at - (flight->verdict->length ? 0 : UNSETTLED);
    flight->from = MAX(flight->from, flight->judged_until - flight->recording->stall - BEFORE);
}

static void watch(struct flight *flight, struct events *events)
{
    struct ring *ring = &flight->ring;
    while (recorder_poll(ring->recorder, events)) {
        ring_add(ring, events, flight->from);
        finish_examining(flight, false);
        const bool can_wait = ring_is_busy(ring) && ring->rested_at && !flight->awaits_end;
        if (ring_is_due(ring, can_wait ? BUSY_PERIOD : PERIOD, flight->from))
            begin_examining(flight);
    }
    /* Until a worker has gone, it holds the instance's files open. */
    finish_examining(flight, true);
    recorder_stop(ring->recorder, events);
    ring_add_last(ring, events, flight->from);
    flight->is_last = true;
    if (ring->rounds.count)
        begin_examining(flight);
    finish_examining(flight, true);
}

static bool flight_record(const struct recording *recording, struct recorder *recorder,
                          struct events *events, struct error *error)
{
    struct flight flight = {recording, {.recorder = recorder}, .from = recorder_began(recorder)};
    if (!scratch_make(&flight.folder, error))
        return false;
    flight.verdict = ring_share(sizeof *flight.verdict);
    flight.memory = ring_share(sizeof *flight.memory);
    watch(&flight, events);
    if (!flight.any_saved && !flight.any_failed)
        recording->say(
            label("no stall lasted %s, so nothing was saved", nanos_span(recording->stall).text)
                .text);

    ring_unshare(flight.verdict, sizeof *flight.verdict);
    ring_unshare(flight.memory, sizeof *flight.memory);
    scratch_remove(&flight.folder);
    ring_free(&flight.ring);
    VEC_EACH (capture, &flight.kept)
        free(capture->path);
    VEC_FREE(&flight.kept);
    return !flight.any_failed || FAIL(error, "not every stall could be saved");
}

bool flight_run(const struct recording *recording, struct record_end *end, struct error *error)
{
    *end = (struct record_end){0};
    if (!recording_check_output(recording, error))
        return false;
    struct recorder *recorder = NULL;
    struct events events = {0};
    const bool done = recording_begin(recording, &recorder, &events, error) &&
                      flight_record(recording, recorder, &events, error);
    VEC_FREE(&events);
    *end = recorder_close(recorder);
    return done;
}
