#include <string.h>

#include "analysis/wording/findings.h"
#include "analysis/wording/others.h"
#include "analysis/wording/page.h"
#include "analysis/wording/words.h"
#include "base/text.h"

#define TOP_ROWS 6
#define TOP_STALLS 3
#define TOP_SERVICES 3
#define COUNT_ROWS_MAX 13
#define BAR_CELLS_MAX 100

static const char *behaviour_glyph(enum behaviour behaviour)
{
    static const char *const GLYPHS[][BEHAVIOUR_COUNT] = {{"█", "▓", "░", "┄", "▒", "?"},
                                                          {"#", "@", ":", ".", "%", "?"}};
    return GLYPHS[text_is_ascii()][behaviour];
}

static void add_tinted(struct buffer *text, struct tints *tints, enum tone tone, const char *piece,
                       int times)
{
    const int start = text_width(buffer_text(text));
    for (int i = 0; i < times; i++)
        buffer_printf(text, "%s", piece);
    tints_add(tints, start, times * text_width(piece), tone);
}

static void add_path_key(struct page *page, const struct totals *totals, int indent)
{
    struct buffer text = {0};
    struct tints tints = {0};

    for (enum level level = 0; level < LEVEL_COUNT; level++) {
        for (enum behaviour how = 0; how < BEHAVIOUR_COUNT; how++) {
            if (totals->path[level][how] <= totals_path(totals) / 50)
                continue;
            const struct label words =
                label(" %s %s %s  ", LEVEL_NAMES[level], BEHAVIOUR_NAMES[how],
                      label_percent(totals->path[level][how], totals_path(totals)).text);
            if (text.count && text_width(text.items) + text_width(words.text) > page->width) {
                page_add_line(page, LINE_PLAIN, &text)->tints = tints;
                tints.count = 0;
            }
            buffer_printf(&text, "%*s", text.count ? 0 : indent, "");
            add_tinted(&text, &tints, (enum tone)(TONE_LEVEL + level), behaviour_glyph(how), 1);
            buffer_printf(&text, "%s", words.text);
        }
    }

    page_add_line(page, LINE_PLAIN, &text)->tints = tints;
}

void page_add_path_bar(struct page *page, const struct analysis *analysis, int indent, nanos whole)
{
    const struct totals *totals = &analysis->totals;
    const double cell =
        (double)MAX(whole, totals_path(totals)) / MIN(page->width - indent, BAR_CELLS_MAX);
    struct buffer text = {0};
    struct tints tints = {0};
    nanos passed = 0;
    if (cell <= 0)
        return;
    buffer_printf(&text, "%*s", indent, "");
    for (enum level level = 0; level < LEVEL_COUNT; level++) {
        for (enum behaviour how = 0; how < BEHAVIOUR_COUNT; how++) {
            const int before = (int)((double)passed / cell + 0.5);
            passed += totals->path[level][how];
            add_tinted(&text, &tints, (enum tone)(TONE_LEVEL + level), behaviour_glyph(how),
                       (int)((double)passed / cell + 0.5) - before);
        }
    }
    page_add_line(page, LINE_PLAIN, &text)->tints = tints;
    add_path_key(page, totals, indent);
}

static void add_stalls(struct page *page, const struct analysis *analysis)
{
    page_add_section(page, "Stalls, worst first", table_of_stalls(analysis, EVERYTHING),
                     TOP_STALLS);
    if (analysis->stalls.ranked.count == 0)
        return;
    struct why why;
    why_explain(analysis, analysis->stalls.ranked.items, &why);
    page_add_text(page, LINE_PLAIN, PAGE_INDENT,
                  label("Why the first? %s.", why_verdict(analysis, &why).text).text);
    why_free(&why);
}

