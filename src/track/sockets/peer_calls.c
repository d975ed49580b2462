/* A thread that has one request open makes its calls for that request. Any other call joins a
 * chain, which a request may claim later. */
#include "track/sockets/peer_calls.h"

#include <errno.h>

#include "track/sockets/chains.h"
#include "track/sockets/endpoints.h"
#include "track/sockets/limits.h"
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

static void end_call(struct sockets *sockets, const struct task *task,
                     struct connection *connection, struct arrival answer)
{
    struct outgoing *outgoing = &connection->outgoing;
    struct socket_thread *thread = sockets_thread(sockets, task->id);
    const bool has_kept_to_it =
        outgoing->call.thread == task->id && thread->current.serial == outgoing->made_for.serial;
    outgoing->certain &= has_kept_to_it && sockets_open_request(sockets, outgoing->made_for);
    outgoing->state = CALL_STATE_ANSWERED;
    outgoing->call.end = MAX(answer.time, outgoing->last_send);
    /* The later parts of an answer may be read with no arrival of their own. */
    if (answer.answerer)
        outgoing->call.answerer = answer.answerer;
    if (!connection->endpoint)
        endpoints_name_peer(sockets, connection, answer.service);
    outgoing->call.peer = endpoints_of(sockets, task, connection);
    limits_on_call_end(sockets, connection);
    add_limit(sockets, outgoing);
    add_segment(sockets, outgoing, outgoing->call);
    chains_note_answer(thread, outgoing->chain, outgoing->last_send);
    work_turn_to_call(sockets, task, outgoing->made_for, outgoing->certain);
    thread->last_input = INPUT_ANSWER;
}

static void begin_call(struct sockets *sockets, const struct task *task,
                       struct connection *connection, enum call_state state)
{
    struct socket_thread *thread = sockets_thread(sockets, task->id);
    const struct connection *served = sockets_open_request(sockets, thread->current);
    const bool has_one_request = served && !served->request.answered && thread->unanswered == 1;
    const bool is_on_request = has_one_request || (served && !thread->released);
    struct outgoing *outgoing = &connection->outgoing;
    struct call_chain *chain = chains_for_next_call(thread);
    peer_calls_forget(sockets, connection);
    *outgoing = (struct outgoing){
        .state = state,
        .call = {.start = sockets->now, .thread = task->id, .kind = SEGMENT_CALL},
        .last_send = sockets->now,
        .chain = chain,
        .made_for = is_on_request ? thread->current : (struct request_ref){0},
        .certain = has_one_request};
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
    begin_call(sockets, task, connection, CALL_STATE_CONNECTING);
}

void peer_calls_on_connected(struct sockets *sockets, const struct task *task,
                             struct connection *connection, int64_t result)
{
    if (connection->outgoing.state != CALL_STATE_CONNECTING || result == -EINPROGRESS)
        return;
    end_call(sockets, task, connection, (struct arrival){.time = sockets->now});
}

/* A connect that did not block is known to be over when the first send comes. */
static void send_after_connecting(struct sockets *sockets, const struct task *task,
                                  struct connection *connection)
{
    const nanos woken = sockets_thread(sockets, task->id)->woken;
    end_call(sockets, task, connection,
             (struct arrival){.time = MAX(woken, connection->outgoing.call.start)});
    begin_call(sockets, task, connection, CALL_STATE_SENT);
}

void peer_calls_on_send(struct sockets *sockets, const struct task *task,
                        struct connection *connection)
{
    struct outgoing *outgoing = &connection->outgoing;
    const struct socket_thread *thread = sockets_thread(sockets, task->id);
    /* A message that needs no answer must not lengthen the next request's call. */
    const bool for_another = outgoing->certain &&
                             thread->current.serial != outgoing->made_for.serial &&
                             !sockets_open_request(sockets, outgoing->made_for);
    if (outgoing->state == CALL_STATE_CONNECTING)
        send_after_connecting(sockets, task, connection);
    else if (outgoing->state != CALL_STATE_SENT || for_another ||
             outgoing->last_send < sockets->trusted_from)
        begin_call(sockets, task, connection, CALL_STATE_SENT);
    outgoing->last_send = sockets->now;
}

static bool is_open(const struct sockets *sockets, const struct outgoing *outgoing)
{
    return (outgoing->state == CALL_STATE_CONNECTING || outgoing->state == CALL_STATE_SENT) &&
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
    /* Where an event loop sleeps says nothing of any one call. */
    if (!calling || (thread->serves_many && task->call.family == CALL_EPOLL))
        return;
    if (peer_calls_is_open(sockets, task, calling) && !calling->outgoing.call.stack)
        calling->outgoing.call.stack = task->open.stack;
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
    if (!answer.time && outgoing->state == CALL_STATE_ANSWERED && !in_this_round)
        answer = (struct arrival){.time = outgoing->call.end};
    else if (answer.time < outgoing->last_send)
        answer = (struct arrival){.time = in_this_round ? thread->woken : sockets->now};
    end_call(sockets, task, connection, answer);
}

void peer_calls_on_close(struct sockets *sockets, const struct task *task,
                         struct connection *connection)
{
    const struct socket_thread *thread = sockets_thread(sockets, task->id);
    /* If the thread has not slept since, this was a last message that needed no answer. */
    if (!is_open(sockets, &connection->outgoing) || thread->woken <= connection->outgoing.last_send)
        return;
    end_call(sockets, task, connection, (struct arrival){.time = thread->woken});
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
    add_limit(sockets, outgoing);
    add_segment(sockets, outgoing, outgoing->call);
    chains_give(outgoing->chain, outgoing->last_send, &served->request);
}
