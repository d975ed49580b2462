#include "track/jobs/spans.h"

#include "base/invariant.h"

static uint32_t lane_at(struct spans *spans, thread_id thread, enum lane_kind kind, uint32_t depth)
{
    struct trace *trace = spans->trace;
    const uint64_t key = (uint64_t)kind << 32 | depth;
    uint32_t lane = map_get(&spans->lanes, thread, key);
    if (!lane && (depth < SPAN_LANES_MAX || kind == LANE_ASYNC)) {
        lane = (uint32_t)trace->lanes.count;
        VEC_PUSH(&trace->lanes, (struct lane){thread, kind, depth});
        map_put(&spans->lanes, thread, key, lane);
    }
    while (spans->open.count <= lane)
        VEC_PUSH(&spans->open, (struct slice){0});
    return lane;
}

/* Returns the count as it was before. */
static uint32_t count_open(struct spans *spans, thread_id thread, enum lane_kind kind, bool opens)
{
    const uint32_t count = map_get(&spans->open_counts, thread, kind);
    if (opens || count > 1)
        map_put(&spans->open_counts, thread, kind, opens ? count + 1 : count - 1);
    else
        map_remove(&spans->open_counts, thread, kind);
    return count;
}

static stack_id name_of(struct spans *spans, stack_id outer, const struct event *event)
{
    return stacks_add(&spans->trace->stacks,
                      &(struct frame){.caller = outer, .function = event->span.name});
}

static void begin(struct spans *spans, uint32_t lane, stack_id outer, const struct event *event)
{
    struct trace *trace = spans->trace;
    if (!lane) {
        trace->counters[COUNTER_DROPPED_SPANS]++;
        return;
    }
    /* No slice is empty, so one that began and ended at once has already taken this moment. */
    const nanos start = MAX(event->time, spans->open.items[lane].end);
    spans->open.items[lane] = (struct slice){.start = start,
                                             .since = start,
                                             .value = event->span.number,
                                             .stack = name_of(spans, outer, event)};
}

static void end(struct spans *spans, uint32_t lane, nanos time)
{
    struct slice *span = lane ? &spans->open.items[lane] : NULL;
    if (!span || !span->stack)
        return;
    span->end = MAX(time, span->start + 1);
    spans->sink.take(spans->sink.receiver, (struct track){TRACK_SPANS, lane}, span);
    const struct lane *place = &spans->trace->lanes.items[lane];
    if (place->kind == LANE_NESTED && place->depth == 0) {
        struct job job = job_on_thread(JOB_SPAN, place->thread, span->start, span->end);
        job.name = span->stack;
        job.number = span->value;
        job.flags = span->ended_by == WAKE_UNFINISHED ? JOB_UNFINISHED : 0;
        spans->jobs.take(spans->jobs.receiver, &job);
    }
    span->stack = 0;
}

static void take_nested(struct spans *spans, thread_id thread, const struct event *event)
{
    const bool opens = event->span.step == SPAN_BEGIN;
    const uint32_t depth = count_open(spans, thread, LANE_NESTED, opens);
    const uint32_t inner = depth ? lane_at(spans, thread, LANE_NESTED, depth - 1) : 0;
    if (opens) {
        const uint32_t lane = lane_at(spans, thread, LANE_NESTED, depth);
        begin(spans, lane, spans->open.items[inner].stack, event);
    } else {
        end(spans, inner, event->time);
    }
}

/* Any thread of the process may set a counter. It stays in a lane of the first that did. */
static void take_counter(struct spans *spans, thread_id thread, const struct event *event)
{
    const process_id process = spans->trace->threads.items[thread].process;
    uint32_t lane = map_get(&spans->counters, process, event->span.name);
    if (!lane)
        lane = lane_at(spans, thread, LANE_COUNTER, count_open(spans, thread, LANE_COUNTER, true));
    if (lane)
        map_put(&spans->counters, process, event->span.name, lane);
    end(spans, lane, event->time);
    begin(spans, lane, 0, event);
}

