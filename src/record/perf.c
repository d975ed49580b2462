#include "record/perf.h"

#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "importers/perf/records.h"

#define RING_BYTES ((size_t)1 << 20)
#define RING_BYTES_MIN ((size_t)1 << 16)
#define SAMPLE_STACK_BYTES 16384
#define SWITCH_STACK_BYTES 8192
#define SAMPLES_A_SECOND 4000 /* on all CPUs together */
/* A stack costs the thread some microseconds, so beyond this rate they are taken in bursts. */
#define STACKS_A_SECOND 2000
#define STACKS_SAVED_UP 4000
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
    struct perf_event_mmap_page *head;
    nanos last;
};

struct perf {
    struct perf_decoder decoder;
    struct perf_event_attr attrs[STREAM_COUNT];
    struct ids fds[STREAM_COUNT];
    VEC(struct ring) rings;
    size_t ring_bytes;
    double stack_credit;
    bool stacks_paused;
    nanos drained;
    _Alignas(8) uint8_t joined[UINT16_MAX + 1]; /* a record that wraps round its ring */
};

static void describe_streams(struct perf *perf, bool privileged, long cpus)
{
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
    stacks->sample_stack_user = SWITCH_STACK_BYTES;

    struct perf_event_attr *samples = &perf->attrs[STREAM_SAMPLES];
    *samples = *stacks;
    samples->config = PERF_COUNT_SW_CPU_CLOCK;
    /* Odd, so as not to beat with the program's own timers. */
    samples->sample_period = (uint64_t)(SECOND / (CLAMP(SAMPLES_A_SECOND / cpus, 49, 249) | 1));
    samples->sample_stack_user = SAMPLE_STACK_BYTES;
    samples->exclude_idle = 1;
}

static long count_cpus(void)
{
    return MIN(sysconf(_SC_NPROCESSORS_CONF), CPU_LIMIT);
}

static void close_stream(struct perf *perf, enum stream stream)
{
    size_t kept = 0;
    VEC_EACH (ring, &perf->rings) {
        if (ring->stream == stream)
            munmap(ring->head, perf->ring_bytes + (size_t)getpagesize());
        else
            perf->rings.items[kept++] = *ring;
    }
    perf->rings.count = kept;
    VEC_EACH (fd, &perf->fds[stream])
        close(*fd);
    VEC_FREE(&perf->fds[stream]);
}

static void close_streams(struct perf *perf)
{
    for (enum stream stream = 0; stream < STREAM_COUNT; stream++)
        close_stream(perf, stream);
    VEC_FREE(&perf->rings);
}

/* One ring for the CPU, which all the threads' events share. */
static bool open_on_cpu(struct perf *perf, enum stream stream, const struct ids *tids, int cpu)
{
    int first = -1;
    perf->attrs[stream].inherit = tids != NULL;
    for (size_t i = 0; i < (tids ? tids->count : 1); i++) {
        const int fd = (int)syscall(SYS_perf_event_open, &perf->attrs[stream],
                                    tids ? tids->items[i] : -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
        if (fd < 0 && (errno == ESRCH || errno == ENODEV)) /* the thread or the CPU has gone */
            continue;
        if (fd < 0)
            return false;
        VEC_PUSH(&perf->fds[stream], fd);
        if (first >= 0 && ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, first) != 0)
            return false;
        if (first >= 0)
            continue;
        first = fd;
        void *head = mmap(NULL, perf->ring_bytes + (size_t)getpagesize(), PROT_READ | PROT_WRITE,
                          MAP_SHARED, fd, 0);
        if (head == MAP_FAILED) {
            errno = ENOMEM;
            return false;
        }
        VEC_PUSH(&perf->rings, (struct ring){stream, (uint16_t)cpu, head, nanos_now()});
    }
    return true;
}

/* Events on a CPU cost a switch nothing, unlike those on a thread. Only stacks are worth the
 * latter, since taking them for the whole machine would slow what is not being recorded. */
