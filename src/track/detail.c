/* Invariants: the stretches so far end at `since`, and at DETAIL_NONE no thread has a known state.
 */
#include "track/detail.h"

#include "base/invariant.h"
#include "track/sched/running.h"
#include "track/sockets/sockets.h"

/* The counts of a long recording are kept for longer and longer spans, to stay within this. */
#define COUNTS_MAX ((size_t)1 << 17)

static void end_stretch(struct detail *detail, nanos start, nanos end)
{
    if (end > start)
        VEC_PUSH(&detail->sched->trace->detail, (struct detail_stretch){start, end, detail->level});
}

static void forget_states(struct sched *sched)
{
    for (thread_id id = 1; id < sched->tasks->all.count; id++) {
        struct task *task = sched->tasks->all.items[id];
        if (task->started && !task->stated && !tasks_thread(sched->tasks, task)->exited)
            running_mark_unknown(sched, task, sched->now);
    }
    for (struct cpu *cpu = sched->cpus.all; cpu < sched->cpus.all + CPU_LIMIT; cpu++)
        if (cpu->known)
            cpus_end_slice(&sched->cpus, cpu, sched->now);
}

void detail_on_change(struct detail *detail, enum detail_level level, nanos trace_start)
{
    struct sched *sched = detail->sched;
    INVARIANT(sched->is_left_out == (detail->level == DETAIL_NONE));
    if (level == detail->level)
        return;
    end_stretch(detail, detail->since ? detail->since : trace_start, sched->now);
    if (level == DETAIL_NONE) {
        sockets_on_detail_end(sched->sockets, sched->now);
        forget_states(sched);
    } else if (detail->level == DETAIL_NONE) {
        sockets_on_detail_start(sched->sockets, sched->now);
        sched->sleeps->detail_began = sched->now;
    }
    sched->is_left_out = level == DETAIL_NONE;
    detail->level = level;
    detail->since = sched->now;
}

static void merge_counts(struct request_counts *counts, nanos span)
{
    struct map rows = {0}; /* of the span in hand, by service, name and lengths */
    size_t kept = 0;
    VEC_EACH (count, counts) {
        if (kept && count->end / span != counts->items[kept - 1].end / span)
            map_free(&rows);
        const uint64_t bin = map_scramble(map_scramble((uint64_t)count->least) + count->name) ^
                             (uint64_t)count->most;
        const uint32_t number = map_get(&rows, count->service, bin);
        if (number && counts->items[number - 1].count <= UINT32_MAX - count->count) {
            counts->items[number - 1].count += count->count;
            counts->items[number - 1].end = count->end;
        } else {
            counts->items[kept++] = *count;
            map_put(&rows, count->service, bin, (uint32_t)kept);
        }
    }
    counts->count = kept;
    map_free(&rows);
}

void detail_on_counted(struct detail *detail, const struct event *event)
{
    const struct counted_requests *counted = &event->counted;
    struct request_counts *counts = &detail->sched->trace->request_counts;
    const endpoint_id service = sockets_service_of_count(detail->sched->sockets, event);
    if (!service || !counted->count || counted->is_open)
        return;
    const nanos start = MAX(event->time - (nanos)counted->interval_us * MICROSECOND, 0);
    const nanos most = MIN(counted->least + counted->width_ns, NANOS_MAX);
    const stack_id name = trace_add_request_name(detail->sched->trace, counted->name);
    VEC_PUSH(counts, (struct request_count){start, event->time, counted->least, most,
                                            counted->count, service, name});
    if (counts->count % COUNTS_MAX == 0) {
        detail->counts_merged = CLAMP(2 * detail->counts_merged, SECOND, NANOS_MAX / 2);
        merge_counts(counts, detail->counts_merged);
    }
}

void detail_finish(struct detail *detail)
{
    struct trace *trace = detail->sched->trace;
    const nanos end = trace->counters[COUNTER_END];
    if (detail->since)
        end_stretch(detail, detail->since, end);
    /* Where nothing was left out, the requests themselves say more than their counts. */
    if (!detail_time(&trace->detail, DETAIL_NONE, 0, end)) {
        VEC_FREE(&trace->detail);
        VEC_FREE(&trace->request_counts);
    }
    if (trace->counters[COUNTER_MISSING_EVIDENCE] & EVIDENCE_COUNTS)
        VEC_FREE(&trace->request_counts);
}
