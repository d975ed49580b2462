#include "ui/charts/stretches.h"

#include <string.h>

#include "present/wording/words.h"
#include "ui/charts/network_roles.h"
#include "ui/charts/tracks.h"

/* A lock's rows look at no more threads than this. */
#define QUEUE_THREADS_MAX 128

struct stretch {
    uint64_t identity; /* 0 for nothing */
    enum role role;
    struct label longer, shorter;
};

typedef void stretch_reader(const void *context, nanos from, nanos to, struct stretch *stretch);

static void draw_stretches(const struct axis *axis, int y, stretch_reader *read,
                           const void *context)
{
    struct stretch run = {0};
    for (int cell = 0, first = 0; cell <= axis->cells; cell++) {
        struct stretch next = {0};
        const nanos from = axis->from + axis->step * cell;
        if (cell < axis->cells)
            read(context, from, from + axis->step, &next);
        if (next.identity)
            draw_glyph(y, axis->left + cell,
                       next.identity != run.identity && next.role == ROLE_SPAN ? ROLE_SPAN_START
                                                                               : next.role);
        if (next.identity == run.identity)
            continue;
        if (run.identity)
            axis_draw_label(axis, y, first, cell, theme_label_style(run.role), run.longer.text,
                            run.shorter.text);
        run = next;
        first = cell;
    }
}

static void place_async(void *context, const struct span *span)
{
    struct async_cells *async = context;
    const struct axis *axis = &async->axis;
    if (span->depth >= SPAN_ROWS_MAX)
        return;
    if (!map_get(&async->rows, span->thread, span->depth)) {
        map_put(&async->rows, span->thread, span->depth, (uint32_t)async->cells.count + 1);
        for (int cell = 0; cell < axis->cells; cell++)
            VEC_PUSH(&async->cells, (struct span){0});
    }
    const size_t first = map_get(&async->rows, span->thread, span->depth) - 1;
    for (int x = axis_column(axis, span->start); x <= axis_column(axis, span->end - 1); x++)
        async->cells.items[first + (size_t)(x - axis->left)] = *span;
}

void stretches_free_async(struct async_cells *async)
{
    map_free(&async->rows);
    VEC_FREE(&async->cells);
    async->axis = (struct axis){0};
}

bool stretches_span_at(const struct analysis *analysis, const struct axis *axis, uint32_t lane,
                       struct async_cells *async, nanos time, struct span *span)
{
    const struct lane *place = &analysis->trace->lanes.items[lane];
    const int cell = axis_column(axis, time) - axis->left;
    const nanos from = axis->from + axis->step * cell;
    if (place->kind != LANE_ASYNC)
        return spans_next_in_lane(analysis, lane, from, span) && span->start < from + axis->step;
    if (!columns_equal(axis_columns(&async->axis), axis_columns(axis))) {
        stretches_free_async(async);
        async->axis = *axis;
        spans_scan_async(analysis, axis->from, axis_end(axis), place_async, async);
    }
    const uint32_t row = map_get(&async->rows, place->thread, place->depth);
    *span = row ? async->cells.items[row - 1 + (size_t)cell] : (struct span){0};
    return span->end != 0;
}

struct span_row {
    const struct analysis *analysis;
    const struct axis *axis;
    uint32_t lane;
    struct async_cells *async;
};

static void read_span(const void *context, nanos from, nanos to, struct stretch *stretch)
{
    (void)to;
    const struct span_row *row = context;
    const struct trace *trace = row->analysis->trace;
    struct span span;
    if (!stretches_span_at(row->analysis, row->axis, row->lane, row->async, from, &span))
        return;
    const struct label name = stacks_function(&trace->stacks, &trace->names, span.name);
    const struct label value = label("%lld", (long long)span.value);
    if (span.kind == LANE_COUNTER)
        *stretch = (struct stretch){(uint64_t)span.end, ROLE_SPAN,
                                    label("%s = %s", name.text, value.text), value};
    else
        *stretch = (struct stretch){
            (uint64_t)span.end, ROLE_SPAN,
            label("%s, %s", name.text, nanos_span(span.end - span.start).text), name};
}

