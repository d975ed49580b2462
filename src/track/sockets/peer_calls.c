/* A thread that has one request open makes its calls for that request. Any other call joins a
 * chain, which a request may claim later. */
#include "track/sockets/peer_calls.h"

#include <errno.h>

#include "track/sockets/chains.h"
#include "track/sockets/connects.h"
#include "track/sockets/deliveries.h"
#include "track/sockets/endpoints.h"
#include "track/sockets/identities.h"
#include "track/sockets/lags.h"
#include "track/sockets/ledger.h"
#include "track/sockets/limits.h"
#include "track/sockets/messages.h"
#include "track/sockets/work.h"

/* A shorter stretch before a call is only the hand-over from the call before. */
#define LIMIT_MIN MILLISECOND
/* A call's own segments are its work, its limit and itself. */
#define SEGMENTS_OF_A_CALL 3

/* The request that the connection's latest call is surely for; or NULL. */
static struct request *sure_request(const struct sockets *sockets, const struct outgoing *outgoing)
{
    struct connection *served = sockets_open_request(sockets, outgoing->made_for);
    return served && outgoing->certain ? &served->request : NULL;
}

/* Adds a segment of the connection's latest call to its request, or else to its chain. */
static void add_segment(struct sockets *sockets, const struct outgoing *outgoing,
                        struct segment segment)
{
    struct request *request = sure_request(sockets, outgoing);
    segment.inferred |= !request;
    if (request)
        segments_add(&request->segments, &segment);
    else
        chains_add(sockets, outgoing->chain, &segment);
}

/* A job does not wait its turn behind its own calls. */
static void add_limit(struct sockets *sockets, struct outgoing *outgoing)
{
    const struct request *request = sure_request(sockets, outgoing);
    const struct segments *own = request ? &request->segments : &outgoing->chain->segments;
    struct segment limit = outgoing->limit;
    outgoing->limit = (struct segment){0};
    for (size_t back = 1; back <= MIN(own->count, SEGMENTS_OF_A_CALL); back++)
        if (own->items[own->count - back].kind == SEGMENT_CALL)
            limit.start = MAX(limit.start, own->items[own->count - back].end);
    if (limit.end - limit.start >= LIMIT_MIN)
        add_segment(sockets, outgoing, limit);
}

static void add_network_waits(struct sockets *sockets, struct connection *connection)
{
    const struct outgoing *outgoing = &connection->outgoing;
    struct delivery *delivery = &connection->delivery;
    deliveries_settle(delivery);
    VEC_EACH (wait, &delivery->waits) {
        wait->start = MAX(wait->start, outgoing->call.start);
        wait->end = MIN(wait->end, outgoing->call.end);
        wait->thread = outgoing->call.thread;
        wait->peer = outgoing->call.peer;
        add_segment(sockets, outgoing, *wait);
    }
    deliveries_on_read(delivery, (struct arrival){0});
}

static void end_call(struct sockets *sockets, const struct task *task,
                     struct connection *connection, struct arrival answer)
{
    struct outgoing *outgoing = &connection->outgoing;
    struct socket_thread *thread = sockets_thread(sockets, task->id);
    const bool has_kept_to_it =
        outgoing->call.thread == task->id && thread->current.serial == outgoing->made_for.serial;
    outgoing->certain &= has_kept_to_it && sockets_open_request(sockets, outgoing->made_for);
    if (outgoing->state == CALL_STATE_SENT) {
        connection->awaits_at_once = outgoing->awaited;
        messages_note(sockets, connection->endpoint, outgoing->bytes, true);
    }
    outgoing->state = CALL_STATE_ANSWERED;
    outgoing->call.end = MAX(answer.time, outgoing->last_send);
    /* The later parts of an answer may be read with no arrival of their own. */
    if (answer.answerer)
        outgoing->call.answerer = answer.answerer;
    if (!connection->endpoint)
        endpoints_name_peer(sockets, connection, answer.service);
    outgoing->call.peer = endpoints_of(sockets, task, connection);
    ledger_note_call(sockets, connection);
    limits_on_call_end(sockets, connection);
    add_limit(sockets, outgoing);
    add_network_waits(sockets, connection);
    add_segment(sockets, outgoing, outgoing->call);
    chains_note_answer(thread, outgoing->chain, outgoing->last_send, sockets->now);
    work_turn_to_call(sockets, task, outgoing->made_for, outgoing->certain);
    thread->last_input = INPUT_ANSWER;
}

