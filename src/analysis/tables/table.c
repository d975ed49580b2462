#include "analysis/tables/table.h"

#include <inttypes.h>
#include <string.h>

#include "analysis/wording/clock.h"
#include "analysis/wording/shorten.h"
#include "base/text.h"

#define GUTTER 2
#define BAR_CELLS 10
#define LAYER_CELLS 16
#define TEXT_CELLS_MIN 12
/* Text is cut to this before any column is given up for it. */
#define TEXT_CELLS_FAIR 26

void table_row(const struct table *table, size_t number, struct row *row)
{
    memset(row->cells, 0, sizeof row->cells);
    row->link = EVERYTHING;
    row->tone = TONE_NONE;
    row->scratch_used = 0;
    table->type->fill(table, number, row);
}

static struct label share_bar(int64_t millionths)
{
    struct label bar = label("%4s ", label_percent(millionths, 1000000).text);
    const int64_t halves = (CLAMP(millionths, 0, 1000000) * BAR_CELLS * 2 + 500000) / 1000000;
    for (int64_t i = 0; i < BAR_CELLS; i++) {
        const char *full = text_is_ascii() ? "#" : "█";
        const char *half = text_is_ascii() ? "-" : "▌";
        bar = label("%s%s", bar.text, halves > 2 * i + 1 ? full : halves > 2 * i ? half : " ");
    }
    return bar;
}

static struct label layered_bar(int64_t layers)
{
    static const char *const GLYPHS[][4] = {{"█", "▒", "·", " "}, {"#", "+", ".", " "}};
    struct label bar = {0};
    for (int64_t i = 0; i < LAYER_CELLS; i++) {
        int layer = 0;
        while (layer < 3 &&
               (layers >> (40 - 20 * layer) & 0xfffff) * LAYER_CELLS * 2 <= (2 * i + 1) * 1000000)
            layer++;
        bar = label("%s%s", bar.text, GLYPHS[text_is_ascii()][layer]);
    }
    return bar;
}

static bool is_text(enum cell_type type)
{
    return type == CELL_TEXT || type == CELL_TAIL || type == CELL_WORDS;
}

static struct label tail_of(const char *text, int cells)
{
    const char *tail = text + strlen(text) - MIN(strlen(text), sizeof(struct label) - 4);
    if (tail == text && text_width(text) <= cells)
        return label("%s", text);
    while (*tail && (text_width(tail) + 2 > cells || (*tail & 0xc0) == 0x80))
        tail++;
    return label("..%s", tail);
}

static struct label cell_text(const struct table *table, enum cell_type type,
                              const struct cell *cell)
{
    if (cell->absent)
        return label("-");
    if (cell->text)
        return label("%s", cell->text);
    switch (type) {
    case CELL_LAYERS:
        return layered_bar(cell->number);

    case CELL_SPAN:
        return nanos_span(cell->number);
    case CELL_MOMENT:
        return clock_digits(table->analysis, cell->number, MICROSECOND);
    case CELL_ADDRESS:
        return label("0x%" PRIx64, (uint64_t)cell->number);
    case CELL_SHARE:
        return share_bar(cell->number);
    default:
        return label("%" PRId64, cell->number);
    }
}

static int total_width(const struct table_layout *layout)
{
    int total = -GUTTER;
    for (size_t i = 0; i < TABLE_COLUMNS_MAX; i++)
        total += layout->widths[i] ? layout->widths[i] + GUTTER : 0;
    return total;
}

static void narrow_texts(const struct table_type *type, int *widths, int excess, int floor)
{
    for (; excess > 0; excess--) {
        int *widest = NULL;
        for (size_t i = 0; i < type->column_count; i++)
            if (is_text(type->columns[i].type) && widths[i] > (widest ? *widest : floor))
                widest = &widths[i];
        if (!widest)
            return;
        --*widest;
    }
}

static bool drop_column(const struct table_type *type, struct table_layout *layout)
{
    size_t victim = 0;
    uint8_t highest = 0;
    for (size_t i = 0; i < type->column_count; i++) {
        if (layout->widths[i] && i + 1 != layout->favourite &&
            type->columns[i].expendable > highest) {
            highest = type->columns[i].expendable;
            victim = i;
        }
    }
    if (highest)
        layout->widths[victim] = 0;
    return highest != 0;
}

