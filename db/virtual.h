/* What the virtual tables are made of. virtual.c reads their rows, and virtual_columns.c says which
 * tables there are, and what their columns hold. */
#ifndef WW_DB_VIRTUAL_H
#define WW_DB_VIRTUAL_H

#include "db/private.h"

/* Every table begins with these, so that conditions on them can narrow what is read. */
enum common_column {
    COLUMN_THREAD,
    COLUMN_TID,
    COLUMN_NAME,
    COLUMN_START,
    COLUMN_END,
    COLUMN_DURATION,
};

/* Whatever has been read. A job or a call also fills `slice`, with its times, name and number. */
struct virtual_row {
    const struct trace *trace;
    thread_id thread;
    struct slice slice;
    const struct job *job;
    const struct segment *call; /* or a wait in the network */
    int64_t job_id;
};

struct virtual_column {
    const char *declaration;
    void (*read)(sqlite3_context *result, const struct virtual_row *row); /* sets none for NULL */
};

enum row_source {
    FROM_THREADS = 1 << 0,
    FROM_WAITS = 1 << 1, /* only those among the threads' slices */
    FROM_PATH = 1 << 2,
    FROM_SAMPLES = 1 << 3,
    FROM_LANES = 1 << 4,
    FROM_ASYNC_SPANS = 1 << 5,
    FROM_REQUESTS = 1 << 6,
    FROM_CALLS = 1 << 7,
    FROM_NETWORK = 1 << 8,
};

struct virtual_table {
    const char *name;
    unsigned sources;
    const struct virtual_column *columns; /* ends with an empty one */
};

/* NULL after the last. */
const struct virtual_table *virtual_table_at(size_t index);
/* Makes them known to SQLite. They follow `filter`, which is borrowed. */
void virtual_add_tables(struct store *store, const struct filter *filter);

#endif
