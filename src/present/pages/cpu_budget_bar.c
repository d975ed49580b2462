#include "present/pages/cpu_budget_bar.h"

#include <math.h>

#include "base/text.h"
#include "explain/thresholds.h"
#include "explain/totals/cpu_budget.h"
#include "present/pages/pictures.h"
#include "present/tables/tables.h"

/* Less overhead than this percentage of the running is what any program has. */
#define OVERHEAD_LISTED_SHARE 5

struct piece {
    const char *name;
    const char *glyph, *ascii_glyph; /* which tell the pieces apart where there is no colour */
    enum meaning meaning;
    nanos time;
};

static const char *glyph_of(const struct piece *piece)
{
    return text_is_ascii() ? piece->ascii_glyph : piece->glyph;
}

static void add_bar(struct page *page, const struct piece *pieces, size_t count, nanos whole)
{
    const int cells = MIN(page->width - RUN_LEFT, RUN_CELLS_MAX);
    struct buffer text = {0};
    struct colour_runs runs = {0};
    double before = 0;
    int drawn = 0;
    buffer_printf(&text, "%*s ", RUN_LEFT - 1, "CPU budget");
    colour_runs_add(&runs, 0, RUN_LEFT, MEANS_LITTLE);
    for (const struct piece *piece = pieces; piece < pieces + count; piece++) {
        before += (double)piece->time;
        const int end = (int)lround(before / (double)whole * cells);
        if (end > drawn)
            colour_runs_add(&runs, RUN_LEFT + drawn, end - drawn, piece->meaning);
        for (; drawn < end; drawn++)
            buffer_printf(&text, "%s", glyph_of(piece));
    }
    page_add_line(page, LINE_PLAIN, &text)->runs = runs;
}

static void add_key(struct page *page, const struct piece *pieces, size_t count, nanos whole)
{
    struct buffer text = {0};
    struct colour_runs runs = {0};
    buffer_printf(&text, "%*s", RUN_LEFT, "");
    for (const struct piece *piece = pieces; piece < pieces + count; piece++) {
        if (!piece->time)
            continue;
        buffer_printf(&text, "%s", text.count > RUN_LEFT ? "  " : "");
        colour_runs_add(&runs, text_width(buffer_text(&text)), 1, piece->meaning);
        buffer_printf(&text, "%s %s %s", glyph_of(piece), piece->name,
                      label_percent(piece->time, whole).text);
    }
    page_add_line(page, LINE_PLAIN, &text)->runs = runs;
}

void cpu_budget_add_bar(struct page *page, const struct analysis *analysis)
{
    const struct cpu_budget *budget = &analysis->diagnosis.budget;
    const struct usage usage = analysis->totals.usage;
    const nanos whole = cpu_budget_whole(budget);
    const bool is_known = usage.unknown <= usage.lived / 100 * COMPLETE_UNKNOWN_SHARE;
    if (!whole || !is_known || analysis->filter.threads || page->width < 2 * RUN_LEFT)
        return;
    const nanos in_kernel = cpu_budget_unseen_kernel(analysis);
    const char *work = cpu_budget_sees_overhead(analysis) ? "work" : "running";
    const char *idle = cpu_budget_sees_others(analysis) ? "idle" : "unused";
    const struct piece pieces[] = {{work, "█", "#", MEANS_RUNNING, budget->work - in_kernel},
                                   {"kernel, unsampled", "░", "k", MEANS_OTHER_WAIT, in_kernel},
                                   {"overhead", "▓", "%", MEANS_LOCK_WAIT, budget->overhead},
                                   {idle, "·", ".", MEANS_LITTLE, budget->idle},
                                   {"other programs", "▒", "o", MEANS_WANTING_CPU, budget->others}};
    add_bar(page, pieces, COUNT_OF(pieces), whole);
    add_key(page, pieces, COUNT_OF(pieces), whole);
}

void cpu_budget_add_overhead(struct page *page, const struct analysis *analysis, size_t rows)
{
    const nanos running = analysis->totals.usage.running;
    if (analysis->diagnosis.budget.overhead > running / 100 * OVERHEAD_LISTED_SHARE)
        page_add_section(page, "Overhead: running that is not the program's own work",
                         table_of_overhead(analysis, EVERYTHING), rows);
}
