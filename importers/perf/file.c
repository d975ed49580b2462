/* perf.data, in file or pipe mode. Where stacks need naming it is read twice: CPUs take turns in
 * the file, so a mapping may come after a sample that lies in it. */
#include <sys/stat.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "importers/importer.h"
#include "importers/perf/header.h"

#define BUFFER_BYTES ((size_t)1 << 18)
#define KERNEL_NAME "[kernel.kallsyms]"

/* Holds whole records, and then the start of one. */
struct record_buffer {
    size_t count;
    _Alignas(8) uint8_t bytes[BUFFER_BYTES];
};

struct file {
    struct input *input;
    struct trace *trace;
    struct event_sink sink;
    struct perf_header header;
    struct symbols symbols;
    struct perf_decoder decoder;
    ZSTD_DStream *zstd;
    bool surveying;
    bool has_stacks;
    bool damaged, stopped;
    struct map names; /* by tid */
    nanos latest, last_round;
    int64_t lost_samples;
    struct events raw, named;
    struct record_buffer outer, inner;
};

static bool recognise(const struct input *input)
{
    return strncmp(input->head.items, "PERFILE2", strlen("PERFILE2")) == 0;
}

static void note_kernel(struct file *file, struct reader reader)
{
    skip(&reader, 3 * sizeof(uint64_t));
    const uint64_t text = TAKE(&reader, uint64_t);
    const uint8_t *id = perf_header_build_id(&file->header, KERNEL_NAME);
    if (id && memmem(reader.at, (size_t)(reader.end - reader.at), KERNEL_NAME, strlen(KERNEL_NAME)))
        file->symbols.own_kernel = kallsyms_fit(&file->symbols.kallsyms, id, BUILD_ID_BYTES, text);
}

/* A thread's last name serves for all its samples. */
static void survey(struct file *file, const struct perf_event_attr *attr,
                   const struct perf_event_header *record)
{
    struct reader reader = perf_record_body(record);
    perf_note_fork(&file->decoder, attr, record);
    perf_note_mapping(&file->decoder, attr, record);
    if (record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2) {
        if ((record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL)
            note_kernel(file, reader);
    } else if (record->type == PERF_RECORD_COMM) {
        const uint64_t tid = TAKE(&reader, uint64_t) >> 32;
        const name_id name = names_intern(&file->trace->names, take_string(&reader));
        if (name)
            map_put(&file->names, 0, tid, name);
    } else if (record->type == PERF_RECORD_FORK) {
        skip(&reader, sizeof(uint64_t));
        const uint32_t tid = TAKE(&reader, uint32_t);
        const name_id name = map_get(&file->names, 0, TAKE(&reader, uint32_t));
        if (name && !map_get(&file->names, 0, tid))
            map_put(&file->names, 0, tid, name);
    }
}

static void send_events(struct file *file)
{
    const struct events *events = &file->raw;
    if (file->has_stacks) {
        file->named.count = 0;
        symbols_resolve(&file->symbols, file->trace, file->raw.items, file->raw.count,
                        &file->named);
        events = &file->named;
    }
    file->stopped =
        file->stopped || !file->sink.take(file->sink.receiver, events->items, events->count);
    file->raw.count = 0;
}

static void note_loss(struct file *file, const struct perf_event_attr *attr,
                      const struct perf_event_header *record)
{
    struct reader reader = perf_record_body(record);
    skip(&reader, record->type == PERF_RECORD_LOST ? sizeof(uint64_t) : 0);
    const uint64_t count = TAKE(&reader, uint64_t);
    /* At its end perf repeats the totals in this second form. */
    if (record->type == PERF_RECORD_LOST_SAMPLES) {
        file->lost_samples += (int64_t)MIN(count, UINT32_MAX);
        return;
    }
    struct event *loss = events_add(&file->raw, EVENT_LOST, 0, TID_UNKNOWN);
    loss->cpu = perf_record_trailer(attr, record).cpu;
    loss->lost.count = count;
}

static void decode(struct file *file, const struct perf_event_attr *attr,
                   const struct perf_event_header *record)
{
    const size_t before = file->raw.count;
    if (record->type == PERF_RECORD_LOST || record->type == PERF_RECORD_LOST_SAMPLES)
        note_loss(file, attr, record);
    else
        perf_decode(&file->decoder, attr, record, &file->raw);
    for (struct event *event = file->raw.items + before;
         before < file->raw.count && event < file->raw.items + file->raw.count; event++) {
        file->latest = MAX(file->latest, event->time);
        if (event->kind == EVENT_SAMPLE)
            event->name = map_get(&file->names, 0, (uint64_t)event->tid);
        else if (event->kind == EVENT_SWITCH && event->sched_switch.prev.tid == TID_UNKNOWN)
            event->sched_switch.next.name = map_get(&file->names, 0, (uint64_t)event->tid);
    }
}

static void take_record(struct file *file, const struct perf_event_header *record)
{
    const struct perf_event_attr *attr =
        record->type < RECORD_ATTR ? perf_header_attr(&file->header, record) : NULL;
    if (attr) {
        (file->surveying ? survey : decode)(file, attr, record);
    } else if (record->type == RECORD_FINISHED_ROUND && !file->surveying) {
        /* Every CPU has been read since the last round ended, so nothing before that is missing. */
        events_add(&file->raw, EVENT_FENCE, file->last_round, TID_UNKNOWN);
        file->last_round = file->latest;
    }
}

/* The record at `at`, aligned; NULL if it is not whole yet. */
static const struct perf_event_header *record_at(struct file *file, struct record_buffer *buffer,
                                                 size_t *at)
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
    file->damaged |= record->size < sizeof *record;
    *at += record->size;
    return file->damaged ? NULL : record;
}

