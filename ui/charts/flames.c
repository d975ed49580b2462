#include "ui/charts/flames.h"

#include "base/text.h"
#include "ui/charts/brief_waits.h"
#include "ui/charts/probes.h"
#include "ui/charts/waits.h"

#define NAMED_CELLS_MIN 4
#define SAMPLES_COMPARED 3
/* So many rows whose boxes are too narrow for names hint that zooming in would show more. */
#define UNNAMED_ROWS 2

struct chooser {
    const struct code_painter *painter;
    struct flame_cell *cells;
};

/* How many outer functions the two stacks have in common. */
static uint32_t shared_depth(const struct code_painter *painter, stack_id one, stack_id other)
{
    uint32_t first[CALLS_MAX];
    const struct calls calls = calls_of(painter->cache, painter->analysis->trace, one);
    memcpy(first, calls.items, calls.count * sizeof *first);
    const struct calls second = calls_of(painter->cache, painter->analysis->trace, other);
    uint32_t depth = 0;
    while (depth < MIN(calls.count, second.count) && first[depth] == second.items[depth])
        depth++;
    return depth;
}

/* Of a cell's samples, the one most like the cell before makes the widest boxes. */
static void take_sample(void *context, int cell, const struct slice *sample)
{
    const struct chooser *chooser = context;
    const stack_id before = cell ? chooser->cells[cell - 1].stack : 0;
    const stack_id chosen = chooser->cells[cell].stack;
    if (!chosen || shared_depth(chooser->painter, before, sample->stack) >
                       shared_depth(chooser->painter, before, chosen))
        chooser->cells[cell] = (struct flame_cell){sample->stack, ROLE_RUNNING};
}

static struct flame_cell waiting_cell(stack_id stack, enum role role)
{
    const bool is_lock = role == ROLE_LOCK_WAIT || role == ROLE_KERNEL_LOCK;
    return (struct flame_cell){role == ROLE_IDLE ? 0 : stack,
                               is_lock ? ROLE_LOCK_FRAME : ROLE_WAIT_FRAME};
}

static struct flame_cell cell_of_wait(const struct code_painter *painter, thread_id thread,
                                      int cell)
{
    struct slice wait;
    if (!store_slice_at(painter->analysis->store, track_of_thread(thread),
                        axis_time(painter->axis, cell), &wait))
        return (struct flame_cell){0};
    return waiting_cell(wait.stack, waits_role(painter->analysis, thread, &wait));
}

/* Samples from the other side of a wait are of other work, unless the wait is far shorter than a
 * cell. */
static struct flame_cell cell_between_samples(const struct code_painter *painter, thread_id thread,
                                              const struct state_times *times, int cell)
{
    const struct axis *axis = painter->axis;
    const nanos time = axis_time(axis, cell);
    int first = cell;
    int end = cell + 1;
    while (first > 0 && !cells_only_wait(&times[first - 1]))
        first--;
    while (end < axis->cells && !cells_only_wait(&times[end]))
        end++;
    const nanos reach = MAX(SAMPLE_REACH, axis->step);
    const nanos from = first ? axis->from + axis->step * first : 0;
    const nanos to = end < axis->cells ? axis->from + axis->step * end : NANOS_MAX;
    struct slice sample = {0};
    calls_sample_near(painter->analysis, thread, time, MAX(from, time - reach),
                      MIN(to, time + reach), &sample);
    return (struct flame_cell){sample.stack, ROLE_RUNNING};
}

struct flame_chart flames_read(const struct code_painter *painter, thread_id thread)
{
    const struct axis *axis = painter->axis;
    const struct track track = track_of_thread(thread);
    struct flame_cell *cells = mem_alloc((size_t)axis->cells, sizeof *cells);
    struct state_times *times = cells_read(painter->analysis, axis, &track, 1);
    probes_read(
        painter->analysis, axis,
        (struct probe){{TRACK_SAMPLES, thread}, 0, axis->cells, SAMPLES_COMPARED, axis->cells},
        take_sample, &(struct chooser){painter, cells});
    struct brief_waits *brief =
        brief_waits_find(painter->analysis, axis, thread, times, axis->cells);
    for (int cell = 0; cell < axis->cells; cell++) {
        const bool mostly_waits = brief[cell].role != ROLE_PLAIN && brief[cell].longest.stack;
        if (cells_only_wait(&times[cell]))
            cells[cell] = cell_of_wait(painter, thread, cell);
        else if (mostly_waits && (!cells[cell].stack || brief[cell].hides_bar))
            cells[cell] = waiting_cell(brief[cell].longest.stack, brief[cell].role);
        else if (!cells[cell].stack && times[cell].states[STATE_RUNNING])
            cells[cell] = cell_between_samples(painter, thread, times, cell);
        else if (!cells[cell].stack && cell && cells_runnable(&times[cell]) &&
                 cells[cell - 1].role == ROLE_RUNNING)
            cells[cell] = cells[cell - 1]; /* it stays where it was while it waits for a CPU */
    }
    free(brief);
    free(times);
    return (struct flame_chart){cells};
}

