#include <inttypes.h>
#include <limits.h>
#include <string.h>

#include "base/text.h"
#include "report/report.h"

static void add_cell(struct buffer *line, enum cell_type type, const struct cell *cell)
{
    if (cell->absent)
        return;
    if (type == CELL_ADDRESS) {
        buffer_printf(line, "0x%" PRIx64, (uint64_t)cell->number);
    } else if (cell->is_real) {
        buffer_printf(line, "%s", cell->text);
    } else if (!cell->text) {
        buffer_printf(line, "%" PRId64, cell->number);
    } else {
        /* A spreadsheet would run a formula, and would let a quote swallow the cells after it. */
        const char first = cell->text[strspn(cell->text, " ")];
        if (first && strchr("=+-@\"", first))
            buffer_printf(line, "'");
        text_fit(line, cell->text, INT_MAX);
    }
}

/* With no `row`, the keys. */
static void print_row(FILE *out, const struct table_type *type, const struct row *row)
{
    struct buffer line = {0};
    const char *separator = "";
    for (size_t i = 0; i < type->column_count; i++) {
        if (!type->columns[i].key)
            continue;
        buffer_printf(&line, "%s", separator);
        add_cell(&line, type->columns[i].type,
                 row ? &row->cells[i] : &(struct cell){.text = type->columns[i].key});
        separator = "\t";
    }
    fprintf(out, "%s\n", buffer_text(&line));
    VEC_FREE(&line);
}

void report_tsv(FILE *out, const struct table *table)
{
    print_row(out, table->type, NULL);
    for (size_t number = 0; number < table->count; number++) {
        struct row row;
        table_row(table, number, &row);
        print_row(out, table->type, &row);
    }
}

void report_folded(FILE *out, struct table table)
{
    for (size_t number = 0; number < table.count; number++) {
        struct row row;
        table_row(&table, number, &row);
        text_line(out, "%s %" PRId64, row.cells[table.type->column_count - 1].text,
                  row.cells[0].number);
    }
    table_free(&table);
}
