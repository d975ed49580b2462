/* What perf_event_open adds: mappings, CPU samples, and either the stacks at which threads go to
 * sleep or, where no source above gives them, the program's own switches.
 *
 * Stacks at switches are taken in one of two ways. At first the program's threads have events of
 * their own, and every switch gets a stack. Once that exceeds the ration, each CPU has one event
 * that takes every Nth switch, because the period of an inherited event cannot be changed. N
 * follows the rate of switches from round to round, so the stacks are spread evenly in time. Both
 * kinds write to the same rings, since making a ring is slow and the program is busy by then. */
#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "importers/perf/records.h"
#include "record/perf/stack_ration.h"
#include "record/sizes.h"
#include "record/source.h"

/* How much of a user stack is copied. Frames that lie further out are lost. */
#define STACK_BYTES 16384
/* More events than this, one for each thread and CPU, take too long to open. */
#define THREAD_EVENTS_MAX 4096

enum stream {
    STREAM_TASKS,
    STREAM_SAMPLES,
    STREAM_STACKS,
    STREAM_COUNT,
};

struct ring {
    enum stream stream;
    uint16_t cpu;
    uint16_t place; /* of that CPU among those online */
    int fd;         /* of the event that owns it */
    struct perf_event_mmap_page *head;
    nanos last;
};

struct perf {
    bool takes_samples;
    size_t samples_a_second;
    bool is_privileged; /* another source gives the switches, and this one sees all CPUs */
    struct perf_decoder decoder;
    struct perf_event_attr attrs[STREAM_COUNT];
    struct ids fds[STREAM_COUNT];
    struct ids thread_stacks; /* the threads' own events, until the ration begins */
    VEC(struct ring) rings;
    size_t ring_bytes;
    struct ids cpus; /* that are online */
    struct stack_ration ration;
    bool are_stacks_off; /* since the recording has no detail just now */
    nanos drained;
    _Alignas(8) uint8_t joined[UINT16_MAX + 1]; /* a record that wraps round its ring */
};

static void describe_streams(struct perf *perf)
{
    const bool privileged = perf->is_privileged;
    const struct perf_event_attr common = {.size = sizeof common,
                                           .type = PERF_TYPE_SOFTWARE,
                                           .sample_type =
                                               PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU,
                                           .sample_id_all = 1,
                                           .use_clockid = 1,
                                           .clockid = CLOCK_MONOTONIC,
                                           .exclude_kernel = !privileged,
                                           .exclude_hv = 1};
    struct perf_event_attr *tasks = &perf->attrs[STREAM_TASKS];
    *tasks = common;
    tasks->config = PERF_COUNT_SW_DUMMY;
    tasks->mmap = tasks->mmap2 = tasks->comm = tasks->comm_exec = tasks->task = 1;
    tasks->context_switch = !privileged;

    struct perf_event_attr *stacks = &perf->attrs[STREAM_STACKS];
    *stacks = common;
    stacks->config = PERF_COUNT_SW_CONTEXT_SWITCHES;
    stacks->sample_period = 1;
    stacks->sample_type |=
        PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER | (privileged ? PERF_SAMPLE_CALLCHAIN : 0);
    stacks->exclude_callchain_user = 1;
    stacks->sample_regs_user = UNWIND_REGISTERS;
    stacks->sample_stack_user = STACK_BYTES;

    struct perf_event_attr *samples = &perf->attrs[STREAM_SAMPLES];
    *samples = *stacks;
    samples->config = PERF_COUNT_SW_CPU_CLOCK;
    samples->sample_period = (uint64_t)SECOND / perf->samples_a_second;
    samples->sample_regs_user |= UINT64_C(1) << REGISTER_GOROUTINE;
    samples->exclude_idle = 1;
}

static void close_all(struct ids *fds)
{
    VEC_EACH (fd, fds)
        close(*fd);
    VEC_FREE(fds);
}

static void close_streams(struct perf *perf)
{
    close_all(&perf->thread_stacks);
    VEC_EACH (ring, &perf->rings)
        munmap(ring->head, perf->ring_bytes + (size_t)getpagesize());
    VEC_FREE(&perf->rings);
    for (enum stream stream = 0; stream < STREAM_COUNT; stream++)
        close_all(&perf->fds[stream]);
}

