#include "watch/watcher.h"

#include <errno.h>
#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

#include "ingest/scratch.h"
#include "present/open.h"
#include "present/wording/clock.h"
#include "watch/quick_search.h"

#define PERIOD SECOND
#define BUSY_PERIOD (2 * SECOND)
#define WINDOW (5 * SECOND)
/* A busy program's window is shortened to this many events, unless a stall may lie before them. */
#define BUSY_WINDOW_EVENTS 15000
/* A window shows this much of what led up to a stall. */
#define BEFORE_STALL (SECOND / 5)

/* What each worker leaves for the next, in memory that they share. */
struct progress {
    nanos judged_until;
    nanos open_since; /* of the last stall that was told, if it was still going on; or 0 */
    struct suspects_memory suspects;
};

struct watcher {
    const struct live *live;
    const struct recording *recording;
    const struct program_choice *choice;
    struct ring ring;
    struct progress *progress;
    enum watcher_request asked;     /* and not yet given to a worker */
    enum watcher_request answering; /* by the worker */
    bool deserted;
};

struct label watcher_window_path(const struct live *live)
{
    return label("%s/next.ww", live->folder.text);
}

/* A view that is stopped for long misses some stalls, and holds nobody up. */
static void tell(const struct watcher *watcher, const struct watcher_message *message)
{
    send(watcher->live->channel, message, sizeof *message,
         MSG_NOSIGNAL | (message->kind == MESSAGE_STALL ? MSG_DONTWAIT : 0));
}

static struct trigger_terms terms_of(const struct watcher *watcher)
{
    return (struct trigger_terms){watcher->recording->stall, watcher->recording->thread,
                                  .since = watcher->progress->judged_until};
}

/* Events from here on are still to be shown or judged. */
static nanos needed_from(const struct watcher *watcher)
{
    const struct trigger_terms terms = terms_of(watcher);
    return MIN(watcher->ring.now - WINDOW, suspects_window_start(&terms));
}

static nanos choose_start(struct watcher *watcher, struct suspects *suspects)
{
    struct ring *ring = &watcher->ring;
    const struct progress *progress = watcher->progress;
    const struct trigger_terms terms = terms_of(watcher);
    if (!ring_is_busy(ring) || watcher->answering == REQUEST_WHOLE_WINDOW)
        return needed_from(watcher);
    suspects_find(ring, &terms, &progress->suspects, suspects);
    nanos start = suspects->was_searched ? suspects->first_start - BEFORE_STALL
                                         : suspects_window_start(&terms);
    if (progress->open_since)
        start = MIN(start, progress->open_since - BEFORE_STALL);
    return MAX(MIN(start, ring_start_of_last(ring, BUSY_WINDOW_EVENTS)), needed_from(watcher));
}

/* Tells the window's longest new stall. One that was still going on is told again. */
static void judge(const struct watcher *watcher, const struct analysis *analysis,
                  const struct suspects *suspects)
{
    struct progress *progress = watcher->progress;
    struct trigger_terms terms = terms_of(watcher);
    /* What was going on when this window began was judged in an earlier one, if any overlaps. */
    const nanos start = analysis->totals.start;
    terms.from = start < terms.since || suspects->was_searched ? start : 0;
    const struct trigger trigger = trigger_find(analysis, &terms);
    const struct stall *stall = &trigger.longest;
    suspects_learn(&progress->suspects, suspects, analysis, &trigger);
    progress->open_since = trigger_goes_on(analysis, stall) ? stall->start : 0;
    if (!stall->thread)
        return;
    const struct label text = label("%s  %s", clock_digits(analysis, stall->start, SECOND).text,
                                    trigger_describe_briefly(analysis, stall).text);
    tell(watcher, &(struct watcher_message){MESSAGE_STALL, .stall = {stall->start, text}});
}