static bool fits_fairly(const struct table_type *type, struct table_layout layout, int width)
{
    narrow_texts(type, layout.widths, total_width(&layout) - width, TEXT_CELLS_FAIR);
    return total_width(&layout) <= width;
}

void table_lay_out(const struct table *table, size_t rows, int width, struct table_layout *layout)
{
    const struct table_type *type = table->type;
    *layout = (struct table_layout){.favourite = layout->favourite};
    for (size_t number = 0; number < MIN(rows, table->count); number++) {
        struct row row;
        table_row(table, number, &row);
        for (size_t i = 0; i < type->column_count; i++) {
            const struct column *column = &type->columns[i];
            if (!column->title || (row.cells[i].absent && column->expendable))
                continue;
            const int cells = text_width(cell_text(table, column->type, &row.cells[i]).text);
            layout->widths[i] = MAX(layout->widths[i], MAX(cells, text_width(column->title)));
        }
    }
    while (!fits_fairly(type, *layout, width) && drop_column(type, layout))
        continue;
    narrow_texts(type, layout->widths, total_width(layout) - width, TEXT_CELLS_MIN);
}

struct tints table_format(const struct table *table, const struct table_layout *layout,
                          const struct row *row, struct buffer *line)
{
    struct tints tints = {0};
    int owed = 0; /* spaces are written only before more text */
    for (size_t i = 0; i < table->type->column_count; i++) {
        const struct column *column = &table->type->columns[i];
        const int width = layout->widths[i];
        if (!width)
            continue;
        const struct label text = !row ? label("%s", column->title)
                                  : column->type == CELL_TAIL
                                      ? tail_of(row->cells[i].text, width)
                                      : cell_text(table, column->type, &row->cells[i]);
        const bool left = is_text(column->type) || column->type >= CELL_SHARE;
        const int indent = left ? 0 : MAX(width - text_width(text.text), 0);
        buffer_printf(line, "%*s", owed + indent, "");
        if (row && column->type >= CELL_SHARE) {
            const int skipped = column->type == CELL_SHARE ? (int)strlen("100% ") : 0;
            tints_add(&tints, text_width(buffer_text(line)) + skipped, width - skipped, row->tone);
        }
        /* A number is never cut, even in a row that the layout did not measure. */
        const int used = text_fit(
            line, row && is_text(column->type) ? shorten_name(text.text, width).text : text.text,
            left ? width : MAX(width, 24));
        owed = MAX(width - indent - used, 0) + GUTTER;
    }
    while (line->count && line->items[line->count - 1] == ' ')
        line->items[--line->count] = '\0';
    return tints;
}

void tints_add(struct tints *tints, int start, int cells, enum tone tone)
{
    if (cells > 0 && tints->count < COUNT_OF(tints->items))
        tints->items[tints->count++] = (struct tint){(uint16_t)start, (uint16_t)cells, tone};
}

struct sort_key {
    int64_t number;
    char *text;
    size_t row;
};

static int by_key(const void *left, const void *right)
{
    const struct sort_key *a = left;
    const struct sort_key *b = right;
    const int order = a->text ? strverscmp(a->text, b->text) : COMPARE(b->number, a->number);
    return order ? order : COMPARE(a->row, b->row);
}

size_t *table_order(const struct table *table, size_t column, bool reversed)
{
    struct sort_key *keys = mem_alloc(table->count, sizeof *keys);
    size_t *order = mem_alloc(table->count, sizeof *order);
    const enum cell_type type = table->type->columns[column].type;
    for (size_t number = 0; number < table->count; number++) {
        struct row row;
        table_row(table, number, &row);
        const struct cell *cell = &row.cells[column];
        keys[number] = (struct sort_key){
            type == CELL_MOMENT ? -cell->number : cell->number,
            is_text(type) ? mem_strdup(cell->absent ? "" : cell->text) : NULL, number};
    }
    qsort(keys, table->count, sizeof *keys, by_key);
    for (size_t i = 0; i < table->count; i++) {
        order[reversed ? table->count - 1 - i : i] = keys[i].row;
        free(keys[i].text);
    }
    free(keys);
    return order;
}

void table_free(struct table *table)
{
    free(table->owned);
    *table = (struct table){0};
}
