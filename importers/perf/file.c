/* perf.data, in file or pipe mode. Where stacks need naming it is read twice: CPUs take turns in
 * the file, so a mapping may come after a sample that lies in it. */
#include <sys/stat.h>

#include "importers/importer.h"
#include "importers/perf/streams.h"
#include "importers/sampled_switches.h"

#define KERNEL_NAME "[kernel.kallsyms]"

struct file {
    struct input *input;
    struct trace *trace;
    struct event_sink sink;
    struct perf_header header;
    struct symbols symbols;
    struct perf_decoder decoder;
    struct deferred_chains deferred;
    bool surveying;
    bool has_stacks;
    bool thins_tracepoints, thins_switches;
    struct map names; /* by tid */
    nanos latest, last_round;
    int64_t lost_samples;
    struct events raw, named;
};

static bool recognise(const struct input *input)
{
    return strncmp(input->head.items, PERF_MAGIC, strlen(PERF_MAGIC)) == 0;
}

static void note_kernel(struct file *file, const struct perf_event_header *record)
{
    struct reader reader = perf_record_body(record);
    skip(&reader, 3 * sizeof(uint64_t));
    const uint64_t text = TAKE(&reader, uint64_t);
    const bool has_own_id =
        record->type == PERF_RECORD_MMAP2 && record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID;
    skip(&reader, has_own_id ? sizeof(uint32_t) : 0);
    const uint8_t *id = has_own_id ? skip(&reader, BUILD_ID_BYTES)
                                   : perf_header_build_id(&file->header, KERNEL_NAME);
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
            note_kernel(file, record);
    } else if (record->type == RECORD_CALLCHAIN_DEFERRED) {
        deferred_chains_add(&file->deferred, reader);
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

static bool send_events(void *receiver)
{
    struct file *file = receiver;
    const struct events *events = &file->raw;
    if (file->has_stacks) {
        file->named.count = 0;
        symbols_resolve(&file->symbols, file->trace, file->raw.items, file->raw.count,
                        &file->named);
        events = &file->named;
    }
    const bool taken = file->sink.take(file->sink.receiver, events->items, events->count);
    file->raw.count = 0;
    return taken;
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

/* Where each sample carries its period, the kernel ignores a fixed one. */
static bool is_thinned(const struct perf_event_attr *attr)
{
    const bool has_long_period =
        attr->sample_period > 1 && !(attr->sample_type & PERF_SAMPLE_PERIOD);
    return attr->type == PERF_TYPE_TRACEPOINT && (attr->freq || has_long_period);
}

/* Some of a tracepoint's events are worse than none: a call would seem never to return. */
static bool survives_thinning(const struct file *file, const struct perf_event_attr *attr,
                              struct event *event)
{
    if (attr->type != PERF_TYPE_TRACEPOINT)
        return true;
    return file->thins_switches ? sampled_switches_reduce(event) : !is_thinned(attr);
}

static void decode(struct file *file, const struct perf_event_attr *attr,
                   const struct perf_event_header *record)
{
    const size_t before = file->raw.count;
    if (record->type == PERF_RECORD_LOST || record->type == PERF_RECORD_LOST_SAMPLES)
        note_loss(file, attr, record);
    else
        perf_decode(&file->decoder, attr, record, &file->raw);
    if (file->thins_tracepoints && record->type == PERF_RECORD_SAMPLE && file->raw.count > before)
        file->raw.count -= !survives_thinning(file, attr, VEC_LAST(&file->raw));
    for (struct event *event = file->raw.items + before;
         before < file->raw.count && event < file->raw.items + file->raw.count; event++) {
        file->latest = MAX(file->latest, event->time);
        if (event->kind == EVENT_STACK)
            event->kind = EVENT_SWITCH_SAMPLE;
        if (event->kind == EVENT_SAMPLE || (event->kind == EVENT_SWITCH_SAMPLE && !event->name))
            event->name = map_get(&file->names, 0, (uint64_t)event->tid);
        else if (event->kind == EVENT_SWITCH && event->sched_switch.prev.tid == TID_UNKNOWN)
            event->sched_switch.next.name = map_get(&file->names, 0, (uint64_t)event->tid);
    }
}

static nanos take_record(void *receiver, const struct perf_event_header *record, uint64_t after)
{
    struct file *file = receiver;
    const struct perf_event_attr *attr =
        record_is_perfs_own(record->type) ? NULL : perf_header_attr(&file->header, record);
    if (attr) {
        (file->surveying ? survey : decode)(file, attr, record);
    } else if (record_is_perfs_own(record->type) && file->surveying && file->header.piped) {
        perf_header_add(&file->header, file->input, record, after);
    } else if (record->type == RECORD_FINISHED_ROUND && !file->surveying &&
               !file->header.in_folder) {
        /* Every CPU has been read since the last round ended, so nothing before that is missing. */
        events_add(&file->raw, EVENT_FENCE, file->last_round, TID_UNKNOWN);
        file->last_round = file->latest;
    }
    return attr && file->header.in_folder ? perf_record_time(attr, record) : 0;
}

static bool read_records(struct file *file, bool surveying, struct error *error)
{
    bool cut = false;
    file->surveying = surveying;
    const bool done =
        perf_streams_read(&file->header, file->input,
                          (struct record_sink){take_record, send_events, file}, &cut, error);
    file->trace->counters[COUNTER_CUT_SHORT] = cut;
    return done && (!file->header.failure ||
                    FAIL(error, "cannot read it: %s", strerror(file->header.failure)));
}

static bool explain_missing_formats(const struct perf_header *header, struct error *error)
{
    if (header->by_simpleperf)
        return FAIL(error, "it is simpleperf's, whose tracepoints whywait does not read; record "
                           "with atrace sched, or with simpleperf and no tracepoints");
    if (header->is_whole)
        return FAIL(error, "it has tracepoints but not their formats, so perf did not write it; "
                           "give whywait the text that its own tool prints");
    return FAIL(error, "it is a perf.data that is cut short before the formats of its events; copy "
                       "it again, or let perf finish");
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
            return explain_missing_formats(header, error);
        const struct tep_event *format =
            tracepoint ? tep_find_event(header->formats, (int)attr->config) : NULL;
        const bool is_switch = format && strcmp(format->name, "sched_switch") == 0;
        traces_switches |= is_switch && !is_thinned(attr);
        file->thins_switches |= is_switch && is_thinned(attr);
        file->thins_tracepoints |= is_thinned(attr);
        records_switches |= attr->context_switch;
        file->has_stacks |= attr->sample_type & PERF_SAMPLE_CALLCHAIN || attr->context_switch ||
                            (!tracepoint && !(attr->type == PERF_TYPE_SOFTWARE &&
                                              attr->config == PERF_COUNT_SW_DUMMY));
    }
    file->thins_switches &= !traces_switches;
    file->trace->counters[COUNTER_SAMPLED_SWITCHES] = file->thins_switches;
    file->decoder.foreign_pc = header->foreign_pc;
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
    file->decoder =
        (struct perf_decoder){trace, &file->symbols, .build_id_of = perf_header_build_id,
                              .context = &file->header, .deferred = &file->deferred};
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
    deferred_chains_free(&file->deferred);
    map_free(&file->names);
    VEC_FREE(&file->raw);
    VEC_FREE(&file->named);
    free(file);
    return done;
}

const struct importer PERF_IMPORTER = {recognise, read_perf, .states_facts = false};
