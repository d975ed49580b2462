#include "ui/charts/brief_waits.h"

#include "base/text.h"
#include "ui/charts/probes.h"
#include "ui/charts/waits.h"

#define SLICES_PROBED 12
/* Less running than this fraction of a cell is under half of the lowest bar. */
#define SLIVER_FRACTION 16
/* One wait that fills so many cells may have a label of its own. */
#define OWN_LABEL_CELLS 6

struct search {
    const struct analysis *analysis;
    const struct axis *axis;
    thread_id thread;
    struct brief_waits *cells;
};

static void add_wait(void *context, int cell, const struct slice *slice)
{
    const struct search *search = context;
    if (slice->state != STATE_WAITING)
        return;
    const nanos from = search->axis->from + search->axis->step * cell;
    const nanos time = nanos_overlap(slice->start, slice->end, from, from + search->axis->step);
    const enum role role = waits_role(search->analysis, search->thread, slice);
    struct brief_waits *brief = &search->cells[cell];
    brief->all_time += time;
    if (role == ROLE_IDLE || !filter_has_object(&search->analysis->filter, slice->object))
        return;
    brief->busy_time += time;
    if (time > brief->longest_time) {
        brief->longest_time = time;
        brief->longest = *slice;
        brief->role = role;
    }
}

static bool waits_between_work(const struct axis *axis, const struct state_times *times)
{
    return times->states[STATE_WAITING] * 3 >= axis->step && !cells_only_wait(times);
}

static void judge_cell(const struct axis *axis, const struct state_times *times,
                       struct brief_waits *brief)
{
    const double busy = (double)times->states[STATE_WAITING] * (double)brief->busy_time /
                        (double)MAX(brief->all_time, 1);
    if (3 * busy < (double)axis->step || busy <= (double)cells_runnable(times))
        brief->role = ROLE_PLAIN;
    brief->hides_bar = brief->role != ROLE_PLAIN && !cells_only_wait(times) &&
                       times->states[STATE_RUNNING] < axis->step / SLIVER_FRACTION;
}

struct brief_waits *brief_waits_find(const struct analysis *analysis, const struct axis *axis,
                                     thread_id thread, const struct state_times *cells, int blocks)
{
    struct brief_waits *brief = mem_alloc((size_t)axis->cells, sizeof *brief);
    int first = 0;
    int end = axis->cells;
    while (first < end && !waits_between_work(axis, &cells[first]))
        first++;
    while (first < end && !waits_between_work(axis, &cells[end - 1]))
        end--;
    probes_read(analysis, axis,
                (struct probe){track_of_thread(thread), first, end, SLICES_PROBED, blocks},
                add_wait, &(struct search){analysis, axis, thread, brief});
    /* A cell that was not read is taken to be like the one before. */
    for (int cell = first + 1; cell < end; cell++)
        if (!brief[cell].all_time && waits_between_work(axis, &cells[cell - 1]))
            brief[cell] = brief[cell - 1];
    for (int cell = first; cell < end; cell++)
        judge_cell(axis, &cells[cell], &brief[cell]);
    return brief;
}

static bool shows_wait(const struct state_times *times, const struct brief_waits *brief)
{
    return brief->role != ROLE_PLAIN && (brief->hides_bar || cells_only_wait(times));
}

void brief_waits_label(const struct analysis *analysis, const struct axis *axis, int y,
                       thread_id thread, const struct state_times *cells,
                       const struct brief_waits *brief)
{
    for (int first = 0, end = 0; first < axis->cells; first = MAX(end, first + 1)) {
        int filled = 0;
        for (end = first;
             end < axis->cells && shows_wait(&cells[end], &brief[end]) &&
             brief[end].longest.object == brief[first].longest.object && filled < OWN_LABEL_CELLS;
             end++)
            filled = cells_only_wait(&cells[end]) ? filled + 1 : 0;
        const int cells_free = end - filled - first;
        while (end < axis->cells && filled && cells_only_wait(&cells[end]))
            end++;
        if (cells_free < OWN_LABEL_CELLS)
            continue;
        const struct wait_look look = waits_look(analysis, thread, &brief[first].longest);
        if (text_width(look.handle.text) + 4 <= cells_free)
            axis_draw_label(axis, y, first, first + cells_free, theme_style(look.role),
                            label("%s, many times", look.handle.text).text, look.handle.text);
    }
}
