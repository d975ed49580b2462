/* A call that blocks on one socket says what it waits for. A poll does not, so its reason comes
 * from the data whose arrival woke it, or else from the first descriptor that the thread then uses.
 * Until that is known the wait's slice is held back. */
#include "track/sockets/wait_reasons.h"

#include "track/sockets/arrivals.h"
#include "track/sockets/connections.h"
#include "track/sockets/datagrams.h"
#include "track/sockets/endpoints.h"
#include "track/sockets/messages.h"
#include "track/sockets/network.h"
#include "track/sockets/pauses.h"
#include "track/sockets/peer_calls.h"
#include "track/sockets/requests.h"

static bool blocks_on_descriptor(const struct open_call *call)
{
    return call->name && call->has_arguments && action_may_await_other_end(call->action);
}

static struct connection *blocking_connection(const struct sockets *sockets,
                                              const struct task *task)
{
    if (!blocks_on_descriptor(&task->call))
        return NULL;
    struct connection *connection = connections_at(sockets, task, (int32_t)task->call.first);
    /* A listener's descriptor may have been closed by exec, and now be something else's. */
    if (connection && connection->role == SOCKET_LISTENING && task->call.action != ACTION_ACCEPT)
        connection = NULL;
    if (!connection && task->call.action == ACTION_SPLICE)
        return connections_at(sockets, task, task->call.other);
    return connection;
}

static reason_id reason_of_call(struct sockets *sockets, const struct task *task)
{
    const struct connection *connection = blocking_connection(sockets, task);
    if (!connection && blocks_on_descriptor(&task->call) && task->call.action == ACTION_ACCEPT)
        return reasons_add(&sockets->trace->reasons, (struct reason){.kind = REASON_CLIENT});
    return endpoints_reason(sockets, connection);
}

/* The connection of the open call that a thread which serves nobody else has last made; or NULL. */
static const struct connection *awaited_call(const struct sockets *sockets, const struct task *task,
                                             const struct socket_thread *thread)
{
    const struct connection *calling = sockets->connections.items[thread->last_call];
    if (!calling || thread->serves_many)
        return NULL;
    return peer_calls_is_open(sockets, task, calling) ? calling : NULL;
}

/* The connection that a wait can only have been for, if the thread has nothing else in hand. An
 * event loop is idle whatever holds its sockets. */
static const struct connection *only_connection(const struct sockets *sockets,
                                                const struct task *task,
                                                const struct socket_thread *thread)
{
    const struct connection *blocking = blocking_connection(sockets, task);
    if (blocking && blocking->role == SOCKET_SERVED && task->call.action == ACTION_RECEIVE)
        return NULL;
    if (!call_polls(&task->call))
        return blocking;
    if (thread->serves_many && (call_is_in(&task->call, CALL_EPOLL) || thread->unanswered > 1))
        return NULL;
    const struct connection *calling = sockets->connections.items[thread->last_call];
    const bool is_in_call = calling && peer_calls_is_open(sockets, task, calling);
    if (is_in_call && (calling->outgoing.certain || !thread->serves_many))
        return calling;
    const struct connection *served = sockets_open_request(sockets, thread->current);
    const bool is_answering = served && !thread->unanswered && served->found_full;
    const bool has_room_again = served && served->delivery.woke_at > task->open.start;
    return is_answering && has_room_again && served->delivery.backlog ? served : NULL;
}

static bool lacks_reason(const struct slice *slice)
{
    return slice->state == STATE_WAITING && !slice->reason;
}

/* A client often polls with a time limit, and again when that expires. Those polls prove to have
 * been for the call only if its answer comes, and comes after them. Without this,
 * curl and git are said to wait for a time-out. */
static void explain_polls(struct sockets *sockets, struct task *task,
                          const struct connection *calling)
{
    const struct socket_thread *thread = sockets_thread(sockets, task->id);
    const nanos answered = calling->unread.time ? calling->unread.time : thread->woken_by_data;
    const nanos since = MAX(calling->outgoing.last_send, thread->polls_since);
    VEC_EACH (wait, &task->held) {
        const bool is_during_call = wait->start >= since && wait->start < answered;
        if (!is_during_call || !lacks_reason(wait) || wait->waker)
            continue;
        const reason_id held = network_reason(sockets, calling, wait->start, wait->end);
        wait->reason = held ? held : endpoints_reason(sockets, calling);
    }
}

void wait_reasons_defer(struct sockets *sockets, struct task *task)
{
    const struct socket_thread *thread = sockets_thread(sockets, task->id);
    if (!thread->polls_since || !awaited_call(sockets, task, thread))
        wait_reasons_settle(sockets, task, NULL);
}

