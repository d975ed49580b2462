/* Threads that run are stacked under those that only want to. The lower rows of the chart reach up
 * to the number of CPUs, and the upper ones show the threads beyond that. Each part has a scale of
 * its own, so that a crowd does not flatten the rest. The last row names the level.
 *
 *     concurrency 6|         ▒▒▒▒
 *            2 CPUs|▔▔▔▔▔▔▔▔▒█████▔▔
 *                 1|████████████████
 *             level| serial  over                                                             */
#include "ui/charts/concurrency.h"

#include <math.h>

#include "base/text.h"
#include "present/wording/plain.h"
#include "ui/charts/cells.h"

/* A mean this little above the CPUs is only threads being handed over. */
#define EXCESS_MIN 0.125
/* A stretch is named after a level that has this percentage of its time. */
#define NAMED_SHARE 60
#define CLEAR_SHARE 80
#define NEIGHBOURS 3

struct chart {
    const struct axis *axis;
    const struct state_times *cells, *runnable;
    uint32_t cpus;
    int top;
    int lower_rows, upper_rows;
    double lower_threads, upper_threads; /* that each part has room for */
};

static double mean_of(const struct chart *chart, const struct state_times *track, int cell)
{
    return track[cell].active_time / (double)MAX(cells_total_time(&chart->cells[cell]), 1);
}

/* In eighths of a row. */
static int height_of(const struct chart *chart, double threads)
{
    double rows = chart->lower_rows * MIN(threads / chart->lower_threads, 1);
    if (threads >= chart->cpus + EXCESS_MIN)
        rows += chart->upper_rows * MIN((threads - chart->cpus) / chart->upper_threads, 1);
    return (int)lround(8 * rows);
}

static void draw_column(const struct chart *chart, int cell)
{
    const double active = mean_of(chart, chart->cells, cell);
    const double running = active - mean_of(chart, chart->runnable, cell);
    const int x = chart->axis->left + cell;
    int y = chart->top + chart->upper_rows + chart->lower_rows - 1;
    int ran = MAX(height_of(chart, running), running > 0);
    if (active <= 0 && cells_total_time(&chart->cells[cell]))
        draw_glyph(y, x, ROLE_IDLE);
    for (int all = MAX(height_of(chart, active), active > 0); all > 0; y--, all -= 8, ran -= 8) {
        /* A cell has two colours, so what wants a CPU is rounded to the rest of it or to nothing.
         */
        if (ran > 0 && ran < 8 && 2 * (MIN(all, 8) - ran) > 8 - ran)
            draw_bar_on(y, x, glyphs_bar(ran), ROLE_PREEMPTED);
        else if (ran > 0)
            draw_cell(y, x, ROLE_RUNNING, glyphs_bar(ran));
        else
            draw_cell(y, x, ROLE_PREEMPTED,
                      all >= 8 || text_is_ascii() ? theme_glyph(ROLE_PREEMPTED) : glyphs_bar(all));
    }
}

static void draw_bars(const struct chart *chart)
{
    const bool has_line =
        chart->lower_threads >= chart->cpus && chart->upper_rows + chart->lower_rows > 1;
    for (int cell = 0; cell < chart->axis->cells; cell++) {
        if (has_line)
            draw_glyph(chart->top + chart->upper_rows, chart->axis->left + cell, ROLE_LIMIT);
        draw_column(chart, cell);
    }
}

/* Levels are ordered, so the median stands for a mix: a cell that is a third each idle, serial and
 * full is serial. LEVEL_COUNT where there is no time. */
static enum level median_level(const struct chart *chart, int first, int end)
{
    double times[LEVEL_COUNT] = {0};
    double left = 0;
    for (int cell = MAX(first, 0); cell < MIN(end, chart->axis->cells); cell++) {
        for (enum level level = 0; level < LEVEL_COUNT; level++)
            times[level] += (double)chart->cells[cell].states[level];
        left += (double)cells_total_time(&chart->cells[cell]) / 2;
    }
    enum level level = 0;
    for (; level < LEVEL_COUNT && (!times[level] || times[level] < left); level++)
        left -= times[level];
    return level;
}

/* In a mixed cell the neighbours have a say too, or the row would flicker between two levels. */
static enum level level_in(const struct chart *chart, int cell)
{
    const struct state_times *own = &chart->cells[cell];
    const enum level level = median_level(chart, cell, cell + 1);
    if (level == LEVEL_COUNT || own->states[level] / CLEAR_SHARE >= cells_total_time(own) / 100)
        return level;
    const enum level around = median_level(chart, cell - NEIGHBOURS, cell + NEIGHBOURS + 1);
    return own->states[around] ? around : level;
}