/* All compressed records are one stream, and a record inside may span two of them. */
static void take_compressed(struct file *file, const struct perf_event_header *record)
{
    struct reader reader = perf_record_body(record);
    const uint64_t size = record->type == RECORD_COMPRESSED2 ? TAKE(&reader, uint64_t) : UINT64_MAX;
    ZSTD_inBuffer in = {reader.at, MIN(size, (size_t)(reader.end - reader.at)), 0};
    for (bool full = true; (full || in.pos < in.size) && !file->damaged && !file->stopped;) {
        ZSTD_outBuffer out = {file->inner.bytes, BUFFER_BYTES, file->inner.count};
        const size_t result = ZSTD_decompressStream(file->zstd, &out, &in);
        if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation)
            mem_check(NULL);
        file->damaged = ZSTD_isError(result);
        file->inner.count = out.pos;
        full = out.pos == out.size;
        size_t at = 0;
        for (const struct perf_event_header *inner; (inner = record_at(file, &file->inner, &at));)
            take_record(file, inner);
        send_events(file);
    }
}

static uint64_t payload_of(const struct perf_event_header *record)
{
    struct reader reader = perf_record_body(record);
    return record->type == RECORD_TRACING_DATA ? TAKE(&reader, uint32_t)
           : record->type == RECORD_AUXTRACE   ? TAKE(&reader, uint64_t) & NANOS_MAX
                                               : 0;
}

static void take_records(struct file *file)
{
    struct record_buffer *buffer = &file->outer;
    size_t at = 0;
    for (const struct perf_event_header *record; (record = record_at(file, buffer, &at));) {
        const uint64_t after = file->input->position - (buffer->count - at);
        if (record->type == RECORD_COMPRESSED || record->type == RECORD_COMPRESSED2)
            take_compressed(file, record);
        else if (record->type >= RECORD_ATTR && file->surveying && file->header.piped)
            perf_header_add(&file->header, file->input, record, after);
        else
            take_record(file, record);
        if (record->type >= RECORD_ATTR && payload_of(record)) {
            file->input->position = after + payload_of(record);
            buffer->count = at = 0;
        }
    }
    send_events(file);
}

