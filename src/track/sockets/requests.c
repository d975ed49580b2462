/* A served connection is in one of three states:
 *
 *     idle         a read of data begins a request
 *     unanswered   a send answers it; further reads are more of it, or else messages.c finds that
 *                  it needed no answer, and they begin the next
 *     answered     further sends are more of the answer, until pairing.c finds otherwise; a read of
 *                  data ends it and begins the next, and a close ends it
 *
 * Nothing marks an answer's last send, so a request is emitted only when something else happens on
 * its connection. Invariant: a thread's `unanswered` counts the unanswered requests that it
 * read. */
#include "track/sockets/requests.h"

#include "base/invariant.h"
#include "track/sockets/chains.h"
#include "track/sockets/closings.h"
#include "track/sockets/deliveries.h"
#include "track/sockets/endpoints.h"
#include "track/sockets/lags.h"
#include "track/sockets/listeners.h"
#include "track/sockets/messages.h"
#include "track/sockets/pauses.h"
#include "track/sockets/work.h"

static struct request_ref ref_of(const struct connection *connection)
{
    return (struct request_ref){connection->id, connection->request.serial};
}

static void count_as_answered(struct sockets *sockets, struct request *request)
{
    struct socket_thread *reader = sockets_thread(sockets, request->job.first_thread);
    INVARIANT(request->answered || reader->unanswered > 0);
    reader->unanswered -= !request->answered;
    request->answered = true;
}

static void forget(struct sockets *sockets, struct request *request)
{
    count_as_answered(sockets, request);
    *request = (struct request){.segments = request->segments};
    request->segments.count = 0;
}

static void finish(struct sockets *sockets, struct connection *connection, enum sequel sequel)
{
    struct request *request = &connection->request;
    /* If data is read that had no arrival of its own, what was left unread was no repeat. */
    if (!request->left_data)
        request->job.start = messages_start_without_repeats(connection);
    work_finish(sockets, request);
    if (request->began_unseen)
        return;
    if (connection->requests == 1)
        listeners_note_queueing(connection->accepted, &request->job, &request->segments);
    /* What was sent after a request was cut back is no part of it. */
    const bool ends_with_last_send =
        request->answer.last_send <= request->job.end && !(request->job.flags & JOB_BLURRED);
    if (ends_with_last_send && sequel == SEQUEL_CLOSE && closings_keep(sockets, connection))
        return;
    if (ends_with_last_send && sequel == SEQUEL_END)
        deliveries_on_end(sockets, &connection->delivery, &request->job);
    deliveries_give(&connection->delivery, &request->job, &request->segments, ends_with_last_send);
    sockets_emit(sockets, &request->job, &request->segments);
}

void requests_close(struct sockets *sockets, struct connection *connection, enum sequel sequel)
{
    struct request *request = &connection->request;
    if (!request->serial)
        return;
    if (request->answered && pairing_settle(connection, sequel, sockets->now)) {
        connection->idle_since = request->job.end;
        finish(sockets, connection, sequel);
    }
    forget(sockets, request);
}

void requests_close_unfinished(struct sockets *sockets, struct connection *connection)
{
    struct request *request = &connection->request;
    request->job.flags |= JOB_UNFINISHED;
    request->job.flags |= pairing_is_broken(connection) ? JOB_BLURRED : 0;
    request->job.end = sockets->now;
    pauses_add_to(sockets, sockets_thread(sockets, request->job.thread), request);
    finish(sockets, connection, SEQUEL_END);
    forget(sockets, request);
}

/* The answer, and any number of later requests, may have been among the events that were lost. */
void requests_close_if_events_were_lost(struct sockets *sockets, struct connection *connection)
{
    const struct request *request = &connection->request;
    if (connection->checked < sockets->trusted_from) {
        sockets->trace->counters[COUNTER_DROPPED_REQUESTS] += request->serial && !request->answered;
        requests_close(sockets, connection, SEQUEL_UNKNOWN);
        connection->sees_arrivals = false;
    }
    connection->checked = sockets->now;
}

