/* Jobs are packed into the rows of `job_blocks`. A row holds jobs of one kind, in no order, and
 * the stretch of time that covers them all. docs/store.md describes the bytes. */
#include "db/jobs.h"

#include <string.h>

#include "base/invariant.h"
#include "base/progress.h"
#include "base/varint.h"
#include "db/cursor.h"
#include "db/private.h"

#define JOBS_SINCE_FORMAT 2
#define JOB_CODEC 1
#define DAMAGE "a block of jobs is damaged"
#define BLOCK_BYTES 16000
/* A job has 12 numbers, and each of its calls has 7. */
#define JOB_MAX_BYTES ((12 + 7 * JOB_CALLS_MAX) * VARINT_MAX_BYTES)
#define BLOCK_MAX_BYTES (BLOCK_BYTES + JOB_MAX_BYTES)

struct open_block {
    nanos start, end;
    nanos last_end; /* of the job before, which the next is measured from */
    int64_t count;
    size_t size;
    /* A damaged job is refused only once it has been read, so there is room for one past the end.
     */
    uint8_t bytes[BLOCK_MAX_BYTES + JOB_MAX_BYTES + sizeof(uint32_t)];
};

struct job_writer {
    struct store *store;
    sqlite3_stmt *insert;
    struct open_block blocks[JOB_KIND_COUNT];
};

static uint8_t *pack(const struct job *job, nanos last_end, uint8_t *at)
{
    const uint64_t numbers[] = {varint_fold(job->end - last_end),
                                (uint64_t)(job->end - job->start),
                                (uint64_t)(job->taken - job->start),
                                (uint64_t)(job->end - job->left),
                                varint_fold(job->resumed - job->taken),
                                varint_fold(job->number),
                                job->thread,
                                job->first_thread ^ job->thread,
                                job->service,
                                job->name,
                                job->flags,
                                job->call_count};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        at = varint_put(at, numbers[i]);
    for (const struct peer_call *call = job->calls; call < job->calls + job->call_count; call++) {
        const uint64_t parts[] = {(uint64_t)(call->start - job->start),
                                  (uint64_t)(call->end - call->start),
                                  call->peer,
                                  call->sender,
                                  call->answerer,
                                  call->stack,
                                  call->inferred};
        for (size_t i = 0; i < COUNT_OF(parts); i++)
            at = varint_put(at, parts[i]);
    }
    return at;
}

static void write_block(struct job_writer *writer, enum job_kind kind)
{
    struct open_block *block = &writer->blocks[kind];
    if (block->count && writer->insert) {
        sqlite3_bind_text(writer->insert, 1, JOB_KIND_NAMES[kind], -1, SQLITE_STATIC);
        sqlite3_bind_int64(writer->insert, 2, block->start);
        sqlite3_bind_int64(writer->insert, 3, block->end);
        sqlite3_bind_int64(writer->insert, 4, block->count);
        sqlite3_bind_int64(writer->insert, 5, JOB_CODEC);
        sqlite3_bind_blob64(writer->insert, 6, block->bytes, block->size, SQLITE_STATIC);
        store_step(writer->store, writer->insert);
        sqlite3_reset(writer->insert);
    }
    block->count = block->last_end = 0;
    block->size = 0;
}

static bool is_in_order(const struct job *job)
{
    bool ordered = job->start >= 0 && job->start <= job->taken && job->taken <= job->left &&
                   job->left <= job->end && job->start <= job->resumed &&
                   job->resumed <= job->end && job->end <= NANOS_MAX;
    for (const struct peer_call *call = job->calls; call < job->calls + job->call_count; call++)
        ordered = ordered && job->start <= call->start && call->start <= call->end &&
                  call->end <= job->end && (call == job->calls || call[-1].end <= call->end);
    return ordered;
}

static void take(void *receiver, const struct job *job)
{
    struct job_writer *writer = receiver;
    struct open_block *block = &writer->blocks[job->kind];
    INVARIANT(job->call_count <= JOB_CALLS_MAX && is_in_order(job));
    block->start = block->count ? MIN(block->start, job->start) : job->start;
    block->end = block->count++ ? MAX(block->end, job->end) : job->end;
    block->size = (size_t)(pack(job, block->last_end, block->bytes + block->size) - block->bytes);
    block->last_end = job->end;
    if (block->size > BLOCK_BYTES)
        write_block(writer, job->kind);
}

struct job_writer *job_writer_open(struct store *store)
{
    struct job_writer *writer = mem_alloc(1, sizeof *writer);
    writer->store = store;
    store_execute(store, "CREATE TABLE job_blocks (kind TEXT, start_ns INTEGER, end_ns INTEGER, "
                         "items INTEGER, codec INTEGER, data BLOB); "
                         "CREATE INDEX job_blocks_by_kind ON job_blocks "
                         "(kind, start_ns, end_ns, items)");
    writer->insert = store_prepare(store, "INSERT INTO job_blocks VALUES (?, ?, ?, ?, ?, ?)");
    return writer;
}

