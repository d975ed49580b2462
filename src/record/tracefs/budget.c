/* The program earns credit as time passes, and each event costs some. The recording is in one of
 * these states, and goes down the list when the credit runs out:
 *
 *     everything      with system calls
 *     sockets         without them. A server on TCP starts here, unless it shows that it needs more
 *     held open       the credit is spent, but a slow request is open or the program stands still
 *     left out        nothing but the lives of threads, until there is credit for another window
 *
 * While detail is left out, the events of a server's sockets stay on, so that every request is
 * counted. That ends for good if they alone are too dear, since a count with a gap is of no use.
 *
 * A program that is no server on TCP skips the second, since its calls are all that explains it.
 *
 * Invariant: the credit never passes CREDIT_MAX for each busy CPU, so a long calm does not pay for
 * a long storm. */
#include "record/tracefs/budget.h"

#include "base/invariant.h"

/* Of each CPU that the program keeps busy, and of one at least. Samples, and colder caches, take
 * the rest of a tenth. */
#define SHARE 0.065
/* For what can be done without: the system calls of a server, and the counts in top's list. */
#define SMALL_SHARE 0.03
/* The sockets' events may take this much of it, and a burst of them this much more. */
#define COUNTING_SHARE 0.04
#define COUNTING_DEBT_MAX (15 * MILLISECOND)
#define CREDIT_MAX (60 * MILLISECOND)
/* A window begins with about this much. It varies, or it could keep step with the program. */
#define WINDOW_CREDIT (10 * MILLISECOND)
/* To switch system calls on takes a tenth of a second, so their windows are fewer and longer. */
#define CALLS_WINDOW_TIMES 3
#define WINDOW_MIN (60 * MILLISECOND)
/* A connection that waits by design would hold a window open for ever. */
#define DEBT_MAX (100 * MILLISECOND)
#define SLOW_REQUEST_MIN (15 * MILLISECOND)
/* With system calls a request makes about this many times the events. */
#define CALLS_COST_TIMES 3
#define CALM_MIN SECOND
#define CALM_MAX (64 * SECOND)
/* System calls are traced for this long after the last sign that they are of use. */
#define WANT_LASTS (60 * SECOND)
#define BUSY_SMOOTHING (SECOND / 2)
/* Requests on a Unix socket are taken to go on for this long after its last use. */
#define UNIX_USE_LASTS SECOND

/* What the kernel takes to write each, as measured in saturated servers. A switch or a wake-up
 * finds the caches cold in one that has a process for each client, as PostgreSQL does. A send on
 * loopback also pays for an arrival at its client, which the filter throws away. */
static nanos cost_of(const struct event *event)
{
    switch (event->kind) {
    case EVENT_SWITCH:
        return 1200;
    case EVENT_WAKING:
        return 900;
    case EVENT_SENT:
        return 620;
    case EVENT_STACK:
        return 8000;
    /* Packets are traced for the whole machine. Only a read shows that one was the program's, so
     * it pays for them, and a busy neighbour cannot spend a quiet server's credit. */
    case EVENT_RECEIVED:
        return 640;
    case EVENT_ARRIVAL:
    case EVENT_TCP:
    case EVENT_SAMPLE:
    case EVENT_FRAMES:
    case EVENT_FOUND:
    case EVENT_USAGE:
    case EVENT_MANAGED:
    case EVENT_TASK:
    case EVENT_INTENT:
    case EVENT_INTENT_END:
    case EVENT_RELEASE:
    case EVENT_THREAD:
    case EVENT_SOCKET:
        return 0;
    default:
        return 320;
    }
}

static bool is_own_thread(const struct server_signs *signs, int32_t tid)
{
    return tid > TID_IDLE && map_get(&signs->threads, 0, (uint64_t)tid);
}

/* Switches are traced for the whole machine too, and most needed beside a busy neighbour. */
static bool is_among_neighbours(const struct server_signs *signs, const struct event *event)
{
    return event->kind == EVENT_SWITCH && signs->threads.count &&
           !is_own_thread(signs, event->sched_switch.prev.tid) &&
           !is_own_thread(signs, event->sched_switch.next.tid);
}

