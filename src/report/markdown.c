/* A report in the Markdown that trackers share: CommonMark with tables.
 *
 * Text from a trace must stay text. Backslashes would stop emphasis, but not a tracker's own links,
 * mentions and emoji. So any word that could mean something goes in a code span, which also suits
 * the names of functions. No line begins with text from the trace. */
#include <ctype.h>
#include <limits.h>
#include <string.h>

#include "base/text.h"
#include "present/bookmarks.h"
#include "present/pages/cpu_budget_bar.h"
#include "present/pages/levels.h"
#include "present/pages/pictures.h"
#include "present/pages/waterfall.h"
#include "present/wording/clock.h"
#include "present/wording/ending.h"
#include "present/wording/estimates.h"
#include "present/wording/findings.h"
#include "present/wording/others.h"
#include "present/wording/plain.h"
#include "present/wording/recording_cost.h"
#include "present/wording/services.h"
#include "present/wording/tasks.h"
#include "present/wording/warnings.h"
#include "present/wording/words.h"
#include "report/report.h"

#define FINDINGS_SHOWN 5
#define ROWS_SHOWN 5
#define SERVICES_SHOWN 10
/* A tracker's column shows about this many characters of code without scrolling. */
#define CODE_WIDTH 90
/* A table has the columns that a report of this width has. */
#define TABLE_WIDTH 100

static bool is_plain(const char *word, size_t length)
{
    size_t colons = 0;
    for (size_t i = 0; i < length; i++) {
        const unsigned char byte = (unsigned char)word[i];
        const bool is_less_than_number = byte == '<' && i + 1 < length && isdigit(word[i + 1]);
        if (byte < 0x80 && !isalnum(byte) && !strchr(",.;:()%/+-'\"=?", byte) &&
            !is_less_than_number)
            return false;
        colons += byte == ':';
    }
    const bool is_link = memmem(word, length, "//", 2) || memmem(word, length, "www.", 4);
    return colons < 2 && !is_link;
}

static size_t longest_backticks(const char *text, size_t length)
{
    size_t longest = 0;
    for (size_t i = 0, run = 0; i < length; i++) {
        run = text[i] == '`' ? run + 1 : 0;
        longest = MAX(longest, run);
    }
    return longest;
}

static void put_backticks(FILE *out, size_t count)
{
    while (count--)
        fputc('`', out);
}

/* In a table, a bar ends the cell even inside a code span. */
static void put_code(FILE *out, const char *word, size_t length, bool is_in_table)
{
    const size_t inner = longest_backticks(word, length);
    put_backticks(out, inner + 1);
    fputs(inner ? " " : "", out);
    for (size_t i = 0; i < length; i++)
        fprintf(out, "%s%c", is_in_table && word[i] == '|' ? "\\" : "", word[i]);
    fputs(inner ? " " : "", out);
    put_backticks(out, inner + 1);
}

/* The brackets around it and the stop after it stay outside its span. */
static void put_unsafe_word(FILE *out, const char *word, size_t length, bool is_in_table)
{
    const size_t start = length > 1 && *word == '(';
    const bool opens_bracket = memchr(word + start, '(', length - start);
    size_t end = length;
    while (end > start + 1 && strchr(opens_bracket ? ",.;:" : ",.;:)", word[end - 1]))
        end--;
    fprintf(out, "%.*s", (int)start, word);
    put_code(out, word + start, end - start, is_in_table);
    fprintf(out, "%.*s", (int)(length - end), word + end);
}

static void put_words(FILE *out, const char *raw, bool is_in_table)
{
    struct buffer safe = {0};
    text_fit(&safe, raw, INT_MAX);
    for (const char *word = buffer_text(&safe); *word; word += strspn(word, " ")) {
        const size_t length = strcspn(word, " ");
        if (is_plain(word, length))
            fprintf(out, "%.*s", (int)length, word);
        else
            put_unsafe_word(out, word, length, is_in_table);
        word += length;
        fputs(*word ? " " : "", out);
    }
    VEC_FREE(&safe);
}

/* Only `text` is made safe. */
static void put(FILE *out, const char *opening, const char *text, const char *ending)
{
    fputs(opening, out);
    put_words(out, text, false);
    fputs(ending, out);
}

/* Frees the page. */
static void put_code_block(FILE *out, struct page *page)
{
    size_t fence = 3;
    VEC_EACH (line, &page->lines)
        fence = MAX(fence, longest_backticks(line->text, strlen(line->text)) + 1);
    put_backticks(out, fence);
    fputs("text\n", out);
    report_text(out, page);
    put_backticks(out, fence);
    fputs("\n\n", out);
    page_free(page);
}

/* Bars are left out, and so are columns that say little. */
static void choose_columns(const struct table *table, size_t rows, bool *is_shown)
{
    struct table_layout layout = {0};
    table_lay_out(table, rows, TABLE_WIDTH, &layout);
    for (size_t i = 0; i < table->type->column_count; i++) {
        const enum cell_type type = table->type->columns[i].type;
        is_shown[i] = layout.widths[i] && (type == CELL_SHARE || !cell_is_bar(type));
    }
}