struct job_sink job_writer_sink(struct job_writer *writer)
{
    return (struct job_sink){take, writer};
}

void job_writer_close(struct job_writer *writer)
{
    for (int kind = 0; kind < JOB_KIND_COUNT; kind++)
        write_block(writer, (enum job_kind)kind);
    sqlite3_finalize(writer->insert);
    free(writer);
}

/* Sums wrap round rather than overflow, and is_in_order then refuses them. */
static nanos after(nanos time, uint64_t step)
{
    return (nanos)((uint64_t)time + step);
}

static bool unpack_call(const struct trace *trace, const uint8_t **at, const struct job *job,
                        struct peer_call *call)
{
    call->start = after(job->start, varint_get(at));
    call->end = after(call->start, varint_get(at));
    call->peer = (endpoint_id)varint_get(at);
    call->sender = (thread_id)varint_get(at);
    call->answerer = (thread_id)varint_get(at);
    call->stack = (stack_id)varint_get(at);
    call->inferred = varint_get(at);
    return call->peer < trace->endpoints.count && call->stack <= trace->stacks.frames.count &&
           MAX(call->sender, call->answerer) < trace_thread_limit(trace);
}

/* `job` comes with the end of the one before it. */
static bool unpack(const struct trace *trace, const uint8_t **at, struct job *job)
{
    job->end = after(job->end, (uint64_t)varint_unfold(varint_get(at)));
    job->start = after(job->end, -varint_get(at));
    job->taken = after(job->start, varint_get(at));
    job->left = after(job->end, -varint_get(at));
    job->resumed = after(job->taken, (uint64_t)varint_unfold(varint_get(at)));
    job->number = varint_unfold(varint_get(at));
    job->thread = (thread_id)varint_get(at);
    job->first_thread = (thread_id)varint_get(at) ^ job->thread;
    job->service = (endpoint_id)varint_get(at);
    job->name = (stack_id)varint_get(at);
    job->flags = (uint8_t)varint_get(at);
    job->call_count = (uint8_t)varint_get(at);
    bool sound = job->call_count <= JOB_CALLS_MAX && job->service < trace->endpoints.count &&
                 MAX(job->thread, job->first_thread) < trace_thread_limit(trace) &&
                 job->name <= trace->stacks.frames.count;
    for (size_t i = 0; sound && i < job->call_count; i++)
        sound = unpack_call(trace, at, job, &job->calls[i]);
    return sound && is_in_order(job);
}

struct job_reader {
    struct store *store;
    nanos from, to;
    struct job job;
    int64_t id;
    /* From format 2 on. */
    sqlite3_stmt *query;      /* of every row, from the index alone */
    sqlite3_stmt *data_query; /* of one row */
    int64_t rows_total;       /* the jobs in the rows that have been passed or begun */
    const uint8_t *at;
    struct open_block block;
    /* Format 1 kept spans only in lanes. */
    struct cursor lane;
    const struct slice *span;
};

enum column {
    COLUMN_START,
    COLUMN_END,
    COLUMN_ITEMS,
    COLUMN_ROWID,
};

enum data_column {
    COLUMN_CODEC,
    COLUMN_DATA,
};

struct job_reader *job_reader_open(struct store *store, enum job_kind kind, nanos from, nanos to)
{
    struct job_reader *reader = mem_alloc(1, sizeof *reader);
    reader->store = store;
    reader->from = from;
    reader->to = to;
    reader->job.kind = kind;
    reader->at = reader->block.bytes;
    reader->lane = CURSOR(store, (struct track){TRACK_SPANS, 0});
    if (store->format < JOBS_SINCE_FORMAT)
        return reader;
    store_lock(store);
    reader->query = store_prepare(store, "SELECT start_ns, end_ns, items, rowid "
                                         "FROM job_blocks WHERE kind = ? ORDER BY rowid");
    reader->data_query = store_prepare(store, "SELECT codec, data FROM job_blocks WHERE rowid = ?");
    sqlite3_bind_text(reader->query, 1, JOB_KIND_NAMES[kind], -1, SQLITE_STATIC);
    store_unlock(store);
    return reader;
}

static bool copy_row(sqlite3_stmt *row, struct open_block *block)
{
    const void *bytes = sqlite3_column_blob(row, COLUMN_DATA);
    const size_t size = (size_t)sqlite3_column_bytes(row, COLUMN_DATA);
    if (!bytes || size > BLOCK_MAX_BYTES || sqlite3_column_int64(row, COLUMN_CODEC) != JOB_CODEC)
        return false;
    memcpy(block->bytes, bytes, size);
    block->size = size;
    return true;
}

