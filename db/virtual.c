/* Tracks and jobs as virtual tables. A condition on the thread or the time narrows what is
 * unpacked; SQLite still tests every row, so narrowing need only be generous. */
#include "db/virtual.h"

#include <string.h>

#include "base/buffer.h"
#include "db/blocks.h"
#include "db/cursor.h"
#include "db/jobs.h"

#define FROM_JOBS (FROM_ASYNC_SPANS | FROM_REQUESTS | FROM_CALLS | FROM_NETWORK)
#define CONDITIONS_MAX 15

struct table {
    sqlite3_vtab base;
    struct store *store;
    const struct virtual_table *shape;
};

/* It reads the table's tracks one after another. Jobs come where `owners_before_jobs` says. */
struct scan {
    sqlite3_vtab_cursor base;
    struct store *store;
    unsigned sources;
    int64_t wanted_thread, wanted_tid; /* 0 for any */
    nanos from, to;
    struct cursor cursor;
    const struct slice *slice; /* NULL between tracks */
    uint32_t next_owner, owners_before_jobs, owners_end;
    struct job_reader *jobs;
    struct virtual_row row;
    bool done;
};

/* A plan is a string of these, one for each argument that SQLite will give the scan. */
enum condition {
    CONDITION_NONE = 0,
    CONDITION_THREAD = 't',
    CONDITION_TID = 'i',
    CONDITION_FROM = 'f',
    CONDITION_UNTIL = 'u',
    CONDITION_AT = 'a',
};

static int connect_table(sqlite3 *db, void *store, int argc, const char *const *argv,
                         sqlite3_vtab **result, char **error)
{
    (void)argc, (void)error;
    const struct virtual_table *shape = virtual_table_at(0);
    while (strcmp(shape->name, argv[0]) != 0)
        shape++;
    struct table *table = mem_alloc(1, sizeof *table);
    *table = (struct table){.store = store, .shape = shape};
    *result = &table->base;
    struct buffer sql = {0};
    for (const struct virtual_column *column = shape->columns; column->read; column++)
        buffer_printf(&sql, "%s%s", sql.count ? ", " : "CREATE TABLE x (", column->declaration);
    buffer_printf(&sql, ")");
    const int status = sqlite3_declare_vtab(db, sql.items);
    VEC_FREE(&sql);
    return status;
}

static int disconnect_table(sqlite3_vtab *table)
{
    free(table);
    return SQLITE_OK;
}

static enum condition condition_of(const struct sqlite3_index_constraint *term)
{
    const bool timed = term->iColumn == COLUMN_START || term->iColumn == COLUMN_END;
    switch (term->op) {
    case SQLITE_INDEX_CONSTRAINT_EQ:
        if (term->iColumn == COLUMN_THREAD)
            return CONDITION_THREAD;
        if (term->iColumn == COLUMN_TID)
            return CONDITION_TID;
        return timed ? CONDITION_AT : CONDITION_NONE;
    case SQLITE_INDEX_CONSTRAINT_GT:
    case SQLITE_INDEX_CONSTRAINT_GE:
        return timed ? CONDITION_FROM : CONDITION_NONE;
    case SQLITE_INDEX_CONSTRAINT_LT:
    case SQLITE_INDEX_CONSTRAINT_LE:
        return timed ? CONDITION_UNTIL : CONDITION_NONE;
    default:
        return CONDITION_NONE;
    }
}

static int plan(sqlite3_vtab *table, sqlite3_index_info *info)
{
    (void)table;
    char conditions[CONDITIONS_MAX + 1] = "";
    int count = 0;
    info->estimatedCost = 1e9;
    for (int i = 0; i < info->nConstraint && count < CONDITIONS_MAX; i++) {
        const struct sqlite3_index_constraint *term = &info->aConstraint[i];
        if (term->usable && condition_of(term)) {
            conditions[count] = (char)condition_of(term);
            info->aConstraintUsage[i].argvIndex = ++count;
            info->estimatedCost /= term->op == SQLITE_INDEX_CONSTRAINT_EQ ? 100 : 10;
        }
    }
    info->idxStr = sqlite3_mprintf("%s", conditions);
    info->needToFreeIdxStr = true;
    return SQLITE_OK;
}

