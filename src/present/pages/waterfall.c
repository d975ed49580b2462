#include "present/pages/waterfall.h"

#include <math.h>
#include <string.h>

#include "base/text.h"
#include "explain/sites/sites.h"
#include "present/tables/glyphs.h"
#include "present/wording/brief.h"
#include "present/wording/causes.h"
#include "present/wording/clock.h"
#include "present/wording/services.h"
#include "present/wording/shorten.h"
#include "present/wording/words.h"

#define TIME_CELLS 11
#define REPORT_ROWS_MAX 24
#define WORDS_CELLS_MAX 72
/* Rows that lie deeper are indented no further. */
#define DEPTH_SHOWN_MAX 8

int waterfall_text_cells(int width)
{
    return MIN(width * 11 / 20, WORDS_CELLS_MAX) + TIME_CELLS;
}

static struct label function_of(const struct analysis *analysis, stack_id frame)
{
    return stacks_function(&analysis->trace->stacks, &analysis->trace->names, frame);
}

static struct label after_comma(const struct analysis *analysis, const char *opening,
                                stack_id frame)
{
    const struct trace *trace = analysis->trace;
    return frame && stacks_has_symbol(&trace->stacks, &trace->names, frame)
               ? label(", %s%s", opening, function_of(analysis, frame).text)
               : (struct label){0};
}

/* The user's own frame says more than that of a client library. */
static stack_id calling_frame(const struct analysis *analysis, const struct waterfall_row *row)
{
    const stack_id users = sites_stack_info(analysis, row->place)->users;
    return users ? users : row->place;
}

static struct label words_of_lock_wait(const struct analysis *analysis, const struct cause *cause)
{
    struct buffer out = {0};
    buffer_printf(&out, "%swaits ", cause->is_behind ? "queued; another " : "");
    words_add_lock(&out, analysis, cause->waiter.object);
    buffer_printf(&out, "; its holder");
    const struct trace *trace = analysis->trace;
    const process_id process = trace_thread(trace, cause->culprit.thread)->process;
    /* The title of a server's worker may say why it holds on, as "idle in transaction" does. */
    if (process != trace_thread(trace, cause->waiter.thread)->process) {
        buffer_printf(&out, ", ");
        words_add_culprit(&out, analysis, cause);
        buffer_printf(&out, ",");
    }
    buffer_printf(&out, " ");
    words_add_doing(&out, analysis, cause);
    const struct label text = label("%s", buffer_text(&out));
    VEC_FREE(&out);
    return text;
}

static struct label words_of_steps(const struct analysis *analysis, const struct waterfall_row *row)
{
    const struct cause *cause = &row->cause;
    if (cause->flags & CAUSE_AT_LIMIT)
        return label("queued; at most %s at a time to %s", label_count(cause->ceiling, "call").text,
                     services_short_name(analysis, cause->limited).text);
    if (cause->flags & CAUSE_SET_ASIDE && !cause_is_queued(cause))
        return label("parked; nothing more is known");
    if (cause->what == WHAT_NETWORK && cause->through == THROUGH_NOTHING)
        return label("network: %s", brief_cause(analysis, cause).text);
    const bool is_plainly_unread = row->is_unread && cause->through == THROUGH_NOTHING &&
                                   (cause->what == WHAT_RUNNING || cause->what == WHAT_CPU);
    const char *opening = is_plainly_unread                         ? "unread; its thread "
                          : !cause_is_awaited(cause) || cause->peer ? ""
                          : row->is_unread                          ? "unread, while "
                                                                    : "waits, while ";
    if (cause_is_wait_for_cpu(cause) && cause->through == THROUGH_NOTHING)
        return label("%swaits for a CPU", opening);
    if (cause_is_through_lock(cause) && cause->waiter.thread != cause->culprit.thread)
        return words_of_lock_wait(analysis, cause);
    return label("%s%s", opening, brief_cause(analysis, cause).text);
}

struct label waterfall_words(const struct analysis *analysis, const struct waterfall_row *row)
{
    const struct label handler = after_comma(analysis, "in ", row->handler);
    if (row->kind == WATERFALL_STEPS)
        return words_of_steps(analysis, row);
    if (row->kind == WATERFALL_SMALL_STEPS)
        return label_count(row->children.count, "smaller part");
    if (row->kind == WATERFALL_EACH_CALL)
        return label("the same, call by call");
    if (row->kind == WATERFALL_JOB) {
        const struct job *job = &row->request->job;
        return job->kind != JOB_REQUEST && job->name ? function_of(analysis, job->name)
               : job->service
                   ? label("request to %s%s", services_short_name(analysis, job->service).text,
                           handler.text)
                   : words_thread(analysis, job_timeline(job));
    }
    const struct label peer = services_short_name(analysis, row->calls.items->peer);
    const struct label from = after_comma(analysis, "from ", calling_frame(analysis, row));
    const char *noun = row->calls.items->is_handshake ? "connect" : "call";
    if (row->kind == WATERFALL_CALL)
        return label("%s to %s%s", noun, peer.text, *handler.text ? handler.text : from.text);
    return label("%s to %s%s", label_count((uint64_t)waterfall_count_calls(row), noun).text,
                 peer.text, from.text);
}