static void begin(struct sockets *sockets, const struct task *task, struct connection *connection,
                  nanos arrived)
{
    struct socket_thread *thread = sockets_thread(sockets, task->id);
    const nanos now = sockets->now;
    const bool woken_for_it = thread->woken && thread->woken >= connection->idle_since;
    const nanos noticed = woken_for_it ? thread->woken : now;
    struct job job = job_on_thread(JOB_REQUEST, task->id, now, now);
    job.start = arrived ? arrived : noticed;
    job.number = connection->number;
    job.service = endpoints_of(sockets, task, connection);
    job.flags = arrived ? 0 : JOB_ARRIVAL_UNSEEN;
    connection->request.serial = ++sockets->requests_begun;
    connection->request.job = job;
    connection->request.round = thread->round;
    connection->request.began_unseen = !arrived && connection->idle_since < sockets->detail_began;
    lags_on_request(thread);
    thread->serves_many |= ++thread->unanswered > 1;
    connection->requests++;
}

/* The server is not waiting for its client while a call that it made for the request is open. */
static bool is_in_call(struct sockets *sockets, const struct request *request)
{
    const struct socket_thread *reader = sockets_thread(sockets, request->job.first_thread);
    const struct connection *calling = sockets->connections.items[reader->last_call];
    return calling && calling->role == SOCKET_CALLING &&
           calling->outgoing.state == CALL_STATE_SENT && !calling->outgoing.needs_no_answer &&
           calling->outgoing.made_for.serial == request->serial;
}

/* Whether the data that is being read is the start of a request. */
static bool begins_request(struct sockets *sockets, const struct task *task,
                           struct connection *connection, nanos arrived)
{
    const struct request *request = &connection->request;
    if (!request->serial || request->answered)
        return true;
    if (is_in_call(sockets, request))
        return false;
    /* Where arrivals are not seen, the wake-up stands in for one. */
    const bool uses_wake_up = !arrived && !connection->sees_arrivals;
    const nanos came = uses_wake_up ? sockets_thread(sockets, task->id)->woken : arrived;
    return messages_begins_another(sockets, connection, came);
}

static void begin_next(struct sockets *sockets, const struct task *task,
                       struct connection *connection, nanos arrived)
{
    struct request *request = &connection->request;
    const bool is_remnant = request->serial && !arrived && connection->sees_arrivals;
    const struct packets surplus =
        is_remnant ? messages_surplus(&request->message) : (struct packets){0};
    request->left_data = is_remnant;
    requests_close(sockets, connection, SEQUEL_DATA);
    begin(sockets, task, connection, surplus.count ? *surplus.times : arrived);
    request->message.packets = surplus;
    request->is_remnant = is_remnant;
    connection->sees_arrivals = arrived || is_remnant;
}

void requests_on_data(struct sockets *sockets, const struct task *task,
                      struct connection *connection)
{
    requests_close_if_events_were_lost(sockets, connection);
    struct request *request = &connection->request;
    struct socket_thread *thread = sockets_thread(sockets, task->id);
    if (connection->unread.time < sockets->trusted_from)
        sockets_take_unread(sockets, connection);
    const nanos arrived = connection->unread.time;
    const bool is_another_turn = request->serial && !request->answered && request->message.drained;
    if (begins_request(sockets, task, connection, arrived))
        begin_next(sockets, task, connection, arrived);
    if (connection->accepted && !connection->bytes_read)
        listeners_on_first_read(sockets, connection);
    deliveries_on_read(&connection->delivery, connection->unread);
    request->was_read_in_turns |= is_another_turn;
    messages_take_packets(connection);
    sockets_take_unread(sockets, connection);
    request->message.last_read = sockets->now;
    request->message.found_empty = request->message.drained = false;
    request->message.reads_on = request->message.awaits_rest = false;
    connection->last_thread = task->id;
    thread->last_input = INPUT_REQUEST;
    thread->request_round = thread->round;
    thread->request_read = sockets->now;
    thread->request_source = connection->number;
    work_turn_to(sockets, task, ref_of(connection));
}

void requests_on_read(const struct task *task, struct connection *connection)
{
    struct request *request = &connection->request;
    request->answer.reread |= request->answered && request->job.thread == task->id;
    request->answer.was_read_after |= request->answered;
}

