/* Jobs are packed into the rows of `job_blocks`. A row holds jobs of one kind, in no order, and
 * the stretch of time that covers them all. docs/store.md describes the bytes. */
#include "db/jobs.h"

#include <string.h>

#include "base/invariant.h"
#include "base/progress.h"
#include "db/private.h"
#include "db/varint.h"

#define JOBS_SINCE_FORMAT 2
#define JOB_CODEC 1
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
                         "items INTEGER, codec INTEGER, data BLOB)");
    writer->insert = store_prepare(store, "INSERT INTO job_blocks VALUES (?, ?, ?, ?, ?, ?)");
    return writer;
}

struct job_sink job_writer_sink(struct job_writer *writer)
{
    return (struct job_sink){take, writer};
}

void job_writer_close(struct job_writer *writer)
{
    for (enum job_kind kind = 0; kind < JOB_KIND_COUNT; kind++)
        write_block(writer, kind);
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

/* Copies the next row. False after the last. */
static bool fetch(struct store *store, sqlite3_stmt *query, struct open_block *block)
{
    store_lock(store);
    bool found = store_step(store, query);
    if (found) {
        const void *bytes = sqlite3_column_blob(query, 2);
        block->size = (size_t)sqlite3_column_bytes(query, 2);
        block->end = sqlite3_column_int64(query, 0);
        found =
            bytes && block->size <= BLOCK_MAX_BYTES && sqlite3_column_int64(query, 1) == JOB_CODEC;
        if (found)
            memcpy(block->bytes, bytes, block->size);
        else
            store_fail(store, "a block of jobs is damaged");
    }
    store_unlock(store);
    return found;
}

void store_each_job(struct store *store, enum job_kind kind, nanos from, nanos to,
                    struct job_sink sink)
{
    if (store->format < JOBS_SINCE_FORMAT)
        return;
    store_lock(store);
    sqlite3_stmt *query = store_prepare(store, "SELECT end_ns, codec, data FROM job_blocks WHERE "
                                               "kind = ? AND end_ns >= ? AND start_ns < ?");
    sqlite3_bind_text(query, 1, JOB_KIND_NAMES[kind], -1, SQLITE_STATIC);
    sqlite3_bind_int64(query, 2, from);
    sqlite3_bind_int64(query, 3, to);
    store_unlock(store);

    struct open_block *block = mem_alloc(1, sizeof *block);
    const nanos first = store->trace.counters[COUNTER_START];
    const nanos length = MAX(store->trace.counters[COUNTER_END] - first, 0);
    bool sound = true;
    while (sound && fetch(store, query, block) &&
           progress_step("Reading jobs",
                         (uint64_t)(CLAMP(block->end, first, first + length) - first),
                         (uint64_t)length)) {
        struct job job = {.kind = kind};
        const uint8_t *end = block->bytes + block->size;
        for (const uint8_t *at = block->bytes; sound && at < end;) {
            sound = unpack(&store->trace, &at, &job) && at <= end;
            if (sound && job.start < to && (job.end > from || job.start >= from))
                sink.take(sink.receiver, &job);
        }
    }
    free(block);
    store_lock(store);
    if (!sound)
        store_fail(store, "a block of jobs is damaged");
    sqlite3_finalize(query);
    store_unlock(store);
}
