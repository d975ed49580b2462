/* A thread that runs, or waits for a CPU, a lock or another request, holds the job up whatever TCP
 * does meanwhile. So only these waits can become the network's:
 *
 *     in a call            by a segment of that peer; and one round trip of what then remains
 *     outside any call     by any segment, if the job slept, was parked, or waited for its client
 */
#include "explain/causes/network_steps.h"

/* So many segments that end after a step are looked at, for one that overlaps it. */
#define SEGMENTS_EXAMINED_MAX 16

static bool is_connect(const struct job *job, const struct segment *call)
{
    const size_t before = VEC_COUNT_UP_TO(&job->network, end, call->start);
    for (size_t i = before; i < MIN(job->network.count, before + SEGMENTS_EXAMINED_MAX); i++) {
        const struct segment *wait = &job->network.items[i];
        if (network_wait_is_connect(wait->wait) && wait->start == call->start)
            return true;
    }
    return false;
}

struct call_in_hand network_begin_call(const struct trace *trace, const struct job *job,
                                       const struct segment *call)
{
    const nanos round_trip = trace_endpoint(trace, call->peer)->round_trip;
    const bool counts = round_trip >= LONG_ROUND_TRIP_MIN && !is_connect(job, call);
    const double all = (double)round_trip * segment_calls(call);
    return (struct call_in_hand){call, counts ? (nanos)MIN(all, (double)NANOS_MAX) : 0};
}

nanos network_held_call_until(const struct job *job, const struct segment *call)
{
    const size_t ended = VEC_COUNT_UP_TO(&job->network, end, call->end);
    for (size_t i = ended; i-- > 0 && job->network.items[i].end > call->start;)
        if (job->network.items[i].peer == call->peer)
            return job->network.items[i].end;
    return call->start;
}

static bool only_waits(const struct slice *step, const struct cause *cause)
{
    const bool is_bare = cause->what == WHAT_PEER || cause->what == WHAT_NETWORK ||
                         cause->what == WHAT_SLEEP || cause->what == WHAT_UNKNOWN;
    return step->state == BEHAVIOUR_BLOCKING && is_bare && !cause_is_through_lock(cause) &&
           !cause_is_queued(cause) && !cause->is_behind;
}

/* What keeps a thread from accepting says more than the queue does, if it is known. */
static bool may_explain(const struct segment *wait, const struct segment *call,
                        const struct cause *cause)
{
    if (call)
        return wait->peer == call->peer;
    if (wait->wait == NETWORK_LISTEN_QUEUE)
        return cause->what == WHAT_UNKNOWN || cause->flags & CAUSE_TIMED_OUT;
    return cause->reason != REASON_PEER || cause->subject == cause->peer || wait->peer;
}

/* Of the segments that overlap the step, the one that reaches furthest into it; or NULL. */
static const struct segment *last_overlapping(const struct job *job, const struct segment *call,
                                              const struct slice *step, const struct cause *cause)
{
    const size_t ended = VEC_COUNT_UP_TO(&job->network, end, step->end - 1);
    for (size_t i = ended; i < MIN(job->network.count, ended + SEGMENTS_EXAMINED_MAX); i++)
        if (job->network.items[i].start < step->end &&
            may_explain(&job->network.items[i], call, cause))
            return &job->network.items[i];
    for (size_t i = ended; i-- > 0 && job->network.items[i].end > step->start;)
        if (may_explain(&job->network.items[i], call, cause))
            return &job->network.items[i];
    return NULL;
}

static void blame(const struct step_context *context, enum reason_kind reason, endpoint_id peer,
                  struct cause *cause)
{
    const struct trace *trace = context->analysis->trace;
    cause->what = WHAT_NETWORK;
    cause->reason = reason;
    cause->subject = peer ? names_text(&trace->names, trace_endpoint(trace, peer)->name) : NULL;
    cause->detail = NULL;
    cause->peer = context->peer;
    /* Where a loop went idle says nothing of this job. */
    if (cause->flags & (CAUSE_SET_ASIDE | CAUSE_TIMED_OUT))
        cause->culprit = (struct party){.thread = cause->culprit.thread};
    cause->flags &= (uint16_t) ~(CAUSE_SET_ASIDE | CAUSE_TIMED_OUT | CAUSE_UNFINISHED);
}

void network_explain(const struct step_context *context, struct call_in_hand *in_hand,
                     struct slice *step, struct cause *cause)
{
    const struct job *job = context->job;
    if ((!job->network.count && !in_hand->round_trip_left) || !only_waits(step, cause))
        return;
    const struct segment *wait = last_overlapping(job, in_hand->call, step, cause);
    if (wait && wait->end >= step->end) {
        step->start = step->since = MAX(step->start, wait->start);
        blame(context, NETWORK_WAITS[wait->wait].reason, wait->peer, cause);
        cause->flags |= wait->inferred ? CAUSE_INFERRED : 0;
        return;
    }
    if (wait)
        step->start = step->since = wait->end;
    if (in_hand->round_trip_left) {
        step->start = step->since = MAX(step->start, step->end - in_hand->round_trip_left);
        in_hand->round_trip_left -= step->end - step->start;
        blame(context, REASON_ROUND_TRIP, in_hand->call->peer, cause);
    }
}
