/* A table is a view of results as rows and columns, made a row at a time. Text, JSON, TSV and the
 * viewer all show the same tables. */
#ifndef WW_PRESENT_TABLES_TABLE_H
#define WW_PRESENT_TABLES_TABLE_H

#include "base/buffer.h"
#include "explain/analysis.h"
#include "model/link.h"

#define TABLE_COLUMNS_MAX 48

enum cell_type {
    CELL_TEXT,
    CELL_TAIL,     /* a text that loses its beginning where room is short */
    CELL_SENTENCE, /* a text that needs room, and loses its end */
    CELL_WORDS,    /* a text that is a list in JSON */
    CELL_NUMBER,
    CELL_SPAN,
    CELL_MOMENT,
    CELL_ADDRESS,
    CELL_SHARE,   /* in millionths, shown as a percentage and a bar */
    CELL_LAYERS,  /* three shares as one bar, each in front of the next */
    CELL_PICTURE, /* a text that is never cut, and has the colour of a bar */
};

static inline bool cell_is_bar(enum cell_type type)
{
    return type == CELL_SHARE || type == CELL_LAYERS || type == CELL_PICTURE;
}

#define LAYERS(front, middle, back) ((front) << 40 | (middle) << 20 | (back))

/* What a piece of a line stands for. The viewer has a colour for each. */
enum __attribute__((packed)) meaning {
    MEANS_LITTLE,
    MEANS_RUNNING,
    MEANS_WANTING_CPU,
    MEANS_LOCK_WAIT,
    MEANS_OTHER_WAIT,
    MEANS_JOB,
    MEANS_SERIAL,
    MEANS_UNDER,
    MEANS_FULL,
    MEANS_OVER,
    MEANING_COUNT,
};

#define COLOUR_RUNS_MAX 32

struct colour_runs {
    uint8_t count;
    struct colour_run {
        uint16_t start, cells;
        enum meaning meaning;
    } items[COLOUR_RUNS_MAX];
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
    bool is_real;     /* a number, spelled in `text` */
    bool tells_apart; /* its row from others that read the same, so its column is never left out */
    bool says_little; /* so an expendable column that has only such cells is left out */
};

struct row {
    struct cell cells[TABLE_COLUMNS_MAX];
    struct label scratch[4]; /* for texts that the cells point at */
    size_t scratch_used;
    struct link link;
    enum meaning meaning;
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
    const void *source;
    size_t count;
    void *owned;
    int64_t omitted; /* rows beyond a limit */
    nanos whole;     /* what its shares are of */
};

/* The cells that each column gets; 0 for one that is left out. */
struct table_layout {
    int widths[TABLE_COLUMNS_MAX];
    size_t favourite; /* 1 + a column that is not to be left out, or 0; set before laying out */
};

void table_row(const struct table *table, size_t number, struct row *row);
/* A cell as people read it, still to be made safe. */
struct label table_cell_text(const struct table *table, enum cell_type type,
                             const struct cell *cell);
/* Fits the first `rows` rows into `width` cells. */
void table_lay_out(const struct table *table, size_t rows, int width, struct table_layout *layout);
/* Appends one line of safe text; with no `row`, the titles. */
struct colour_runs table_format(const struct table *table, const struct table_layout *layout,
                                const struct row *row, struct buffer *line);
/* The numbers of the rows, ordered by a column: texts ascending, and numbers descending. The caller
 * frees them. */
size_t *table_order(const struct table *table, size_t column, bool reversed);
void table_free(struct table *table);
/* Joins the run to the last if it continues that. */
void colour_runs_add(struct colour_runs *runs, int start, int cells, enum meaning meaning);
enum meaning meaning_of_level(enum level level);
enum meaning meaning_of_behaviour(enum behaviour behaviour);
enum meaning meaning_of_cause(enum cause_what what, enum through through);

#endif
