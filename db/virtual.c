/* Tracks as virtual tables. A condition on the thread or the time narrows what is unpacked; SQLite
 * still tests every row, so narrowing need only be generous. */
#include <string.h>

#include "db/blocks.h"

enum column {
    COLUMN_THREAD,
    COLUMN_TID,
    COLUMN_NAME,
    COLUMN_START,
    COLUMN_END,
    COLUMN_DURATION,
    COLUMN_STATE,
    COLUMN_CPU,
    COLUMN_OBJECT,
    COLUMN_OBJECT_NAME,
    COLUMN_WAKER,
    COLUMN_WAKER_NAME,
    COLUMN_ENDED_BY,
    COLUMN_CERTAINTY,
    COLUMN_STACK,
    COLUMN_SITE,
    COLUMN_VALUE,
};

#define COMMON                                                                                     \
    "thread INTEGER, tid INTEGER, name TEXT, start_ns INTEGER, end_ns INTEGER, duration_ns "       \
    "INTEGER, "
#define WAIT_COLUMNS                                                                               \
    "object INTEGER, object_name TEXT, waker INTEGER, waker_name TEXT, cause TEXT, certainty "     \
    "TEXT, stack INTEGER, site TEXT"
#define WAIT_MEANINGS                                                                              \
    COLUMN_OBJECT, COLUMN_OBJECT_NAME, COLUMN_WAKER, COLUMN_WAKER_NAME, COLUMN_ENDED_BY,           \
        COLUMN_CERTAINTY, COLUMN_STACK, COLUMN_SITE

static const struct shape {
    const char *name;
    enum track_kind kind;
    bool waits_only;
    const char *columns;
    enum column meanings[10]; /* of those after the common ones */
} SHAPES[] = {
    {"slices",
     TRACK_THREAD,
     false,
     COMMON "state TEXT, cpu INTEGER, " WAIT_COLUMNS,
     {COLUMN_STATE, COLUMN_CPU, WAIT_MEANINGS}},
    {"waits", TRACK_THREAD, true, COMMON WAIT_COLUMNS, {WAIT_MEANINGS}},
    {"path",
     TRACK_PATH,
     false,
     COMMON "behaviour TEXT, object INTEGER, object_name TEXT",
     {COLUMN_STATE, COLUMN_OBJECT, COLUMN_OBJECT_NAME}},
    {"samples",
     TRACK_SAMPLES,
     false,
     COMMON "weight INTEGER, stack INTEGER, site TEXT",
     {COLUMN_VALUE, COLUMN_STACK, COLUMN_SITE}},
    {"spans", TRACK_SPANS, false, COMMON "span TEXT, value INTEGER", {COLUMN_SITE, COLUMN_VALUE}},
};

struct table {
    sqlite3_vtab base;
    struct store *store;
    const struct shape *shape;
};

struct scan {
    sqlite3_vtab_cursor base;
    struct cursor cursor;
    const struct slice *slice;
    uint32_t owner, owners_end;
    thread_id thread;                  /* of the slice */
    int64_t wanted_thread, wanted_tid; /* 0 for any */
    nanos from, to;
};

static int connect_table(sqlite3 *db, void *store, int argc, const char *const *argv,
                         sqlite3_vtab **result, char **error)
{
    (void)argc;
    (void)error;
    const struct shape *shape = SHAPES;
    while (strcmp(shape->name, argv[0]) != 0)
        shape++;
    struct table *table = mem_alloc(1, sizeof *table);
    *table = (struct table){.store = store, .shape = shape};
    *result = &table->base;
    return sqlite3_declare_vtab(db, label("CREATE TABLE x (%s)", shape->columns).text);
}

static int disconnect_table(sqlite3_vtab *table)
{
    free(table);
    return SQLITE_OK;
}

