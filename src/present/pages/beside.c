#include "present/pages/beside.h"

#include "base/text.h"
#include "present/tables/glyphs.h"
#include "present/wording/findings.h"
#include "present/wording/shorten.h"
#include "present/wording/warnings.h"

#define DIVIDER_CELLS 3
#define FINDINGS_SHOWN 3
#define ROWS_SHOWN 8
#define FUNCTIONS_SHOWN 200
#define TIME_CELLS 9
#define CHANGE_CELLS 6
#define NAME_CELLS_MAX 60
#define BAR_CELLS_MIN 8
#define BAR_CELLS_MAX 60
/* A service's median, p99 and maximum. */
#define FIGURES_A_SERVICE 3

typedef void side_filler(struct page *page, const struct analysis *analysis);

static void add_half(struct buffer *text, struct colour_runs *runs, const struct page *half,
                     size_t number, int left)
{
    if (number >= half->lines.count)
        return;
    const struct line *line = &half->lines.items[number];
    const int cells = text_fit(text, line->text, half->width);
    if (line->style == LINE_NOTE || line->style == LINE_TITLES) {
        colour_runs_add(runs, left, cells, MEANS_LITTLE);
        return;
    }
    for (const struct colour_run *run = line->runs.items; run < line->runs.items + line->runs.count;
         run++)
        if (run->start < cells)
            colour_runs_add(runs, left + run->start, MIN(run->cells, cells - run->start),
                            run->meaning);
}

static bool has_heading_at(const struct page *half, size_t number)
{
    return number < half->lines.count && half->lines.items[number].style == LINE_HEADING;
}

static void add_halves(struct page *page, const struct run_pair *pair, side_filler *fill)
{
    const int width = (page->width - DIVIDER_CELLS) / 2;
    struct page halves[2] = {{.width = width}, {.width = width}};
    for (size_t side = 0; side < COUNT_OF(halves); side++)
        fill(&halves[side], &pair->analyses[pair->runs[side]]);
    for (size_t i = 0; i < MAX(halves[0].lines.count, halves[1].lines.count); i++) {
        struct buffer text = {0};
        struct colour_runs runs = {0};
        add_half(&text, &runs, &halves[0], i, 0);
        page_pad_line(&text, width);
        buffer_printf(&text, text_is_ascii() ? " | " : " │ ");
        colour_runs_add(&runs, width, DIVIDER_CELLS, MEANS_LITTLE);
        add_half(&text, &runs, &halves[1], i, width + DIVIDER_CELLS);
        const bool is_heading = has_heading_at(&halves[0], i) && has_heading_at(&halves[1], i);
        page_add_line(page, is_heading ? LINE_HEADING : LINE_PLAIN, &text)->runs = runs;
    }
    page_free(&halves[0]);
    page_free(&halves[1]);
}

static void add_warnings(struct page *page, const struct analysis *analysis)
{
    struct warnings warnings;
    warnings_gather(analysis, &warnings);
    VEC_EACH (warning, &warnings) {
        page_add_text(page, LINE_PLAIN, 0, "Warning:");
        page_add_text(page, LINE_PLAIN, PAGE_INDENT, warning->text);
    }
    warnings_free(&warnings);
}

/* Each part begins on the same line on both sides. */
void beside_add_summaries(struct page *page, const struct run_pair *pair)
{
    add_halves(page, pair, page_add_answer);
    page_add_blank(page);
    add_halves(page, pair, add_warnings);
    add_halves(page, pair, page_add_evidence);
}