static bool read_records(struct file *file, bool surveying, struct error *error)
{
    struct input *input = file->input;
    struct record_buffer *buffer = &file->outer;
    file->surveying = surveying;
    file->damaged = false;
    buffer->count = file->inner.count = 0;
    input->position = file->header.data_start;
    ZSTD_DCtx_reset(file->zstd, ZSTD_reset_session_only);
    for (size_t got = 1;
         got && input->position < file->header.data_end && !file->damaged && !file->stopped;) {
        if (!input_read(input, buffer->bytes + buffer->count,
                        MIN(BUFFER_BYTES - buffer->count, file->header.data_end - input->position),
                        &got, error))
            return false;
        buffer->count += got;
        take_records(file);
    }
    if (file->header.failure)
        return FAIL(error, "cannot read it: %s", strerror(file->header.failure));
    file->trace->counters[COUNTER_CUT_SHORT] =
        file->damaged || buffer->count || input->position != file->header.data_end;
    return !file->stopped;
}

static bool study_events(struct file *file, struct error *error)
{
    const struct perf_header *header = &file->header;
    bool traces_switches = false;
    bool records_switches = false;
    file->has_stacks = false;
    VEC_EACH (attr, &header->attrs) {
        const bool tracepoint = attr->type == PERF_TYPE_TRACEPOINT;
        if (tracepoint && !header->formats)
            return FAIL(error, "it is a perf.data that is cut short before the formats of its "
                               "events; copy it again, or let perf finish");
        const struct tep_event *format =
            tracepoint ? tep_find_event(header->formats, (int)attr->config) : NULL;
        traces_switches |= format && strcmp(format->name, "sched_switch") == 0;
        records_switches |= attr->context_switch;
        file->has_stacks |= attr->sample_type & PERF_SAMPLE_CALLCHAIN || attr->context_switch ||
                            (!tracepoint && !(attr->type == PERF_TYPE_SOFTWARE &&
                                              attr->config == PERF_COUNT_SW_DUMMY));
    }
    file->decoder.tracks_tasks = records_switches && !traces_switches;
    file->decoder.has_switch_ins = records_switches && traces_switches;
    file->decoder.tracepoints =
        header->formats ? tracepoints_new(header->formats, file->trace, header->abi) : NULL;
    file->trace->counters[COUNTER_HEADER_CPUS] = MIN(header->cpus, CPU_LIMIT);
    return true;
}

static bool read_perf(struct input *input, struct trace *trace, struct event_sink sink,
                      struct error *error)
{
    struct file *file = mem_alloc(1, sizeof *file);
    file->input = input;
    file->trace = trace;
    file->sink = sink;
    file->zstd = mem_check(ZSTD_createDStream());
    file->decoder = (struct perf_decoder){
        trace, &file->symbols, .build_id_of = perf_header_build_id, .context = &file->header};
    struct stat status;
    file->decoder.traced_at = input->size && fstat(input->fd, &status) == 0 ? status.st_mtime : 0;
    trace->format = names_intern(&trace->names, "perf.data");
    events_add(&file->raw, EVENT_FENCE, 0, TID_UNKNOWN);
    const bool done =
        input_make_seekable(input, error) && perf_header_read(&file->header, input, error) &&
        (!file->header.piped || read_records(file, true, error)) && study_events(file, error) &&
        (file->header.piped || !file->has_stacks || read_records(file, true, error)) &&
        read_records(file, false, error);
    trace->counters[COUNTER_LOST_EVENTS] =
        MAX(trace->counters[COUNTER_LOST_EVENTS], file->lost_samples);
    tracepoints_free(file->decoder.tracepoints);
    perf_header_free(&file->header);
    symbols_free(&file->symbols);
    ZSTD_freeDStream(file->zstd);
    map_free(&file->names);
    VEC_FREE(&file->raw);
    VEC_FREE(&file->named);
    free(file);
    return done;
}

const struct importer PERF_IMPORTER = {recognise, read_perf, .states_facts = false};
