#include "analysis/page.h"

#include <string.h>

#include "analysis/frames.h"
#include "analysis/words.h"
#include "base/text.h"

#define INDENT 2
#define TOP_ROWS 8
#define TOP_STALLS 5
#define STEPS_SHOWN 30

static void add_line(struct page *page, enum line_style style, struct buffer *text,
                     struct link link)
{
    VEC_PUSH(&page->lines, (struct line){buffer_take(text), style, link});
}

static void add_blank(struct page *page)
{
    add_line(page, LINE_PLAIN, &(struct buffer){0}, (struct link){0});
}

void page_add_text(struct page *page, enum line_style style, int indent, const char *text)
{
    while (*text) {
        const size_t length = text_wrap(text, page->width - indent);
        struct buffer line = {0};
        buffer_printf(&line, "%*s%.*s", indent, "", (int)length, text);
        add_line(page, style, &line, (struct link){0});
        text += length + strspn(text + length, " ");
    }
}

void page_add_table(struct page *page, const struct table *table, size_t rows, int indent)
{
    if (table->count == 0) {
        page_add_text(page, LINE_NOTE, indent, table->type->when_empty);
        return;
    }
    struct table_layout layout;
    table_lay_out(table, rows, page->width - indent, &layout);
    struct buffer line = {0};
    buffer_printf(&line, "%*s", indent, "");
    table_format(table, &layout, NULL, &line);
    add_line(page, LINE_TITLES, &line, (struct link){0});
    for (size_t number = 0; number < LESSER(rows, table->count); number++) {
        struct row row;
        table_row(table, number, &row);
        buffer_printf(&line, "%*s", indent, "");
        table_format(table, &layout, &row, &line);
        add_line(page, LINE_PLAIN, &line, row.link);
    }
    if (table->count > rows)
        page_add_text(page, LINE_NOTE, indent, label("and %zu more", table->count - rows).text);
}

static void add_section(struct page *page, const char *heading, struct table table, size_t rows)
{
    add_blank(page);
    page_add_text(page, LINE_HEADING, 0, heading);
    page_add_table(page, &table, rows, INDENT);
}

static void add_stalls(struct page *page, const struct analysis *analysis)
{
    add_section(page, "Stalls, worst first", table_of_stalls(analysis), TOP_STALLS);
    if (analysis->stalls.ranked.count == 0)
        return;
    struct why why;
    why_explain(analysis, analysis->stalls.ranked.items, &why);
    page_add_text(page, LINE_PLAIN, INDENT,
                  label("Why the first? %s.", why_verdict(analysis, &why).text).text);
    why_free(&why);
}

static void add_opening(struct page *page, const struct analysis *analysis)
{
    const struct program *program = &analysis->program;
    const struct totals *totals = &analysis->totals;
    const struct filter *filter = &analysis->filter;
    page_add_text(page, LINE_HEADING, 0,
                  label("%s: %s on %s, %s from %s s", program->name.text,
                        label_count(program->threads.count, "thread").text,
                        label_count(program->key.cpus, "CPU").text,
                        nanos_span(totals->end - totals->start).text,
                        nanos_moment(totals->start, MICROSECOND).text)
                      .text);
    if (filter->threads)
        page_add_text(page, LINE_NOTE, 0, label("Only thread %s.", filter->thread_label.text).text);
    if (filter->objects)
        page_add_text(page, LINE_NOTE, 0, label("Only object %s.", filter->object_label.text).text);
}

void page_add_summary(struct page *page, const struct analysis *analysis)
{
    const struct program *program = &analysis->program;
    add_opening(page, analysis);
    /* Without an exit the path is mostly waiting for work, and the stalls say more. */
    if (!program->exits)
        add_stalls(page, analysis);
    add_section(page, "Objects, by what they cost the critical path", table_of_objects(analysis),
                TOP_ROWS);
    if (program->exits)
        add_stalls(page, analysis);
    add_section(page,
                label("Critical path: %s, back from the %s of %s%s",
                      nanos_span(totals_path(&analysis->totals)).text,
                      program->exits ? "exit" : "end",
                      words_thread(analysis, program->key.end_thread).text,
                      program->key.follow_holders ? ", following holders" : "")
                    .text,
                table_of_path(analysis), BEHAVIOUR_COUNT);
    add_section(page, "Concurrency", table_of_levels(analysis), LEVEL_COUNT);
    add_section(page, "Threads, by time on the critical path", table_of_threads(analysis), 12);
}

static int longest_first(const void *left, const void *right)
{
    const struct slice *a = left;
    const struct slice *b = right;
    const int order = COMPARE(b->end - b->start, a->end - a->start);
    return order ? order : COMPARE(a->start, b->start);
}

static void add_steps(struct page *page, const struct analysis *analysis, const struct why *why)
{
    VEC(struct slice) shown = {0};
    VEC_EACH (step, &why->steps)
        VEC_PUSH(&shown, *step);
    VEC_SORT(&shown, longest_first);
    shown.count = LESSER(shown.count, STEPS_SHOWN);
    VEC_SORT(&shown, slice_by_start);
    const long long all = (long long)why->steps.count + why->omitted;
    add_section(page,
                all > STEPS_SHOWN
                    ? label("The %d longest of %lld steps, oldest first", STEPS_SHOWN, all).text
                    : "Steps, oldest first",
                table_of_steps(analysis, shown.items, shown.count), STEPS_SHOWN);
    VEC_FREE(&shown);
}

static void add_chain(struct page *page, const struct analysis *analysis, const struct why *why)
{
    if (why->totals.count == 0)
        return;
    const struct slice *longest = &why->totals.items[0].step;
    const nanos time = longest->start + (longest->end - longest->start) / 2;
    struct wait_chain chain;
    frames_chain(analysis, why->stall.thread, time, &chain);
    if (chain.count < 2)
        return;
    add_blank(page);
    page_add_text(page, LINE_HEADING, 0,
                  label("Who waits for whom at %s s", nanos_moment(time, MICROSECOND).text).text);
    for (size_t link = 0; link <= chain.count; link++)
        page_add_text(page, LINE_PLAIN, INDENT * (1 + (int)link),
                      frames_link(analysis, &chain, link).text);
}

void page_add_why(struct page *page, const struct analysis *analysis, const struct why *why)
{
    const struct stall *stall = &why->stall;
    page_add_text(page, LINE_HEADING, 0, words_stall_sentence(analysis, stall).text);
    const struct label typical = stall->typical && stall->typical * 2 < stall->end - stall->start
                                     ? label("; typically %s", nanos_span(stall->typical).text)
                                     : (struct label){0};
    page_add_text(page, LINE_NOTE, 0,
                  label("In %s, thread %d, from %s s%s.", analysis->program.name.text,
                        analysis->trace->threads.items[stall->thread].tid,
                        nanos_moment(stall->start, MICROSECOND).text, typical.text)
                      .text);
    page_add_text(page, LINE_PLAIN, 0, label("%s.", why_verdict(analysis, why).text).text);
    if (why->inferred)
        page_add_text(
            page, LINE_WARNING, 0,
            label("This rests on %s.", label_count((uint64_t)why->inferred, "inferred waker").text)
                .text);
    add_section(page, "Where the time went", table_of_why(analysis, why), TOP_ROWS);
    add_chain(page, analysis, why);
    add_steps(page, analysis, why);
}

void page_free(struct page *page)
{
    VEC_EACH (line, &page->lines)
        free(line->text);
    VEC_FREE(&page->lines);
}