static void end_async(struct spans *spans, uint32_t slot, thread_id ender, nanos time,
                      uint8_t flags)
{
    struct async_span *span = &spans->slots.items[slot];
    INVARIANT(span->name);
    struct job job = job_on_thread(JOB_SPAN, ender, span->start, MAX(time, span->start + 1));
    job.first_thread = span->thread;
    job.name = span->name;
    job.number = span->number;
    job.flags = JOB_ASYNC | flags;
    spans->jobs.take(spans->jobs.receiver, &job);
    count_open(spans, span->thread, LANE_ASYNC, false);
    span->name = 0;
    VEC_PUSH(&spans->free_slots, slot);
}

static uint32_t begin_async(struct spans *spans, thread_id thread, const struct event *event)
{
    if (!spans->free_slots.count) {
        VEC_PUSH(&spans->free_slots, (uint32_t)spans->slots.count);
        VEC_PUSH(&spans->slots, (struct async_span){0});
    }
    const uint32_t slot = spans->free_slots.items[--spans->free_slots.count];
    spans->slots.items[slot] =
        (struct async_span){event->time, event->span.number, name_of(spans, 0, event), thread};
    lane_at(spans, thread, LANE_ASYNC, count_open(spans, thread, LANE_ASYNC, true));
    return slot;
}

/* Any thread of the process may end the span. To begin it again ends it too. */
static void take_async(struct spans *spans, thread_id thread, const struct event *event)
{
    const int64_t identity[] = {event->span.name, event->span.number};
    const uint64_t key = map_hash(identity, sizeof identity);
    const process_id process = spans->trace->threads.items[thread].process;
    const uint32_t known = map_get(&spans->async_slots, process, key);
    if (known)
        end_async(spans, known - 1, thread, event->time, 0);
    if (event->span.step == SPAN_ASYNC_BEGIN)
        map_put(&spans->async_slots, process, key, 1 + begin_async(spans, thread, event));
    else
        map_remove(&spans->async_slots, process, key);
}

void spans_take(struct spans *spans, thread_id thread, const struct event *event)
{
    if (event->span.step == SPAN_BEGIN || event->span.step == SPAN_END)
        take_nested(spans, thread, event);
    else if (event->span.step == SPAN_COUNTER)
        take_counter(spans, thread, event);
    else
        take_async(spans, thread, event);
}

void spans_take_sample(const struct spans *spans, thread_id thread, const struct event *event,
                       nanos *sampled_until)
{
    const nanos start = MAX(event->time, *sampled_until);
    const struct slice sample = {.start = start,
                                 .since = start,
                                 .end = start + 1,
                                 .weight = event->weight,
                                 .stack = event->stack};
    *sampled_until = sample.end;
    spans->trace->threads.items[thread].samples++;
    spans->trace->counters[COUNTER_SAMPLES]++;
    spans->sink.take(spans->sink.receiver, (struct track){TRACK_SAMPLES, thread}, &sample);
}

void spans_finish(struct spans *spans, nanos time)
{
    const struct trace *trace = spans->trace;
    for (uint32_t lane = 1; lane < spans->open.count; lane++) {
        const struct lane *known = &trace->lanes.items[lane];
        spans->open.items[lane].ended_by = WAKE_UNFINISHED;
        end(spans, lane,
            known->kind == LANE_NESTED ? trace->threads.items[known->thread].end : time);
    }
    for (uint32_t slot = 0; slot < spans->slots.count; slot++)
        if (spans->slots.items[slot].name)
            end_async(spans, slot, spans->slots.items[slot].thread, time, JOB_UNFINISHED);
}

void spans_free(struct spans *spans)
{
    VEC_FREE(&spans->open);
    map_free(&spans->lanes);
    map_free(&spans->open_counts);
    map_free(&spans->counters);
    VEC_FREE(&spans->slots);
    VEC_FREE(&spans->free_slots);
    map_free(&spans->async_slots);
}
