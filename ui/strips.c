/* Rows that are made of named stretches: spans, a CPU's turns, and a lock's holder and queue. */
#include <string.h>

#include "analysis/totals/spans.h"
#include "analysis/wording/words.h"
#include "ui/lane.h"

/* A lock's rows look at no more threads than this. */
#define QUEUE_THREADS_MAX 128

struct stretch {
    uint64_t identity; /* 0 for nothing */
    enum role role;
    struct label longer, shorter;
};

typedef void stretch_reader(const void *context, nanos from, nanos to, struct stretch *stretch);

static void draw_stretches(const struct scale *scale, int y, stretch_reader *read,
                           const void *context)
{
    struct stretch run = {0};
    for (int cell = 0, first = 0; cell <= scale->cells; cell++) {
        struct stretch next = {0};
        const nanos from = scale->from + scale->step * cell;
        if (cell < scale->cells)
            read(context, from, from + scale->step, &next);
        if (next.identity)
            draw_glyph(y, scale->left + cell,
                       next.identity != run.identity && next.role == ROLE_SPAN ? ROLE_SPAN_START
                                                                               : next.role);
        if (next.identity == run.identity)
            continue;
        if (run.identity)
            lane_draw_label(scale, y, first, cell, theme_label_style(run.role), run.longer.text,
                            run.shorter.text);
        run = next;
        first = cell;
    }
}

struct strip {
    const struct analysis *analysis;
    uint32_t owner;
    thread_id chosen;
};

struct span_cells {
    const struct trace *trace;
    const struct scale *scale;
    const struct lane *lane;
    struct span *cells;
};

static void read_span(const void *context, nanos from, nanos to, struct stretch *stretch)
{
    (void)to;
    const struct span_cells *row = context;
    const struct span *span = &row->cells[(from - row->scale->from) / row->scale->step];
    const struct label name = stacks_function(&row->trace->stacks, &row->trace->names, span->name);
    const struct label value = label("%lld", (long long)span->value);
    if (span->kind == LANE_COUNTER)
        *stretch = (struct stretch){(uint64_t)span->end, ROLE_SPAN,
                                    label("%s = %s", name.text, value.text), value};
    else
        *stretch = (struct stretch){
            (uint64_t)span->end, ROLE_SPAN,
            label("%s, %s", name.text, nanos_span(span->end - span->start).text), name};
}

static void place_span(void *context, const struct span *span)
{
    const struct span_cells *row = context;
    if (span->thread == row->lane->thread && span->depth == row->lane->depth)
        for (int x = scale_column(row->scale, span->start);
             x <= scale_column(row->scale, span->end - 1); x++)
            row->cells[x - row->scale->left] = *span;
}

void lane_draw_spans(const struct analysis *analysis, const struct scale *scale, int y,
                     uint32_t lane)
{
    struct span_cells row = {analysis->trace, scale, &analysis->trace->lanes.items[lane],
                             mem_alloc((size_t)scale->cells, sizeof *row.cells)};
    if (row.lane->kind == LANE_ASYNC)
        spans_scan_async(analysis, scale->from, scale->from + scale->step * scale->cells,
                         place_span, &row);
    for (int cell = 0; row.lane->kind != LANE_ASYNC && cell < scale->cells; cell++) {
        const nanos from = scale->from + scale->step * cell;
        struct span span;
        if (spans_next_in_lane(analysis, lane, from, &span) && span.start < from + scale->step)
            row.cells[cell] = span;
    }
    draw_stretches(scale, y, read_span, &row);
    free(row.cells);
}

static void read_turn(const void *context, nanos from, nanos to, struct stretch *stretch)
{
    const struct strip *strip = context;
    const struct analysis *analysis = strip->analysis;
    struct slice turn;
    /* A turn that does not fill its cell is left to the mix beneath. */
    if (!store_slice_at(analysis->store, (struct track){TRACK_CPU, strip->owner},
                        from + (to - from) / 2, &turn) ||
        !turn.thread || turn.end - turn.start < (to - from) / 2)
        return;
    const bool ours =
        analysis->program.members[turn.thread] && filter_has_thread(&analysis->filter, turn.thread);
    const struct label name = label("%s", trace_thread_name(analysis->trace, turn.thread));
    *stretch = (struct stretch){turn.thread,
                                turn.thread == strip->chosen ? ROLE_CHOSEN
                                : ours                       ? ROLE_RUNNING
                                                             : ROLE_OTHERS,
                                words_thread(analysis, turn.thread), name};
}

void lane_draw_cpu(const struct analysis *analysis, const struct scale *scale, int y, uint32_t cpu,
                   thread_id chosen)
{
    const struct track track = {TRACK_CPU, cpu};
    lane_draw_load(analysis, scale, y, &track, 1);
    draw_stretches(scale, y, read_turn, &(struct strip){analysis, cpu, chosen});
}

struct queue lane_queue_at(const struct analysis *analysis, const struct scale *scale, nanos time)
{
    struct queue queue = {0};
    nanos soonest = NANOS_MAX;
    for (size_t i = 0; i < MIN(analysis->totals.threads.count, QUEUE_THREADS_MAX); i++) {
        const thread_id thread = analysis->totals.threads.items[i].thread;
        struct slice wait;
        if (!store_slice_at(analysis->store, track_of_thread(thread), time, &wait))
            continue;
        queue.brief += lane_is_brief(scale, &wait);
        if (wait.state != STATE_WAITING || !filter_has_object(&analysis->filter, wait.object))
            continue;
        queue.names = label("%s%s%s", queue.names.text, queue.count++ ? ", " : "",
                            trace_thread_name(analysis->trace, thread));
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
    const struct scale *scale;
    struct queue *by_cell;
};

static const struct queue *queue_from(const struct queues *queues, nanos from)
{
    return &queues->by_cell[(from - queues->scale->from) / queues->scale->step];
}

static void read_holder(const void *context, nanos from, nanos to, struct stretch *stretch)
{
    (void)to;
    const thread_id holder = queue_from(context, from)->holder;
    const struct label name = words_thread(((const struct queues *)context)->analysis, holder);
    *stretch = (struct stretch){holder, ROLE_ON_PATH, name, name};
}

static void read_queue(const void *context, nanos from, nanos to, struct stretch *stretch)
{
    (void)to;
    const struct queue *queue = queue_from(context, from);
    if (queue->count)
        *stretch = (struct stretch){map_hash(queue->names.text, strlen(queue->names.text)),
                                    ROLE_LOCK_WAIT, queue->names, label("%u", queue->count)};
}

void lane_draw_lock(const struct analysis *analysis, const struct scale *scale, int y)
{
    const struct queues queues = {analysis, scale,
                                  mem_alloc((size_t)scale->cells, sizeof *queues.by_cell)};
    /* Each brief slice costs a block, and is only a sample of its cell; so those stand for more. */
    for (int cell = 0, sampled = 0; cell < scale->cells; cell++) {
        sampled = cell - sampled > queues.by_cell[sampled].brief / 2 ? cell : sampled;
        queues.by_cell[cell] = sampled == cell
                                   ? lane_queue_at(analysis, scale, scale_time(scale, cell))
                                   : queues.by_cell[sampled];
    }
    draw_stretches(scale, y, read_holder, &queues);
    draw_stretches(scale, y + 1, read_queue, &queues);
    free(queues.by_cell);
}
