#include "watch/quick_search.h"

#include "explain/thresholds.h"
#include "track/order/sorter.h"
#include "track/tracker.h"

/* A request is known for one only if its connection's traffic was seen for a moment before it. */
#define LEAD_IN (SECOND / 10)

struct search {
    const struct trigger_terms *terms;
    struct map neighbours; /* by tid */
    struct event_sink sorter;
    struct events kept; /* of one round */
    struct trace trace;
    int64_t requests;
    nanos first_job;
    VEC(struct slice) long_waits;
};

static bool is_long_and_new(const struct search *search, nanos start, nanos end)
{
    return end - start >= search->terms->least && end > search->terms->since;
}

static void take_job(void *receiver, const struct job *job)
{
    struct search *search = receiver;
    search->requests += job->kind == JOB_REQUEST;
    if (is_long_and_new(search, job->start, job->end))
        search->first_job = MIN(search->first_job, job->start);
}

static void take_slice(void *receiver, struct track track, const struct slice *slice)
{
    struct search *search = receiver;
    if (track.kind != TRACK_THREAD || slice->state == STATE_RUNNING ||
        slice->state == STATE_UNKNOWN || !is_long_and_new(search, slice->since, slice->end))
        return;
    VEC_PUSH(&search->long_waits, *slice);
    VEC_LAST(&search->long_waits)->thread = track.owner;
}

static bool is_foreign(const struct search *search, int32_t tid)
{
    return tid == TID_IDLE || map_get(&search->neighbours, 0, (uint64_t)tid);
}

/* Only a cause depends on where code ran, or on how other programs shared a CPU. */
static bool bears_on_lengths(const struct search *search, const struct event *event)
{
    switch (event->kind) {
    case EVENT_SWITCH:
        return !is_foreign(search, event->sched_switch.prev.tid) ||
               !is_foreign(search, event->sched_switch.next.tid);
    case EVENT_WAKING:
    case EVENT_WAKEUP:
        return !is_foreign(search, event->task.ref.tid);
    case EVENT_STACK:
    case EVENT_SAMPLE:
    case EVENT_FRAMES:
    case EVENT_SPAN:
        return false;
    default:
        return true;
    }
}

static bool take_round(void *receiver, const struct event *events, size_t count)
{
    struct search *search = receiver;
    search->kept.count = 0;
    for (const struct event *event = events; event < events + count; event++) {
        if (event->kind == EVENT_THREAD && event->task.neighbour)
            map_put(&search->neighbours, 0, (uint64_t)event->tid, 1);
        if (!bears_on_lengths(search, event))
            continue;
        VEC_PUSH(&search->kept, *event);
        /* Stacks are still raw, and so would mean nothing to the tracker. */
        VEC_LAST(&search->kept)->stack = 0;
        if (event->kind == EVENT_INTENT)
            VEC_LAST(&search->kept)->sync.created = 0;
    }
    return search->sorter.take(search->sorter.receiver, search->kept.items, search->kept.count);
}

static void track_window(struct ring *ring, struct search *search)
{
    struct ring_window window = {ring, search->terms->since - search->terms->least - LEAD_IN};
    const struct recorded recorded = recorded_in_window(&window);
    replay_begin_trace(recorded.facts, &search->trace);
    struct tracker *tracker = tracker_new(&search->trace, (struct slice_sink){take_slice, search},
                                          (struct job_sink){take_job, search});
    struct sorter *sorter = sorter_new(&search->trace, tracker_sink(tracker));
    search->sorter = sorter_sink(sorter);
    recorded.send_rounds(recorded.context, &search->trace, (struct event_sink){take_round, search},
                         &(struct error){0});
    sorter_finish(sorter);
    tracker_finish(tracker);
    sorter_free(sorter);
    tracker_free(tracker);
}

static bool could_be_stall(const struct search *search, const struct slice *wait)
{
    const struct trace *trace = &search->trace;
    /* What began before the window and still goes on was judged in an earlier one. */
    const bool began_before = wait->since <= trace->counters[COUNTER_START] + MILLISECOND;
    if (began_before && wait->ended_by == WAKE_UNFINISHED)
        return false;
    if (trace_thread(trace, wait->thread)->outside_filter)
        return false;
    if (search->terms->thread)
        return thread_matches(trace, wait->thread, search->terms->thread);
    const bool is_for_cpu = wait->state != STATE_WAITING;
    return is_for_cpu || object_is_lock(trace_object(trace, wait->object));
}

bool quick_search(struct ring *ring, const struct trigger_terms *terms, nanos *first_start)
{
    if (recorder_facts(ring->recorder)->counters[COUNTER_WHOLE_MACHINE])
        return false;
    struct search search = {terms, .first_job = NANOS_MAX};
    trace_init(&search.trace);
    track_window(ring, &search);
    *first_start = search.first_job;
    VEC_EACH (wait, &search.long_waits)
        if (could_be_stall(&search, wait))
            *first_start = MIN(*first_start, wait->since);
    VEC_FREE(&search.long_waits);
    VEC_FREE(&search.kept);
    map_free(&search.neighbours);
    trace_free(&search.trace);
    return search.requests > STARTUP_REQUESTS_MAX;
}
