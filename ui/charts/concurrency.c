/* The lower rows of the chart reach up to the number of CPUs, and the upper ones show the threads
 * beyond that. Each part has a scale of its own, so that a crowd does not flatten the rest.
 *
 *     concurrency 6|        ██
 *                  | one   ▄██▄
 *            2 CPUs|▔▔▔▔▔▔██████▔▔
 *                 1|██████████████                                                            */
#include "ui/charts/concurrency.h"

#include <math.h>

#include "base/text.h"
#include "present/wording/plain.h"
#include "ui/charts/tracks.h"

/* A mean this little above the CPUs is only threads being handed over. */
#define EXCESS_MIN 0.125
/* A level is named where it has this percentage of the time. */
#define NAMED_SHARE 75

struct chart {
    const struct axis *axis;
    struct state_times *cells;
    uint32_t cpus;
    int line_y; /* the highest of the lower rows */
    int lower_rows, upper_rows;
    double lower_threads, upper_threads; /* that each part has room for */
};

static double mean_active(const struct state_times *times)
{
    return times->active_time / (double)MAX(tracks_total_time(times), 1);
}

static void draw_one_row(const struct chart *chart, int y)
{
    for (int cell = 0; cell < chart->axis->cells; cell++) {
        const double mean = mean_active(&chart->cells[cell]);
        const int x = chart->axis->left + cell;
        if (mean >= chart->cpus + EXCESS_MIN)
            draw_glyph(y, x, ROLE_PREEMPTED);
        else if (mean > 0)
            draw_cell(y, x, ROLE_RUNNING, glyphs_bar((int)lround(8 * mean / chart->cpus)));
        else if (tracks_total_time(&chart->cells[cell]))
            draw_glyph(y, x, ROLE_IDLE);
    }
}

/* A bar of `share` of so many rows, from row `bottom` up. It is never nothing. */
static void draw_column(int bottom, int x, int rows, double share, enum role role)
{
    int eighths = MAX((int)lround(8 * rows * MIN(share, 1)), 1);
    for (int y = bottom; eighths > 0; y--, eighths -= 8)
        draw_cell(y, x, role, glyphs_bar(eighths));
}

static void draw_bars(const struct chart *chart)
{
    const int bottom = chart->line_y + chart->lower_rows - 1;
    for (int cell = 0; cell < chart->axis->cells; cell++) {
        const double mean = mean_active(&chart->cells[cell]);
        const int x = chart->axis->left + cell;
        if (chart->lower_threads >= chart->cpus)
            draw_glyph(chart->line_y, x, ROLE_LIMIT);
        if (mean > 0)
            draw_column(bottom, x, chart->lower_rows, mean / chart->lower_threads, ROLE_RUNNING);
        else if (tracks_total_time(&chart->cells[cell]))
            draw_glyph(bottom, x, ROLE_IDLE);
        if (mean >= chart->cpus + EXCESS_MIN)
            draw_column(chart->line_y - 1, x, chart->upper_rows,
                        (mean - chart->cpus) / chart->upper_threads, ROLE_PREEMPTED);
    }
}

/* LEVEL_COUNT where the cell is empty, or where no one level would be a fair name for it. */
static enum level level_in(const struct chart *chart, int cell)
{
    for (enum level level = 0; cell < chart->axis->cells && level < LEVEL_COUNT; level++)
        if (chart->cells[cell].states[level] >
            tracks_total_time(&chart->cells[cell]) / 100 * NAMED_SHARE)
            return level;
    return LEVEL_COUNT;
}

/* A name stands inside bars that reach the CPUs, and else above them. */
static void name_levels(const struct chart *chart)
{
    for (int first = 0, end = 0; first < chart->axis->cells; first = end) {
        const enum level level = level_in(chart, first);
        while (end < chart->axis->cells && level_in(chart, end) == level)
            end++;
        if (level == LEVEL_COUNT || text_width(LEVEL_WORDS[level]) + 2 > end - first)
            continue;
        const bool inside = level_fills_cpus(level);
        axis_draw_label(chart->axis, chart->line_y - !inside, first, end,
                        inside ? theme_label_style(ROLE_RUNNING) : theme_style(ROLE_FAINT),
                        LEVEL_WORDS[level], LEVEL_WORDS[level]);
    }
}

static void draw_scale(const struct chart *chart, int top)
{
    const struct label cpus = label_count(chart->cpus, "CPU");
    if (chart->upper_threads > 0)
        axis_draw_scale(chart->axis, top, label("%.0f", chart->cpus + chart->upper_threads).text);
    axis_draw_scale(chart->axis, chart->line_y,
                    chart->lower_threads >= chart->cpus
                        ? cpus.text
                        : label("%.0f of %s", chart->lower_threads, cpus.text).text);
    for (int row = 1; row < chart->lower_rows; row++)
        if ((int)chart->lower_threads * row % chart->lower_rows == 0)
            axis_draw_scale(chart->axis, chart->line_y + chart->lower_rows - row,
                            label("%d", (int)chart->lower_threads * row / chart->lower_rows).text);
}

static void lay_out(struct chart *chart, struct area area)
{
    double peak = 1;
    for (int cell = 0; cell < chart->axis->cells; cell++)
        peak = MAX(peak, ceil(mean_active(&chart->cells[cell]) - EXCESS_MIN));
    /* A few threads on a large machine would be too low to see beside all its CPUs. */
    chart->lower_threads = peak * 4 <= chart->cpus ? peak : chart->cpus;
    chart->upper_threads = MAX(peak - chart->cpus, 0);
    chart->upper_rows =
        CLAMP((int)lround(area.height * chart->upper_threads / peak), 1, area.height / 2);
    chart->lower_rows = area.height - chart->upper_rows;
    /* Where there are rows enough, each thread gets a whole number of them. */
    if (chart->lower_threads <= chart->lower_rows)
        chart->lower_rows -= chart->lower_rows % (int)chart->lower_threads;
    chart->upper_rows = area.height - chart->lower_rows;
    chart->line_y = area.top + chart->upper_rows;
}

void concurrency_draw(const struct analysis *analysis, const struct axis *axis, struct area area)
{
    struct chart chart = {axis, tracks_state_times(analysis, axis, &CONCURRENCY_TRACK, 1),
                          .cpus = MAX(analysis->program.key.cpus, 1)};
    axis_draw_title(axis, area.top, "concurrency");
    if (area.height < CONCURRENCY_CHART_ROWS_MIN) {
        draw_one_row(&chart, area.top);
    } else {
        lay_out(&chart, area);
        draw_bars(&chart);
        name_levels(&chart);
        draw_scale(&chart, area.top);
    }
    free(chart.cells);
}