static void begin_call(struct sockets *sockets, const struct task *task,
                       struct connection *connection, enum call_state state,
                       bool has_just_connected)
{
    struct socket_thread *thread = sockets_thread(sockets, task->id);
    const struct connection *served = sockets_open_request(sockets, thread->current);
    const bool has_one_request = served && !served->request.answered && thread->unanswered == 1;
    const bool is_on_request = has_one_request || (served && !thread->released);
    struct outgoing *outgoing = &connection->outgoing;
    const bool follows_answer = thread->last_input == INPUT_ANSWER && thread->answers.count &&
                                VEC_LAST(&thread->answers)->chain == outgoing->chain;
    struct call_chain *chain =
        has_just_connected ? chains_for_call_after_connect(thread) : chains_for_next_call(thread);
    peer_calls_forget(sockets, connection);
    *outgoing =
        (struct outgoing){.state = state,
                          .call = {.start = sockets->now, .thread = task->id, .kind = SEGMENT_CALL},
                          .last_send = sockets->now,
                          .chain = chain,
                          .made_for = is_on_request ? thread->current : (struct request_ref){0},
                          .certain = has_one_request,
                          .follows_answer = follows_answer};
    if (!has_one_request || !thread->working_since)
        add_segment(sockets, outgoing,
                    segment_of_work(task->id, work_free_since(thread), sockets->now));
    outgoing->limit = limits_on_call(sockets, task, connection);
    thread->last_call = connection->id;
}

void peer_calls_forget(struct sockets *sockets, struct connection *connection)
{
    limits_on_call_end(sockets, connection);
    chains_release(connection->outgoing.chain);
    connection->outgoing.chain = NULL;
}

void peer_calls_on_connect(struct sockets *sockets, const struct task *task,
                           struct connection *connection)
{
    begin_call(sockets, task, connection, CALL_STATE_CONNECTING, false);
}

void peer_calls_on_connected(struct sockets *sockets, const struct task *task,
                             struct connection *connection, int64_t result)
{
    if (connection->outgoing.state != CALL_STATE_CONNECTING || result == -EINPROGRESS)
        return;
    connects_on_result(sockets, task, connection, result);
    connection->outgoing.call.is_handshake = result == 0;
    end_call(sockets, task, connection, (struct arrival){.time = sockets->now});
}

void peer_calls_withdraw_connect(struct sockets *sockets, const struct task *task,
                                 struct connection *connection)
{
    struct socket_thread *thread = sockets_thread(sockets, task->id);
    connection->outgoing.state = CALL_STATE_NONE;
    /* What the thread does next, it still does on the answer that the connect was made on. */
    chains_withdraw_call(thread, connection->outgoing.chain);
}

void peer_calls_on_time_out(struct sockets *sockets, const struct task *task,
                            struct connection *connection)
{
    if (connection->outgoing.last_send >= sockets->trusted_from)
        end_call(sockets, task, connection,
                 (struct arrival){.time = sockets_thread(sockets, task->id)->woken});
}

/* A connect that did not block is known to be over when the first send comes. */
static void send_after_connecting(struct sockets *sockets, const struct task *task,
                                  struct connection *connection)
{
    const nanos woken = sockets_thread(sockets, task->id)->woken;
    const nanos connected = connects_on_first_send(sockets, connection);
    connection->outgoing.call.is_handshake = true;
    end_call(sockets, task, connection,
             (struct arrival){.time = connected ? connected
                                                : MAX(woken, connection->outgoing.call.start)});
    begin_call(sockets, task, connection, CALL_STATE_SENT, true);
}

/* Another send comes before any answer. The connection may be shared, with calls that wait in line,
 * so it takes evidence that nobody waits for the last message. */