/* Equal for cells that are in one box of the row; 0 where the row is empty. */
static uint64_t box_of(const struct code_painter *painter, const struct flame_chart *chart,
                       int cell, uint32_t depth)
{
    const struct flame_cell *own = &chart->cells[cell];
    const struct calls calls = calls_of(painter->cache, painter->analysis->trace, own->stack);
    return depth < calls.count ? map_hash(calls.items, (depth + 1) * sizeof *calls.items) | 1 : 0;
}

static int end_of_box(const struct code_painter *painter, const struct flame_chart *chart, int cell,
                      uint32_t depth)
{
    const uint64_t box = box_of(painter, chart, cell, depth);
    while (cell < painter->axis->cells && box_of(painter, chart, cell, depth) == box)
        cell++;
    return cell;
}

/* The width of the row's widest box; 0 if it has none. */
static int widest_box(const struct code_painter *painter, const struct flame_chart *chart,
                      uint32_t depth)
{
    int widest = 0;
    for (int first = 0, end = 0; first < painter->axis->cells; first = end) {
        end = end_of_box(painter, chart, first, depth);
        widest = box_of(painter, chart, first, depth) ? MAX(widest, end - first) : widest;
    }
    return widest;
}

uint32_t flames_depth(const struct code_painter *painter, const struct flame_chart *chart)
{
    uint32_t depth = 0;
    while (widest_box(painter, chart, depth) >= NAMED_CELLS_MIN)
        depth++;
    for (int unnamed = 0; unnamed < UNNAMED_ROWS && widest_box(painter, chart, depth); unnamed++)
        depth++;
    return depth;
}

static uint32_t callee_at(const struct code_painter *painter, const struct flame_chart *chart,
                          int cell, uint32_t depth)
{
    return calls_of(painter->cache, painter->analysis->trace, chart->cells[cell].stack)
        .items[depth];
}

static void draw_box(const struct code_painter *painter, const struct flame_chart *chart, int y,
                     uint32_t depth, int first, int end)
{
    const int left = painter->axis->left;
    const struct label name = calls_name(painter->cache, painter->analysis->trace,
                                         callee_at(painter, chart, first, depth));
    const bool is_sought = *painter->query && strcasestr(name.text, painter->query);
    const attr_t style = A_REVERSE | (is_sought ? A_UNDERLINE : 0);
    const bool is_named = end - first >= NAMED_CELLS_MIN;
    /* Rows take turns in two shades, so that a box stands out from the one under it. */
    const enum role running = depth % 2 ? ROLE_RUNNING : ROLE_RUNNING_FRAME;
    draw_within(y, left + first, end - first, A_NORMAL,
                label("%s%s", theme_glyph(ROLE_DIVIDER),
                      is_named ? calls_shorten(name.text, end - first - 1).text : "")
                    .text);
    for (int cell = first; cell < end; cell++) {
        const enum role role = chart->cells[cell].role;
        draw_recolour(y, left + cell, role == ROLE_RUNNING ? running : role, style);
    }
}

void flames_draw_row(const struct code_painter *painter, const struct flame_chart *chart, int y,
                     uint32_t depth)
{
    for (int first = 0, end = 0; first < painter->axis->cells; first = end) {
        end = end_of_box(painter, chart, first, depth);
        if (box_of(painter, chart, first, depth))
            draw_box(painter, chart, y, depth, first, end);
    }
}

static stack_id frame_of_callee(const struct code_painter *painter, stack_id stack, uint32_t callee)
{
    const struct stacks *stacks = &painter->analysis->trace->stacks;
    const name_id function =
        stacks_frame(stacks, painter->cache->callees.items[callee].frame)->function;
    for (stack_id id = stack; id; id = stacks_frame(stacks, id)->caller)
        if (stacks_frame(stacks, id)->function == function)
            return id;
    return stack;
}

struct link flames_link_at(const struct code_painter *painter, const struct flame_chart *chart,
                           uint32_t depth, nanos time)
{
    const struct axis *axis = painter->axis;
    const int cell = axis_column(axis, time) - axis->left;
    const uint64_t box = box_of(painter, chart, cell, depth);
    if (!box)
        return EVERYTHING;
    int first = cell;
    while (first > 0 && box_of(painter, chart, first - 1, depth) == box)
        first--;
    return (struct link){axis->from + axis->step * first,
                         axis->from + axis->step * end_of_box(painter, chart, cell, depth),
                         TO_SOURCE,
                         .stack = frame_of_callee(painter, chart->cells[cell].stack,
                                                  callee_at(painter, chart, cell, depth))};
}