static void put_cell(FILE *out, const struct table *table, enum cell_type type,
                     const struct cell *cell)
{
    fputc(' ', out);
    if (cell->text && !cell->absent)
        put_words(out, cell->text, true);
    else if (type == CELL_SHARE && !cell->absent)
        fputs(label_percent(cell->number, 1000000).text, out);
    else
        fputs(table_cell_text(table, type, cell).text, out);
    fputs(" |", out);
}

static void put_titles(FILE *out, const struct table_type *type, const bool *is_shown)
{
    fputc('|', out);
    for (size_t i = 0; i < type->column_count; i++)
        if (is_shown[i])
            put(out, " ", type->columns[i].title, " |");
    fputs("\n|", out);
    for (size_t i = 0; i < type->column_count; i++)
        if (is_shown[i])
            fputs(type->columns[i].type < CELL_NUMBER ? "---|" : "--:|", out);
    fputc('\n', out);
}

void report_markdown_table(FILE *out, struct table table, size_t rows)
{
    bool is_shown[TABLE_COLUMNS_MAX] = {0};
    const size_t shown = MIN(rows, table.count);
    choose_columns(&table, shown, is_shown);
    if (shown)
        put_titles(out, table.type, is_shown);
    else
        put(out, "", table.type->when_empty, "\n");
    for (size_t number = 0; number < shown; number++) {
        struct row row;
        table_row(&table, number, &row);
        fputc('|', out);
        for (size_t i = 0; i < table.type->column_count; i++)
            if (is_shown[i])
                put_cell(out, &table, table.type->columns[i].type, &row.cells[i]);
        fputc('\n', out);
    }
    const int64_t more = (int64_t)(table.count - shown) + table.omitted;
    if (more)
        fprintf(out, "\nAnd %lld more.\n", (long long)more);
    table_free(&table);
}

static void put_section(FILE *out, const char *heading, struct table table, size_t rows)
{
    if (!table.count) {
        table_free(&table);
        return;
    }
    fprintf(out, "### %s\n\n", heading);
    report_markdown_table(out, table, rows);
    fputc('\n', out);
}

static void put_filter(FILE *out, const struct analysis *analysis)
{
    const struct filter *filter = &analysis->filter;
    if (filter->threads)
        put(out, "- **Only thread:** ", filter->thread_label.text, "\n");
    if (filter->objects)
        put(out, "- **Only object:** ", filter->object_label.text, "\n");
    if (filter->services)
        put(out, "- **Only service:** ", filter->service_label.text, "\n");
    if (filter->from > 0 || filter->to < NANOS_MAX)
        fprintf(out, "- **Only from:** %s to %s\n",
                clock_words(analysis, analysis->totals.start, MICROSECOND).text,
                clock_words(analysis, analysis->totals.end, MICROSECOND).text);
}

static void put_opening(FILE *out, const struct analysis *analysis, const char *file)
{
    const struct program *program = &analysis->program;
    const nanos length = analysis->totals.end - analysis->totals.start;
    const char *command = words_command(analysis, program->key.process);
    const struct label date = clock_date(analysis, analysis->totals.start);
    put(out, "## Why ", program->name.text, " waited\n\n");
    if (*command)
        put(out, "- **Command:** ", label("%s", command).text, "\n");
    put(out, "- **Trace:** ", strcmp(file, "-") == 0 ? "standard input" : file, ", ");
    fprintf(out, "%s%s%s\n", nanos_span(length).text, *date.text ? " from " : "", date.text);
    fprintf(out, "- **Load:** %s on %s", tasks_count_timelines(analysis).text,
            label_count(program->key.cpus, "CPU").text);
    if (trace_has_states(analysis->trace))
        fprintf(out, ", of which %.2f were in use on average",
                (double)plain_cpu_time(analysis->trace, analysis->totals.usage) /
                    (double)MAX(analysis_detailed_time(analysis), 1));
    fputc('\n', out);
    if (*ending_describe(analysis).text)
        put(out, "- **Ending:** ", ending_describe(analysis).text, "\n");
    if (*recording_cost_note(analysis).text)
        put(out, "- **Recording:** ", recording_cost_note(analysis).text, "\n");
    put_filter(out, analysis);
    char *others = others_describe(analysis);
    if (others)
        put(out, "- **Scope:** ", others, "\n");
    free(others);
    if (*estimates_note(analysis).text)
        put(out, "- **Detail:** ", estimates_note(analysis).text, "\n");
    fputc('\n', out);
}