static void add_headlines(struct page *page, const struct analysis *analysis)
{
    const size_t faults = diagnosis_faults(&analysis->diagnosis);
    struct warnings warnings;
    if (!faults && trace_has_states(analysis->trace)) {
        char *none = finding_none_text(analysis);
        page_add_text(page, LINE_PLAIN, 0, none);
        free(none);
    }
    for (size_t number = 0; number < MIN(faults, FINDINGS_SHOWN); number++) {
        struct finding_words words;
        finding_words_make(analysis, number, &words);
        page_add_text(page, LINE_PLAIN, 0,
                      label("%zu %s", number + 1, buffer_text(&words.headline)).text);
        page_add_text(page, LINE_NOTE, PAGE_INDENT, buffer_text(&words.size));
        finding_words_free(&words);
    }
    if (faults > FINDINGS_SHOWN)
        page_add_text(page, LINE_NOTE, 0, label("and %zu more", faults - FINDINGS_SHOWN).text);
    if (analysis_lacks_detail(analysis))
        page_add_text(page, LINE_NOTE, 0, "Some of its figures are estimates.");
    warnings_gather(analysis, &warnings);
    if (warnings.count)
        page_add_text(
            page, LINE_NOTE, 0,
            label("%s; see 2 Summaries", label_count(warnings.count, "warning").text).text);
    warnings_free(&warnings);
}

static bool is_in(const struct measure *measure, size_t run)
{
    return measure->present >> run & 1;
}

static struct label words_of_change(const struct measure *measure, const struct run_pair *pair)
{
    const double before = (double)measure->values[pair->runs[0]];
    const double after = (double)measure->values[pair->runs[1]];
    if (before == after)
        return (struct label){0};
    if (!is_in(measure, pair->runs[0]) || !is_in(measure, pair->runs[1]) || before == 0)
        return label(after > before ? "new" : "gone");
    return after >= 10 * before ? label("%.0fx", MIN(after / before, 99999))
                                : label("%+.0f%%", 100 * (after / before - 1));
}

static nanos larger_value(const struct measure *measure, const struct run_pair *pair)
{
    return MAX(measure->values[pair->runs[0]], measure->values[pair->runs[1]]);
}

static nanos size_of_change(const struct measure *measure, const struct run_pair *pair)
{
    return llabs(measure->values[pair->runs[1]] - measure->values[pair->runs[0]]);
}

/* What is left beside the figures goes to the names, and on a wide page to the bars. */
static int bar_cells(const struct page *page)
{
    const int figures = 2 * (TIME_CELLS + 2) + CHANGE_CELLS;
    const int spare = (page->width - figures - NAME_CELLS_MAX) / 2;
    return CLAMP(spare, BAR_CELLS_MIN, BAR_CELLS_MAX);
}

static int name_cells(const struct page *page)
{
    return MAX(page->width - 2 * (TIME_CELLS + 2 + bar_cells(page)) - CHANGE_CELLS, 1);
}

static void add_titles(struct page *page)
{
    struct buffer text = {0};
    buffer_printf(&text, "%*s%*s", name_cells(page) + 1 + TIME_CELLS, "before",
                  bar_cells(page) + 2 + TIME_CELLS, "after");
    page_add_line(page, LINE_TITLES, &text);
}

static void add_measure(struct page *page, const struct run_pair *pair,
                        const struct measure *measure, nanos scale)
{
    const char *name =
        measure->words ? measure->words : names_text(&pair->comparison->names, measure->name);
    const int cells = bar_cells(page);
    const int room = name_cells(page) - PAGE_INDENT;
    struct buffer text = {0};
    struct colour_runs runs = {0};
    buffer_printf(&text, "%*s", PAGE_INDENT, "");
    const size_t length = text_wrap(name, MAX(room, 1));
    const bool wraps = name[length] == ' ';
    text_fit(&text, wraps ? label("%.*s", (int)length, name).text : shorten_name(name, room).text,
             room);
    page_pad_line(&text, name_cells(page));
    for (size_t side = 0; side < COUNT_OF(pair->runs); side++) {
        const nanos value = measure->values[pair->runs[side]];
        buffer_printf(&text, " %*s ", TIME_CELLS,
                      is_in(measure, pair->runs[side]) ? nanos_span(value).text : "-");
        colour_runs_add(&runs, text_width(buffer_text(&text)), cells,
                        side ? MEANS_JOB : MEANS_LITTLE);
        buffer_printf(&text, "%s", glyphs_bar_across((double)value / (double)scale, cells).text);
    }
    buffer_printf(&text, "%*s", CHANGE_CELLS, words_of_change(measure, pair).text);
    page_add_line(page, LINE_PLAIN, &text)->runs = runs;
    if (wraps)
        page_add_text(page, LINE_PLAIN, 2 * PAGE_INDENT,
                      shorten_sentence(name + length + 1, page->width - 2 * PAGE_INDENT).text);
}

