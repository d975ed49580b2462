#include "present/pages/pictures.h"

#include <math.h>

#include "base/text.h"
#include "present/tables/glyphs.h"
#include "present/wording/clock.h"

#define BINS_PER_DECADE 6
#define TOTAL_BAR_CELLS 6
/* For the picture of the run. */
#define RUN_HEAT_ROWS 5
#define RUN_HEAT_ROWS_MIN 3
#define RUN_ACTIVE_ROWS 2
/* So many are read in a few hundredths of a second. */
#define QUICK_REQUESTS_MAX 200000

/* A line that is being made, with its colours. */
struct painter {
    struct buffer text;
    struct colour_runs runs;
    int cells;
};

static void write_text(struct painter *painter, const char *text)
{
    buffer_printf(&painter->text, "%s", text);
    painter->cells += text_width(text);
}

static void paint(struct painter *painter, const char *text, enum meaning meaning)
{
    colour_runs_add(&painter->runs, painter->cells, text_width(text), meaning);
    write_text(painter, text);
}

static void finish_line(struct page *page, struct painter *painter)
{
    while (painter->text.count && painter->text.items[painter->text.count - 1] == ' ')
        painter->text.items[--painter->text.count] = '\0';
    page_add_line(page, LINE_PLAIN, &painter->text)->runs = painter->runs;
    *painter = (struct painter){0};
}

/* Right-aligned, and a cell short of `left`. */
static void paint_scale(struct painter *painter, int left, const char *text)
{
    paint(painter, label("%*s ", MAX(left - 1, 0), text).text, MEANS_LITTLE);
}

/* The rows of a heat map each hold so many bins, from bin `first` up. */
struct bands {
    size_t first, bins, count;
};

/* Bands begin at round lengths. The fewest bins to a band are taken that let all the bands fit. */
static struct bands bands_of(const struct latency_grid *grid, int rows)
{
    const size_t lowest = distribution_bin(grid->all.lengths.least);
    const size_t highest = distribution_bin(grid->all.lengths.most);
    for (size_t bins = 1;; bins += bins < BINS_PER_DECADE / 2 ? 1 : BINS_PER_DECADE / 2) {
        const size_t shift = bins * DISTRIBUTION_BINS - distribution_bin(SECOND);
        const size_t below = MIN((lowest + shift) % bins, lowest);
        const size_t count = (highest - (lowest - below)) / bins + 1;
        if (count <= (size_t)MAX(rows, 2))
            return (struct bands){lowest - below, bins, count};
    }
}

static int64_t count_in_band(const struct latency_column *column, struct bands bands, size_t band)
{
    const size_t first = bands.first + band * bands.bins;
    int64_t count = 0;
    for (size_t bin = first; bin < MIN(first + bands.bins, DISTRIBUTION_BINS); bin++)
        count += column->counts[bin];
    return count;
}

/* Each shade stands for this many times as many jobs as the one before. */
static int64_t shade_ratio(const struct latency_grid *grid, struct bands bands)
{
    int64_t most = 1;
    for (size_t column = 0; column < grid->columns.count; column++)
        for (size_t band = 0; band < bands.count; band++)
            most = MAX(most, count_in_band(&grid->items[column], bands, band));
    return MAX((int64_t)ceil(cbrt((double)most)), 2);
}

static void paint_total(struct painter *painter, int64_t count, int64_t most)
{
    if (!count)
        return;
    write_text(painter, label(" %7lld ", (long long)count).text);
    paint(painter, glyphs_bar_across((double)count / (double)most, TOTAL_BAR_CELLS).text,
          MEANS_JOB);
}

void pictures_add_heat_map(struct page *page, const struct latency_grid *grid, int left, int rows)
{
    const struct bands bands = bands_of(grid, rows);
    const int64_t ratio = shade_ratio(grid, bands);
    int64_t most = 1;
    for (size_t band = 0; band < bands.count; band++)
        most = MAX(most, count_in_band(&grid->all, bands, band));
    for (size_t band = bands.count; band-- > 0;) {
        struct painter painter = {0};
        const nanos least = distribution_bin_start(bands.first + band * bands.bins);
        paint_scale(&painter, left, label("%s+", nanos_span(least).text).text);
        for (size_t column = 0; column < grid->columns.count; column++)
            paint(&painter, glyphs_shade(count_in_band(&grid->items[column], bands, band), ratio),
                  MEANS_JOB);
        paint_total(&painter, count_in_band(&grid->all, bands, band), most);
        finish_line(page, &painter);
    }
}

void pictures_add_heat_key(struct page *page, const struct latency_grid *grid, int rows,
                           const char *noun)
{
    const int64_t ratio = shade_ratio(grid, bands_of(grid, rows));
    struct painter painter = {0};
    int64_t count = 1;
    for (int shade = 0; shade < GLYPH_SHADES; shade++, count *= ratio) {
        paint(&painter, glyphs_shade(count, ratio), MEANS_JOB);
        paint(&painter, label(" %lld+  ", (long long)count).text, MEANS_LITTLE);
    }
    paint(&painter, label("%s, by when they began and how long they took", noun).text,
          MEANS_LITTLE);
    finish_line(page, &painter);
}