static void add_opening(struct page *page, const struct analysis *analysis)
{
    const struct program *program = &analysis->program;
    const struct totals *totals = &analysis->totals;
    const struct filter *filter = &analysis->filter;
    const struct usage usage = analysis_usage(analysis);
    const nanos elapsed = totals->end - totals->start;
    page_add_heading(page,
                     label("%s: %s on %s, %s from %s s", program->name.text,
                           label_count(program->threads.count, "thread").text,
                           label_count(program->key.cpus, "CPU").text, nanos_span(elapsed).text,
                           nanos_moment(totals->start, MICROSECOND).text)
                         .text);
    const struct label split = usage.user || usage.system
                                   ? label(" (%s user, %s system)", nanos_span(usage.user).text,
                                           nanos_span(usage.system).text)
                                   : (struct label){0};
    if (trace_has_states(analysis->trace))
        page_add_text(page, LINE_PLAIN, 0,
                      label("Ran %s%s: %.2f CPUs in use on average.",
                            nanos_span(usage.running).text, split.text,
                            (double)usage.running / (double)MAX(elapsed, 1))
                          .text);
    char *others = others_describe(analysis);
    if (others)
        page_add_text(page, LINE_NOTE, 0, others);
    free(others);
    if (filter->threads)
        page_add_text(page, LINE_NOTE, 0, label("Only thread %s.", filter->thread_label.text).text);
    if (filter->objects)
        page_add_text(page, LINE_NOTE, 0, label("Only object %s.", filter->object_label.text).text);
}

/* The text is wrapped beside its label. */
static void add_fact(struct page *page, enum line_style style, const char *name, const char *text,
                     struct link link)
{
    const int indent = 2 * PAGE_INDENT + FACT_LABEL_CELLS + PAGE_INDENT;
    const size_t first = page->lines.count;
    page_add_link(page, style, indent, text, link);
    if (first < page->lines.count)
        memcpy(page->lines.items[first].text + 2 * PAGE_INDENT, name, strlen(name));
}

static void add_finding(struct page *page, const struct analysis *analysis, size_t number)
{
    const struct finding *finding = &analysis->diagnosis.findings.items[number];
    const bool is_note = finding_has(finding, FINDING_HARMLESS);
    struct finding_words words;
    struct buffer head = {0};
    finding_words_make(analysis, number, &words);
    buffer_printf(&head, "%s", buffer_text(&words.headline));
    if (!is_note)
        buffer_printf(&head, " (%s)", FINDING_KINDS[finding_kind_of(finding)].name);
    const size_t first = page->lines.count;
    page_add_link(page, is_note ? LINE_NOTE : LINE_PLAIN, 2 * PAGE_INDENT, head.items,
                  finding_link(finding));
    const struct label rank = label("%2zu", number + 1);
    if (!is_note && first < page->lines.count)
        memcpy(page->lines.items[first].text + 1, rank.text, strlen(rank.text));
    const enum line_style style = is_note ? LINE_NOTE : LINE_PLAIN;
    add_fact(page, style, "size", buffer_text(&words.size), EVERYTHING);
    VEC_EACH (fact, &words.facts)
        add_fact(page, style, fact->label, buffer_text(&fact->text), EVERYTHING);
    add_fact(page, LINE_NOTE, "try", words.advice, EVERYTHING);
    finding_words_free(&words);
    VEC_FREE(&head);
}

static void add_findings(struct page *page, const struct analysis *analysis)
{
    page_add_heading(page, "Findings");
    const bool any = diagnosis_faults(&analysis->diagnosis);
    if (!any) {
        char *none = finding_none_text(analysis);
        page_add_text(page, LINE_PLAIN, PAGE_INDENT, none);
        free(none);
    }
    for (size_t i = 0; i < analysis->diagnosis.findings.count; i++)
        add_finding(page, analysis, i);
    if (any)
        page_add_text(page, LINE_WARNING, PAGE_INDENT, finding_unknown_text(analysis).text);
}