static enum meaning meaning_of_row(const struct waterfall_row *row)
{
    if (waterfall_is_list(row))
        return MEANS_LITTLE;
    if (row->kind == WATERFALL_STEPS)
        return meaning_of_cause(row->cause.what, row->cause.through);
    return row->kind == WATERFALL_JOB || row->is_open ? MEANS_JOB : MEANS_OTHER_WAIT;
}

static const char *inferred_glyph(void)
{
    return text_is_ascii() ? "~" : "░";
}

static const char *sliver_glyph(bool is_on_the_right)
{
    return text_is_ascii() ? "|" : is_on_the_right ? "▕" : "▏";
}

/* A cell is as high as the share of it that the row has. One stretch alone is as wide instead. */
static void add_bar(struct buffer *line, const struct waterfall_row *row, struct columns columns)
{
    struct {
        nanos all, inferred;
    } *cells = mem_alloc(columns.count, sizeof *cells);
    size_t end = 0;
    VEC_EACH (stretch, &row->stretches) {
        for (size_t i = (size_t)(MAX(stretch->start - columns.from, 0) / columns.step);
             i < columns.count && columns.from + (nanos)i * columns.step < stretch->end; i++) {
            const nanos from = columns.from + (nanos)i * columns.step;
            const nanos part =
                nanos_overlap(stretch->start, stretch->end, from, from + columns.step);
            cells[i].all += part;
            cells[i].inferred += stretch->inferred ? part : 0;
            end = part ? MAX(end, i + 1) : end;
        }
    }
    for (size_t i = 0; i < end; i++) {
        const double share = MIN((double)cells[i].all / (double)columns.step, 1);
        const bool looks_inferred = cells[i].inferred * 2 > cells[i].all && share >= 0.5;
        const bool is_sliver = row->stretches.count == 1 && share < 0.5;
        buffer_printf(line, "%s",
                      !cells[i].all    ? " "
                      : looks_inferred ? inferred_glyph()
                      : is_sliver
                          ? sliver_glyph(i + 1 < end)
                          : glyphs_bar(row->stretches.count == 1 ? 8 : (int)lround(share * 8)));
    }
    free(cells);
}

void page_add_waterfall_row(struct page *page, const struct waterfall *waterfall,
                            const struct waterfall_row *row, struct columns columns, bool wraps)
{
    const int cells = waterfall_text_cells(page->width);
    const char *fold = row->is_open ? "-" : waterfall_can_open(waterfall, row) ? "+" : " ";
    struct buffer text = {0};
    buffer_printf(&text, "%*s%s ", (int)MIN(row->depth, DEPTH_SHOWN_MAX), "", fold);
    const int indent = (int)text.count;
    const int room = MAX(cells - TIME_CELLS - indent, 1);
    const struct label words = waterfall_words(waterfall->analysis, row);
    const size_t length = wraps ? text_wrap(words.text, room) : strlen(words.text);
    text_fit(&text, shorten_sentence(label("%.*s", (int)length, words.text).text, room).text, room);
    page_pad_line(&text, cells - TIME_CELLS);
    buffer_printf(
        &text, "%*s ", TIME_CELLS - 1,
        label("%s%s", waterfall_is_inferred(row) ? "~" : "", nanos_span(row->time).text).text);
    add_bar(&text, row, columns);
    const int bar_cells = text_width(buffer_text(&text)) - cells;
    struct line *line = page_add_line(page, waterfall_is_list(row) ? LINE_NOTE : LINE_PLAIN, &text);
    if (bar_cells > 0)
        colour_runs_add(&line->runs, cells, bar_cells, meaning_of_row(row));
    const char *rest = words.text + length + strspn(words.text + length, " ");
    if (*rest)
        page_add_text(page, LINE_PLAIN, indent + 1, rest);
}

const char *waterfall_legend(const struct waterfall *waterfall)
{
    VEC_EACH (row, &waterfall->shown)
        if (waterfall_is_inferred(*row))
            return text_is_ascii() ? "~ inferred from the order of events"
                                   : "~ ░ inferred from the order of events";
    return "";
}

void page_add_waterfall_rows(struct page *page, const struct waterfall *waterfall, size_t rows)
{
    const struct waterfall_stretch *whole = waterfall->root->stretches.items;
    const nanos cells = MAX(page->width - waterfall_text_cells(page->width), 1);
    const struct columns columns = {
        whole->start, MAX((whole->end - whole->start + cells - 1) / cells, 1), (size_t)cells};
    for (size_t i = 0; i < MIN(rows, waterfall->shown.count); i++)
        page_add_waterfall_row(page, waterfall, waterfall->shown.items[i], columns, true);
    if (waterfall->shown.count > rows)
        page_add_text(page, LINE_NOTE, PAGE_INDENT,
                      label("and %zu more", waterfall->shown.count - rows).text);
    page_add_text(page, LINE_NOTE, PAGE_INDENT, waterfall_legend(waterfall));
}