static bool name_level(const struct chart *chart, int y, enum level level, int first, int end)
{
    double at_level = 0;
    double all = 0;
    for (int cell = first; cell < end; cell++) {
        at_level += (double)chart->cells[cell].states[level];
        all += (double)cells_total_time(&chart->cells[cell]);
    }
    const bool is_mixed = at_level * 100 < all * NAMED_SHARE;
    const struct label name = label("%s%s", is_mixed ? "about " : "", LEVEL_NAMES[level]);
    const struct label longer = label("%s: %s", name.text, LEVEL_WORDS[level]);
    const char *text =
        !is_mixed && text_width(longer.text) + 2 <= end - first ? longer.text : name.text;
    if (text_width(text) >= end - first)
        text = LEVEL_NAMES[level];
    if (text_width(text) > end - first)
        return false;
    draw_within(y, chart->axis->left + (first + end - text_width(text)) / 2, end - first,
                theme_label_style(theme_role_of_level(level)), text);
    return true;
}

/* A level that is named nowhere in the row is left to the legend. */
static void draw_levels(const struct chart *chart, int y)
{
    bool is_named[LEVEL_COUNT] = {0};
    axis_draw_title(chart->axis, y, "level");
    for (int first = 0, end = 0; first < chart->axis->cells; first = end) {
        const enum level level = level_in(chart, first);
        for (; end < chart->axis->cells && level_in(chart, end) == level; end++)
            if (level != LEVEL_COUNT)
                draw_glyph(y, chart->axis->left + end, theme_role_of_level(level));
        if (level != LEVEL_COUNT)
            is_named[level] |= name_level(chart, y, level, first, end);
    }
    for (enum level level = 0; level < LEVEL_COUNT; level++)
        if (is_named[level])
            draw_keep_from_legend(theme_role_of_level(level));
}

static void draw_scale(const struct chart *chart)
{
    const struct label cpus = label_count(chart->cpus, "CPU");
    const int line_y = chart->top + chart->upper_rows;
    if (chart->upper_threads > 0 && chart->upper_rows)
        axis_draw_scale(chart->axis, chart->top,
                        label("%.0f", chart->cpus + chart->upper_threads).text);
    /* The title has the first row, and leaves room only for a number. */
    axis_draw_scale(chart->axis, line_y,
                    !chart->upper_rows ? label("%.0f", chart->lower_threads).text
                    : chart->lower_threads >= chart->cpus
                        ? cpus.text
                        : label("%.0f of %s", chart->lower_threads, cpus.text).text);
    if (chart->upper_rows) /* the scale has named the line */
        draw_keep_from_legend(ROLE_LIMIT);
    for (int row = 1; row < chart->lower_rows; row++)
        if ((int)chart->lower_threads * row % chart->lower_rows == 0)
            axis_draw_scale(chart->axis, line_y + chart->lower_rows - row,
                            label("%d", (int)chart->lower_threads * row / chart->lower_rows).text);
}

static void lay_out(struct chart *chart, int rows)
{
    double peak = 1;
    for (int cell = 0; cell < chart->axis->cells; cell++)
        peak = MAX(peak, ceil(mean_of(chart, chart->cells, cell) - EXCESS_MIN));
    /* A few threads on a large machine would be too low to see beside all its CPUs. */
    chart->lower_threads = peak * 4 <= chart->cpus ? peak : chart->cpus;
    chart->upper_threads = MAX(peak - chart->cpus, 0);
    const int fewest_upper = rows > 2 || chart->upper_threads > 0;
    chart->upper_rows =
        MIN(MAX((int)lround(rows * chart->upper_threads / peak), fewest_upper), rows / 2);
    chart->lower_rows = rows - chart->upper_rows;
    /* Where there are rows enough, each thread gets a whole number of them. */
    if (chart->lower_threads <= chart->lower_rows && rows > 2)
        chart->lower_rows -= chart->lower_rows % (int)chart->lower_threads;
    chart->upper_rows = rows - chart->lower_rows;
}

void concurrency_draw(const struct analysis *analysis, const struct axis *axis, struct area area)
{
    const struct track tracks[] = {CONCURRENCY_TRACK, RUNNABLE_TRACK};
    struct state_times *cells = cells_read(analysis, axis, tracks, COUNT_OF(tracks));
    struct chart chart = {axis, cells, cells + axis->cells, MAX(analysis->program.key.cpus, 1),
                          .top = area.top};
    const bool has_levels = area.height > 1;
    axis_draw_title(axis, area.top, "concurrency");
    lay_out(&chart, area.height - has_levels);
    draw_bars(&chart);
    draw_scale(&chart);
    if (has_levels)
        draw_levels(&chart, area.top + area.height - 1);
    free(cells);
}