static bool read_data(struct job_reader *reader)
{
    sqlite3_bind_int64(reader->data_query, 1, sqlite3_column_int64(reader->query, COLUMN_ROWID));
    const bool sound = store_step(reader->store, reader->data_query) &&
                       copy_row(reader->data_query, &reader->block);
    sqlite3_reset(reader->data_query);
    return sound;
}

/* Moves to the next row that touches the range. False after the last. */
static bool fetch(struct job_reader *reader)
{
    struct store *store = reader->store;
    bool found = false;
    store_lock(store);
    while (!found && reader->query && store_step(store, reader->query)) {
        reader->id = reader->rows_total;
        reader->rows_total +=
            CLAMP(sqlite3_column_int64(reader->query, COLUMN_ITEMS), 0, BLOCK_MAX_BYTES);
        reader->block.end = sqlite3_column_int64(reader->query, COLUMN_END);
        found = reader->block.end >= reader->from &&
                sqlite3_column_int64(reader->query, COLUMN_START) < reader->to;
    }
    if (found && !read_data(reader)) {
        store_fail(store, DAMAGE);
        found = false;
    }
    if (found) {
        reader->at = reader->block.bytes;
        reader->job.end = 0;
    } else {
        /* A query that has ended would begin again at its next step. */
        sqlite3_finalize(reader->query);
        reader->query = NULL;
    }
    store_unlock(store);
    return found;
}

static bool report_progress(const struct job_reader *reader)
{
    const nanos first = reader->store->trace.counters[COUNTER_START];
    const nanos length = MAX(reader->store->trace.counters[COUNTER_END] - first, 0);
    return progress_step("Reading jobs",
                         (uint64_t)(CLAMP(reader->block.end, first, first + length) - first),
                         (uint64_t)length);
}

static bool next_packed(struct job_reader *reader)
{
    const struct open_block *block = &reader->block;
    if (reader->at >= block->bytes + block->size && !(fetch(reader) && report_progress(reader)))
        return false;
    if (unpack(&reader->store->trace, &reader->at, &reader->job) &&
        reader->at <= block->bytes + block->size)
        return true;
    reader->at = block->bytes + block->size;
    store_lock(reader->store);
    store_fail(reader->store, DAMAGE);
    store_unlock(reader->store);
    return false;
}

/* The outermost and the asynchronous spans. Format 1 did not keep the thread that ended one. */
static bool next_in_lanes(struct job_reader *reader)
{
    const struct trace *trace = &reader->store->trace;
    uint32_t *id = &reader->lane.track.owner;
    reader->span = reader->span ? cursor_next(&reader->lane) : NULL;
    while (!reader->span && reader->job.kind == JOB_SPAN && *id + 1 < trace->lanes.count) {
        const struct lane *next = &trace->lanes.items[++*id];
        cursor_close(&reader->lane);
        if (next->kind == LANE_ASYNC || (next->kind == LANE_NESTED && next->depth == 0))
            reader->span = cursor_seek(&reader->lane, -1);
    }
    if (!reader->span)
        return false;
    const struct lane *lane = &trace->lanes.items[*id];
    reader->job = job_on_thread(JOB_SPAN, lane->thread, reader->span->start, reader->span->end);
    reader->job.name = reader->span->stack;
    reader->job.number = reader->span->value;
    reader->job.flags = (lane->kind == LANE_ASYNC ? JOB_ASYNC : 0) |
                        (reader->span->ended_by == WAKE_UNFINISHED ? JOB_UNFINISHED : 0);
    return true;
}

const struct job *job_reader_next(struct job_reader *reader)
{
    const struct job *job = &reader->job;
    while (reader->store->format < JOBS_SINCE_FORMAT ? next_in_lanes(reader)
                                                     : next_packed(reader)) {
        reader->id++;
        if (job->start < reader->to && (job->end > reader->from || job->start >= reader->from))
            return job;
    }
    return NULL;
}

int64_t job_reader_id(const struct job_reader *reader)
{
    return reader->id;
}

void job_reader_close(struct job_reader *reader)
{
    if (!reader)
        return;
    store_lock(reader->store);
    sqlite3_finalize(reader->query);
    sqlite3_finalize(reader->data_query);
    store_unlock(reader->store);
    cursor_close(&reader->lane);
    free(reader);
}

void store_each_job(struct store *store, enum job_kind kind, nanos from, nanos to,
                    struct job_sink sink)
{
    struct job_reader *reader = job_reader_open(store, kind, from, to);
    for (const struct job *job; (job = job_reader_next(reader));)
        sink.take(sink.receiver, job);
    job_reader_close(reader);
}