/* Adds the events of these threads to `fds`; or, with NULL, that of the whole CPU. */
static bool open_events(struct perf_event_attr attr, const struct ids *tids, int cpu,
                        struct ids *fds)
{
    attr.inherit = tids != NULL;
    for (size_t i = 0; i < (tids ? tids->count : 1); i++) {
        const int fd = (int)syscall(SYS_perf_event_open, &attr, tids ? tids->items[i] : -1, cpu, -1,
                                    PERF_FLAG_FD_CLOEXEC);
        if (fd >= 0)
            VEC_PUSH(fds, fd);
        else if (errno != ESRCH && errno != ENODEV) /* The thread or the CPU may have gone. */
            return false;
    }
    return true;
}

/* Makes the events from `first` on write to the ring of `owner`. */
static bool share_ring(const struct ids *fds, size_t first, int owner)
{
    for (size_t i = first; i < fds->count; i++)
        if (ioctl(fds->items[i], PERF_EVENT_IOC_SET_OUTPUT, owner) != 0)
            return false;
    return true;
}

/* One ring for the CPU, which all the threads' events share. */
static bool open_on_cpu(struct perf *perf, enum stream stream, const struct ids *tids,
                        uint16_t place)
{
    const int cpu = perf->cpus.items[place];
    struct ids *fds = &perf->fds[stream];
    const size_t first = fds->count;
    if (!open_events(perf->attrs[stream], tids, cpu, fds))
        return false;
    if (fds->count == first)
        return true;
    void *head = mmap(NULL, perf->ring_bytes + (size_t)getpagesize(), PROT_READ | PROT_WRITE,
                      MAP_SHARED, fds->items[first], 0);
    if (head == MAP_FAILED) {
        errno = ENOMEM;
        return false;
    }
    VEC_PUSH(&perf->rings,
             (struct ring){stream, (uint16_t)cpu, place, fds->items[first], head, nanos_now()});
    return share_ring(fds, first + 1, fds->items[first]);
}

/* With `tids`, the CPU's own event only holds the ring until the ration begins. */
static bool open_stacks(struct perf *perf, const struct ids *tids, uint16_t place)
{
    const struct perf_event_attr own = perf->attrs[STREAM_STACKS];
    const size_t rings = perf->rings.count;
    const size_t first = perf->thread_stacks.count;
    perf->attrs[STREAM_STACKS].disabled = tids != NULL;
    const bool opened = open_on_cpu(perf, STREAM_STACKS, NULL, place);
    perf->attrs[STREAM_STACKS] = own;
    if (!opened || !tids || perf->rings.count == rings)
        return opened;
    return open_events(own, tids, perf->cpus.items[place], &perf->thread_stacks) &&
           share_ring(&perf->thread_stacks, first, *VEC_LAST(&perf->fds[STREAM_STACKS]));
}

/* Events on a CPU cost a switch nothing, unlike those on a thread. Only stacks are worth the
 * latter, since taking them for the whole machine would slow what is not being recorded. */
static bool open_streams(struct perf *perf, const struct ids *tids)
{
    const struct ids *own = perf->is_privileged ? NULL : tids;
    const bool are_few = tids && tids->count * perf->cpus.count <= THREAD_EVENTS_MAX;
    for (size_t place = 0; place < perf->cpus.count; place++) {
        if (!open_on_cpu(perf, STREAM_TASKS, own, place))
            return false;
        if (perf->takes_samples && !open_on_cpu(perf, STREAM_SAMPLES, own, place))
            return false;
        if (perf->is_privileged && !open_stacks(perf, are_few ? tids : NULL, place))
            return false;
    }
    return true;
}

/* Rings are locked memory, of which an ordinary user may have little. Returns an error number or 0.
 */
static int open_largest_rings(struct perf *perf, const struct ids *tids)
{
    int error_number = ENOMEM;
    perf->ring_bytes = sizes_perf_ring_bytes(perf->cpus.count);
    for (; error_number == ENOMEM && perf->ring_bytes >= PERF_RING_BYTES_MIN;
         perf->ring_bytes /= 2) {
        if (open_streams(perf, tids))
            return 0;
        error_number = errno;
        close_streams(perf);
    }
    return error_number;
}

static void close_source(void *state)
{
    struct perf *perf = state;
    stack_ration_free(&perf->ration);
    VEC_FREE(&perf->cpus);
    free(perf);
}