void stretches_draw_spans(const struct analysis *analysis, const struct axis *axis, int y,
                          uint32_t lane, struct async_cells *async)
{
    draw_stretches(axis, y, read_span, &(struct span_row){analysis, axis, lane, async});
}

struct job_row {
    const struct analysis *analysis;
    const struct job *job;
};

/* A peer's round trip is drawn at the start of each call, though half of it lies at the end. */
static void read_network(const struct job_row *row, nanos time, struct stretch *stretch)
{
    VEC_EACH (call, &row->job->calls) {
        const nanos round_trip = trace_endpoint(row->analysis->trace, call->peer)->round_trip;
        const nanos end = MIN(call->start + round_trip, call->end);
        if (round_trip >= LONG_ROUND_TRIP_MIN && call->start <= time && time < end)
            *stretch = (struct stretch){
                (uint64_t)call->start, ROLE_ROUND_TRIP,
                label("round trip to %s", words_endpoint(row->analysis, call->peer)),
                label("round trip")};
    }
    VEC_EACH (wait, &row->job->network) {
        const struct network_wait_info *info = &NETWORK_WAITS[wait->wait];
        if (wait->start <= time && time < wait->end)
            *stretch = (struct stretch){
                ~(uint64_t)wait->start, network_role(info->reason),
                label("%s, %s", info->name, nanos_span(wait->end - wait->start).text),
                label("%s", info->name)};
    }
}

static void read_job(const void *context, nanos from, nanos to, struct stretch *stretch)
{
    const struct job_row *row = context;
    const struct trace *trace = row->analysis->trace;
    const struct job *job = row->job;
    const nanos time = from + (to - from) / 2;
    if (to <= job->start || from >= job->end)
        return;
    const struct label name = job->name ? stacks_function(&trace->stacks, &trace->names, job->name)
                                        : label("%s", words_endpoint(row->analysis, job->service));
    *stretch =
        (struct stretch){(uint64_t)job->end, ROLE_SPAN,
                         label("%s, %s", name.text, nanos_span(job->end - job->start).text), name};
    if (MAX(time, job->start) < job->taken)
        *stretch = (struct stretch){(uint64_t)job->taken - 1, ROLE_SPAN,
                                    label("queued %s", nanos_span(job->taken - job->start).text),
                                    label("queued")};
    VEC_EACH (call, &job->calls)
        if (call->start <= time && time < call->end)
            *stretch =
                (struct stretch){~(uint64_t)call->end, ROLE_PEER,
                                 label("calls %s, %s", words_endpoint(row->analysis, call->peer),
                                       nanos_span(call->end - call->start).text),
                                 label("call")};
    read_network(row, time, stretch);
}

void stretches_draw_job(const struct analysis *analysis, const struct axis *axis, int y,
                        const struct job *job)
{
    draw_stretches(axis, y, read_job, &(struct job_row){analysis, job});
}

struct cpu_row {
    const struct analysis *analysis;
    const struct axis *axis;
    thread_id chosen;
    struct slice *turns; /* the one in the middle of each cell */
};

static bool is_ours(const struct analysis *analysis, thread_id thread)
{
    return analysis->program.members[thread] && filter_has_thread(&analysis->filter, thread);
}

static void read_turn(const void *context, nanos from, nanos to, struct stretch *stretch)
{
    const struct cpu_row *row = context;
    const struct analysis *analysis = row->analysis;
    const struct slice *turn = &row->turns[(from - row->axis->from) / row->axis->step];
    /* A turn that does not fill its cell is left to the mix beneath. */
    if (!turn->thread || turn->end - turn->start < (to - from) / 2)
        return;
    const struct label name = label("%s", words_plain_name(analysis, turn->thread));
    *stretch = (struct stretch){turn->thread,
                                turn->thread == row->chosen       ? ROLE_CHOSEN
                                : is_ours(analysis, turn->thread) ? ROLE_RUNNING
                                                                  : ROLE_OTHERS,
                                words_thread(analysis, turn->thread), name};
}

