#include "present/pages/page.h"

#include <string.h>

#include "base/text.h"
#include "present/wording/shorten.h"

struct line *page_add_line(struct page *page, enum line_style style, struct buffer *text)
{
    VEC_PUSH(&page->lines, (struct line){.text = buffer_take(text), .style = style});
    return VEC_LAST(&page->lines);
}

void page_pad_line(struct buffer *line, int cells)
{
    buffer_printf(line, "%*s", MAX(cells - text_width(buffer_text(line)), 0), "");
}

void page_add_link(struct page *page, enum line_style style, int indent, const char *text,
                   struct link link)
{
    for (; *text; link = EVERYTHING) {
        const size_t length = text_wrap(text, page->width - indent);
        struct buffer line = {0};
        buffer_printf(&line, "%*s%.*s", indent, "", (int)length, text);
        page_add_line(page, style, &line)->link = link;
        text += length + strspn(text + length, " ");
    }
}

void page_add_text(struct page *page, enum line_style style, int indent, const char *text)
{
    page_add_link(page, style, indent, text, EVERYTHING);
}

void page_add_blank(struct page *page)
{
    page_add_line(page, LINE_PLAIN, &(struct buffer){0});
}

void page_add_heading(struct page *page, const char *text)
{
    if (page->lines.count)
        page_add_blank(page);
    page_add_text(page, LINE_HEADING, 0, text);
}

static size_t last_column(const struct table *table, const struct table_layout *layout)
{
    size_t last = table->type->column_count - 1;
    while (last > 0 && !layout->widths[last])
        last--;
    return last;
}

/* Where the last column is a sentence, cuts it at the end of a line, and returns the rest. */
static const char *split_sentence(const struct table *table, const struct table_layout *layout,
                                  struct row *row, struct label *first)
{
    const size_t last = last_column(table, layout);
    struct cell *cell = &row->cells[last];
    if (table->type->columns[last].type != CELL_SENTENCE || cell->absent)
        return "";
    const char *sentence = cell->text;
    const size_t length = text_wrap(sentence, layout->widths[last]);
    *first = label("%.*s", (int)length, sentence);
    cell->text = first->text;
    return sentence + length + strspn(sentence + length, " ");
}

static void add_row(struct page *page, const struct table *table, const struct table_layout *layout,
                    size_t number, int indent, bool wraps)
{
    struct buffer text = {0};
    struct row row;
    struct label first = {0};
    table_row(table, number, &row);
    const char *rest = wraps ? split_sentence(table, layout, &row, &first) : "";
    buffer_printf(&text, "%*s", indent, "");
    const struct colour_runs runs = table_format(table, layout, &row, &text);
    const int column = text_width(buffer_text(&text)) - text_width(first.text);
    struct line *line = page_add_line(page, LINE_PLAIN, &text);
    line->link = row.link;
    line->runs = runs;
    page_add_text(page, LINE_PLAIN, MAX(column, 0), rest);
}

/* Whether the row's sentence, once cut to fit, is the same as that of a row beside it. */
static bool reads_like_neighbour(const struct table *table, const struct table_layout *layout,
                                 size_t number, size_t shown)
{
    const size_t last = last_column(table, layout);
    if (table->type->columns[last].type != CELL_SENTENCE)
        return false;
    struct row own;
    table_row(table, number, &own);
    for (size_t beside = number - !!number; beside < MIN(number + 2, shown); beside++) {
        struct row other;
        table_row(table, beside, &other);
        const struct cell *a = &own.cells[last];
        const struct cell *b = &other.cells[last];
        if (!a->absent && !b->absent && strcmp(a->text, b->text) != 0 &&
            strcmp(shorten_sentence(a->text, layout->widths[last]).text,
                   shorten_sentence(b->text, layout->widths[last]).text) == 0)
            return true;
    }
    return false;
}

void page_add_table(struct page *page, struct table table, size_t rows, int indent)
{
    struct table_layout layout = {0};
    const size_t shown = MIN(rows, table.count);
    table_lay_out(&table, shown, page->width - indent, &layout);
    if (table.count) {
        struct buffer titles = {0};
        buffer_printf(&titles, "%*s", indent, "");
        table_format(&table, &layout, NULL, &titles);
        page_add_line(page, LINE_TITLES, &titles);
    }
    for (size_t number = 0; number < shown; number++)
        add_row(page, &table, &layout, number, indent,
                rows == SIZE_MAX || reads_like_neighbour(&table, &layout, number, shown));
    const int64_t more = (int64_t)(table.count - shown) + table.omitted;
    if (table.count == 0 || more)
        page_add_text(page, LINE_NOTE, indent,
                      more ? label("and %lld more", (long long)more).text : table.type->when_empty);
    table_free(&table);
}

void page_add_section(struct page *page, const char *heading, struct table table, size_t rows)
{
    page_add_heading(page, heading);
    page_add_table(page, table, rows, PAGE_INDENT);
}

bool page_puts_off(struct page *page, const char *note)
{
    if (page->hurried)
        page_add_text(page, LINE_WARNING, PAGE_INDENT, note);
    page->provisional |= page->hurried;
    return page->hurried;
}

void page_free(struct page *page)
{
    VEC_EACH (line, &page->lines)
        free(line->text);
    VEC_FREE(&page->lines);
}
