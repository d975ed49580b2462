#include "track/tasks/calls.h"

#include "track/tasks/histories.h"

/* A task begins to wait this soon after its call is sent, and goes on this soon after the answer,
 * if nothing else has its thread. */
#define EDGE_MAX MILLISECOND

const struct past_call *calls_of_wait(const struct task_log *log, const struct history *history,
                                      const struct stretch *wait)
{
    if (!stretch_waits_for(wait, TASK_WAIT_NETWORK) || stretch_is_idle(wait) ||
        !wait->connection.number)
        return NULL;
    /* The connection's next call may have begun by the end that polls give to this wait. */
    const nanos last_seen = MAX(wait->end - history_slack_at_end(history, wait), wait->start + 1);
    const struct past_call *call =
        ledger_call_before(log->sockets, wait->connection.number, last_seen + EDGE_MAX);
    return call && call->end > wait->start ? call : NULL;
}

name_id calls_address_of_wait(const struct task_log *log, const struct history *history,
                              const struct stretch *wait)
{
    const struct past_call *call = calls_of_wait(log, history, wait);
    const endpoint_id endpoint = call ? call->peer : wait->connection.endpoint;
    if (endpoint)
        return trace_endpoint(log->trace, endpoint)->name;
    return stretch_is_idle(wait) ? 0 : wait->label;
}

/* Whether the call lies within the wait, and is most of it. */
static bool fits(const struct history *history, const struct stretch *wait, nanos start, nanos end)
{
    const nanos early = slack_of(wait) + EDGE_MAX;
    const nanos late = history_slack_at_end(history, wait) + EDGE_MAX;
    const nanos surely_waited = wait->end - wait->start - early - late;
    return start >= wait->start - early && end <= wait->end + late &&
           end - start >= surely_waited / 2;
}

/* Whether a task that was in this state throughout cannot have been waiting for the call. */
static bool rules_out(const struct task_log *log, const struct history *history,
                      const struct stretch *stretch, const struct segment *call)
{
    const nanos doubt = slack_of(stretch) + history_slack_at_end(history, stretch);
    const bool is_long = MAX(stretch->end - stretch->start, call->end - call->start) > 2 * doubt;
    if (stretch->step == TASK_RUN)
        return call->end - call->start > 2 * doubt && stretch->carrier != call->thread;
    if (stretch->step != TASK_WAIT || stretch_is_idle(stretch) || !is_long)
        return false;
    if (stretch->wait == TASK_WAIT_NETWORK) {
        const name_id peer = calls_address_of_wait(log, history, stretch);
        const bool is_to_other = peer && peer != trace_endpoint(log->trace, call->peer)->name;
        return is_to_other || !fits(history, stretch, call->start, call->end);
    }
    /* A task that it waits for may make any calls. A library may wait for one in any of these. */
    if (stretch->wait == TASK_WAIT_JOIN || stretch->wait == TASK_WAIT_GROUP)
        return false;
    const bool may_stand_for_call =
        stretch->wait == TASK_WAIT_SELECT || stretch->wait == TASK_WAIT_RECEIVE ||
        stretch->wait == TASK_WAIT_FUTURE || stretch->wait == TASK_WAIT_OTHER;
    return !may_stand_for_call || !fits(history, stretch, call->start, call->end);
}

static bool is_ruled_out(const struct task_log *log, const struct task_request *request,
                         const struct segment *call)
{
    const struct history *history = history_at(log, request->task);
    nanos against = 0;
    EACH_STRETCH (stretch, history, MAX(call->start, request->from), MIN(call->end, request->to))
        if (rules_out(log, history, stretch, call))
            against += nanos_overlap(stretch->start, stretch->end, call->start, call->end);
    return against > (call->end - call->start) / 2;
}

static bool is_replaced(const struct segments *seen, const struct segment *guess)
{
    nanos time = 0;
    VEC_EACH (call, seen)
        time += nanos_overlap(call->start, call->end, guess->start, guess->end);
    return time > (guess->end - guess->start) / 2;
}

static void list_seen_calls(const struct task_log *log, const struct task_request *request,
                            struct segments *seen)
{
    const struct history *history = history_at(log, request->task);
    const struct job *job = &request->kept.job;
    EACH_STRETCH (wait, history, request->from, request->to) {
        const struct past_call *call = calls_of_wait(log, history, wait);
        if (!call || !fits(history, wait, call->start, call->end))
            continue;
        /* The edges of a request that only its task shows are no better than the wait's. */
        const nanos start = request->is_own ? MAX(call->start, job->start) : call->start;
        const nanos end = request->is_own ? MIN(call->end, job->end) : call->end;
        if (start >= job->taken && end <= job->end)
            segments_add(seen, &(struct segment){start, end, .thread = history->kept_as,
                                                 .peer = call->peer, .answerer = call->answerer,
                                                 .stack = wait->stack, .kind = SEGMENT_CALL});
    }
}

/* The wait's stack says more than that of a thread in its scheduler. */
static void place_call(const struct history *history, struct segment *call)
{
    const struct stretch *wait =
        history_stretch_at(history, call->start + (call->end - call->start) / 2);
    const bool is_for_others =
        wait && (wait->wait == TASK_WAIT_JOIN || wait->wait == TASK_WAIT_GROUP);
    if (wait && wait->step == TASK_WAIT && wait->stack && !stretch_is_idle(wait) &&
        !(is_for_others && call->stack) && fits(history, wait, call->start, call->end))
        call->stack = wait->stack;
}

void calls_correct(const struct task_log *log, struct task_request *request)
{
    struct segments *segments = &request->kept.segments;
    struct segments seen = {0};
    list_seen_calls(log, request, &seen);
    size_t kept = 0;
    VEC_EACH (segment, segments) {
        const bool is_guess = segment->kind == SEGMENT_CALL && !segment->total_time;
        if (is_guess && (is_replaced(&seen, segment) || is_ruled_out(log, request, segment)))
            continue;
        if (is_guess)
            place_call(history_at(log, request->task), segment);
        segments->items[kept++] = *segment;
    }
    segments->count = kept;
    VEC_EACH (call, &seen)
        segments_add(segments, call);
    VEC_FREE(&seen);
}