struct ranked {
    const struct measure *measure;
    nanos change;
};

static int most_changed_first(const void *left, const void *right)
{
    const struct ranked *a = left;
    const struct ranked *b = right;
    return a->change != b->change ? COMPARE(b->change, a->change) : COMPARE(a->measure, b->measure);
}

/* The parts of one whole share a scale. The figures of services are unlike, so each has its own. */
static void add_section(struct page *page, const struct run_pair *pair, enum section section,
                        size_t rows)
{
    const bool are_parts = section != SECTION_SERVICE;
    const bool has_own_order = !are_parts || section == SECTION_LEVEL || section == SECTION_PATH;
    VEC(struct ranked) ranked = {0};
    nanos scale = 1;
    VEC_EACH (measure, &pair->comparison->measures) {
        if (measure->section != section || !larger_value(measure, pair))
            continue;
        VEC_PUSH(&ranked,
                 (struct ranked){measure, has_own_order ? 0 : size_of_change(measure, pair)});
        scale = MAX(scale, larger_value(measure, pair));
    }
    VEC_SORT(&ranked, most_changed_first);
    if (ranked.count) {
        page_add_heading(page, SECTION_HEADINGS[section]);
        add_titles(page);
    }
    for (size_t i = 0; i < MIN(ranked.count, rows); i++) {
        const struct measure *measure = ranked.items[i].measure;
        add_measure(page, pair, measure, are_parts ? scale : larger_value(measure, pair));
    }
    if (ranked.count > rows)
        page_add_text(page, LINE_NOTE, PAGE_INDENT,
                      label("and %zu more", ranked.count - rows).text);
    VEC_FREE(&ranked);
}

/* The elapsed time, or for servers the figures of the first service that both have. */
static void add_outcome(struct page *page, const struct run_pair *pair)
{
    const struct comparison *comparison = pair->comparison;
    const size_t rows = comparison->of_servers ? FIGURES_A_SERVICE : 2;
    const enum section section = comparison->of_servers ? SECTION_SERVICE : SECTION_TIME;
    size_t shown = 0;
    VEC_EACH (measure, &comparison->measures) {
        const bool is_in_both = is_in(measure, pair->runs[0]) && is_in(measure, pair->runs[1]);
        if (measure->section != section || !is_in_both || shown == rows)
            continue;
        if (!shown++)
            add_titles(page);
        add_measure(page, pair, measure, MAX(larger_value(measure, pair), 1));
    }
}

void beside_add_changes(struct page *page, const struct run_pair *pair)
{
    static const enum section ORDER[] = {SECTION_CAUSE, SECTION_SLOW_CAUSE, SECTION_SERVICE,
                                         SECTION_LEVEL, SECTION_PATH,       SECTION_THREAD,
                                         SECTION_OBJECT};
    comparison_add_endings(page, pair->comparison);
    add_halves(page, pair, add_headlines);
    page_add_blank(page);
    add_outcome(page, pair);
    for (size_t i = 0; i < COUNT_OF(ORDER); i++)
        if (comparison_shows(pair->comparison, ORDER[i]))
            add_section(page, pair, ORDER[i], ORDER[i] == SECTION_SERVICE ? SIZE_MAX : ROWS_SHOWN);
}

void beside_add_functions(struct page *page, const struct run_pair *pair)
{
    add_section(page, pair, SECTION_FUNCTION, FUNCTIONS_SHOWN);
    if (!page->lines.count)
        page_add_text(page, LINE_NOTE, 0, NO_SAMPLES);
    else if (pair->comparison->of_servers)
        page_add_text(page, LINE_NOTE, 0, "The times are those of an average second.");
}