/* Sockets say nothing of locks, hand-offs between threads, files, or an event loop's rounds, by
 * which its calls to peers are put down to its requests. */
static bool shows_need_of_calls(const struct budget *budget, const struct event *event)
{
    const struct server_signs *signs = &budget->signs;
    switch (event->kind) {
    case EVENT_RECEIVED:
        return (budget->tracing.has_calls || !event->socket.is_unix) &&
               !map_get(&budget->open.ports, 0, event->socket.local_port);
    case EVENT_SOCKET:
        return event->socket.role == SOCKET_CALLING || event->socket.is_unix;
    case EVENT_WAKING:
        return event->context == CONTEXT_TASK && event->tid != event->task.ref.tid &&
               is_own_thread(signs, event->tid) && is_own_thread(signs, event->task.ref.tid);
    case EVENT_SWITCH:
        return event->sched_switch.leaving == LEAVING_UNINTERRUPTIBLE &&
               is_own_thread(signs, event->sched_switch.prev.tid);
    case EVENT_FORK:
        return true;
    default:
        return false;
    }
}

static void learn(struct budget *budget, const struct event *event)
{
    struct server_signs *signs = &budget->signs;
    const struct socket_facts *socket = &event->socket;
    if (shows_need_of_calls(budget, event))
        signs->calls_wanted = MAX(signs->calls_wanted, event->time);
    if (event->kind == EVENT_SOCKET) {
        signs->listens_on_tcp |= socket->role == SOCKET_LISTENING && !socket->is_unix;
        signs->has_unix_sockets |= socket->is_unix;
    } else if (event->kind == EVENT_RECEIVED || event->kind == EVENT_SENT) {
        if (socket->is_unix && signs->has_unix_sockets)
            signs->unix_used = MAX(signs->unix_used, event->time);
    } else if (event->kind == EVENT_THREAD && !event->task.neighbour) {
        map_put(&signs->threads, 0, (uint64_t)event->tid, 1);
    } else if (event->kind == EVENT_FORK) {
        map_put(&signs->threads, 0, (uint64_t)event->task.ref.tid, 1);
    } else if (event->kind == EVENT_EXIT) {
        map_remove(&signs->threads, 0, (uint64_t)event->tid);
    }
}

/* Returns what the events cost. */
static nanos take_round(struct budget *budget, const struct events *events, nanos length)
{
    nanos cost = 0;
    nanos sampled = 0;
    VEC_EACH (event, events) {
        cost += is_among_neighbours(&budget->signs, event) ? 0 : cost_of(event);
        sampled += event->kind == EVENT_SAMPLE ? event->weight : 0;
        learn(budget, event);
        open_requests_note(&budget->open, event);
    }
    /* Only an accept tells the listen queue from a queue in the program. */
    budget->signs.calls_wanted = MAX(budget->signs.calls_wanted, budget->open.late_first_read);
    const double weight = MIN((double)length / BUSY_SMOOTHING, 1);
    budget->busy_cpus += ((double)sampled / (double)MAX(length, 1) - budget->busy_cpus) * weight;
    return cost;
}

static nanos for_busy_cpus(const struct budget *budget, nanos amount)
{
    return (nanos)((double)amount * MAX(budget->busy_cpus, 1));
}

/* Only a system call says which end of a Unix socket serves. */
static bool do_sockets_suffice(const struct budget *budget, nanos now)
{
    const struct server_signs *signs = &budget->signs;
    const bool uses_unix = signs->unix_used && now - signs->unix_used < UNIX_USE_LASTS;
    return budget->can_do_without_calls && signs->listens_on_tcp && !uses_unix;
}