static int open_scan(sqlite3_vtab *table, sqlite3_vtab_cursor **result)
{
    (void)table;
    *result = mem_alloc(1, sizeof(struct scan));
    return SQLITE_OK;
}

static void release(struct scan *scan)
{
    cursor_close(&scan->cursor);
    job_reader_close(scan->jobs);
}

static int close_scan(sqlite3_vtab_cursor *base)
{
    release((struct scan *)base);
    free(base);
    return SQLITE_OK;
}

static bool wants_thread(const struct scan *scan, thread_id thread)
{
    return filter_has_thread(scan->store->query_filter, thread) &&
           (!scan->wanted_thread || scan->wanted_thread == thread) &&
           (!scan->wanted_tid || scan->wanted_tid == trace_thread(scan->row.trace, thread)->tid);
}

static bool wants_row(const struct scan *scan)
{
    const struct virtual_row *row = &scan->row;
    if ((scan->sources & FROM_WAITS && row->slice.state != STATE_WAITING) ||
        (scan->sources & FROM_ASYNC_SPANS && row->job && !(row->job->flags & JOB_ASYNC)))
        return false;
    return wants_thread(scan, row->thread) &&
           filter_has_object(scan->store->query_filter, row->slice.object);
}

static void begin_track(struct scan *scan, uint32_t owner)
{
    const enum track_kind kind = scan->cursor.track.kind;
    const struct lane *lane = kind == TRACK_SPANS ? &scan->row.trace->lanes.items[owner] : NULL;
    cursor_close(&scan->cursor);
    scan->cursor = CURSOR(scan->store, (struct track){kind, owner});
    scan->row.thread = lane ? lane->thread : owner;
    /* A store of format 1 has asynchronous spans in lanes, but gives them as jobs too. */
    const bool wanted = kind == TRACK_PATH || (wants_thread(scan, scan->row.thread) &&
                                               !(lane && lane->kind == LANE_ASYNC));
    scan->slice = wanted ? cursor_seek(&scan->cursor, scan->from) : NULL;
}

static bool next_slice(struct scan *scan, uint32_t owners_end)
{
    scan->slice = scan->slice ? cursor_next(&scan->cursor) : NULL;
    while (!scan->slice || scan->slice->start > scan->to) {
        scan->slice = NULL;
        if (scan->next_owner >= owners_end)
            return false;
        begin_track(scan, scan->next_owner++);
    }
    scan->row.slice = *scan->slice;
    if (scan->sources & FROM_PATH)
        scan->row.thread = scan->slice->thread;
    return true;
}

static bool next_job(struct scan *scan)
{
    struct virtual_row *row = &scan->row;
    const struct job *job = row->job = scan->jobs ? job_reader_next(scan->jobs) : NULL;
    if (!job)
        return false;
    row->job_id = job_reader_id(scan->jobs);
    row->thread = job->kind == JOB_SPAN ? job->first_thread : job->thread;
    row->slice = (struct slice){
        .start = job->start, .end = job->end, .number = job->number, .stack = job->name};
    return true;
}

/* Those of the row's job that the scan reads. */
static const struct segment_list *segments_of(const struct scan *scan)
{
    return scan->sources & FROM_NETWORK ? &scan->row.job->network : &scan->row.job->calls;
}

static bool next_call(struct scan *scan)
{
    struct virtual_row *row = &scan->row;
    size_t number = row->call ? (size_t)(row->call - segments_of(scan)->items) + 1 : 0;
    do {
        for (; !row->job || number >= segments_of(scan)->count; number = 0)
            if (!next_job(scan))
                return false;
        row->call = &segments_of(scan)->items[number++];
    } while (row->call->total_time);
    const struct segment *call = row->call;
    row->thread = call->thread;
    row->slice = (struct slice){.start = call->start, .end = call->end, .stack = call->stack};
    return true;
}

static bool advance(struct scan *scan)
{
    if (scan->sources & (FROM_CALLS | FROM_NETWORK))
        return next_call(scan);
    return next_slice(scan, scan->owners_before_jobs) || next_job(scan) ||
           next_slice(scan, scan->owners_end);
}