/* One row for the threads that only want a CPU, if there are any to speak of. */
static void add_runnable(struct page *page, const struct state_times *runnable,
                         struct columns columns)
{
    double peak = 0;
    for (size_t column = 0; column < columns.count; column++)
        peak = MAX(peak, round(runnable[column].active_time / (double)columns.step));
    if (peak < 1)
        return;
    struct painter painter = {0};
    paint_scale(&painter, RUN_LEFT, label("%.0f queued", peak).text);
    for (size_t column = 0; column < columns.count; column++) {
        const int eighths =
            (int)lround(8 * runnable[column].active_time / (double)columns.step / peak);
        paint(&painter, eighths > 0 ? glyphs_bar(eighths) : " ", MEANS_WANTING_CPU);
    }
    finish_line(page, &painter);
}

static void add_active_threads(struct page *page, const struct analysis *analysis,
                               struct columns columns)
{
    const uint32_t cpus = MAX(analysis->program.key.cpus, 1);
    const struct track tracks[] = {CONCURRENCY_TRACK, RUNNABLE_TRACK};
    struct state_times *cells = mem_alloc(COUNT_OF(tracks) * columns.count, sizeof *cells);
    const struct state_times *runnable = cells + columns.count;
    store_state_times(analysis->store, tracks, COUNT_OF(tracks), columns, cells);
    add_runnable(page, runnable, columns);
    for (int row = RUN_ACTIVE_ROWS; row-- > 0;) {
        struct painter painter = {0};
        paint_scale(&painter, RUN_LEFT,
                    row ? label_count(cpus, "CPU").text : label("%g", cpus / 2.0).text);
        for (size_t column = 0; column < columns.count; column++) {
            const double running = cells[column].active_time - runnable[column].active_time;
            const double share = running / (double)columns.step / cpus;
            const int eighths =
                MAX((int)lround(8 * RUN_ACTIVE_ROWS * MIN(share, 1)), share > 0) - 8 * row;
            paint(&painter, eighths > 0 ? glyphs_bar(eighths) : " ", MEANS_RUNNING);
        }
        finish_line(page, &painter);
    }
    free(cells);
}

static void add_time_scale(struct page *page, const struct analysis *analysis, int cells,
                           const char *caption)
{
    const nanos step = (analysis->totals.end - analysis->totals.start) / 100;
    const struct label first = clock_digits(analysis, analysis->totals.start, step);
    const struct label last = clock_digits(analysis, analysis->totals.end, step);
    const int between = cells - text_width(first.text) - text_width(last.text);
    const char *middle = text_width(caption) + 4 <= between ? caption : "";
    const int before = (between + text_width(middle)) / 2;
    struct buffer text = {0};
    buffer_printf(&text, "%*s%s%*s%*s%s", RUN_LEFT, "", first.text, MAX(before, 1), middle,
                  MAX(between - before, 0), "", last.text);
    page_add_line(page, LINE_NOTE, &text);
}

void pictures_add_run(struct page *page, const struct analysis *analysis)
{
    const bool serves = analysis->diagnosis.lead == JOB_REQUEST;
    const nanos length = analysis->totals.end - analysis->totals.start;
    const int cells =
        MIN(page->width - RUN_LEFT - (serves ? HEAT_MAP_TOTALS_CELLS : 0), RUN_CELLS_MAX);
    if (cells < RUN_LEFT || length < cells)
        return;
    const struct columns columns = {analysis->totals.start, (length + cells - 1) / cells,
                                    (size_t)cells};
    if (!serves) {
        add_active_threads(page, analysis, columns);
        add_time_scale(page, analysis, cells, "threads that run, and that queue for a CPU");
        return;
    }
    if (analysis->trace->counters[COUNTER_REQUESTS] > QUICK_REQUESTS_MAX &&
        page_puts_off(page, "The picture of the requests is still being drawn.")) {
        for (int row = 0; row < RUN_HEAT_ROWS; row++)
            page_add_blank(page);
        return;
    }
    struct latency_grid grid = {0};
    latency_grid_fit(&grid, analysis, 0, columns);
    if (grid.all.lengths.count) {
        /* Each further service has taken a line from the findings already. */
        const int rows =
            MAX(RUN_HEAT_ROWS + 1 - (int)analysis->diagnosis.services.count, RUN_HEAT_ROWS_MIN);
        pictures_add_heat_map(page, &grid, RUN_LEFT, MIN(rows, RUN_HEAT_ROWS));
        add_time_scale(page, analysis, cells, "requests, by their length");
    }
    latency_grid_free(&grid);
}
