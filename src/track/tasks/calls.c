#include "track/tasks/calls.h"

#include "track/tasks/histories.h"

/* A task begins to wait this soon after its call is sent, and goes on this soon after the answer,
 * if nothing else has its thread. */
#define EDGE_MAX MILLISECOND
#define SERIES_POLLS 3
#define CHILDREN_DEPTH_MAX 4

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

/* The calls that a request's tasks were seen to make. */
struct call_search {
    const struct task_log *log;
    const struct holders *holders;
    const struct task_request *request;
    struct segments calls, in_series;
    struct segments accounted; /* times in which the request can have had no others */
};

static void add_call(struct call_search *search, const struct history *history,
                     const struct stretch *wait, const struct past_call *call, bool is_inferred)
{
    const struct job *job = &search->request->kept.job;
    /* The edges of a request that only its task shows are no better than the wait's. */
    const bool is_cut = search->request->is_own;
    const nanos start = is_cut ? MAX(call->start, job->start) : call->start;
    const nanos end = is_cut ? MIN(call->end, job->end) : call->end;
    if (start >= job->taken && end <= job->end)
        segments_add(is_inferred ? &search->in_series : &search->calls,
                     &(struct segment){start, end, .thread = history->kept_as, .peer = call->peer,
                                       .answerer = call->answerer, .stack = wait->stack,
                                       .kind = SEGMENT_CALL, .inferred = is_inferred});
}

static bool is_like(const struct stretch *wait, const struct stretch *other)
{
    return stretch_waits_for(other, TASK_WAIT_NETWORK) && other->stack == wait->stack;
}

/* Whether poll after poll finds the task in a new wait at one place, as in a loop of quick calls.
 */
static bool is_in_series(const struct history *history, const struct stretch *wait)
{
    const size_t place = (size_t)(wait - history->stretches.items);
    const size_t end = MIN(place + SERIES_POLLS, history->stretches.count);
    size_t like = 0;
    for (size_t i = place + 1 - MIN(place + 1, SERIES_POLLS); i < end; i++)
        like += is_like(wait, &history->stretches.items[i]);
    return wait->slack_ms && wait->stack && like >= SERIES_POLLS &&
           wait->end - wait->start <= slack_of(wait) + history_slack_at_end(history, wait);
}

/* Between the polls it made more such calls. A pool gives a task back the connection that it has
 * just returned, as a rule, and otherwise another's calls on that one are as many and as long. */
static void add_series(struct call_search *search, const struct history *history,
                       const struct stretch *wait)
{
    const struct past_call *call = NULL;
    for (nanos time = wait->end;
         (call = ledger_call_before(search->log->sockets, wait->connection.number, time)) &&
         call->start >= wait->start;
         time = call->start)
        add_call(search, history, wait, call, true);
    VEC_PUSH(&search->accounted, (struct segment){wait->start, .end = wait->end});
}

static void find_calls(struct call_search *search, history_id task, nanos from, nanos to,
                       int depth);

/* A request's calls are those of the tasks that it starts and waits for too, but not those of
 * whoever else holds it up. */
// NOLINTNEXTLINE(misc-no-recursion): bounded by `depth`
static void find_calls_of_children(struct call_search *search, history_id task,
                                   const struct stretch *wait, int depth)
{
    struct wait_parts parts = {0};
    holders_divide(search->holders, task, wait, &parts);
    VEC_EACH (part, &parts) {
        const struct history *holder = history_at(search->log, part->holder.task);
        const bool is_child = holder->creator == task || wait->wait == TASK_WAIT_JOIN ||
                              wait->wait == TASK_WAIT_GROUP;
        if (!holder->kept_as)
            continue;
        if (!is_child || stretch_waits_for_lock(wait))
            VEC_PUSH(&search->accounted, (struct segment){part->start, .end = part->end});
        else if (depth < CHILDREN_DEPTH_MAX)
            find_calls(search, part->holder.task, part->start, part->end, depth + 1);
    }
    VEC_FREE(&parts);
}

// NOLINTNEXTLINE(misc-no-recursion): bounded by `depth`
static void find_calls(struct call_search *search, history_id task, nanos from, nanos to, int depth)
{
    const struct history *history = history_at(search->log, task);
    EACH_STRETCH (wait, history, from, to) {
        const struct past_call *call = calls_of_wait(search->log, history, wait);
        if (stretch_waits_for_task(wait))
            find_calls_of_children(search, task, wait, depth);
        else if (call && is_in_series(history, wait))
            add_series(search, history, wait);
        else if (call && fits(history, wait, call->start, call->end))
            add_call(search, history, wait, call, false);
    }
}

static bool is_mostly_within(const struct segments *others, const struct segment *call)
{
    nanos time = 0;
    VEC_EACH (other, others)
        time += nanos_overlap(other->start, other->end, call->start, call->end);
    return time > (call->end - call->start) / 2;
}

/* The wait's stack says more than that of a thread in its scheduler. */
static void place_call(const struct history *history, struct segment *call)
{
    const struct stretch *wait =
        history_stretch_at(history, call->start + (call->end - call->start) / 2);
    const bool is_placed = wait && wait->step == TASK_WAIT && wait->stack && !stretch_is_idle(wait);
    if (is_placed && fits(history, wait, call->start, call->end))
        call->stack = wait->stack;
}

void calls_correct(const struct task_log *log, const struct holders *holders,
                   struct task_request *request)
{
    struct segments *segments = &request->kept.segments;
    struct call_search search = {log, holders, .request = request};
    find_calls(&search, request->task, request->from, request->to, 0);
    size_t kept = 0;
    VEC_EACH (segment, segments) {
        const bool is_guess = segment->kind == SEGMENT_CALL && !segment->total_time;
        if (is_guess &&
            (is_mostly_within(&search.calls, segment) ||
             is_mostly_within(&search.accounted, segment) || is_ruled_out(log, request, segment)))
            continue;
        if (is_guess)
            place_call(history_at(log, request->task), segment);
        segments->items[kept++] = *segment;
    }
    segments->count = kept;
    VEC_EACH (call, &search.calls)
        segments_add(segments, call);
    VEC_EACH (call, &search.in_series)
        segments_add(segments, call);
    VEC_FREE(&search.calls);
    VEC_FREE(&search.in_series);
    VEC_FREE(&search.accounted);
}
