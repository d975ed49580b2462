#include "ui/top.h"

#include "present/wording/estimates.h"
#include "present/wording/findings.h"
#include "present/wording/shorten.h"
#include "ui/charts/concurrency.h"
#include "ui/keys.h"
#include "ui/term.h"

#define CHART_LEFT 15
#define SERVICES_MAX 2
#define CAUSES_MAX 12
#define CHART_ROWS_MAX 8
#define STALL_ROWS_MIN 3
/* A heading and the blank row above it. */
#define HEADING_ROWS 2

bool top_open(struct error *error)
{
    if (!term_open(error))
        return false;
    theme_init();
    return true;
}

void top_close(void)
{
    term_close();
}

int top_draw_frame(const char *title, const char *notice, const struct top_hint *hints)
{
    struct page page = screen_page();
    page_add_text(&page, LINE_WARNING, 0, notice);
    const int rows = MIN((int)page.lines.count, LINES / 4);
    draw_erase();
    draw_fill(0, 0, ROLE_BAR);
    draw_text(0, 1, ROLE_BAR, label("whywait top  %s", title).text);
    draw_page((struct area){LINES - 1 - rows, rows}, &page);
    for (int x = 1; hints->key; hints++)
        x = draw_text(LINES - 1, draw_text(LINES - 1, x, ROLE_KEY, hints->key) + 1, ROLE_PLAIN,
                      hints->meaning) +
            2;
    page_free(&page);
    return LINES - 1 - rows;
}

bool top_is_quit(int key)
{
    return key == TERM_CLOSED || keys_action(key) == ACTION_QUIT;
}

static void add_rates(struct page *page, const struct top_live *live)
{
    const struct analysis *analysis = live->analysis;
    const nanos length = MAX(analysis->totals.end - analysis->totals.start, 1);
    page_add_services(page, analysis, 0, SERVICES_MAX, REQUESTS_A_SECOND);
    page_add_text(page, LINE_PLAIN, 0,
                  label("In the last %s: %s, %.2f of %s in use%s.", nanos_span(length).text,
                        label_count(analysis->program.threads.count, "thread").text,
                        (double)analysis->totals.usage.running /
                            (double)MAX(analysis_detailed_time(analysis), 1),
                        label_count(analysis->program.key.cpus, "CPU").text,
                        analysis->diagnosis.services.count ? "" : ", no requests seen")
                      .text);
    if (analysis_lacks_detail(analysis))
        page_add_text(page, LINE_NOTE, 0, estimates_brief_note(analysis).text);
    else if (live->is_shortened)
        page_add_text(
            page, LINE_NOTE, 0,
            "It is busy, so only this much is shown. All the time is searched for stalls.");
}

/* The screen changes every second, so a fact gets one line and is cut to fit. */
static void add_fact(struct page *page, const char *name, const char *text)
{
    const int indent = 2 * PAGE_INDENT;
    struct buffer line = {0};
    buffer_printf(&line, "%*s%-*s  %s", indent, "", FACT_LABEL_CELLS, name,
                  shorten_sentence(text, page->width - indent - FACT_LABEL_CELLS - 2).text);
    colour_runs_add(&page_add_line(page, LINE_PLAIN, &line)->runs, indent, FACT_LABEL_CELLS,
                    MEANS_LITTLE);
}

static void add_findings(struct page *page, const struct top_live *live)
{
    const struct analysis *analysis = live->analysis;
    const size_t count = diagnosis_faults(&analysis->diagnosis);
    page_add_heading(page, "Findings");
    page_add_text(page, LINE_WARNING, PAGE_INDENT, live->older_requests.text);
    if (!count && !*live->older_requests.text) {
        char *none = analysis->diagnosis.jobs
                         ? finding_none_text(analysis)
                         : mem_strdup("None: no thread was seen to take up work.");
        page_add_text(page, LINE_PLAIN, PAGE_INDENT, none);
        free(none);
    }
    for (size_t i = 0; i < count; i++) {
        struct finding_words words;
        finding_words_make(analysis, i, &words);
        page_add_text(page, LINE_HEADING, PAGE_INDENT, buffer_text(&words.headline));
        add_fact(page, "size", buffer_text(&words.size));
        VEC_EACH (fact, &words.facts)
            add_fact(page, fact->label, buffer_text(&fact->text));
        finding_words_free(&words);
    }
}