static bool got_no_answer(struct sockets *sockets, const struct connection *connection)
{
    const struct outgoing *outgoing = &connection->outgoing;
    const bool is_upload = outgoing->bytes >= PACKET_BYTES || connection->found_full;
    /* A datagram that is sent again asks the same once more. */
    if (is_upload || connection->transport == TRANSPORT_UDP ||
        sockets->now - outgoing->last_send < PAUSE_MIN)
        return false;
    if (connection->awaits_at_once)
        return !outgoing->awaited;
    if (!sockets_thread(sockets, outgoing->call.thread)->serves_many)
        return true;
    const struct connection *served = sockets_open_request(sockets, outgoing->made_for);
    const bool has_gone_on = outgoing->made_for.serial && (!served || served->request.answered);
    return has_gone_on && (outgoing->certain || outgoing->follows_answer);
}

static bool continues_call(struct sockets *sockets, struct connection *connection)
{
    const struct outgoing *outgoing = &connection->outgoing;
    if (outgoing->state != CALL_STATE_SENT || outgoing->needs_no_answer ||
        outgoing->last_send < sockets->trusted_from)
        return false;
    if (!got_no_answer(sockets, connection))
        return !outgoing->certain || sockets_open_request(sockets, outgoing->made_for);
    messages_note(sockets, connection->endpoint, outgoing->bytes, false);
    limits_on_no_call(sockets, connection);
    return false;
}

void peer_calls_on_send(struct sockets *sockets, const struct task *task,
                        struct connection *connection)
{
    struct outgoing *outgoing = &connection->outgoing;
    if (outgoing->state == CALL_STATE_CONNECTING)
        send_after_connecting(sockets, task, connection);
    else if (!continues_call(sockets, connection))
        begin_call(sockets, task, connection, CALL_STATE_SENT, false);
    outgoing->last_send = sockets->now;
    outgoing->round = sockets_thread(sockets, task->id)->round;
    sockets_thread(sockets, task->id)->pauses.failed = 0;
    deliveries_on_send(&connection->delivery, sockets->now);
}

void peer_calls_on_sent(struct sockets *sockets, const struct task *task,
                        struct connection *connection, uint64_t bytes)
{
    struct outgoing *outgoing = &connection->outgoing;
    const bool is_first = outgoing->state == CALL_STATE_SENT && !outgoing->bytes;
    outgoing->bytes += bytes;
    deliveries_on_sent(&connection->delivery, bytes, sockets->now);
    if (!is_first || !messages_needs_no_answer(sockets, connection->endpoint, bytes))
        return;
    outgoing->needs_no_answer = true;
    limits_on_call_end(sockets, connection);
    /* What the thread does next, it still does on the answer before. */
    if (outgoing->follows_answer)
        chains_note_answer(sockets_thread(sockets, task->id), outgoing->chain, 0, sockets->now);
}

void peer_calls_on_read(struct sockets *sockets, const struct task *task,
                        struct connection *connection)
{
    struct outgoing *outgoing = &connection->outgoing;
    const struct socket_thread *thread = sockets_thread(sockets, task->id);
    outgoing->awaited |= outgoing->call.thread == task->id && outgoing->round == thread->round &&
                         thread->slept < outgoing->last_send;
}

static bool is_open(const struct sockets *sockets, const struct outgoing *outgoing)
{
    const bool awaits_answer = outgoing->state == CALL_STATE_SENT && !outgoing->needs_no_answer;
    return (awaits_answer || outgoing->state == CALL_STATE_CONNECTING) &&
           outgoing->last_send >= sockets->trusted_from;
}

bool peer_calls_is_open(const struct sockets *sockets, const struct task *task,
                        const struct connection *connection)
{
    return connection->role == SOCKET_CALLING && is_open(sockets, &connection->outgoing) &&
           connection->outgoing.call.thread == task->id;
}

void peer_calls_on_sleep(struct sockets *sockets, const struct task *task)
{
    struct socket_thread *thread = sockets_thread(sockets, task->id);
    struct connection *calling = sockets->connections.items[thread->last_call];
    chains_forget_answers(thread);
    lags_on_sleep(thread);
    /* Where an event loop sleeps says nothing of any one call. */
    if (!calling || (thread->serves_many && task->call.family == CALL_EPOLL))
        return;
    if (peer_calls_is_open(sockets, task, calling) && !calling->outgoing.call.stack)
        calling->outgoing.call.stack = task->open.stack;
}