/* The plan is a letter for each argument: thread, id (tid), from, until, or at (both). */
static int plan(sqlite3_vtab *table, sqlite3_index_info *info)
{
    (void)table;
    char letters[16] = "";
    int count = 0;
    info->estimatedCost = 1e9;
    for (int i = 0; i < info->nConstraint && count + 1 < (int)sizeof letters; i++) {
        const struct sqlite3_index_constraint *term = &info->aConstraint[i];
        const bool equal = term->op == SQLITE_INDEX_CONSTRAINT_EQ;
        const bool timed = term->iColumn == COLUMN_START || term->iColumn == COLUMN_END;
        const bool above =
            term->op == SQLITE_INDEX_CONSTRAINT_GT || term->op == SQLITE_INDEX_CONSTRAINT_GE;
        const bool below =
            term->op == SQLITE_INDEX_CONSTRAINT_LT || term->op == SQLITE_INDEX_CONSTRAINT_LE;
        const char *letter = timed                            ? equal   ? "a"
                                                                : above ? "f"
                                                                : below ? "u"
                                                                        : ""
                             : !equal                         ? ""
                             : term->iColumn == COLUMN_THREAD ? "t"
                             : term->iColumn == COLUMN_TID    ? "i"
                                                              : "";
        if (term->usable && *letter) {
            letters[count] = *letter;
            info->aConstraintUsage[i].argvIndex = ++count;
            info->estimatedCost /= equal ? 100 : 10;
        }
    }
    info->idxStr = sqlite3_mprintf("%s", letters);
    info->needToFreeIdxStr = true;
    return SQLITE_OK;
}

static int open_scan(sqlite3_vtab *table, sqlite3_vtab_cursor **result)
{
    (void)table;
    *result = mem_alloc(1, sizeof(struct scan));
    return SQLITE_OK;
}

static int close_scan(sqlite3_vtab_cursor *base)
{
    cursor_close(&((struct scan *)base)->cursor);
    free(base);
    return SQLITE_OK;
}

static const struct table *table_of(const struct scan *scan)
{
    return (const struct table *)scan->base.pVtab;
}

static bool wants_thread(const struct scan *scan, thread_id thread)
{
    const struct store *store = table_of(scan)->store;
    return filter_has_thread(store->query_filter, thread) &&
           (!scan->wanted_thread || scan->wanted_thread == thread) &&
           (!scan->wanted_tid || scan->wanted_tid == trace_thread(&store->trace, thread)->tid);
}

static int settle(struct scan *scan)
{
    struct store *store = table_of(scan)->store;
    const struct shape *shape = table_of(scan)->shape;
    for (;;) {
        const struct slice *slice = scan->slice;
        if (slice && slice->start <= scan->to) {
            scan->thread = shape->kind == TRACK_PATH ? slice->thread : scan->thread;
            if (wants_thread(scan, scan->thread) &&
                (!shape->waits_only || slice->state == STATE_WAITING) &&
                filter_has_object(store->query_filter, slice->object))
                return SQLITE_OK;
            scan->slice = cursor_next(&scan->cursor);
            continue;
        }
        scan->slice = NULL;
        if (scan->owner >= scan->owners_end)
            return store->failed ? SQLITE_CORRUPT_VTAB : SQLITE_OK;
        cursor_close(&scan->cursor);
        scan->cursor = CURSOR(store, (struct track){shape->kind, scan->owner});
        scan->thread =
            shape->kind == TRACK_SPANS ? store->trace.lanes.items[scan->owner].thread : scan->owner;
        scan->owner++;
        if (shape->kind == TRACK_PATH || wants_thread(scan, scan->thread))
            scan->slice = cursor_seek(&scan->cursor, scan->from);
    }
}

static int start_scan(sqlite3_vtab_cursor *base, int unused, const char *letters, int argc,
                      sqlite3_value **argv)
{
    (void)unused;
    struct scan *scan = (struct scan *)base;
    const struct store *store = table_of(scan)->store;
    const enum track_kind kind = table_of(scan)->shape->kind;
    *scan = (struct scan){scan->base, scan->cursor, .owner = kind != TRACK_PATH,
                          .from = store->query_filter->from, .to = store->query_filter->to - 1};
    scan->owners_end = (uint32_t)(kind == TRACK_PATH    ? 1
                                  : kind == TRACK_SPANS ? store->trace.lanes.count
                                                        : trace_thread_limit(&store->trace));
    for (int i = 0; i < argc; i++) {
        const int type = sqlite3_value_numeric_type(argv[i]);
        const int64_t value = CLAMP(sqlite3_value_int64(argv[i]), -1, NANOS_MAX);
        const char letter = type == SQLITE_INTEGER || type == SQLITE_FLOAT ? letters[i] : '-';
        scan->wanted_thread = letter == 't' ? value : scan->wanted_thread;
        scan->wanted_tid = letter == 'i' ? value : scan->wanted_tid;
        scan->from = letter == 'f' || letter == 'a' ? MAX(scan->from, value - 1) : scan->from;
        scan->to = letter == 'u' || letter == 'a' ? MIN(scan->to, value) : scan->to;
    }
    return settle(scan);
}