static struct perf *new_perf(const struct source_context *context)
{
    struct perf *perf = mem_alloc(1, sizeof *perf);
    const bool is_whole_machine = context->target->is_whole_machine;
    perf->takes_samples = !context->request->no_samples;
    perf->is_privileged = trace_saw(context->trace, CAPABILITY_SWITCHES);
    perf->decoder =
        (struct perf_decoder){context->trace, context->symbols, .live = true,
                              .only_descendants = perf->is_privileged && !is_whole_machine,
                              .tracks_tasks = !perf->is_privileged};
    proc_list_online_cpus(&perf->cpus);
    perf->samples_a_second = sizes_samples_a_second(perf->cpus.count);
    if (request_has_budget(context->request) && context->request->only_stalls)
        perf->samples_a_second =
            MIN(perf->samples_a_second, sizes_samples_for_stalls(context->request->stall));
    stack_ration_init(&perf->ration, (uint32_t)perf->cpus.count);
    perf->drained = nanos_now();
    describe_streams(perf);
    return perf;
}

static void *open_source(const struct source_context *context, struct source_opening *opening)
{
    const bool is_whole_machine = context->target->is_whole_machine;
    if (context->request->no_kernel)
        return NULL;
    struct perf *perf = new_perf(context);
    struct ids tids = {0};
    if (!is_whole_machine)
        target_find_threads(context->target, &tids);
    const int error_number = open_largest_rings(perf, is_whole_machine ? NULL : &tids);
    VEC_FREE(&tids);
    if (!perf->is_privileged)
        opening->gives &= ~(uint32_t)CAPABILITY_SWITCH_STACKS;
    if (!error_number)
        return perf;
    error_format(&opening->problem, "cannot use perf events: %s", strerror(error_number));
    opening->is_unexpected = perf->is_privileged;
    close_source(perf);
    return NULL;
}

/* Events on threads cost each switch something, even when they are disabled. */
static void begin_ration(struct perf *perf)
{
    perf->ration.has_begun = true;
    if (!perf->thread_stacks.count)
        return;
    close_all(&perf->thread_stacks);
    VEC_EACH (fd, &perf->fds[STREAM_STACKS])
        ioctl(*fd, PERF_EVENT_IOC_ENABLE, 0);
}

static const struct perf_event_header *record_at(struct perf *perf, const struct ring *ring,
                                                 uint64_t position)
{
    const uint8_t *data = (const uint8_t *)ring->head + getpagesize();
    const size_t offset = position & (perf->ring_bytes - 1);
    const struct perf_event_header *record = (const void *)(data + offset);
    const size_t before_end = perf->ring_bytes - offset;
    if (record->size <= before_end)
        return record;
    memcpy(perf->joined, record, before_end);
    memcpy(perf->joined + before_end, data, record->size - before_end);
    return (const void *)perf->joined;
}

enum pass {
    PASS_FORKS,
    PASS_MAPPINGS,
    PASS_EVENTS,
};

static uint64_t lost_count(const struct perf_event_header *record)
{
    return ((const uint64_t *)(record + 1))[1];
}

/* Only lost switches leave states unknown. Lost stacks and samples just leave fewer. */
static void note_loss(const struct ring *ring, const struct perf_event_header *record, nanos time,
                      struct events *out)
{
    struct event *loss = events_add(out, EVENT_LOST, ring->last, TID_UNKNOWN);
    loss->cpu = ring->cpu;
    loss->lost.until = time;
    loss->lost.count = lost_count(record);
}

/* `is_wanted` says that the record is of a thread that is being recorded. */
static void count_stacks(struct perf *perf, const struct ring *ring,
                         const struct perf_event_header *record, bool is_wanted)
{
    int64_t *left_out = &perf->decoder.trace->counters[COUNTER_RATIONED_STACKS];
    if (record->type == PERF_RECORD_LOST) {
        *left_out +=
            (int64_t)stack_ration_count(&perf->ration, ring->place, lost_count(record), true);
    } else if (record->type == PERF_RECORD_SAMPLE) {
        const bool has_stack = record->size > STACK_BYTES;
        const uint64_t switches = stack_ration_count(&perf->ration, ring->place, 1, has_stack);
        if (has_stack && is_wanted)
            *left_out += (int64_t)switches - 1;
    }
}

