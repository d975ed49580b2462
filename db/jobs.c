/* Jobs are packed into the rows of `job_blocks`. A row holds jobs of one kind, in no order, and
 * the stretch of time that covers them all. db/README.md describes the bytes. */
#include "db/jobs.h"

#include <string.h>

#include "base/progress.h"
#include "db/cursor.h"
#include "db/job_codec.h"
#include "db/private.h"

#define JOBS_SINCE_FORMAT 2
#define DAMAGE "a block of jobs is damaged"
#define BLOCK_BYTES 16000
/* No job takes less than a byte, and a block ends with the job that fills it. */
#define BLOCK_JOBS_MAX (BLOCK_BYTES + 1)

struct open_block {
    nanos start, end;
    nanos last_end; /* of the job before, which the next is measured from */
    int64_t count;
    struct job_bytes bytes;
};

struct job_writer {
    struct store *store;
    sqlite3_stmt *insert;
    struct open_block blocks[JOB_KIND_COUNT];
};

static void write_block(struct job_writer *writer, enum job_kind kind)
{
    struct open_block *block = &writer->blocks[kind];
    if (block->count && writer->insert) {
        sqlite3_bind_text(writer->insert, 1, JOB_KIND_NAMES[kind], -1, SQLITE_STATIC);
        sqlite3_bind_int64(writer->insert, 2, block->start);
        sqlite3_bind_int64(writer->insert, 3, block->end);
        sqlite3_bind_int64(writer->insert, 4, block->count);
        sqlite3_bind_int64(writer->insert, 5, JOB_CODEC);
        sqlite3_bind_blob64(writer->insert, 6, block->bytes.items, block->bytes.count,
                            SQLITE_STATIC);
        store_step(writer->store, writer->insert);
        sqlite3_reset(writer->insert);
    }
    block->count = block->last_end = 0;
    block->bytes.count = 0;
}

static void take(void *receiver, const struct job *job)
{
    struct job_writer *writer = receiver;
    struct open_block *block = &writer->blocks[job->kind];
    block->start = block->count ? MIN(block->start, job->start) : job->start;
    block->end = block->count++ ? MAX(block->end, job->end) : job->end;
    job_codec_pack(job, block->last_end, &block->bytes);
    block->last_end = job->end;
    if (block->bytes.count > BLOCK_BYTES)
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
    for (int kind = 0; kind < JOB_KIND_COUNT; kind++) {
        write_block(writer, (enum job_kind)kind);
        VEC_FREE(&writer->blocks[kind].bytes);
    }
    sqlite3_finalize(writer->insert);
    free(writer);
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
    nanos block_end;
    struct job_unpacker unpacker;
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

static bool load_row(sqlite3_stmt *row, struct job_unpacker *unpacker)
{
    const void *bytes = sqlite3_column_blob(row, COLUMN_DATA);
    const size_t size = (size_t)sqlite3_column_bytes(row, COLUMN_DATA);
    return bytes && job_codec_load(unpacker, sqlite3_column_int64(row, COLUMN_CODEC), bytes, size);
}

static bool read_data(struct job_reader *reader)
{
    sqlite3_bind_int64(reader->data_query, 1, sqlite3_column_int64(reader->query, COLUMN_ROWID));
    const bool sound = store_step(reader->store, reader->data_query) &&
                       load_row(reader->data_query, &reader->unpacker);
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
            CLAMP(sqlite3_column_int64(reader->query, COLUMN_ITEMS), 0, BLOCK_JOBS_MAX);
        reader->block_end = sqlite3_column_int64(reader->query, COLUMN_END);
        found = reader->block_end >= reader->from &&
                sqlite3_column_int64(reader->query, COLUMN_START) < reader->to;
    }
    if (found && !read_data(reader)) {
        store_fail(store, DAMAGE);
        found = false;
    }
    if (found) {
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
                         (uint64_t)(CLAMP(reader->block_end, first, first + length) - first),
                         (uint64_t)length);
}

static bool next_packed(struct job_reader *reader)
{
    const bool has_bytes =
        job_codec_has_more(&reader->unpacker) || (fetch(reader) && report_progress(reader));
    if (!has_bytes)
        return false;
    if (job_codec_unpack(&reader->unpacker, &reader->store->trace, &reader->job))
        return true;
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
    job_codec_free(&reader->unpacker);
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
