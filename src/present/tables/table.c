#include "present/tables/table.h"

#include <inttypes.h>
#include <string.h>

#include "base/invariant.h"
#include "base/progress.h"
#include "base/text.h"
#include "present/tables/glyphs.h"
#include "present/wording/clock.h"
#include "present/wording/shorten.h"

#define GUTTER 2
#define BAR_CELLS 10
/* In millionths. A smaller share would look larger than it is. */
#define BAR_LEAST 25000
#define LAYER_CELLS 16
#define TEXT_CELLS_MIN 12
/* A label holds more, so a longer text is seen to be cut. */
#define TEXT_CELLS_MAX 200
/* Text is cut to this before any column is given up for it. */
#define TEXT_CELLS_FAIR 26
/* A sentence counts as a text that is this many times narrower, and so is cut later. */
#define SENTENCE_WEIGHT 2
/* A long text further down than this is cut, and costs the rows above it no column. */
#define ROWS_SEEN_FIRST 12

void table_row(const struct table *table, size_t number, struct row *row)
{
    INVARIANT(number < table->count && table->type->column_count <= TABLE_COLUMNS_MAX);
    memset(row->cells, 0, table->type->column_count * sizeof *row->cells);
    row->link = EVERYTHING;
    row->meaning = MEANS_LITTLE;
    row->scratch_used = 0;
    table->type->fill(table, number, row);
}

static struct label share_bar(int64_t millionths)
{
    return label(
        "%4s %s", label_percent(millionths, 1000000).text,
        glyphs_bar_across(millionths < BAR_LEAST ? 0 : (double)millionths / 1e6, BAR_CELLS).text);
}

/* Which of the three shares shows in a cell of their bar; 3 if none does. */
static int layer_at(int64_t layers, int64_t cell)
{
    for (int layer = 0; layer < 3; layer++) {
        const int64_t millionths = layers >> (40 - 20 * layer) & 0xfffff;
        const bool covers_middle = millionths * LAYER_CELLS * 2 > (2 * cell + 1) * 1000000;
        if (covers_middle)
            return layer;
    }
    return 3;
}

static void colour_layers(struct colour_runs *runs, int start, int64_t layers)
{
    static const enum meaning MEANINGS[] = {MEANS_JOB, MEANS_RUNNING, MEANS_LITTLE, MEANS_LITTLE};
    for (int cell = 0; cell < LAYER_CELLS; cell++)
        colour_runs_add(runs, start + cell, 1, MEANINGS[layer_at(layers, cell)]);
}

static struct label layered_bar(int64_t layers)
{
    static const char *const GLYPHS[][4] = {{"█", "▒", "·", " "}, {"#", "+", ".", " "}};
    struct label bar = {0};
    for (int64_t i = 0; i < LAYER_CELLS; i++)
        bar = label("%s%s", bar.text, GLYPHS[text_is_ascii()][layer_at(layers, i)]);
    return bar;
}

static bool is_text(enum cell_type type)
{
    return type == CELL_TEXT || type == CELL_TAIL || type == CELL_SENTENCE || type == CELL_WORDS;
}

static struct label tail_of(const char *text, int cells)
{
    const char *tail = text + strlen(text) - MIN(strlen(text), sizeof(struct label) - 4);
    if (tail == text && text_width(text) <= cells)
        return label("%s", text);
    for (; *tail; tail++) {
        const bool begins_character = (*tail & 0xc0) != 0x80;
        if (begins_character && text_width(tail) + 2 <= cells)
            break;
    }
    return label("..%s", tail);
}

struct label table_cell_text(const struct table *table, enum cell_type type,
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
        int most = floor;
        for (size_t i = 0; i < type->column_count; i++) {
            const int weight = type->columns[i].type == CELL_SENTENCE ? SENTENCE_WEIGHT : 1;
            if (is_text(type->columns[i].type) && widths[i] / weight > most) {
                most = widths[i] / weight;
                widest = &widths[i];
            }
        }
        if (!widest)
            return;
        --*widest;
    }
}

/* What the rows ask of the layout. */
struct needs {
    struct table_layout first; /* the widths of the rows that are seen first */
    bool is_kept[TABLE_COLUMNS_MAX];
};

static bool drop_column(const struct table_type *type, struct needs *needs,
                        struct table_layout *layout)
{
    size_t dropped = 0;
    uint8_t highest = 0;
    for (size_t i = 0; i < type->column_count; i++) {
        const bool must_stay = i + 1 == layout->favourite || needs->is_kept[i];
        if (layout->widths[i] && !must_stay && type->columns[i].expendable > highest) {
            highest = type->columns[i].expendable;
            dropped = i;
        }
    }
    if (highest)
        layout->widths[dropped] = needs->first.widths[dropped] = 0;
    return highest != 0;
}

static bool fits_fairly(const struct table_type *type, struct table_layout layout, int width)
{
    narrow_texts(type, layout.widths, total_width(&layout) - width, TEXT_CELLS_FAIR);
    return total_width(&layout) <= width;
}