static void read_ring(struct perf *perf, struct ring *ring, enum pass pass, nanos until,
                      struct events *out)
{
    const struct perf_event_attr *attr = &perf->attrs[ring->stream];
    const uint64_t end = __atomic_load_n(&ring->head->data_head, __ATOMIC_ACQUIRE);
    uint64_t position = ring->head->data_tail;
    for (const struct perf_event_header *record; position < end; position += record->size) {
        record = record_at(perf, ring, position);
        const nanos time = perf_record_time(attr, record);
        if (time >= until || record->size == 0)
            break;
        if (pass == PASS_FORKS) {
            perf_note_fork(&perf->decoder, attr, record);
        } else if (pass == PASS_MAPPINGS) {
            perf_note_mapping(&perf->decoder, attr, record);
        } else {
            if (record->type == PERF_RECORD_LOST && attr->context_switch)
                note_loss(ring, record, time, out);
            const size_t before = out->count;
            perf_decode(&perf->decoder, attr, record, out);
            if (ring->stream == STREAM_STACKS)
                count_stacks(perf, ring, record, out->count > before);
            ring->last = time;
        }
    }
    if (pass == PASS_EVENTS)
        __atomic_store_n(&ring->head->data_tail, position, __ATOMIC_RELEASE);
}

static void ration_stacks(struct perf *perf, nanos now)
{
    if (stack_ration_end_round(&perf->ration, now - perf->drained))
        VEC_EACH (fd, &perf->fds[STREAM_STACKS])
            ioctl(*fd, PERF_EVENT_IOC_PERIOD, &perf->ration.period);
    if (perf->ration.has_begun)
        begin_ration(perf);
}

static void drain(struct perf *perf, nanos until, struct events *out)
{
    /* A stack on one CPU may need a mapping that was made on another. */
    for (enum pass pass = PASS_FORKS; pass <= PASS_EVENTS; pass++)
        VEC_EACH (ring, &perf->rings)
            if (pass == PASS_EVENTS || ring->stream == STREAM_TASKS)
                read_ring(perf, ring, pass, until, out);
    if (!perf->are_stacks_off)
        ration_stacks(perf, until);
    perf->drained = until;
}

/* The events were opened before the source of switches was started. A thread that was sampled in
 * between would seem to have been running when that began. */
static void start(void *state, struct round *first)
{
    struct perf *perf = state;
    struct events *events = first->events;
    size_t kept = events->count;
    if (!perf->is_privileged)
        return;
    drain(perf, nanos_now(), events);
    for (size_t i = kept; i < events->count; i++)
        if (events->items[i].kind != EVENT_SAMPLE && events->items[i].kind != EVENT_STACK)
            events->items[kept++] = events->items[i];
    events->count = kept;
}

/* The events on CPUs see the new threads already. */
static void add_processes(void *state, const struct ids *pids, struct events *out)
{
    struct perf *perf = state;
    struct ids tids = {0};
    (void)out;
    VEC_EACH (pid, pids)
        proc_list_threads(*pid, &tids);
    const size_t stack_events = perf->thread_stacks.count + tids.count * perf->cpus.count;
    if (perf->thread_stacks.count && stack_events > THREAD_EVENTS_MAX)
        begin_ration(perf);
    VEC_EACH (ring, &perf->rings) {
        const bool has_thread_stacks = ring->stream == STREAM_STACKS && perf->thread_stacks.count;
        if (perf->is_privileged && !has_thread_stacks)
            continue;
        struct ids *fds = has_thread_stacks ? &perf->thread_stacks : &perf->fds[ring->stream];
        const size_t first = fds->count;
        open_events(perf->attrs[ring->stream], &tids, ring->cpu, fds);
        share_ring(fds, first, ring->fd);
    }
    VEC_FREE(&tids);
}

static void read_round(void *state, struct round *round)
{
    drain(state, round->until, round->events);
}

static void adjust(void *state, struct round *round)
{
    struct perf *perf = state;
    const bool are_off = round->detail == DETAIL_NONE;
    perf->ration.is_saving = round->is_saving;
    if (round->is_handoff_storm || are_off)
        begin_ration(perf);
    if (are_off != perf->are_stacks_off)
        VEC_EACH (fd, &perf->fds[STREAM_STACKS])
            ioctl(*fd, are_off ? PERF_EVENT_IOC_DISABLE : PERF_EVENT_IOC_ENABLE, 0);
    perf->are_stacks_off = are_off;
}

/* The latest forks say which processes are still to be looked at. */
static void finish(void *state, struct events *out)
{
    drain(state, nanos_now(), out);
}

static void detach(void *state)
{
    close_streams(state);
}

const struct source PERF_SOURCE = {
    .name = "perf events",
    .gives = CAPABILITY_SWITCHES | CAPABILITY_MAPPINGS | CAPABILITY_SWITCH_STACKS,
    .open = open_source,
    .start = start,
    .add_processes = add_processes,
    .read = read_round,
    .adjust = adjust,
    .finish = finish,
    .detach = detach,
    .close = close_source,
};