void page_add_waterfall(struct page *page, const struct analysis *analysis,
                        const struct stall *stall, const char *heading)
{
    struct waterfall waterfall;
    waterfall_make(&waterfall, analysis, stall);
    if (heading)
        page_add_heading(page, heading);
    page_add_waterfall_rows(page, &waterfall, REPORT_ROWS_MAX);
    waterfall_free(&waterfall);
}

static void add_facts_of_calls(struct buffer *out, const struct waterfall *waterfall,
                               const struct waterfall_row *row)
{
    const struct analysis *analysis = waterfall->analysis;
    const struct segment *call = row->calls.items;
    buffer_printf(out, "%s %s %s", words_thread(analysis, call->thread).text,
                  call->is_handshake ? "connects to" : "calls",
                  services_name(analysis, call->peer).text);
    if (row->kind == WATERFALL_LIKE_CALLS)
        buffer_printf(out, " %s, for %s each",
                      label_count((uint64_t)waterfall_count_calls(row), "time").text,
                      nanos_span(row->time / MAX(waterfall_count_calls(row), 1)).text);
    words_add_at(out, analysis, row->place);
    if (call->is_handshake)
        return;
    if (!call->answerer)
        buffer_printf(out, ". Who answers is not in the trace");
    else if (row->kind == WATERFALL_CALL)
        buffer_printf(out, ". %s answers", words_thread(analysis, call->answerer).text);
}

static void add_facts_of_job(struct buffer *out, const struct analysis *analysis,
                             const struct job *job)
{
    buffer_printf(out, "%s %s it", words_thread(analysis, job_timeline(job)).text,
                  job->flags & JOB_UNFINISHED ? "never finishes" : "finishes");
    if (job_count_calls(job))
        buffer_printf(out, ", after %s", label_count((uint64_t)job_count_calls(job), "call").text);
    if (job->flags & JOB_ARRIVAL_UNSEEN)
        buffer_printf(out, ". Its arrival was not seen, so it may have queued before this");
    if (job->flags & JOB_BLURRED)
        buffer_printf(out, ". Pipelining or pushes make its edges doubtful");
}

static struct label words_of_size(const struct waterfall *waterfall,
                                  const struct waterfall_row *row)
{
    const struct waterfall_stretch *longest = waterfall_longest(row);
    const struct label from = clock_words(waterfall->analysis, longest->start, MICROSECOND);
    const struct label size = row == waterfall->root
                                  ? nanos_span(row->time)
                                  : label("%s, %s of the whole", nanos_span(row->time).text,
                                          label_percent(row->time, waterfall->root->time).text);
    if (row->stretches.count == 1)
        return label("%s, from %s.", size.text, from.text);
    return label("%s, in %zu parts; the longest is %s, from %s.", size.text, row->stretches.count,
                 nanos_span(longest->end - longest->start).text, from.text);
}

/* Following the largest child down, the steps or the unopened calls that it leads to. */
static const struct waterfall_row *largest_steps(const struct waterfall_row *row)
{
    while (row->children.count) {
        const struct waterfall_row *largest = row->children.items;
        VEC_EACH (child, &row->children)
            if (child->time > largest->time && !waterfall_is_list(child))
                largest = child;
        row = largest;
    }
    return row;
}

void page_add_waterfall_facts(struct page *page, const struct waterfall *waterfall,
                              const struct waterfall_row *row)
{
    struct buffer text = {0};
    if (row->kind == WATERFALL_STEPS) {
        char *cause = words_cause(waterfall->analysis, &row->cause);
        buffer_printf(&text, "%s%s", row->stretches.count > 1 ? "In its longest part: " : "",
                      cause);
        free(cause);
    } else if (waterfall_is_list(row)) {
        buffer_printf(&text, "Enter lists these, and z closes the list");
    } else if (row->kind == WATERFALL_JOB) {
        add_facts_of_job(&text, waterfall->analysis, &row->request->job);
    } else {
        add_facts_of_calls(&text, waterfall, row);
    }
    buffer_printf(&text, ".");
    page_add_text(page, LINE_PLAIN, 0, buffer_text(&text));
    page_add_text(page, LINE_NOTE, 0, words_of_size(waterfall, row).text);
    const struct waterfall_row *largest = largest_steps(row);
    if (largest != row)
        page_add_text(page, LINE_PLAIN, 0,
                      label("%s of it: %s.", label_percent(largest->time, row->time).text,
                            waterfall_words(waterfall->analysis, largest).text)
                          .text);
    if (row->inferred_time)
        page_add_text(page, LINE_NOTE, 0,
                      label("%s is tied to it only by the order of events, which may mislead.",
                            nanos_span(row->inferred_time).text)
                          .text);
    VEC_FREE(&text);
}
