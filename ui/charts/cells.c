#include "ui/charts/cells.h"

#include <math.h>

struct state_times *cells_read(const struct analysis *analysis, const struct axis *axis,
                               const struct track *tracks, size_t count)
{
    struct state_times *cells = mem_alloc(count * (size_t)axis->cells, sizeof *cells);
    store_state_times(analysis->store, tracks, count, axis_columns(axis), cells);
    return cells;
}

nanos cells_total_time(const struct state_times *times)
{
    nanos total = 0;
    for (size_t state = 0; state < SLICE_STATES; state++)
        total += times->states[state];
    return total;
}

struct state_times *cells_read_mean(const struct analysis *analysis, const struct axis *axis,
                                    const struct track *tracks, size_t count, double full)
{
    struct state_times *cells = cells_read(analysis, axis, tracks, count);
    for (size_t cell = 0; cell < (size_t)axis->cells; cell++) {
        for (size_t state = 0; state < STATE_COUNT; state++) {
            double sum = 0;
            for (size_t i = 0; i < count; i++)
                sum += (double)cells[i * (size_t)axis->cells + cell].states[state];
            cells[cell].states[state] = (nanos)ceil(MIN(sum / full, (double)axis->step));
        }
    }
    return cells;
}

size_t cells_largest_state(const struct state_times *times)
{
    size_t largest = 0;
    for (size_t state = 1; state < SLICE_STATES; state++)
        if (times->states[state] > times->states[largest])
            largest = state;
    return largest;
}
