#include "watch/quick_search.h"

#include <string.h>

#include "explain/thresholds.h"
#include "track/order/sorter.h"
#include "track/tracker.h"

/* A request is known for one only if its connection's traffic was seen for a moment before it. */
#define LEAD_IN (SECOND / 10)

struct search {
    const struct trigger_terms *terms;
    struct map neighbours; /* by tid */
    struct event_sink sorter;
    struct trace trace;
    int64_t requests;
    nanos first_job;
    VEC(struct slice) long_spells;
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
    VEC_PUSH(&search->long_spells, *slice);
    VEC_LAST(&search->long_spells)->thread = track.owner;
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

static bool take_round(void *receiver, struct events *events)
{
    struct search *search = receiver;
    size_t kept = 0;
    VEC_EACH (event, events) {
        if (event->kind == EVENT_THREAD && event->task.neighbour)
            map_put(&search->neighbours, 0, (uint64_t)event->tid, 1);
        /* Stacks are still raw, and so would mean nothing to the tracker. */
        event->stack = 0;
        if (event->kind == EVENT_INTENT)
            event->sync.created = 0;
        if (bears_on_lengths(search, event))
            events->items[kept++] = *event;
    }
    return search->sorter.take(search->sorter.receiver, events->items, kept);
}

static void track_window(struct ring *ring, struct search *search)
{
    replay_begin_trace(recording_facts(ring->recorder), &search->trace);
    struct tracker *tracker = tracker_new(&search->trace, (struct slice_sink){take_slice, search},
                                          (struct job_sink){take_job, search});
    struct sorter *sorter = sorter_new(&search->trace, tracker_sink(tracker));
    search->sorter = sorter_sink(sorter);
    ring_send(ring, suspects_window_start(search->terms), (struct ring_sink){take_round, search});
    sorter_finish(sorter);
    tracker_finish(tracker);
    sorter_free(sorter);
    tracker_free(tracker);
}

/* One that is still going on is judged on other evidence than one that has ended, so it counts as
 * being at another place. */
static uint64_t place_of(const struct trace *trace, const struct slice *wait)
{
    const char *call = trace_call_name(trace, wait->call);
    const uint64_t parts[] = {(uint64_t)trace_thread(trace, wait->thread)->tid,
                              trace_object(trace, wait->object)->address,
                              map_hash(call, strlen(call)), wait->ended_by == WAKE_UNFINISHED};
    return map_hash((const char *)parts, sizeof parts);
}

static void judge_spell(const struct search *search, const struct slice *spell,
                        const struct suspects_memory *memory, struct suspects *suspects)
{
    const struct trace *trace = &search->trace;
    const char *wanted = search->terms->thread;
    /* What began before the window and still goes on was judged in an earlier one. */
    const bool is_old = spell->since <= trace->counters[COUNTER_START] + MILLISECOND &&
                        spell->ended_by == WAKE_UNFINISHED;
    if (is_old || trace_thread(trace, spell->thread)->outside_filter ||
        (wanted && !thread_matches(trace, spell->thread, wanted)))
        return;
    if (!wanted && spell->state == STATE_WAITING &&
        !object_is_lock(trace_object(trace, spell->object))) {
        const uint64_t place = place_of(trace, spell);
        if (spell->ended_by == WAKE_TIMER ||
            REASON_KINDS[reasons_get(&trace->reasons, spell->reason).kind].for_work ||
            memory->harmless_places[place % HARMLESS_PLACES_MAX] == place)
            return;
        VEC_PUSH(&suspects->places, place);
    }
    suspects->first_start = MIN(suspects->first_start, spell->since);
}

nanos suspects_window_start(const struct trigger_terms *terms)
{
    return terms->since - terms->least - LEAD_IN;
}

void suspects_find(struct ring *ring, const struct trigger_terms *terms,
                   const struct suspects_memory *memory, struct suspects *suspects)
{
    *suspects = (struct suspects){0};
    if (!memory->serves_requests || !ring_is_busy(ring) ||
        recorder_facts(ring->recorder)->counters[COUNTER_WHOLE_MACHINE])
        return;
    struct search search = {terms, .first_job = NANOS_MAX};
    trace_init(&search.trace);
    track_window(ring, &search);
    suspects->was_searched = search.requests > STARTUP_REQUESTS_MAX;
    suspects->first_start = search.first_job;
    VEC_EACH (spell, &search.long_spells)
        judge_spell(&search, spell, memory, suspects);
    VEC_FREE(&search.long_spells);
    map_free(&search.neighbours);
    trace_free(&search.trace);
}

void suspects_learn(struct suspects_memory *memory, const struct suspects *suspects,
                    const struct analysis *analysis, const struct trigger *found)
{
    memory->serves_requests = analysis->diagnosis.lead == JOB_REQUEST;
    if (found->longest.thread)
        return;
    VEC_EACH (place, &suspects->places)
        memory->harmless_places[*place % HARMLESS_PLACES_MAX] = *place;
}