/* Runs in the ring's worker. */
static bool make_window(void *context)
{
    struct watcher *watcher = context;
    struct suspects suspects = {0};
    struct analysis analysis = {0};
    const nanos start = choose_start(watcher, &suspects);
    /* One that was not asked for must not take the place of one that the view has yet to fetch. */
    const struct label path = watcher->answering
                                  ? watcher_window_path(watcher->live)
                                  : label("%s/unasked.ww", watcher->live->folder.text);
    struct watcher_message message = {MESSAGE_NO_WINDOW, watcher->answering,
                                      .is_shortened = start > watcher->ring.now - WINDOW};
    struct store *store =
        ring_save(&watcher->ring, SCRATCH_RECORDING, start, path.text, &message.reason)
            ? store_open(path.text, &message.reason)
            : NULL;
    if (store && analysis_open(&analysis, store, watcher->choice, &message.reason)) {
        analysis.clock = CLOCK_OF_DAY;
        judge(watcher, &analysis, &suspects);
        message.kind = MESSAGE_WINDOW;
    }
    watcher->progress->judged_until = store ? analysis.totals.end : watcher->ring.now;
    analysis_close(&analysis);
    store_close(store);
    if (watcher->answering)
        tell(watcher, &message);
    return true;
}

static void listen_to_asker(struct watcher *watcher, int flags)
{
    enum watcher_request request = REQUEST_NOTHING;
    const ssize_t count = recv(watcher->live->channel, &request, sizeof request, flags);
    watcher->asked = MAX(watcher->asked, request);
    watcher->deserted = count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR);
}

static bool is_due(const struct watcher *watcher)
{
    const struct ring *ring = &watcher->ring;
    if (watcher->asked == REQUEST_WHOLE_WINDOW)
        return !ring->worker && ring->rounds.count;
    return ring_is_due(ring, ring_is_busy(ring) && ring->rested_at ? BUSY_PERIOD : PERIOD,
                       watcher->progress->judged_until);
}

static void watch(struct watcher *watcher, struct events *events)
{
    struct ring *ring = &watcher->ring;
    bool succeeded = true;
    while (!watcher->deserted && recorder_poll(ring->recorder, events)) {
        ring_add(ring, events, needed_from(watcher));
        listen_to_asker(watcher, MSG_DONTWAIT);
        if (ring_reap(ring, false, &succeeded) && !succeeded && watcher->answering)
            tell(watcher, &(struct watcher_message){MESSAGE_NO_WINDOW, watcher->answering,
                                                    .reason = {"the analysis failed"}});
        if (is_due(watcher)) {
            watcher->answering = watcher->asked;
            watcher->asked = REQUEST_NOTHING;
            ring_fork(ring, make_window, watcher);
        }
    }
    if (watcher->deserted && ring->worker > 0)
        kill(ring->worker, SIGKILL);
    /* Until a worker has gone, it holds the instance's files open. */
    ring_reap(ring, true, &succeeded);
    recorder_stop(ring->recorder, events);
}

_Noreturn void watcher_run(const struct live *live, const struct recording *recording,
                           const struct program_choice *choice)
{
    /* Keys that signal are for the screen, and a hang-up reaches us as the channel's end. */
    setsid();
    struct watcher watcher = {live, recording, choice,
                              .progress = ring_share(sizeof *watcher.progress)};
    struct events events = {0};
    struct watcher_message last = {.kind = MESSAGE_ENDED};
    if (recorder_start(&watcher.ring.recorder, &recording->request, &events, &last.reason)) {
        struct watcher_message began = {.kind = MESSAGE_BEGAN};
        error_format(&began.reason, "%s", recorder_warning(watcher.ring.recorder));
        tell(&watcher, &began);
        watch(&watcher, &events);
        error_format(&last.reason, "the recording has ended");
    }
    recorder_close(watcher.ring.recorder);
    tell(&watcher, &last);
    /* The last window may still be wanted. */
    while (!watcher.deserted)
        listen_to_asker(&watcher, 0);
    scratch_remove(&live->folder);
    _exit(0);
}