/* Where one thread reads a request and another answers it, only the send shows which that is. */
static void name_answerer(const struct sockets *sockets, const struct connection *connection,
                          struct arrival *answer)
{
    const struct connection *far =
        answer->answerer ? NULL : identities_far_end(sockets, connection);
    if (!far || far->role != SOCKET_SERVED || !far->request.answered)
        return;
    answer->answerer = far->request.job.thread;
    answer->service = far->endpoint;
}

void peer_calls_on_answer(struct sockets *sockets, const struct task *task,
                          struct connection *connection)
{
    struct socket_thread *thread = sockets_thread(sockets, task->id);
    const struct outgoing *outgoing = &connection->outgoing;
    struct arrival answer = sockets_take_unread(sockets, connection);
    const bool in_this_round = thread->woken > MAX(outgoing->last_send, outgoing->call.end);
    thread->other_input = true;
    if (outgoing->state == CALL_STATE_NONE || outgoing->last_send < sockets->trusted_from) {
        thread->last_input = INPUT_OTHER;
        return;
    }
    const bool is_rest_of_answer =
        !answer.time && outgoing->state == CALL_STATE_ANSWERED && !in_this_round;
    if (is_rest_of_answer)
        answer = (struct arrival){.time = outgoing->call.end};
    else if (answer.time < outgoing->last_send)
        answer = (struct arrival){.time = in_this_round ? thread->woken : sockets->now};
    name_answerer(sockets, connection, &answer);
    end_call(sockets, task, connection, answer);
}

void peer_calls_on_hang_up(struct sockets *sockets, const struct task *task,
                           struct connection *connection)
{
    struct outgoing *outgoing = &connection->outgoing;
    if (outgoing->state != CALL_STATE_ANSWERED) {
        if (!outgoing->needs_no_answer)
            peer_calls_on_answer(sockets, task, connection);
        return;
    }
    /* The close may be what ends the answer, so the thread acts on the answer now. But it may as
     * well end a connection that has long been idle, so the call is no longer for it. */
    struct socket_thread *thread = sockets_thread(sockets, task->id);
    chains_note_answer(thread, outgoing->chain, outgoing->last_send, sockets->now);
    work_turn_to_call(sockets, task, outgoing->made_for, outgoing->certain);
    thread->last_input = INPUT_ANSWER;
    thread->other_input = true;
}

void peer_calls_on_close(struct sockets *sockets, const struct task *task,
                         struct connection *connection)
{
    const struct socket_thread *thread = sockets_thread(sockets, task->id);
    connects_on_close(sockets, connection);
    /* If the thread has not slept since, this was a last message that needed no answer. */
    if (!is_open(sockets, &connection->outgoing) || thread->woken <= connection->outgoing.last_send)
        return;
    end_call(sockets, task, connection, (struct arrival){.time = thread->woken});
}

/* The thread that has the call's request, if its peer is recorded too; or 0. */
static thread_id due_to_answer(const struct sockets *sockets, const struct connection *connection)
{
    const struct connection *far = identities_far_end(sockets, connection);
    if (connection->unread.time)
        return connection->unread.answerer;
    if (!far || far->role != SOCKET_SERVED)
        return 0;
    if (far->request.serial && !far->request.answered)
        return far->request.job.thread;
    return far->unread.time ? far->last_thread : 0;
}

void peer_calls_finish(struct sockets *sockets, struct connection *connection)
{
    struct outgoing *outgoing = &connection->outgoing;
    struct connection *served = sockets_open_request(sockets, outgoing->made_for);
    if (!served || !is_open(sockets, outgoing))
        return;
    const struct task *sender = sockets->tasks->all.items[outgoing->call.thread];
    outgoing->call.end = connection->unread.time ? connection->unread.time : sockets->now;
    outgoing->call.peer = endpoints_of(sockets, sender, connection);
    outgoing->call.answerer = due_to_answer(sockets, connection);
    add_limit(sockets, outgoing);
    connects_on_end(sockets, connection);
    add_network_waits(sockets, connection);
    add_segment(sockets, outgoing, outgoing->call);
    chains_give(outgoing->chain, outgoing->last_send, &served->request);
}