static bool open_streams(struct perf *perf, const struct perf_request *request, long cpus)
{
    const struct ids *own = request->beside_ftrace ? NULL : request->tids;
    const bool few = request->tids && request->tids->count * (size_t)cpus <= THREAD_EVENTS_MAX;
    for (int cpu = 0; cpu < cpus; cpu++)
        if (!open_on_cpu(perf, STREAM_TASKS, own, cpu) ||
            (request->samples && !open_on_cpu(perf, STREAM_SAMPLES, own, cpu)) ||
            (request->beside_ftrace &&
             !open_on_cpu(perf, STREAM_STACKS, few ? request->tids : NULL, cpu)))
            return false;
    return true;
}

struct perf *perf_open(struct trace *trace, struct symbols *symbols,
                       const struct perf_request *request, struct error *error)
{
    const long cpus = count_cpus();
    struct perf *perf = mem_alloc(1, sizeof *perf);
    perf->decoder = (struct perf_decoder){
        trace, symbols, .live = true, .only_descendants = request->beside_ftrace && request->tids,
        .tracks_tasks = !request->beside_ftrace};
    perf->stack_credit = STACKS_SAVED_UP;
    perf->drained = nanos_now();
    describe_streams(perf, request->beside_ftrace, cpus);
    /* Rings are locked memory, of which an ordinary user may have little. */
    int error_number = ENOMEM;
    for (perf->ring_bytes = RING_BYTES * (cpus <= 16 ? 2 : 1);
         error_number == ENOMEM && perf->ring_bytes >= RING_BYTES_MIN; perf->ring_bytes /= 2) {
        if (open_streams(perf, request, cpus))
            return perf;
        error_number = errno;
        close_streams(perf);
    }
    error_format(error, "cannot use perf events: %s", strerror(error_number));
    free(perf);
    return NULL;
}

void perf_throttle_stacks(struct perf *perf)
{
    if (!perf->attrs[STREAM_STACKS].inherit)
        return;
    close_stream(perf, STREAM_STACKS);
    perf->attrs[STREAM_STACKS].disabled = perf->stacks_paused = true;
    perf->stack_credit = -STACKS_SAVED_UP;
    for (int cpu = 0; cpu < count_cpus(); cpu++)
        open_on_cpu(perf, STREAM_STACKS, NULL, cpu);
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

/* Only lost switches leave states unknown. Lost stacks and samples just leave fewer. */
static void note_loss(const struct ring *ring, const struct perf_event_header *record, nanos time,
                      struct events *out)
{
    struct event *loss = events_add(out, EVENT_LOST, ring->last, TID_UNKNOWN);
    loss->cpu = ring->cpu;
    loss->lost.until = time;
    loss->lost.count = ((const uint64_t *)(record + 1))[1];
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
            perf_decode(&perf->decoder, attr, record, out);
            perf->stack_credit -= ring->stream == STREAM_STACKS;
            ring->last = time;
        }
    }
    if (pass == PASS_EVENTS)
        __atomic_store_n(&ring->head->data_tail, position, __ATOMIC_RELEASE);
}

static void ration_stacks(struct perf *perf, nanos now)
{
    const double earned = STACKS_A_SECOND * (double)(now - perf->drained) / SECOND;
    perf->drained = now;
    perf->stack_credit = MIN(perf->stack_credit + earned, STACKS_SAVED_UP);
    if (perf->stacks_paused == (perf->stack_credit < 0))
        return;
    perf->stacks_paused = !perf->stacks_paused;
    VEC_EACH (fd, &perf->fds[STREAM_STACKS])
        ioctl(*fd, perf->stacks_paused ? PERF_EVENT_IOC_DISABLE : PERF_EVENT_IOC_ENABLE, 0);
}

void perf_drain(struct perf *perf, nanos until, struct events *out)
{
    /* A stack on one CPU may need a mapping that was made on another. */
    for (enum pass pass = PASS_FORKS; pass <= PASS_EVENTS; pass++)
        VEC_EACH (ring, &perf->rings)
            if (pass == PASS_EVENTS || ring->stream == STREAM_TASKS)
                read_ring(perf, ring, pass, until, out);
    ration_stacks(perf, until);
}

void perf_close(struct perf *perf)
{
    if (perf)
        close_streams(perf);
    free(perf);
}
