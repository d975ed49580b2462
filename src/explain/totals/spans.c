#include "explain/totals/spans.h"

#include "explain/totals/lanes.h"

bool spans_next_in_lane(const struct analysis *analysis, uint32_t lane, nanos time,
                        struct span *span)
{
    const struct lane *place = &analysis->trace->lanes.items[lane];
    struct slice slice;
    if (!store_slice_after(analysis->store, (struct track){TRACK_SPANS, lane}, time, &slice))
        return false;
    *span = (struct span){slice.start, slice.end,     slice.value,
                          slice.stack, place->thread, place->thread,
                          place->kind, place->depth,  slice.ended_by == WAKE_UNFINISHED};
    return true;
}

void spans_scan_async(const struct analysis *analysis, nanos from, nanos to, span_visitor *visit,
                      void *context)
{
    struct lanes lanes = {0};
    struct job_reader *reader = job_reader_open(analysis->store, JOB_SPAN, from, to);
    for (const struct job *job; (job = job_reader_next(reader));) {
        if (!(job->flags & JOB_ASYNC) || !analysis->program.members[job->first_thread])
            continue;
        const uint32_t depth = lanes_place(&lanes, job->first_thread, job->start, job->end);
        visit(context,
              &(struct span){job->start, job->end, job->number, job->name, job->first_thread,
                             job->thread, LANE_ASYNC, depth, job->flags & JOB_UNFINISHED});
    }
    job_reader_close(reader);
    lanes_free(&lanes);
}

void spans_scan(const struct analysis *analysis, nanos from, nanos to, span_visitor *visit,
                void *context)
{
    for (uint32_t id = 1; id < analysis->trace->lanes.count; id++) {
        const struct lane *lane = &analysis->trace->lanes.items[id];
        if (lane->kind == LANE_ASYNC || !analysis->program.members[lane->thread])
            continue;
        struct span span = {.end = from};
        while (spans_next_in_lane(analysis, id, span.end, &span) && span.start < to)
            visit(context, &span);
    }
    spans_scan_async(analysis, from, to, visit, context);
}
