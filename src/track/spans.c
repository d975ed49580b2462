#include "track/spans.h"

static uint32_t lane_at(struct spans *spans, thread_id thread, enum lane_kind kind, uint32_t depth)
{
    struct trace *trace = spans->trace;
    const uint64_t key = (uint64_t)kind << 32 | depth;
    uint32_t lane = map_get(&spans->lanes, thread, key);
    if (!lane && depth < SPAN_LANES_MAX) {
        lane = (uint32_t)trace->lanes.count;
        VEC_PUSH(&trace->lanes, (struct lane){thread, kind, depth});
        map_put(&spans->lanes, thread, key, lane);
    }
    while (spans->open.count <= lane)
        VEC_PUSH(&spans->open, (struct slice){0});
    return lane;
}

static uint32_t free_lane(struct spans *spans, thread_id thread, enum lane_kind kind)
{
    for (uint32_t depth = 0;; depth++) {
        const uint32_t lane = lane_at(spans, thread, kind, depth);
        if (!spans->open.items[lane].stack)
            return lane;
    }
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
    spans->open.items[lane] = (struct slice){
        .start = start,
        .since = start,
        .value = event->span.number,
        .stack = stacks_add(&trace->stacks,
                            &(struct frame){.caller = outer, .function = event->span.name})};
}

static void end(struct spans *spans, uint32_t lane, thread_id ender, nanos time)
{
    struct slice *span = lane ? &spans->open.items[lane] : NULL;
    if (!span || !span->stack)
        return;
    span->end = MAX(time, span->start + 1);
    spans->sink.take(spans->sink.receiver, (struct track){TRACK_SPANS, lane}, span);
    const struct lane *place = &spans->trace->lanes.items[lane];
    if (place->kind == LANE_ASYNC || (place->kind == LANE_NESTED && place->depth == 0)) {
        struct job job = job_on_thread(JOB_SPAN, ender, span->start, span->end);
        job.first_thread = place->thread;
        job.name = span->stack;
        job.number = span->value;
        job.flags = span->ended_by == WAKE_UNFINISHED ? JOB_UNFINISHED : 0;
        spans->jobs.take(spans->jobs.receiver, &job);
    }
    span->stack = 0;
}

static void take_nested(struct spans *spans, thread_id thread, const struct event *event)
{
    const uint32_t depth = map_get(&spans->depths, thread, 0);
    const uint32_t inner = depth ? lane_at(spans, thread, LANE_NESTED, depth - 1) : 0;
    if (event->span.step == SPAN_BEGIN) {
        const uint32_t lane = lane_at(spans, thread, LANE_NESTED, depth);
        begin(spans, lane, spans->open.items[inner].stack, event);
        map_put(&spans->depths, thread, 0, depth + 1);
        return;
    }
    end(spans, inner, thread, event->time);
    if (depth > 1)
        map_put(&spans->depths, thread, 0, depth - 1);
    else
        map_remove(&spans->depths, thread, 0);
}

void spans_take(struct spans *spans, thread_id thread, const struct event *event)
{
    if (event->span.step <= SPAN_END) {
        take_nested(spans, thread, event);
        return;
    }
    /* Any thread of the process may end an asynchronous span, or set a counter. */
    const bool counter = event->span.step == SPAN_COUNTER;
    const int64_t identity[] = {event->span.name, counter, counter ? 0 : event->span.number};
    const uint64_t key = map_hash(identity, sizeof identity);
    const uint32_t space = spans->trace->threads.items[thread].process;
    uint32_t lane = map_get(&spans->by_name, space, key);
    end(spans, lane, thread, event->time);
    map_remove(&spans->by_name, space, key);
    if (event->span.step == SPAN_ASYNC_END)
        return;
    lane = lane ? lane : free_lane(spans, thread, counter ? LANE_COUNTER : LANE_ASYNC);
    begin(spans, lane, 0, event);
    if (lane)
        map_put(&spans->by_name, space, key, lane);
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
        end(spans, lane, known->thread,
            known->kind == LANE_NESTED ? trace->threads.items[known->thread].end : time);
    }
}

void spans_free(struct spans *spans)
{
    VEC_FREE(&spans->open);
    map_free(&spans->lanes);
    map_free(&spans->depths);
    map_free(&spans->by_name);
}