static void put_finding(FILE *out, const struct analysis *analysis, size_t number)
{
    const struct finding *finding = &analysis->diagnosis.findings.items[number];
    struct finding_words words;
    finding_words_make(analysis, number, &words);
    put(out, label("#### %zu. ", number + 1).text, buffer_text(&words.headline), "\n\n");
    if (words.size.count)
        put(out, "- **size:** ", buffer_text(&words.size), "\n");
    const char *name = "also";
    VEC_EACH (fact, &words.facts) {
        name = *fact->label ? fact->label : name;
        put(out, label("- **%s:** ", name).text, buffer_text(&fact->text), "\n");
    }
    if (finding->worst.thread)
        put(out, "- **worst:** ",
            label("at %s, in %s", clock_words(analysis, finding->worst.start, MICROSECOND).text,
                  words_thread(analysis, finding->worst.thread).text)
                .text,
            "\n");
    if (*words.advice)
        put(out, "- **try:** ", words.advice, "\n");
    fputc('\n', out);
    finding_words_free(&words);
}

static void put_findings(FILE *out, const struct analysis *analysis)
{
    const size_t faults = diagnosis_faults(&analysis->diagnosis);
    fputs("### Findings\n\n", out);
    for (size_t number = 0; number < MIN(faults, FINDINGS_SHOWN); number++)
        put_finding(out, analysis, number);
    if (faults > FINDINGS_SHOWN)
        fprintf(out, "And %zu more.\n\n", faults - FINDINGS_SHOWN);
    if (!faults) {
        char *none = finding_none_text(analysis);
        put(out, "", none, "\n\n");
        free(none);
    } else if (*finding_unknown_text(analysis).text) {
        put(out, "", finding_unknown_text(analysis).text, "\n\n");
    }
    VEC_EACH (total, &analysis->diagnosis.services)
        if (*services_note(analysis, total).text)
            put(out, "", services_note(analysis, total).text, "\n\n");
}

static void put_services(FILE *out, const struct analysis *analysis)
{
    struct page lines = {.width = INT16_MAX};
    struct page map = {.width = CODE_WIDTH};
    if (!analysis->diagnosis.services.count)
        return;
    fputs("### Services\n\n", out);
    page_add_services(&lines, analysis, 0, SERVICES_SHOWN, REQUESTS_IN_ALL);
    VEC_EACH (line, &lines.lines)
        put(out, "- At ", line->text, "\n");
    fputc('\n', out);
    page_free(&lines);
    if (!analysis->diagnosis.peers.count)
        return;
    page_add_table(&map, table_of_service_map(analysis, EVERYTHING), SERVICES_SHOWN, 0);
    put_code_block(out, &map);
}

static void put_use_of_cpus(FILE *out, const struct analysis *analysis)
{
    struct page page = {.width = CODE_WIDTH};
    fputs("### The use of the CPUs\n\n", out);
    pictures_add_run(&page, analysis);
    levels_add_bar(&page, analysis, EVERYTHING);
    if (analysis->diagnosis.lead == JOB_RUN)
        cpu_budget_add_bar(&page, analysis);
    put_code_block(out, &page);
}

static void put_worst_request(FILE *out, const struct analysis *analysis)
{
    VEC_EACH (stall, &analysis->stalls.ranked) {
        if (stall->kind != STALL_REQUEST)
            continue;
        struct page page = {.width = CODE_WIDTH};
        fprintf(out, "### The worst request, at %s\n\n",
                clock_words(analysis, stall->start, MICROSECOND).text);
        page_add_waterfall(&page, analysis, stall, NULL);
        put_code_block(out, &page);
        return;
    }
}

/* Whoever reads the ticket does not see standard error. */
static void put_warnings(FILE *out, const struct analysis *analysis, const char *more)
{
    struct warnings warnings;
    warnings_gather(analysis, &warnings);
    if (*more)
        warnings_add(&warnings, "%s", more);
    VEC_EACH (warning, &warnings)
        put(out, "> **Warning:** ", warning->text, ".\n\n");
    warnings_free(&warnings);
}

void report_markdown(FILE *out, const struct analysis *analysis, const char *file)
{
    struct bookmarks bookmarks = {0};
    struct error unreadable = {0};
    put_opening(out, analysis, file);
    if (trace_has_states(analysis->trace)) {
        put_findings(out, analysis);
        put_services(out, analysis);
        put_worst_request(out, analysis);
        put_section(out, "Where the time went", table_of_causes(analysis, EVERYTHING), ROWS_SHOWN);
    } else {
        put_section(out, "Where it ran", table_of_functions(analysis, EVERYTHING), 3 * ROWS_SHOWN);
        put_section(out, "Where it left its CPU", table_of_switch_outs(analysis, EVERYTHING),
                    3 * ROWS_SHOWN);
    }
    if (trace_has_states(analysis->trace) && analysis->diagnosis.lead != JOB_REQUEST)
        put_use_of_cpus(out, analysis);
    bookmarks_load(&bookmarks, analysis->trace, &unreadable);
    put_section(out, "Bookmarks", bookmarks_table(analysis, &bookmarks), SIZE_MAX);
    put_warnings(out, analysis, unreadable.text);
    VEC_FREE(&bookmarks);
}