static void add_stalls(struct page *page, const struct top_live *live)
{
    const int width = page->width - PAGE_INDENT;
    page_add_heading(page, "Recent stalls");
    if (live->stall_count == 0)
        page_add_text(page, LINE_NOTE, PAGE_INDENT,
                      label("None of %s or more yet.", nanos_span(live->stall_length).text).text);
    for (size_t i = 0; i < live->stall_count; i++)
        page_add_text(page, LINE_PLAIN, PAGE_INDENT, shorten_sentence(live->stalls[i], width).text);
}

/* The causes get what room the findings leave, less their titles and a line about those left out.
 */
static void draw_diagnosis(struct area area, const struct top_live *live)
{
    const struct analysis *analysis = live->analysis;
    struct page page = screen_page();
    add_findings(&page, live);
    const int room = area.height - (int)page.lines.count - HEADING_ROWS - 2;
    if (room > 0 && analysis->diagnosis.causes.count)
        page_add_section(&page,
                         label("Where the %s' time goes",
                               analysis->diagnosis.lead == JOB_REQUEST ? "requests" : "threads")
                             .text,
                         table_of_causes(analysis, EVERYTHING), (size_t)MIN(room, CAUSES_MAX));
    draw_page(area, &page);
    page_free(&page);
}

/* The stalls keep their place at the foot, so that they hold still while the rest changes. */
static void draw_window(struct area area, const struct top_live *live)
{
    const struct analysis *analysis = live->analysis;
    struct page rates = screen_page();
    add_rates(&rates, live);
    int y = draw_page(area, &rates);
    page_free(&rates);

    const struct axis axis =
        axis_of(CHART_LEFT, analysis->totals.start, analysis->totals.end - analysis->totals.start);
    const int chart_rows = CLAMP(area.height / 5, 1, CHART_ROWS_MAX);
    axis_draw_ruler(analysis, &axis, y++);
    concurrency_draw(analysis, &axis, (struct area){y, chart_rows});
    y += chart_rows;

    const int end = area.top + area.height;
    struct page stalls = screen_page();
    add_stalls(&stalls, live);
    const int stall_rows = MIN((int)stalls.lines.count, MAX((end - y) / 3, STALL_ROWS_MIN));
    draw_diagnosis((struct area){y, MAX(end - y - stall_rows - 1, 0)}, live);
    draw_page((struct area){MAX(end - stall_rows, y), MIN(stall_rows, end - y)}, &stalls);
    page_free(&stalls);
}

void top_draw_live(const struct top_live *live)
{
    const struct top_hint hints[] = {{"Space", "explore these seconds"},
                                     {"s", "save them"},
                                     {"q", "quit"},
                                     {live->has_list ? "Esc" : NULL, "the list"},
                                     {0}};
    const int end = top_draw_frame(live->title.text, live->notice.text, hints);
    if (live->analysis)
        draw_window((struct area){1, end - 1}, live);
    else
        draw_paragraph((struct area){2, 1}, LINE_NOTE, "Recording the first second...");
    refresh();
}

enum top_wish top_await_wish(const struct top_live *live, nanos patience)
{
    const int key = term_key(patience);
    if (top_is_quit(key))
        return TOP_QUIT;
    if (key == KEY_ESCAPE && live->has_list)
        return TOP_BACK;
    if (key == ' ' || key == 's')
        return key == 's' ? TOP_SAVE : TOP_FREEZE;
    return key == KEY_RESIZE ? TOP_REDRAW : TOP_NOTHING;
}