void wait_reasons_settle(struct sockets *sockets, struct task *task,
                         const struct connection *connection)
{
    if (!task->awaiting_reason)
        return;
    struct socket_thread *thread = sockets_thread(sockets, task->id);
    if (connection && thread->polls_since && connection == awaited_call(sockets, task, thread))
        explain_polls(sockets, task, connection);
    thread->polls_since = 0;
    VEC_EACH (wait, &task->held) {
        /* Data that came after the wake-up did not cause it. */
        const bool may_be_cause = connection && connection->unread.time <= wait->end;
        if (may_be_cause && wait->start == thread->undecided && lacks_reason(wait))
            wait->reason = endpoints_reason(sockets, connection);
    }
    task->awaiting_reason = pauses_awaits_retry(sockets, thread);
    thread_track_send_held(sockets->tracks, task);
}

void wait_reasons_on_sleep(struct sockets *sockets, struct task *task)
{
    if (task->open.flags & SLICE_UNINTERRUPTIBLE || !task->made_calls)
        return;
    if (call_polls(&task->call))
        wait_reasons_defer(sockets, task);
    else
        wait_reasons_settle(sockets, task, NULL);
    struct socket_thread *thread = sockets_thread(sockets, task->id);
    thread->delivered = thread->woken = 0;
    thread->slept = task->open.start;
    const bool reads = blocks_on_descriptor(&task->call) && task->call.action == ACTION_RECEIVE;
    /* A thread that sleeps in a read has finished a round, as one that polls has. */
    thread->round += reads;
    if (reads || call_polls(&task->call))
        thread->turned_away = task->open.start;
    struct connection *awaited = blocking_connection(sockets, task);
    if (awaited)
        awaited->found_empty = true;
    /* A thread that serves one connection may poll that, when a read has found nothing. */
    if (call_is_in(&task->call, CALL_POLL) && !thread->serves_many)
        awaited = sockets->connections.items[thread->found_empty];
    if (reads || call_polls(&task->call)) {
        requests_on_sleep(sockets, task);
        if (awaited && awaited->role == SOCKET_SERVED)
            messages_on_sleep(sockets, task, awaited);
    }
    peer_calls_on_sleep(sockets, task);
}

/* Where calls are not traced, a wait with no stack turns out to be a poll if data ends it. */
static void end_unnamed_wait(struct sockets *sockets, struct task *task, const struct event *waking,
                             nanos time)
{
    const reason_id reason = arrivals_explain(sockets, waking);
    if (!reason || task->open.reason)
        return;
    struct socket_thread *thread = sockets_thread(sockets, task->id);
    task->open.reason = reason;
    thread->round++;
    thread->polled = thread->turned_away = task->open.start;
    thread->released = thread->released ? thread->released : task->open.start;
    thread->woken = thread->woken_by_data = time;
    thread->last_input = INPUT_NONE;
    thread->other_input = false;
    requests_on_sleep(sockets, task);
}

void wait_reasons_on_wake(struct sockets *sockets, struct task *task, const struct event *waking,
                          nanos time)
{
    if (sockets->lacks_calls && waking && !task->call.name && task->made_calls)
        end_unnamed_wait(sockets, task, waking, time);
    const bool polls = call_polls(&task->call);
    pauses_on_wake(sockets, task, waking, time);
    if (task->open.flags & SLICE_UNINTERRUPTIBLE || (!polls && !blocks_on_descriptor(&task->call)))
        return;
    struct socket_thread *thread = sockets_thread(sockets, task->id);
    const reason_id arrived = waking && polls ? arrivals_explain(sockets, waking) : 0;
    const reason_id plain = polls ? arrived : reason_of_call(sockets, task);
    const reason_id held =
        network_reason(sockets, only_connection(sockets, task, thread), task->open.start, time);
    const reason_id known = held ? held : plain;
    const reason_id reason = known ? known : datagrams_reason_of_resolver(sockets, task);
    thread->woken = time;
    thread->undecided = task->open.start;
    thread->woken_by_data = waking && waking->context != CONTEXT_HARDIRQ ? time : 0;
    if (!polls || !awaited_call(sockets, task, thread))
        thread->polls_since = 0;
    else if (!thread->polls_since)
        thread->polls_since = task->open.start;
    task->awaiting_reason = !reason || thread->polls_since || pauses_awaits_retry(sockets, thread);
    if (reason && !task->open.reason)
        task->open.reason = reason;
    if (reasons_get(&sockets->trace->reasons, arrived).kind == REASON_CLIENT)
        thread->expects = arrived;
}

void wait_reasons_finish(struct sockets *sockets, struct task *task)
{
    if (task->open.state != STATE_WAITING || task->open.flags & SLICE_UNINTERRUPTIBLE ||
        task->open.reason)
        return;
    const struct connection *connection = blocking_connection(sockets, task);
    const bool has_its_answer = connection && connection->role == SOCKET_CALLING &&
                                connection->outgoing.state == CALL_STATE_ANSWERED;
    if (call_polls(&task->call))
        task->open.reason = sockets_thread(sockets, task->id)->expects;
    else if (!has_its_answer)
        task->open.reason = reason_of_call(sockets, task);
}
