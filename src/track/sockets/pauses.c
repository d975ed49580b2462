#include "track/sockets/pauses.h"

/* A program takes no longer than this from a failure to its pause, or from there to its retry. */
#define LAG_MAX (50 * MILLISECOND)
/* Where only times tie a failure and a retry to a request, they lie within this part of its ends.
 */
#define EDGE_PARTS 8
/* This bounds the time that one request takes. */
#define FAILURES_EXAMINED_MAX 256

void pauses_on_failure(struct sockets *sockets, const struct segment *failure)
{
    struct pauses *pauses = &sockets_thread(sockets, failure->thread)->pauses;
    if (!pauses->failures)
        pauses->failures = mem_alloc(FAILURES_KEPT, sizeof *pauses->failures);
    pauses->failures[pauses->failure_count++ % FAILURES_KEPT] = *failure;
    pauses->failed = sockets->now;
}

/* A server's loop and an idle worker have timers of their own. */
static bool is_pause(const struct task *task, const struct socket_thread *thread,
                     const struct event *waking)
{
    if (call_is_in(&task->call, CALL_SLEEP))
        return true;
    const bool is_by_timer = waking && waking->context == CONTEXT_HARDIRQ;
    if (call_polls(&task->call))
        return is_by_timer && !thread->serves_many && !call_is_in(&task->call, CALL_EPOLL);
    return is_by_timer && call_is_in(&task->call, CALL_FUTEX) && thread->unanswered;
}

void pauses_on_wake(struct sockets *sockets, struct task *task, const struct event *waking,
                    nanos time)
{
    struct socket_thread *thread = sockets_thread(sockets, task->id);
    struct pauses *pauses = &thread->pauses;
    const nanos lag = task->open.start - pauses->failed;
    if (!pauses->failed || lag < 0 || task->open.flags & SLICE_UNINTERRUPTIBLE)
        return;
    pauses->failed = 0;
    if (lag > LAG_MAX || task->open.reason || !is_pause(task, thread, waking))
        return;
    pauses->start = task->open.start;
    pauses->end = time;
    task->awaiting_reason = true;
}

bool pauses_awaits_retry(const struct sockets *sockets, const struct socket_thread *thread)
{
    return thread->pauses.end && sockets->now - thread->pauses.end <= LAG_MAX;
}

static reason_id reason_of(struct sockets *sockets, const struct segment *failure)
{
    const struct reason reason = {NETWORK_WAITS[failure->wait].reason,
                                  .subject = trace_endpoint(sockets->trace, failure->peer)->name};
    return reasons_add(&sockets->trace->reasons, reason);
}

void pauses_on_connect(struct sockets *sockets, struct task *task)
{
    struct socket_thread *thread = sockets_thread(sockets, task->id);
    struct pauses *pauses = &thread->pauses;
    const bool follows_request =
        thread->request_read > thread->slept && thread->round - thread->request_round <= LAG_ROUNDS;
    if (!follows_request)
        pauses->retried = sockets->now;
    if (pauses_awaits_retry(sockets, thread)) {
        const struct segment *last = &pauses->failures[(pauses->failure_count - 1) % FAILURES_KEPT];
        VEC_EACH (wait, &task->held)
            if (wait->state == STATE_WAITING && wait->start == pauses->start && !wait->reason)
                wait->reason = reason_of(sockets, last);
    }
    pauses->failed = pauses->start = pauses->end = 0;
}

/* The request's first call or connect that begins at or after `time`; or NULL. */
static const struct segment *next_call(const struct request *request, nanos time)
{
    const struct segment *next = NULL;
    VEC_EACH (each, &request->segments) {
        const bool connects = network_wait_is_connect(each->wait);
        const bool is_earlier =
            !next || each->start < next->start || (each->start == next->start && connects);
        if ((each->kind == SEGMENT_CALL || connects) && each->start >= time && is_earlier)
            next = each;
    }
    return next;
}

/* Returns whether any had a retry. */
static bool lengthen_own_failures(struct request *request)
{
    size_t examined = 0;
    bool has_retry = false;
    VEC_EACH (failure, &request->segments) {
        if (!network_wait_is_failure(failure->wait) || examined++ >= FAILURES_EXAMINED_MAX)
            continue;
        const struct segment *next = next_call(request, failure->end);
        if (next && (next->wait || next->peer == failure->peer)) {
            failure->end = next->start;
            has_retry = true;
        }
    }
    return has_retry;
}

/* A loop that acts only rounds later, as asyncio's does, does not show whose a connect is. But a
 * request that began with a failure, made no call, and ends on a retry has waited for that. */
static void add_failure_by_times(const struct sockets *sockets, const struct pauses *pauses,
                                 struct request *request)
{
    const nanos taken = request->job.taken;
    const nanos edge = (sockets->now - taken) / EDGE_PARTS;
    const struct segment *first = NULL;
    for (size_t i = 0; i < MIN(pauses->failure_count, FAILURES_KEPT); i++) {
        const struct segment *failure = &pauses->failures[i];
        const bool is_at_start =
            failure->start >= taken && failure->start - taken <= MIN(edge, LAG_MAX);
        if (is_at_start && (!first || failure->start < first->start))
            first = failure;
    }
    if (!first || pauses->retried < MAX(sockets->now - edge, first->end))
        return;
    const struct segment *next = next_call(request, first->end);
    if (next && next->start < sockets->now - edge)
        return;
    struct segment whole = *first;
    whole.end = pauses->retried;
    whole.inferred = true;
    segments_add(&request->segments, &whole);
}

void pauses_add_to(const struct sockets *sockets, const struct socket_thread *thread,
                   struct request *request)
{
    if (!lengthen_own_failures(request) && thread->pauses.failure_count)
        add_failure_by_times(sockets, &thread->pauses, request);
}
