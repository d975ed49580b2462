/* trace.dat, through libtracecmd. */
#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <trace-cmd.h>
#include <unistd.h>

#include "base/heap.h"
#include "base/progress.h"
#include "importers/dat.h"
#include "importers/repeats.h"
#include "importers/tracepoints.h"

/* Exported by the library, and missing from its header. */
int tracecmd_cpus(struct tracecmd_input *handle);
const char *tracecmd_get_trace_clock(struct tracecmd_input *handle);
const char *tracecmd_get_uname(struct tracecmd_input *handle);

#define BATCH_EVENTS 2048
#define MAPPED_BYTES_MAX (16 << 20)
#define RECORD_MAX_BYTES 65536

/* One CPU of one instance. */
struct stream {
    struct tracecmd_input *handle;
    int cpu;
    struct tep_record *next;
};

struct reader {
    struct trace *trace;
    struct tep_handle *formats;
    struct tracepoints *tracepoints;
    struct tep_format_field *callers; /* of a kernel stack */
    VEC(struct tracecmd_input *) handles;
    VEC(struct stream) streams;
    struct last_event {
        const struct tracecmd_input *handle;
        struct event event;
    } * last_on_cpu; /* NULL unless there are several instances */
    struct heap order;
    struct events events;
    uint64_t bytes_read;
    int failure; /* the errno of a read that failed through no fault of the file's */
};

static bool is_stack(const struct reader *reader, struct tep_record *record)
{
    return record && reader->callers && record->size >= reader->callers->offset &&
           tep_data_type(reader->formats, record) == reader->callers->event->id;
}

static stack_id read_stack(const struct reader *reader, const struct tep_record *record)
{
    const int word = tep_get_long_size(reader->formats) == 4 ? 4 : 8;
    stack_id stack = 0;
    for (int i = MIN((record->size - reader->callers->offset) / word, STACK_MAX_DEPTH); i-- > 0;) {
        const char *name = tep_find_function(
            reader->formats,
            tep_read_number(reader->formats,
                            (const char *)record->data + reader->callers->offset + i * word, word));
        if (name)
            stack =
                stacks_add(&reader->trace->stacks,
                           &(struct frame){.caller = stack,
                                           .function = names_intern(&reader->trace->names, name),
                                           .in_kernel = true});
    }
    return stack;
}

/* The library returns NULL alike at a stream's end, at damage and when the machine fails it. */
static void note_failure(struct reader *reader)
{
    if (errno == ENOMEM || errno == EIO)
        reader->failure = errno;
}

static void advance(struct reader *reader, struct stream *stream)
{
    reader->bytes_read += (uint64_t)stream->next->record_size;
    tracecmd_free_record(stream->next);
    errno = 0;
    stream->next = tracecmd_read_data(stream->handle, stream->cpu);
    if (!stream->next)
        note_failure(reader);
}

static bool is_copy(struct reader *reader, const struct stream *stream, const struct event *event)
{
    struct last_event *last = reader->last_on_cpu ? &reader->last_on_cpu[stream->cpu] : NULL;
    if (last && last->handle && last->handle != stream->handle &&
        event_repeats(&last->event, event))
        return true;
    if (last)
        *last = (struct last_event){stream->handle, *event};
    return false;
}

static void read_record(struct reader *reader, struct stream *stream)
{
    const struct tep_record *record = stream->next;
    if (record->missed_events) {
        struct event *loss = events_add(&reader->events, EVENT_LOST, 0, TID_UNKNOWN);
        loss->cpu = (uint16_t)stream->cpu;
        loss->lost.count = (uint64_t)MAX(record->missed_events, 0);
    }
    struct event *event =
        events_add(&reader->events, EVENT_SWITCH, (nanos)(record->ts & NANOS_MAX), TID_UNKNOWN);
    event->cpu = (uint16_t)stream->cpu;
    const bool useful =
        record->size > 0 && record->size <= RECORD_MAX_BYTES &&
        tracepoints_decode(reader->tracepoints, record->data, (size_t)record->size, event);
    if (useful && event->kind == EVENT_SPAN && tep_is_pid_registered(reader->formats, event->tid))
        event->name = names_intern(&reader->trace->names,
                                   tep_data_comm_from_pid(reader->formats, event->tid));
    advance(reader, stream);
    if (is_stack(reader, stream->next)) {
        event->stack = read_stack(reader, stream->next);
        advance(reader, stream);
    }
    reader->events.count -= !useful || is_copy(reader, stream, event);
}

static void open_streams(struct reader *reader, struct tracecmd_input *handle)
{
    VEC_PUSH(&reader->handles, handle);
    const char *clock = tracecmd_get_trace_clock(handle);
    for (int cpu = 0; cpu < MIN(tracecmd_cpus(handle), CPU_LIMIT); cpu++) {
        errno = 0;
        struct tep_record *first = tracecmd_read_cpu_first(handle, cpu);
        if (!first) {
            note_failure(reader);
            continue;
        }
        heap_push(&reader->order, (nanos)(first->ts & NANOS_MAX), (uint32_t)reader->streams.count);
        VEC_PUSH(&reader->streams, (struct stream){handle, cpu, first});
        reader->trace->counters[COUNTER_UNITLESS_CLOCK] |=
            clock && (strcmp(clock, "counter") == 0 || strcmp(clock, "uptime") == 0 ||
                      strcmp(clock, "x86-tsc") == 0);
    }
}

