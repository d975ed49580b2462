#include "ui/charts/tracks.h"

#include <math.h>

#include "explain/thresholds.h"
#include "ui/charts/brief_waits.h"
#include "ui/charts/waits.h"

static int eighths_of(const struct axis *axis, const struct state_times *times)
{
    return (int)(8.0 * (double)times->states[STATE_RUNNING] / (double)axis->step + 0.5);
}

/* The bar's height is the share that the thread ran. Wanting a CPU shows once it is a third. */
static void draw_running(const struct axis *axis, int y, int cell, const struct state_times *times,
                         bool waits_for_locks)
{
    const char *bar = glyphs_bar(eighths_of(axis, times));
    const bool wants_cpu = cells_runnable(times) * 3 >= axis->step;
    const bool only_wants_cpu =
        !eighths_of(axis, times) || !theme_pair_on(ROLE_RUNNING, ROLE_PREEMPTED);
    if (wants_cpu && only_wants_cpu && cells_runnable(times) > times->states[STATE_RUNNING])
        draw_glyph(y, axis->left + cell, ROLE_PREEMPTED);
    else if (wants_cpu || waits_for_locks)
        draw_bar_on(y, axis->left + cell, bar, waits_for_locks ? ROLE_LOCK_WAIT : ROLE_PREEMPTED);
    else
        draw_cell(y, axis->left + cell, ROLE_RUNNING, bar);
}

void tracks_draw_bars(const struct axis *axis, int y, const struct state_times *cells)
{
    for (int cell = 0; cell < axis->cells; cell++)
        if (cells[cell].states[STATE_RUNNING] || cells_runnable(&cells[cell]))
            draw_running(axis, y, cell, &cells[cell], false);
}

static void draw_busy_cell(const struct analysis *analysis, const struct axis *axis, int y,
                           int cell, thread_id thread, const struct state_times *times,
                           bool waits_for_locks)
{
    struct state_times active = *times;
    active.states[STATE_WAITING] = 0;
    const size_t most = cells_largest_state(&active);
    const bool ran = times->states[STATE_RUNNING];
    enum role role = most == STATE_UNKNOWN ? ROLE_UNKNOWN : ROLE_RUNNING;
    if (!active.states[most])
        return;
    if (state_wants_cpu(most)) {
        struct slice middle = {0};
        if (analysis->trace->reasons.all.count && active.states[most] * 3 >= axis->step)
            store_slice_at(analysis->store, track_of_thread(thread), axis_time(axis, cell),
                           &middle);
        /* Among many slices, waking is only one more way of wanting a CPU. */
        const bool only_wakes = most == STATE_WOKEN && !ran;
        role = waits_role_of_runnable(analysis, &middle, only_wakes ? ROLE_WOKEN : ROLE_PREEMPTED);
    }
    const bool is_plain = role == ROLE_RUNNING || role == ROLE_PREEMPTED;
    if (ran && (is_plain || active.states[most] * 3 < axis->step))
        draw_running(axis, y, cell, times, waits_for_locks);
    else
        draw_glyph(y, axis->left + cell, role);
}

void tracks_draw_thread(const struct analysis *analysis, const struct axis *axis, int y,
                        thread_id thread, struct state_times *cells, int blocks)
{
    struct brief_waits *brief = brief_waits_find(analysis, axis, thread, cells, blocks);
    for (int cell = 0; cell < axis->cells; cell++)
        if (brief[cell].hides_bar)
            draw_glyph(y, axis->left + cell, brief[cell].role);
        else
            draw_busy_cell(analysis, axis, y, cell, thread, &cells[cell],
                           brief[cell].role == ROLE_LOCK_WAIT);
    waits_draw(analysis, axis, y, thread, cells);
    brief_waits_label(analysis, axis, y, thread, cells, brief);
    for (int cell = 0; cell < axis->cells; cell++)
        if (brief[cell].hides_bar)
            cells[cell].states[STATE_RUNNING] = 0;
    free(brief);
}

void tracks_draw_slowest(const struct axis *axis, int y, const struct latency_grid *grid)
{
    const double median = (double)MAX(grid->all.lengths.median, 1);
    /* Where none stands out, none is drawn as if it did. */
    const double range = log(MAX((double)grid->all.lengths.most / median, UNUSUAL_TIMES));
    for (int cell = 0; cell < axis->cells; cell++) {
        const struct distribution *lengths = &grid->items[cell].lengths;
        const double height = log(MAX((double)lengths->most / median, 1)) / range;
        if (lengths->count)
            draw_cell(y, axis->left + cell, ROLE_JOB, glyphs_bar((int)lround(1 + 7 * height)));
    }
}
