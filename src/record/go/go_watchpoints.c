#include "record/go/go_watchpoints.h"

#include <errno.h>
#include <linux/hw_breakpoint.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "importers/perf/records.h"
#include "record/proc/proc.h"

/* To arm more threads than this would hold the recorder up for too long. */
#define WATCHED_THREADS_MAX 512
#define RING_PAGES 2
#ifdef __aarch64__
#define TRAPS_BEFORE_WRITE true
#else
#define TRAPS_BEFORE_WRITE false
#endif

struct watched_thread {
    int fd;
    struct perf_event_mmap_page *head;
};

/* A record, as the attributes below shape it. The chain is followed by the registers. */
struct sample {
    struct perf_event_header header;
    uint64_t time, count;
    uint64_t words[WATCHPOINT_FRAMES_MAX + 4];
};

static size_t ring_bytes(void)
{
    return RING_PAGES * (size_t)getpagesize();
}

static bool watch_thread(struct watchpoint *watchpoint, int32_t tid, uint64_t address)
{
    struct perf_event_attr attr = {.size = sizeof attr,
                                   .type = PERF_TYPE_BREAKPOINT,
                                   .bp_type = HW_BREAKPOINT_W,
                                   .bp_addr = address,
                                   .bp_len = HW_BREAKPOINT_LEN_4,
                                   .sample_period = 1,
                                   .sample_type = PERF_SAMPLE_TIME | PERF_SAMPLE_CALLCHAIN |
                                                  PERF_SAMPLE_REGS_USER,
                                   .sample_regs_user = UINT64_C(1) << REGISTER_GOROUTINE,
                                   .sample_max_stack = WATCHPOINT_FRAMES_MAX,
                                   .disabled = 1,
                                   .exclude_kernel = 1,
                                   .exclude_hv = 1,
                                   .exclude_callchain_kernel = 1,
                                   .use_clockid = 1,
                                   .clockid = CLOCK_MONOTONIC};
    const int fd = (int)syscall(SYS_perf_event_open, &attr, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (fd < 0)
        return errno == ESRCH;
    void *head =
        mmap(NULL, ring_bytes() + (size_t)getpagesize(), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (head == MAP_FAILED) {
        close(fd);
        errno = ENOMEM;
        return false;
    }
    /* The flight recorder forks its workers, which must not keep the watchpoint alive. */
    madvise(head, ring_bytes() + (size_t)getpagesize(), MADV_DONTFORK);
    VEC_PUSH(&watchpoint->threads, (struct watched_thread){fd, head});
    return ioctl(fd, PERF_EVENT_IOC_REFRESH, WATCHPOINT_HITS_MAX) == 0;
}

bool watchpoint_arm(struct watchpoint *watchpoint, int32_t pid, uint64_t address)
{
    struct ids tids = {0};
    proc_list_threads(pid, &tids);
    errno = EMFILE;
    bool is_armed = tids.count <= WATCHED_THREADS_MAX;
    for (size_t i = 0; is_armed && i < tids.count; i++)
        is_armed = watch_thread(watchpoint, tids.items[i], address);
    const int error_number = errno;
    VEC_FREE(&tids);
    if (!is_armed)
        watchpoint_disarm(watchpoint);
    errno = error_number;
    return watchpoint->threads.count > 0;
}

static void copy_from_ring(const struct watched_thread *thread, uint64_t position, void *copy,
                           size_t size)
{
    const uint8_t *data = (const uint8_t *)thread->head + getpagesize();
    const size_t offset = position % ring_bytes();
    const size_t before_end = MIN(size, ring_bytes() - offset);
    memcpy(copy, data + offset, before_end);
    memcpy((uint8_t *)copy + before_end, data, size - before_end);
}

static void add_hit(const struct sample *sample, struct watchpoint_hits *hits)
{
    /* The chain begins with a marker. The registers are their ABI and the one that was asked for.
     */
    if (sample->count < 2 || sample->count > WATCHPOINT_FRAMES_MAX + 1)
        return;
    struct watchpoint_hit hit = {
        (nanos)sample->time, sample->words[sample->count + 1], sample->count - 1, {0}};
    memcpy(hit.pcs, sample->words + 1, hit.count * sizeof *hit.pcs);
    hit.pcs[0] += TRAPS_BEFORE_WRITE;
    VEC_PUSH(hits, hit);
}

static int earlier_first(const void *left, const void *right)
{
    return COMPARE(((const struct watchpoint_hit *)left)->time,
                   ((const struct watchpoint_hit *)right)->time);
}

void watchpoint_take_hits(struct watchpoint *watchpoint, struct watchpoint_hits *hits)
{
    hits->count = 0;
    VEC_EACH (thread, &watchpoint->threads) {
        const uint64_t end = __atomic_load_n(&thread->head->data_head, __ATOMIC_ACQUIRE);
        for (uint64_t position = thread->head->data_tail; position < end;) {
            struct sample sample = {0};
            copy_from_ring(thread, position, &sample, MIN(sizeof sample, end - position));
            const bool is_hit = sample.header.type == PERF_RECORD_SAMPLE;
            if (is_hit)
                add_hit(&sample, hits);
            /* After a loss, or once the kernel throttles it, the next hit may not be the next
             * write. */
            watchpoint->hits += is_hit ? 1 : WATCHPOINT_HITS_MAX;
            position += MAX(sample.header.size, sizeof sample.header);
        }
        __atomic_store_n(&thread->head->data_tail, end, __ATOMIC_RELEASE);
    }
    VEC_SORT(hits, earlier_first);
}

void watchpoint_disarm(struct watchpoint *watchpoint)
{
    VEC_EACH (thread, &watchpoint->threads) {
        /* A forked worker may still have the descriptor. */
        ioctl(thread->fd, PERF_EVENT_IOC_DISABLE, 0);
        munmap(thread->head, ring_bytes() + (size_t)getpagesize());
        close(thread->fd);
    }
    VEC_FREE(&watchpoint->threads);
    watchpoint->hits = 0;
}