static int next_row(sqlite3_vtab_cursor *base)
{
    struct scan *scan = (struct scan *)base;
    do
        scan->done = !advance(scan);
    while (!scan->done && !wants_row(scan));
    return scan->store->failed ? SQLITE_CORRUPT_VTAB : SQLITE_OK;
}

static void narrow(struct scan *scan, enum condition condition, sqlite3_value *argument)
{
    const int type = sqlite3_value_numeric_type(argument);
    const int64_t value = CLAMP(sqlite3_value_int64(argument), -1, NANOS_MAX);
    if (type != SQLITE_INTEGER && type != SQLITE_FLOAT)
        return;
    if (condition == CONDITION_THREAD)
        scan->wanted_thread = value;
    if (condition == CONDITION_TID)
        scan->wanted_tid = value;
    if (condition == CONDITION_FROM || condition == CONDITION_AT)
        scan->from = MAX(scan->from, value - 1);
    if (condition == CONDITION_UNTIL || condition == CONDITION_AT)
        scan->to = MIN(scan->to, value);
}

static void choose_tracks(struct scan *scan)
{
    const struct trace *trace = scan->row.trace;
    scan->next_owner = 1;
    if (scan->sources & FROM_PATH) {
        scan->cursor.track.kind = TRACK_PATH;
        scan->next_owner = 0;
        scan->owners_end = 1;
    } else if (scan->sources & FROM_LANES) {
        scan->cursor.track.kind = TRACK_SPANS;
        scan->owners_end = (uint32_t)trace->lanes.count;
        /* Asynchronous spans take the place of their first lane. */
        while (scan->owners_before_jobs < scan->owners_end &&
               trace->lanes.items[scan->owners_before_jobs].kind != LANE_ASYNC)
            scan->owners_before_jobs++;
    } else if (!(scan->sources & FROM_JOBS)) {
        scan->cursor.track.kind = scan->sources & FROM_SAMPLES ? TRACK_SAMPLES : TRACK_THREAD;
        scan->owners_end = trace_thread_limit(trace);
    }
}

static int start_scan(sqlite3_vtab_cursor *base, int unused, const char *conditions, int argc,
                      sqlite3_value **argv)
{
    (void)unused;
    struct scan *scan = (struct scan *)base;
    const struct table *table = (const struct table *)base->pVtab;
    const struct filter *filter = table->store->query_filter;
    release(scan);
    *scan = (struct scan){*base,
                          table->store,
                          table->shape->sources,
                          .from = filter->from,
                          .to = filter->to - 1,
                          .row.trace = &table->store->trace};
    for (int i = 0; i < argc; i++)
        narrow(scan, (enum condition)conditions[i], argv[i]);
    choose_tracks(scan);
    if (scan->sources & FROM_JOBS)
        scan->jobs =
            job_reader_open(scan->store, scan->sources & FROM_ASYNC_SPANS ? JOB_SPAN : JOB_REQUEST,
                            scan->from, scan->to + 1);
    return next_row(base);
}

static int is_done(sqlite3_vtab_cursor *base)
{
    return ((struct scan *)base)->done;
}

static int read_column(sqlite3_vtab_cursor *base, sqlite3_context *result, int place)
{
    const struct table *table = (const struct table *)base->pVtab;
    table->shape->columns[place].read(result, &((struct scan *)base)->row);
    return SQLITE_OK;
}

/* It is the same in every scan, since SQLite joins the scans of an OR by it. The top bit keeps jobs
 * apart from slices. */
static int read_rowid(sqlite3_vtab_cursor *base, sqlite3_int64 *id)
{
    const struct scan *scan = (struct scan *)base;
    const struct virtual_row *row = &scan->row;
    const uint64_t call = row->call ? (uint64_t)(row->call - segments_of(scan)->items) : 0;
    *id = (sqlite3_int64)(row->job
                              ? ~((uint64_t)row->job_id * SEGMENTS_MAX + call)
                              : (uint64_t)scan->cursor.sequence * BLOCK_SLICES + scan->cursor.at);
    return SQLITE_OK;
}

void virtual_add_tables(struct store *store, const struct filter *filter)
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
    for (size_t i = 0; virtual_table_at(i); i++)
        store_ok(store,
                 sqlite3_create_module(store->db, virtual_table_at(i)->name, &MODULE, store));
}