static int next_row(sqlite3_vtab_cursor *base)
{
    struct scan *scan = (struct scan *)base;
    scan->slice = cursor_next(&scan->cursor);
    return settle(scan);
}

static int is_done(sqlite3_vtab_cursor *base)
{
    return !((struct scan *)base)->slice;
}

static struct label text_of(const struct scan *scan, enum column column)
{
    const struct trace *trace = &table_of(scan)->store->trace;
    const enum track_kind kind = table_of(scan)->shape->kind;
    const struct slice *slice = scan->slice;
    switch (column) {
    case COLUMN_NAME:
    case COLUMN_WAKER_NAME:
        return label("%s",
                     trace_thread_name(trace, column == COLUMN_NAME ? scan->thread : slice->waker));
    case COLUMN_STATE:
        return label("%s", kind == TRACK_PATH ? BEHAVIOUR_NAMES[slice->state]
                                              : STATE_NAMES[slice->state]);
    case COLUMN_OBJECT_NAME:
        return label("%s", trace_object_name(trace, slice->object));
    case COLUMN_SITE: {
        const stack_id site = kind == TRACK_SPANS
                                  ? slice->stack
                                  : stacks_site(&trace->stacks, &trace->names, slice->stack);
        return site ? stacks_describe(&trace->stacks, &trace->names, site) : (struct label){0};
    }
    default:
        return label("%s", slice->state != STATE_WAITING ? ""
                           : column == COLUMN_ENDED_BY   ? WAKE_SOURCE_NAMES[slice->ended_by]
                                                         : slice_certainty(slice));
    }
}

static int read_column(sqlite3_vtab_cursor *base, sqlite3_context *context, int place)
{
    const struct scan *scan = (struct scan *)base;
    const struct slice *slice = scan->slice;
    const enum column column = place < COLUMN_STATE
                                   ? (enum column)place
                                   : table_of(scan)->shape->meanings[place - COLUMN_STATE];
    const bool has_cpu = slice->state == STATE_RUNNING && slice->cpu != UINT16_MAX;
    const struct {
        bool is_number, present;
        int64_t value;
    } numbers[COLUMN_VALUE + 1] = {
        [COLUMN_THREAD] = {true, true, scan->thread},
        [COLUMN_TID] = {true, true, trace_thread(&table_of(scan)->store->trace, scan->thread)->tid},
        [COLUMN_START] = {true, true, slice->start},
        [COLUMN_END] = {true, true, slice->end},
        [COLUMN_DURATION] = {true, true, slice->end - slice->start},
        [COLUMN_CPU] = {true, has_cpu, slice->cpu},
        [COLUMN_OBJECT] = {true, slice->object, slice->object},
        [COLUMN_WAKER] = {true, slice->waker, slice->waker},
        [COLUMN_STACK] = {true, slice->stack, slice->stack},
        [COLUMN_VALUE] = {true, true, slice->number},
    };
    if (numbers[column].present) {
        sqlite3_result_int64(context, numbers[column].value);
    } else if (!numbers[column].is_number) {
        const struct label text = text_of(scan, column);
        sqlite3_result_text(context, *text.text ? text.text : NULL, -1, SQLITE_TRANSIENT);
    }
    return SQLITE_OK;
}

static int read_rowid(sqlite3_vtab_cursor *base, sqlite3_int64 *id)
{
    const struct scan *scan = (struct scan *)base;
    /* The same in every scan, since SQLite joins the scans of an OR by it. */
    const uint64_t place = (uint64_t)scan->cursor.sequence * BLOCK_SLICES + scan->cursor.at;
    *id = (sqlite3_int64)place;
    return SQLITE_OK;
}

const char *store_virtual_table(size_t index)
{
    return index < COUNT_OF(SHAPES) ? SHAPES[index].name : NULL;
}

void store_add_virtual_tables(struct store *store, const struct filter *filter)
{
    static const sqlite3_module MODULE = {.xConnect = connect_table,
                                          .xBestIndex = plan,
                                          .xDisconnect = disconnect_table,
                                          .xOpen = open_scan,
                                          .xClose = close_scan,
                                          .xFilter = start_scan,
                                          .xNext = next_row,
                                          .xEof = is_done,
                                          .xColumn = read_column,
                                          .xRowid = read_rowid};
    store->query_filter = filter;
    for (size_t i = 0; i < COUNT_OF(SHAPES); i++)
        store_ok(store, sqlite3_create_module(store->db, SHAPES[i].name, &MODULE, store));
}