static bool can_go_on_counting(struct budget *budget, const struct events *events, nanos since,
                               nanos until)
{
    nanos cost = 0;
    VEC_EACH (event, events)
        cost += event->kind == EVENT_RECEIVED || event->kind == EVENT_SENT ? cost_of(event) : 0;
    const nanos earned = for_busy_cpus(budget, (nanos)((double)(until - since) * COUNTING_SHARE));
    budget->counting_debt = MAX(budget->counting_debt + cost - earned, 0);
    return do_sockets_suffice(budget, until) &&
           budget->counting_debt <= for_busy_cpus(budget, COUNTING_DEBT_MAX);
}

static bool choose_calls(struct budget *budget, nanos now)
{
    const bool has_calls = budget->tracing.has_calls;
    if (budget->only_counts)
        return false;
    if (!do_sockets_suffice(budget, now))
        return true;
    if (!budget->signs.calls_wanted || now - budget->signs.calls_wanted > WANT_LASTS)
        return false;
    if (!has_calls)
        return budget->credit > 0 && now - budget->calm_since >= budget->calm_needed;
    if (budget->credit > 0)
        return true;
    budget->calm_needed = CLAMP(2 * budget->calm_needed, CALM_MIN, CALM_MAX);
    /* The cheaper events get the chance to show that they fit. */
    budget->credit = for_busy_cpus(budget, WINDOW_CREDIT / 2);
    return false;
}

static enum detail_level choose_detail(const struct budget *budget, bool is_paying_off, nanos now)
{
    const enum detail_level detail = budget->tracing.detail;
    if (detail == DETAIL_NONE) {
        const nanos variation = (nanos)(map_scramble((uint64_t)budget->since) % WINDOW_CREDIT);
        const nanos wanted = for_busy_cpus(budget, WINDOW_CREDIT / 2 + variation) *
                             (budget->tracing.has_calls ? CALLS_WINDOW_TIMES : 1);
        return budget->credit >= wanted ? DETAIL_WHOLE : DETAIL_NONE;
    }
    if (budget->credit > 0 || (detail == DETAIL_WHOLE && now - budget->since < WINDOW_MIN))
        return DETAIL_WHOLE;
    const bool has_slow_request = budget->credit > -for_busy_cpus(budget, DEBT_MAX) &&
                                  open_requests_any_before(&budget->open, now - SLOW_REQUEST_MIN);
    return is_paying_off || has_slow_request ? DETAIL_SLOW : DETAIL_NONE;
}

struct tracing budget_update(struct budget *budget, const struct events *events, nanos since,
                             nanos until)
{
    const nanos cost = take_round(budget, events, until - since);
    /* A server may be saturated already. Another program gets the time to be thinned first. */
    if (!budget->has_begun) {
        budget->has_begun = budget->tracing.has_calls = true;
        budget->credit = do_sockets_suffice(budget, until) ? WINDOW_CREDIT / 2 : CREDIT_MAX;
        budget->since = until;
    }
    const bool has_dispensable_calls =
        budget->tracing.has_calls && do_sockets_suffice(budget, until);
    const double share = budget->only_counts || has_dispensable_calls ? SMALL_SHARE : SHARE;
    const nanos earned = for_busy_cpus(budget, (nanos)((double)(until - since) * share));
    budget->credit = MIN(budget->credit + earned - cost, for_busy_cpus(budget, CREDIT_MAX));
    const bool is_calm = budget->tracing.detail != DETAIL_NONE &&
                         (double)cost * CALLS_COST_TIMES <= (double)earned * SMALL_SHARE / share;
    if (!is_calm || budget->tracing.has_calls)
        budget->calm_since = until;

    struct tracing next = {.has_calls = choose_calls(budget, until)};
    next.counts = budget->tracing.counts && can_go_on_counting(budget, events, since, until);
    next.detail = choose_detail(budget, cost < earned / 2, until);
    if (next.detail != budget->tracing.detail)
        budget->since = until;
    if (next.detail == DETAIL_NONE || next.has_calls)
        open_requests_forget(&budget->open);
    INVARIANT(next.has_calls || budget->can_do_without_calls);
    return budget->tracing = next;
}

void budget_free(struct budget *budget)
{
    map_free(&budget->signs.threads);
    open_requests_free(&budget->open);
}
