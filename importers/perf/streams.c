#include "importers/perf/streams.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "base/progress.h"

/* Twice the largest record. */
#define BUFFER_BYTES ((size_t)1 << 17)

/* Holds whole records, and then the start of one. */
struct record_buffer {
    size_t count;
    _Alignas(8) uint8_t bytes[BUFFER_BYTES];
};

/* One file. */
struct stream {
    int fd;
    uint64_t position, end;
    nanos latest;
    bool cut;
    ZSTD_DStream *zstd;
    struct record_buffer read, unpacked;
};

struct streams {
    struct record_sink sink;
    bool stopped;
    uint64_t bytes_read, size;
    VEC(struct stream *) all;
};

/* The record at `at`, aligned; NULL if it is not whole yet. */
static const struct perf_event_header *record_at(struct stream *stream,
                                                 struct record_buffer *buffer, size_t *at)
{
    /* A compressed record may have any length. */
    if (*at % sizeof(uint64_t) || buffer->count - *at < sizeof(struct perf_event_header) ||
        buffer->count - *at < ((const struct perf_event_header *)(buffer->bytes + *at))->size) {
        memmove(buffer->bytes, buffer->bytes + *at, buffer->count - *at);
        buffer->count -= *at;
        *at = 0;
    }
    const struct perf_event_header *record = (const void *)(buffer->bytes + *at);
    if (buffer->count - *at < sizeof *record || buffer->count - *at < record->size)
        return NULL;
    stream->cut |= record->size < sizeof *record;
    *at += record->size;
    return stream->cut ? NULL : record;
}

static void give(const struct streams *streams, struct stream *stream,
                 const struct perf_event_header *record, uint64_t after)
{
    const nanos time = streams->sink.take(streams->sink.receiver, record, after);
    stream->latest = MAX(stream->latest, time);
}

static void flush(struct streams *streams)
{
    streams->stopped = streams->stopped || !streams->sink.flush(streams->sink.receiver);
}

/* All compressed records are one stream, and a record inside may span two of them. */
static void take_compressed(struct streams *streams, struct stream *stream,
                            const struct perf_event_header *record)
{
    struct reader reader = perf_record_body(record);
    const uint64_t size = record->type == RECORD_COMPRESSED2 ? TAKE(&reader, uint64_t) : UINT64_MAX;
    ZSTD_inBuffer in = {reader.at, MIN(size, (size_t)(reader.end - reader.at)), 0};
    stream->zstd = stream->zstd ? stream->zstd : mem_check(ZSTD_createDStream());
    for (bool full = true; (full || in.pos < in.size) && !stream->cut && !streams->stopped;) {
        ZSTD_outBuffer out = {stream->unpacked.bytes, BUFFER_BYTES, stream->unpacked.count};
        const size_t result = ZSTD_decompressStream(stream->zstd, &out, &in);
        if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation)
            mem_check(NULL);
        stream->cut = ZSTD_isError(result);
        stream->unpacked.count = out.pos;
        full = out.pos == out.size;
        size_t at = 0;
        for (const struct perf_event_header *inner;
             (inner = record_at(stream, &stream->unpacked, &at));)
            give(streams, stream, inner, stream->end);
        flush(streams);
    }
}

/* The bytes that follow a record and are not counted in its size. */
static uint64_t payload_of(const struct perf_event_header *record)
{
    struct reader reader = perf_record_body(record);
    return record->type == RECORD_TRACING_DATA ? TAKE(&reader, uint32_t)
           : record->type == RECORD_AUXTRACE   ? TAKE(&reader, uint64_t) & NANOS_MAX
                                               : 0;
}

static void take_records(struct streams *streams, struct stream *stream)
{
    struct record_buffer *buffer = &stream->read;
    size_t at = 0;
    for (const struct perf_event_header *record; (record = record_at(stream, buffer, &at));) {
        const uint64_t after = stream->position - (buffer->count - at);
        if (record->type == RECORD_COMPRESSED || record->type == RECORD_COMPRESSED2)
            take_compressed(streams, stream, record);
        else
            give(streams, stream, record, after);
        if (record_is_perfs_own(record->type) && payload_of(record)) {
            stream->position = after + payload_of(record);
            buffer->count = at = 0;
        }
    }
    flush(streams);
}

static bool advance(struct streams *streams, struct stream *stream, struct error *error)
{
    struct record_buffer *buffer = &stream->read;
    const ssize_t count = pread(stream->fd, buffer->bytes + buffer->count,
                                MIN(BUFFER_BYTES - buffer->count, stream->end - stream->position),
                                (off_t)stream->position);
    if (count < 0)
        return FAIL(error, "cannot read it: %s", strerror(errno));
    stream->cut |= count == 0;
    stream->position += (uint64_t)count;
    buffer->count += (size_t)count;
    streams->bytes_read += (uint64_t)count;
    take_records(streams, stream);
    return !streams->stopped &&
           (progress_step("Reading", streams->bytes_read, streams->size) || progress_check(error));
}

/* The unfinished stream that is furthest behind in time; or NULL. */
static struct stream *next_stream(const struct streams *streams)
{
    struct stream *next = NULL;
    for (size_t i = 0; i < streams->all.count; i++) {
        struct stream *stream = streams->all.items[i];
        if (!stream->cut && stream->position < stream->end &&
            (!next || stream->latest < next->latest))
            next = stream;
    }
    return next;
}

static void add_stream(struct streams *streams, int fd, uint64_t start, uint64_t end)
{
    struct stream *stream = mem_alloc(1, sizeof *stream);
    stream->fd = fd;
    stream->position = start;
    stream->end = end;
    streams->size += end - start;
    VEC_PUSH(&streams->all, stream);
}

/* The files data.0, data.1 and so on, beside the one that has the header. */
static bool add_thread_files(struct streams *streams, const struct input *input,
                             struct error *error)
{
    for (unsigned number = 0; number < CPU_LIMIT; number++) {
        const struct label name = label("data.%u", number);
        struct stat status;
        if (fstatat(input->folder, name.text, &status, 0) != 0 || !S_ISREG(status.st_mode))
            break;
        const int fd = openat(input->folder, name.text, O_RDONLY | O_CLOEXEC);
        if (fd < 0)
            return FAIL(error, "cannot open its file %s: %s", name.text, strerror(errno));
        add_stream(streams, fd, 0, (uint64_t)status.st_size);
    }
    return true;
}

bool perf_streams_read(const struct perf_header *header, const struct input *input,
                       struct record_sink sink, bool *cut, struct error *error)
{
    struct streams streams = {.sink = sink};
    add_stream(&streams, input->fd, header->data_start, header->data_end);
    bool done = !header->in_folder || add_thread_files(&streams, input, error);
    if (done && header->in_folder && input->folder < 0)
        done = FAIL(error, "it is one file of a folder that perf record --threads wrote; unpack "
                           "that, and name the folder");
    for (struct stream *stream; done && (stream = next_stream(&streams));)
        done = advance(&streams, stream, error);
    *cut = false;
    for (size_t i = 0; i < streams.all.count; i++) {
        struct stream *stream = streams.all.items[i];
        *cut |= stream->cut || stream->read.count || stream->position != stream->end;
        if (stream->fd != input->fd)
            close(stream->fd);
        ZSTD_freeDStream(stream->zstd);
        free(stream);
    }
    VEC_FREE(&streams.all);
    return done;
}