static void measure_row(const struct table *table, size_t number, struct needs *needs,
                        struct table_layout *layout)
{
    struct row row;
    table_row(table, number, &row);
    for (size_t i = 0; i < table->type->column_count; i++) {
        const struct column *column = &table->type->columns[i];
        const struct cell *cell = &row.cells[i];
        const bool says_little = cell->absent || cell->says_little;
        if (!column->title || (says_little && column->expendable))
            continue;
        const int cells =
            MIN(text_width(table_cell_text(table, column->type, cell).text), TEXT_CELLS_MAX);
        layout->widths[i] = MAX(layout->widths[i], MAX(cells, text_width(column->title)));
        needs->is_kept[i] |= cell->tells_apart && number < ROWS_SEEN_FIRST;
        if (number < ROWS_SEEN_FIRST || column->type != CELL_SENTENCE)
            needs->first.widths[i] = layout->widths[i];
    }
}

void table_lay_out(const struct table *table, size_t rows, int width, struct table_layout *layout)
{
    const struct table_type *type = table->type;
    struct needs needs = {0};
    *layout = (struct table_layout){.favourite = layout->favourite};
    for (size_t number = 0; number < MIN(rows, table->count); number++)
        measure_row(table, number, &needs, layout);
    while (!fits_fairly(type, needs.first, width))
        if (!drop_column(type, &needs, layout))
            break;
    narrow_texts(type, layout->widths, total_width(layout) - width, TEXT_CELLS_MIN);
}

static struct label fitted_text(const struct table *table, enum cell_type type,
                                const struct cell *cell, int width)
{
    if (type == CELL_TAIL)
        return tail_of(cell->text, width);
    const struct label text = table_cell_text(table, type, cell);
    if (type == CELL_SENTENCE)
        return shorten_sentence(text.text, width);
    return is_text(type) ? shorten_name(text.text, width) : text;
}

struct colour_runs table_format(const struct table *table, const struct table_layout *layout,
                                const struct row *row, struct buffer *line)
{
    struct colour_runs runs = {0};
    int spaces = 0; /* they are written only before more text */
    for (size_t i = 0; i < table->type->column_count; i++) {
        const struct column *column = &table->type->columns[i];
        const int width = layout->widths[i];
        if (!width)
            continue;
        const struct label text = row ? fitted_text(table, column->type, &row->cells[i], width)
                                      : label("%s", column->title);
        const bool left = is_text(column->type) || cell_is_bar(column->type);
        const int indent = left ? 0 : MAX(width - text_width(text.text), 0);
        buffer_printf(line, "%*s", spaces + indent, "");
        if (row && column->type == CELL_LAYERS) {
            colour_layers(&runs, text_width(buffer_text(line)), row->cells[i].number);
        } else if (row && cell_is_bar(column->type)) {
            const int skipped = column->type == CELL_SHARE ? (int)strlen("100% ") : 0;
            colour_runs_add(&runs, text_width(buffer_text(line)) + skipped, width - skipped,
                            row->meaning);
        }
        /* A number is never cut, even in a row that the layout did not measure. */
        const int used = text_fit(line, text.text, left ? width : MAX(width, 24));
        spaces = MAX(width - indent - used, 0) + GUTTER;
    }
    while (line->count && line->items[line->count - 1] == ' ')
        line->items[--line->count] = '\0';
    return runs;
}

void colour_runs_add(struct colour_runs *runs, int start, int cells, enum meaning meaning)
{
    struct colour_run *last = runs->count ? &runs->items[runs->count - 1] : NULL;
    if (last && last->meaning == meaning && last->start + last->cells == start)
        last->cells += (uint16_t)cells;
    else if (cells > 0 && runs->count < COLOUR_RUNS_MAX)
        runs->items[runs->count++] = (struct colour_run){(uint16_t)start, (uint16_t)cells, meaning};
}

enum meaning meaning_of_level(enum level level)
{
    static const enum meaning MEANINGS[LEVEL_COUNT] = {MEANS_LITTLE, MEANS_SERIAL, MEANS_UNDER,
                                                       MEANS_FULL, MEANS_OVER};
    return MEANINGS[level];
}

enum meaning meaning_of_behaviour(enum behaviour behaviour)
{
    static const enum meaning MEANINGS[BEHAVIOUR_COUNT] = {
        [BEHAVIOUR_CRUISE] = MEANS_RUNNING,        [BEHAVIOUR_IMPACT] = MEANS_RUNNING,
        [BEHAVIOUR_OVERHEAD] = MEANS_WANTING_CPU,  [BEHAVIOUR_BLOCKING] = MEANS_OTHER_WAIT,
        [BEHAVIOUR_PREEMPTED] = MEANS_WANTING_CPU, [BEHAVIOUR_UNKNOWN] = MEANS_LITTLE};
    return MEANINGS[behaviour];
}

/* It is what the job itself was doing, so a lock outranks what its holder did. */
enum meaning meaning_of_cause(enum cause_what what, enum through through)
{
    if (through == THROUGH_LOCK || what == WHAT_KERNEL_LOCK)
        return MEANS_LOCK_WAIT;
    if (what == WHAT_CPU || what == WHAT_QUOTA)
        return MEANS_WANTING_CPU;
    if (what == WHAT_RUNNING)
        return MEANS_RUNNING;
    return what == WHAT_UNKNOWN ? MEANS_LITTLE : MEANS_OTHER_WAIT;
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
    size_t number = 0;
    for (; number < table->count && progress_step("Sorting", number, table->count); number++) {
        struct row row;
        table_row(table, number, &row);
        const struct cell *cell = &row.cells[column];
        keys[number] = (struct sort_key){
            type == CELL_MOMENT ? -cell->number : cell->number,
            is_text(type) ? mem_strdup(cell->absent ? "" : cell->text) : NULL, number};
    }
    if (number == table->count)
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