void stretches_draw_cpu(const struct analysis *analysis, const struct axis *axis, int y,
                        uint32_t cpu, thread_id chosen)
{
    const struct track track = {TRACK_CPU, cpu};
    const struct cpu_row row = {analysis, axis, chosen,
                                mem_alloc((size_t)axis->cells, sizeof *row.turns)};
    struct state_times *load = cells_read(analysis, axis, &track, 1);
    tracks_draw_bars(axis, y, load);
    free(load);
    for (int cell = 0; cell < axis->cells; cell++) {
        const nanos from = axis->from + axis->step * cell;
        if (!store_slice_at(analysis->store, track, from + axis->step / 2, &row.turns[cell]))
            continue;
        /* The load does not say whose it is, so one turn of the cell stands for all of them. */
        struct slice sample = row.turns[cell];
        if (!sample.thread)
            store_slice_at(analysis->store, track,
                           sample.end < from + axis->step ? sample.end : sample.start - 1, &sample);
        if (sample.thread && !is_ours(analysis, sample.thread))
            draw_restyle_bar(y, axis->left + cell, ROLE_OTHERS);
    }
    draw_stretches(axis, y, read_turn, &row);
    free(row.turns);
}

struct queue stretches_queue_at(const struct analysis *analysis, const struct axis *axis,
                                nanos time)
{
    struct queue queue = {0};
    nanos soonest = NANOS_MAX;
    for (size_t i = 0; i < MIN(analysis->totals.threads.count, QUEUE_THREADS_MAX); i++) {
        const thread_id thread = analysis->totals.threads.items[i].thread;
        struct slice wait;
        if (!store_slice_at(analysis->store, track_of_thread(thread), time, &wait))
            continue;
        queue.brief += axis_is_brief(axis, &wait);
        if (wait.state != STATE_WAITING || !filter_has_object(&analysis->filter, wait.object))
            continue;
        queue.names = label("%s%s%s", queue.names.text, queue.count++ ? ", " : "",
                            words_plain_name(analysis, thread));
        /* Only a release shows who the holder is, so it is the next to make one. */
        if (wait.end < soonest) {
            soonest = wait.end;
            queue.holder = wait.waker ? wait.waker : wait.holder;
        }
    }
    return queue;
}

struct queues {
    const struct analysis *analysis;
    const struct axis *axis;
    struct queue *by_cell;
};

static const struct queue *queue_from(const struct queues *queues, nanos from)
{
    return &queues->by_cell[(from - queues->axis->from) / queues->axis->step];
}

static void read_holder(const void *context, nanos from, nanos to, struct stretch *stretch)
{
    (void)to;
    const thread_id holder = queue_from(context, from)->holder;
    const struct label name = words_thread(((const struct queues *)context)->analysis, holder);
    *stretch = (struct stretch){holder, ROLE_SPAN, name, name};
}

static void read_queue(const void *context, nanos from, nanos to, struct stretch *stretch)
{
    (void)to;
    const struct queue *queue = queue_from(context, from);
    if (queue->count)
        *stretch = (struct stretch){map_hash(queue->names.text, strlen(queue->names.text)),
                                    ROLE_LOCK_WAIT, queue->names, label("%u", queue->count)};
}

void stretches_draw_lock(const struct analysis *analysis, const struct axis *axis, int y)
{
    const struct queues queues = {analysis, axis,
                                  mem_alloc((size_t)axis->cells, sizeof *queues.by_cell)};
    /* Each brief slice costs a block, and is only a sample of its cell; so those stand for more. */
    for (int cell = 0, sampled = 0; cell < axis->cells; cell++) {
        sampled = cell - sampled > queues.by_cell[sampled].brief / 2 ? cell : sampled;
        queues.by_cell[cell] = sampled == cell
                                   ? stretches_queue_at(analysis, axis, axis_time(axis, cell))
                                   : queues.by_cell[sampled];
    }
    draw_stretches(axis, y, read_holder, &queues);
    draw_stretches(axis, y + 1, read_queue, &queues);
    free(queues.by_cell);
}