static void add_services(struct page *page, const struct analysis *analysis)
{
    const struct trace *trace = analysis->trace;
    const struct diagnosis *diagnosis = &analysis->diagnosis;
    for (size_t i = 0; i < MIN(diagnosis->services.count, TOP_SERVICES); i++) {
        const struct service_total *total = &diagnosis->services.items[i];
        page_add_text(page, LINE_HEADING, 0,
                      label("%s: %s, median %s, p99 %s, max %s",
                            names_text(&trace->names, trace_endpoint(trace, total->service)->name),
                            label_count((uint64_t)total->requests, "request").text,
                            nanos_span(total->p50).text, nanos_span(total->p99).text,
                            nanos_span(total->max).text)
                          .text);
    }
    if (diagnosis->services.count > TOP_SERVICES)
        page_add_text(
            page, LINE_NOTE, 0,
            label("and %zu more services", diagnosis->services.count - TOP_SERVICES).text);
}

static void add_causes(struct page *page, const struct analysis *analysis)
{
    static const char *const HEADINGS[JOB_KIND_COUNT] = {
        [JOB_REQUEST] = "Where the requests' time went",
        [JOB_SPAN] = "Where the spans' time went",
        [JOB_RUN] = "Where the run's time went",
        [JOB_CYCLE] = "Where threads' time went while they had work"};
    page_add_section(page, HEADINGS[analysis->diagnosis.lead],
                     table_of_causes(analysis, EVERYTHING), TOP_ROWS);
}

static void add_path(struct page *page, const struct analysis *analysis)
{
    const struct program *program = &analysis->program;
    page_add_heading(page, label("Critical path: %s, back from the %s of %s%s",
                                 nanos_span(totals_path(&analysis->totals)).text,
                                 program->exits ? "exit" : "end",
                                 words_thread(analysis, program->key.end_thread).text,
                                 program->key.follow_holders ? ", following holders" : "")
                               .text);
    page_add_path_bar(page, analysis, PAGE_INDENT, 0);
    page_add_section(page, "Objects, by what they cost the critical path",
                     table_of_objects(analysis, EVERYTHING), TOP_ROWS);
}

static void add_completeness(struct page *page, const struct analysis *analysis)
{
    const struct trace *trace = analysis->trace;
    const struct usage usage = analysis_usage(analysis);
    int64_t transitions = 0;
    int64_t inferred = 0;
    VEC_EACH (object, &analysis->totals.objects) {
        transitions += object->transitions;
        inferred += object->inferred;
    }
    page_add_heading(page, "How complete the trace is");
    page_add_text(page, LINE_PLAIN, PAGE_INDENT,
                  label("%s (%s), %lld lost; %s. %s of the threads' time is unknown. Of %s on the "
                        "path, %lld rest on an inferred waker.",
                        label_count((uint64_t)trace->counters[COUNTER_EVENTS], "event").text,
                        names_text(&trace->names, trace->format),
                        (long long)trace->counters[COUNTER_LOST_EVENTS],
                        label_count((uint64_t)trace->counters[COUNTER_SAMPLES], "CPU sample").text,
                        label_percent(usage.unknown, usage.lived).text,
                        label_count((uint64_t)transitions, "transition").text, (long long)inferred)
                      .text);
}

void page_add_summary(struct page *page, const struct analysis *analysis)
{
    add_opening(page, analysis);
    if (!trace_has_states(analysis->trace)) {
        page_add_section(page, "Where it ran", table_of_functions(analysis, EVERYTHING), 15);
        return;
    }
    /* A server's critical path runs through whichever thread was idle last, and says nothing. */
    const bool has_path = analysis->diagnosis.lead != JOB_REQUEST;
    const bool leads_with_path = analysis->diagnosis.lead == JOB_RUN;
    add_services(page, analysis);
    add_findings(page, analysis);
    if (leads_with_path)
        add_path(page, analysis);
    add_causes(page, analysis);
    add_stalls(page, analysis);
    if (has_path && !leads_with_path)
        add_path(page, analysis);
    const bool few = analysis->totals.at_count.count <= COUNT_ROWS_MAX;
    page_add_section(page, "Concurrency: the time with so many threads running or runnable",
                     (few ? table_of_counts : table_of_levels)(analysis, EVERYTHING),
                     COUNT_ROWS_MAX);
    page_add_section(page, has_path ? "Threads, by time on the critical path" : "Threads",
                     table_of_threads(analysis, EVERYTHING), 2 * TOP_ROWS);
    add_completeness(page, analysis);
}