void requests_on_bytes_read(struct connection *connection, uint64_t bytes)
{
    struct request *request = &connection->request;
    connection->bytes_read += bytes;
    request->message.bytes += bytes;
    request->message.part_bytes += bytes;
}

void requests_on_nothing_to_read(struct connection *connection)
{
    struct request *request = &connection->request;
    if (request->serial && !request->answered)
        request->message.drained = request->message.found_empty = true;
}

void requests_on_sleep(struct sockets *sockets, const struct task *task)
{
    struct connection *connection =
        sockets_open_request(sockets, sockets_thread(sockets, task->id)->current);
    if (connection && !connection->request.answered)
        connection->request.message.drained = true;
}

void requests_on_hang_up(struct sockets *sockets, struct connection *connection)
{
    connection->request.hung_up = true;
    sockets_take_unread(sockets, connection);
}

static void on_first_send(struct sockets *sockets, struct request *request)
{
    request->answer.first_send = sockets->now;
    sockets->use.items[request->job.service].reads_ahead |= request->message.found_empty;
    messages_note(sockets, request->job.service, request->message.bytes, true);
    count_as_answered(sockets, request);
}

/* On a multiplexed connection, later requests overtake one that waits for a peer, and its calls are
 * all that is left of it. The send may be its answer. */
static void emit_overtaken(struct sockets *sockets, const struct task *task,
                           const struct connection *connection)
{
    struct job job = connection->request.job;
    struct segments segments = {0};
    const nanos asked = chains_claim_overtaken(sockets_thread(sockets, task->id), &job, &segments);
    if (!asked)
        return;
    job_move(&job, asked, sockets->now);
    job.thread = job.first_thread = task->id;
    job.flags = JOB_BLURRED;
    job.name = 0;
    sockets_emit(sockets, &job, &segments);
    VEC_FREE(&segments);
}

void requests_on_send(struct sockets *sockets, const struct task *task,
                      struct connection *connection)
{
    requests_close_if_events_were_lost(sockets, connection);
    struct request *request = &connection->request;
    struct socket_thread *thread = sockets_thread(sockets, task->id);
    connection->last_thread = task->id;
    if (!connection->has_sent && !connection->requests)
        connection->greeting = (struct answer_end){sockets->now, task->id};
    connection->has_sent = true;
    /* What is sent to a client that has had its answer and gone is only a farewell. */
    if (request->answered && request->answer.reread && request->hung_up)
        requests_close(sockets, connection, SEQUEL_CLOSE);
    if (!request->serial)
        return;
    if (request->answered)
        pairing_on_later_send(sockets, task, connection);
    if (pairing_is_broken(connection))
        emit_overtaken(sockets, task, connection);
    work_turn_to_answer(sockets, task, ref_of(connection));
    if (!request->answered)
        lags_on_answer(thread, request->round);
    chains_claim(sockets, thread, request);
    if (!request->answered) {
        pauses_add_to(sockets, thread, request);
        on_first_send(sockets, request);
    }
    sockets->trace->threads.items[task->id].service = request->job.service;
    thread->answering = ref_of(connection);
    deliveries_on_send(&connection->delivery, sockets->now);
    request->answer.sending = true;
    request->answer.reread = request->answer.was_read_after = false;
    request->answer.last_send = request->job.end = sockets->now;
    request->answer.round = thread->round;
    request->job.thread = task->id;
}

void requests_on_sent(struct sockets *sockets, const struct task *task, uint64_t bytes)
{
    struct socket_thread *thread = sockets_thread(sockets, task->id);
    struct connection *connection = sockets_open_request(sockets, thread->answering);
    thread->released = thread->answering.serial ? sockets->now : thread->released;
    thread->answering = (struct request_ref){0};
    if (!connection || connection->request.job.thread != task->id)
        return;
    struct request *request = &connection->request;
    request->answer.sending = false;
    request->answer.burst.bytes += bytes;
    deliveries_on_sent(&connection->delivery, bytes, sockets->now);
    /* A client on the same machine often takes the CPU as soon as it has its answer, and the call
     * returns only later. */
    request->job.end = MAX(request->job.end, thread->delivered ? thread->delivered : sockets->now);
}