/* The library maps the whole file, and every page read would stay ours until the end. */
static void release_mapped_pages(int fd)
{
    struct stat status;
    FILE *maps = fstat(fd, &status) == 0 ? fopen("/proc/self/maps", "re") : NULL;
    char line[256];
    while (maps && fgets(line, sizeof line, maps)) {
        char *start = NULL;
        char *end = NULL;
        unsigned long inode = 0;
        if (sscanf(line, "%p-%p r--p %*s %*s %lu", (void **)&start, (void **)&end, &inode) == 3 &&
            inode == status.st_ino)
            madvise(start, (size_t)(end - start), MADV_DONTNEED);
    }
    if (maps)
        fclose(maps);
}

/* A CPU whose oldest events were overwritten is unseen from the trace's start until its first. That
 * is said at once, since by then the start may have left the sorter. */
static void note_late_starts(struct reader *reader)
{
    VEC_EACH (stream, &reader->streams) {
        struct tep_record *first = stream->next;
        if (!first->missed_events || !first->ts)
            continue;
        struct event *loss =
            events_add(&reader->events, EVENT_LOST, reader->order.items->time, TID_UNKNOWN);
        loss->cpu = (uint16_t)stream->cpu;
        loss->lost.until = (nanos)(first->ts & NANOS_MAX);
        loss->lost.count = (uint64_t)MAX(first->missed_events, 0);
        first->missed_events = 0;
    }
}

static bool read_streams(struct reader *reader, const struct input *input, struct event_sink sink,
                         struct error *error)
{
    const uint64_t size = input->size;
    uint64_t released = 0;
    note_late_starts(reader);
    while (reader->order.count) {
        struct stream *stream = &reader->streams.items[reader->order.items->number];
        read_record(reader, stream);
        if (stream->next)
            heap_delay_first(&reader->order, (nanos)(stream->next->ts & NANOS_MAX));
        else
            heap_pop(&reader->order);
        if (reader->events.count < BATCH_EVENTS && reader->order.count)
            continue;
        if (!progress_step("Reading", reader->bytes_read, reader->bytes_read <= size ? size : 0))
            return progress_check(error);
        if (!sink.take(sink.receiver, reader->events.items, reader->events.count))
            return false;
        reader->events.count = 0;
        if (reader->bytes_read - released > MAPPED_BYTES_MAX) {
            released = reader->bytes_read;
            release_mapped_pages(input->fd);
        }
    }
    return true;
}

static bool read_dat(struct input *input, struct trace *trace, struct event_sink sink,
                     struct error *error)
{
    if (!input_make_seekable(input, error))
        return false;
    tracecmd_set_loglevel(TEP_LOG_NONE);
    lseek(input->fd, 0, SEEK_SET);
    struct tracecmd_input *top = tracecmd_open_fd(dup(input->fd), TRACECMD_FL_LOAD_NO_PLUGINS);
    if (!top)
        return FAIL(error, "it is a trace.dat that is cut short or damaged; copy it again");
    struct reader reader = {trace, .formats = tracecmd_get_tep(top)};
    const enum call_abi abi = tep_get_long_size(reader.formats) == 4
                                  ? ABI_32_BIT
                                  : kernel_abi_of_machine(tracecmd_get_uname(top));
    struct tep_event *stack = tep_find_event_by_name(reader.formats, "ftrace", "kernel_stack");
    reader.callers = stack ? tep_find_field(stack, "caller") : NULL;
    reader.tracepoints = tracepoints_new(reader.formats, trace, abi);
    trace->format = names_intern(&trace->names, "trace.dat");
    trace->counters[COUNTER_HEADER_CPUS] = CLAMP(tracecmd_cpus(top), 0, CPU_LIMIT);
    open_streams(&reader, top);
    for (int i = 0; i < tracecmd_buffer_instances(top); i++) {
        errno = 0;
        struct tracecmd_input *instance = tracecmd_buffer_instance_handle(top, i);
        if (instance)
            open_streams(&reader, instance);
        else
            note_failure(&reader);
        trace->counters[COUNTER_CUT_SHORT] |= !instance;
    }
    if (reader.handles.count > 1)
        reader.last_on_cpu = mem_alloc(CPU_LIMIT, sizeof *reader.last_on_cpu);
    const bool done =
        read_streams(&reader, input, sink, error) &&
        (!reader.failure || FAIL(error, "cannot read it: %s", strerror(reader.failure)));
    VEC_EACH (stream, &reader.streams)
        tracecmd_free_record(stream->next);
    while (reader.handles.count)
        tracecmd_close(reader.handles.items[--reader.handles.count]);
    tracepoints_free(reader.tracepoints);
    free(reader.last_on_cpu);
    VEC_FREE(&reader.handles);
    VEC_FREE(&reader.streams);
    VEC_FREE(&reader.order);
    VEC_FREE(&reader.events);
    return done;
}

const struct importer DAT_IMPORTER = {dat_recognise, read_dat, .crashes_on_damage = true,
                                      .is_slow = true};
