/* A table is a view of results as rows and columns, made a row at a time. Text, JSON, TSV and the
 * viewer all show the same tables. */
#ifndef WW_ANALYSIS_TABLE_H
#define WW_ANALYSIS_TABLE_H

#include "analysis/analysis.h"
#include "base/buffer.h"

#define TABLE_COLUMNS_MAX 16

enum cell_type {
    CELL_TEXT,
    CELL_NUMBER,
    CELL_SPAN,
    CELL_MOMENT,
    CELL_ADDRESS,
    CELL_SHARE, /* in millionths, shown as a percentage and a bar */
};

struct column {
    const char *key;   /* in JSON and TSV; NULL if it is only for people */
    const char *title; /* NULL if it is only for programs */
    enum cell_type type;
    uint8_t expendable; /* where room is short, the highest go first; 0 never does */
};

struct cell {
    int64_t number;
    const char *text;
    bool absent;
};

/* Where a row leads. Any part may be 0. */
struct link {
    thread_id thread;
    object_id object;
    nanos from, to;
};

struct row {
    struct cell cells[TABLE_COLUMNS_MAX];
    struct label scratch[4]; /* for texts that the cells point at */
    struct link link;
};

struct table;

struct table_type {
    const struct column *columns;
    size_t column_count;
    void (*fill)(const struct table *table, size_t number, struct row *row);
    const char *when_empty;
};

struct table {
    const struct table_type *type;
    const struct analysis *analysis;
    const void *source; /* borrowed */
    size_t count;
};

/* The cells that each column gets; 0 for one that is left out. */
struct table_layout {
    int widths[TABLE_COLUMNS_MAX];
};

void table_row(const struct table *table, size_t number, struct row *row);
/* Fits the first `rows` rows into `width` cells. */
void table_lay_out(const struct table *table, size_t rows, int width, struct table_layout *layout);
/* Appends one line of safe text; with no `row`, the titles. */
void table_format(const struct table *table, const struct table_layout *layout,
                  const struct row *row, struct buffer *line);

#endif
