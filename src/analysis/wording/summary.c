#include "analysis/wording/page.h"
#include "analysis/wording/words.h"
#include "base/text.h"

#define TOP_ROWS 6
#define TOP_STALLS 3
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
    if (filter->threads)
        page_add_text(page, LINE_NOTE, 0, label("Only thread %s.", filter->thread_label.text).text);
    if (filter->objects)
        page_add_text(page, LINE_NOTE, 0, label("Only object %s.", filter->object_label.text).text);
}

static void add_findings(struct page *page, const struct analysis *analysis)
{
    struct buffer text = {0};
    page_add_heading(page, "Findings");
    if (table_of_findings(analysis, EVERYTHING).count == 0)
        page_add_text(page, LINE_PLAIN, PAGE_INDENT, "Nothing stands out.");
    VEC_EACH (finding, &analysis->findings) {
        const bool harmless = finding->kind == FINDING_HARMLESS;
        text.count = 0;
        buffer_printf(&text, "%s%s%s", harmless ? "" : FINDING_KINDS[finding->kind].name,
                      harmless ? "" : ": ", names_text(&analysis->trace->names, finding->text));
        page_add_link(page, harmless ? LINE_NOTE : LINE_PLAIN, PAGE_INDENT, text.items,
                      finding->evidence);
        page_add_text(page, LINE_NOTE, 2 * PAGE_INDENT, FINDING_KINDS[finding->kind].advice);
    }
    VEC_FREE(&text);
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
    const struct program *program = &analysis->program;
    add_opening(page, analysis);
    if (!trace_has_states(analysis->trace)) {
        page_add_section(page, "Where it ran", table_of_functions(analysis, EVERYTHING), 15);
        return;
    }
    add_findings(page, analysis);
    /* Without an exit the path is mostly waiting for work, and the stalls say more. */
    if (!program->exits)
        add_stalls(page, analysis);
    page_add_heading(page, label("Critical path: %s, back from the %s of %s%s",
                                 nanos_span(totals_path(&analysis->totals)).text,
                                 program->exits ? "exit" : "end",
                                 words_thread(analysis, program->key.end_thread).text,
                                 program->key.follow_holders ? ", following holders" : "")
                               .text);
    page_add_path_bar(page, analysis, PAGE_INDENT, 0);
    page_add_section(page, "Objects, by what they cost the critical path",
                     table_of_objects(analysis, EVERYTHING), TOP_ROWS);
    if (program->exits)
        add_stalls(page, analysis);
    const bool few = analysis->totals.at_count.count <= COUNT_ROWS_MAX;
    page_add_section(page, "Concurrency: the time with so many threads running or runnable",
                     (few ? table_of_counts : table_of_levels)(analysis, EVERYTHING),
                     COUNT_ROWS_MAX);
    page_add_section(page, "Threads, by time on the critical path",
                     table_of_threads(analysis, EVERYTHING), 2 * TOP_ROWS);
    page_add_section(page, "What the critical path's thread did",
                     table_of_path(analysis, EVERYTHING), BEHAVIOUR_COUNT);
    add_completeness(page, analysis);
}
