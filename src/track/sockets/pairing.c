/* An answer may come in bursts, with pauses between them. A later burst is one of these:
 *
 *     more of the answer   there was no room for it before, a peer has just supplied it, or a timer
 *                          paces a stream
 *     a push               another client's request prompted it, or the server had gone back to
 *                          reading, or it keeps a beat of its own whatever the client asks
 *     a farewell           it is the last on the connection, as when TLS closes an idle one; or it
 * is as short, and asks an idle client whether it is still there
 *
 * One burst seldom shows which, since a stream's timer may fall due just as another client asks. So
 * each counts as part of the answer until the request is settled, and a request is then cut back to
 * where the doubt began if most of its connection's bursts look like pushes.
 *
 * On a multiplexed connection most exchanges look like any other, and only some give it away. Each
 * of those adds to the connection's doubt, and each request takes a little off. */
#include "track/sockets/pairing.h"

/* One sign may be an accident, as in a handshake. Two within this many requests are not. */
#define DOUBT_OF_A_SIGN 200
#define DOUBT_MAX (5 * DOUBT_OF_A_SIGN)
/* No server asks sooner than this whether an idle client is still there. */
#define PROBE_PAUSE_MIN (100 * MILLISECOND)
/* A timer keeps its period to within this part of it. */
#define BEAT_PRECISION 16
/* The pauses of a stream include its work, so they vary more. */
#define EVEN_PRECISION 8
/* A client reacts to a burst within this part of the pause before it. */
#define REACTION_PARTS 4

static void note_sign(struct connection *connection)
{
    struct pairing *pairing = &connection->pairing;
    if (!connection->request.answer.gave_sign)
        pairing->doubt = MIN(pairing->doubt + DOUBT_OF_A_SIGN, DOUBT_MAX);
    connection->request.answer.gave_sign = true;
}

bool pairing_is_broken(const struct connection *connection)
{
    return connection->pairing.doubt > DOUBT_OF_A_SIGN;
}

/* A stream's timer starts anew with each request. A heartbeat's runs on through one. */
static bool keeps_beat(struct connection *connection, nanos time)
{
    struct pairing *pairing = &connection->pairing;
    const nanos period = pairing->beat_period;
    const nanos gap = pairing->last_beat ? time - pairing->last_beat : 0;
    const nanos asked_after = connection->request.job.start - pairing->last_beat;
    const bool is_on_time = period && llabs(gap - period) < period / BEAT_PRECISION;
    pairing->last_beat = time;
    pairing->beat_period = gap;
    return is_on_time && asked_after > 2 * period / BEAT_PRECISION;
}

/* The latest burst has proved to be no farewell. */
static void count_burst(struct connection *connection)
{
    struct pairing *pairing = &connection->pairing;
    struct answer *answer = &connection->request.answer;
    const struct burst burst = answer->burst;
    answer->burst = (struct burst){0};
    if (burst.kind == BURST_NONE)
        return;
    pairing->longest_pause = MAX(pairing->longest_pause, burst.start - burst.before.time);
    answer->push_lead += burst.kind == BURST_PROMPTED ? 1 : -1;
    pairing->has_heartbeat |= keeps_beat(connection, burst.start);
    if (!answer->before_doubt.time) {
        answer->before_doubt = burst.before;
        answer->first_pause = burst.start - burst.before.time;
    }
}

static bool acts_on_another_request(const struct socket_thread *thread,
                                    const struct connection *connection)
{
    const bool is_awake_since = thread->request_read > thread->slept;
    return is_awake_since && thread->request_source != connection->number && !thread->other_input &&
           sockets_round_is_recent(thread, thread->request_round);
}

/* Some servers watch for a hang-up all the time, so their reading says nothing. */
static bool has_gone_back_to_reading(const struct sockets *sockets, const struct request *request)
{
    return request->answer.reread && !sockets->use.items[request->job.service].reads_ahead;
}

static enum burst_kind kind_of_burst(struct sockets *sockets, const struct task *task,
                                     const struct connection *connection)
{
    const struct request *request = &connection->request;
    const struct socket_thread *thread = sockets_thread(sockets, task->id);
    if (thread->last_input == INPUT_ANSWER)
        return BURST_NONE;
    if (has_gone_back_to_reading(sockets, request))
        return BURST_PROMPTED;
    if (connection->found_full)
        return BURST_NONE;
    return acts_on_another_request(thread, connection) ? BURST_PROMPTED : BURST_TIMED;
}

void pairing_on_later_send(struct sockets *sockets, const struct task *task,
                           struct connection *connection)
{
    struct request *request = &connection->request;
    struct answer *answer = &request->answer;
    const struct socket_thread *thread = sockets_thread(sockets, task->id);
    /* A socket with a time-out is polled before each send, and such a poll begins nothing new. The
     * thread may still pause, for a lock or a CPU, as those of CherryPy and of Python's http.server
     * do. */
    const bool is_same_turn =
        answer->round == thread->round || thread->turned_away < answer->last_send;
    if (request->job.thread == task->id && is_same_turn)
        return;
    connection->pairing.later_turns++;
    const bool has_paused = sockets->now - request->job.end >= PAUSE_MIN;
    /* Two messages were read with no answer between them, and now each gets its own. */
    const bool is_owed = has_paused ? connection->pairing.owed > 0 : request->was_read_in_turns;
    if (is_owed && !connection->found_full) {
        connection->pairing.owed -= has_paused;
        note_sign(connection);
    }
    if (!has_paused)
        return;
    count_burst(connection);
    answer->burst = (struct burst){.kind = kind_of_burst(sockets, task, connection),
                                   .follows_read = has_gone_back_to_reading(sockets, request),
                                   .start = sockets->now,
                                   .before = {request->job.end, request->job.thread}};
}

/* A client may return a farewell, in as many bytes. */
static bool ends_in_farewell(const struct connection *connection, enum sequel sequel)
{
    const struct burst *burst = &connection->request.answer.burst;
    const struct packets *reply = &connection->unread_packets;
    if (burst->kind == BURST_PROMPTED && burst->follows_read && sequel == SEQUEL_CLOSE)
        return true;
    const bool is_last = sequel != SEQUEL_DATA || (reply->count && *reply->lengths == burst->bytes);
    const bool was_kept_open = connection->requests > 1 || connection->inode;
    const nanos pause = burst->start - burst->before.time;
    const bool was_idle = pause > 2 * connection->pairing.longest_pause;
    const bool is_short = burst->kind != BURST_NONE && burst->bytes <= FAREWELL_BYTES_MAX;
    /* Every other answer on the connection came in one turn, and its client ignores this one. NATS
     * and WebSocket servers send such messages. */
    const bool is_probe = connection->pairing.later_turns == 1 && pause >= PROBE_PAUSE_MIN &&
                          connection->unread.time - burst->start > pause / BEAT_PRECISION;
    return is_short && was_kept_open && was_idle && (is_last || is_probe);
}

/* The client said farewell, and the server returned it at once and closed, without waiting for
 * more.
 */
static bool is_returned_farewell(const struct connection *connection, enum sequel sequel)
{
    const struct message *message = &connection->request.message;
    const struct answer *answer = &connection->request.answer;
    if (sequel != SEQUEL_CLOSE || connection->requests == 1 || answer->was_read_after)
        return false;
    const bool is_echo = message->bytes == connection->bytes_sent;
    return is_echo && message->bytes <= FAREWELL_BYTES_MAX &&
           answer->last_send - message->last_read < PAUSE_MIN;
}

/* A client that sends a batch speaks during an answer too, but its server has not run out of things
 * to read before it answers. */
static bool was_interrupted(const struct connection *connection)
{
    const struct request *request = &connection->request;
    const nanos spoke = connection->unread.time;
    return request->message.drained && spoke > request->answer.first_send &&
           spoke < request->answer.last_send;
}

/* A client that asks again or leaves as soon as it has had the last burst was waiting for it. So
 * was one that asks again after bursts that its own request had set going at even intervals. */
static bool was_awaited(const struct connection *connection, enum sequel sequel, nanos now)
{
    const struct request *request = &connection->request;
    const struct burst *burst = &request->answer.burst;
    if (burst->kind == BURST_NONE || sequel == SEQUEL_UNKNOWN || sequel == SEQUEL_END)
        return false;
    const nanos pause = burst->start - burst->before.time;
    const nanos reacted = connection->unread.time ? connection->unread.time : now;
    const bool is_even = llabs(pause - request->answer.first_pause) < pause / EVEN_PRECISION;
    return reacted - request->job.end < pause / REACTION_PARTS ||
           (is_even && sequel == SEQUEL_DATA);
}

static void cut_back(struct job *job, struct answer_end end)
{
    job->end = end.time;
    job->thread = end.thread;
}

bool pairing_settle(struct connection *connection, enum sequel sequel, nanos now)
{
    struct pairing *pairing = &connection->pairing;
    struct request *request = &connection->request;
    const struct answer *answer = &request->answer;
    if (is_returned_farewell(connection, sequel))
        return false;
    if (ends_in_farewell(connection, sequel)) {
        cut_back(&request->job, answer->burst.before);
        pairing->later_turns--;
        pairing->push_lead += answer->push_lead;
    } else {
        const bool is_answer = was_awaited(connection, sequel, now);
        count_burst(connection);
        pairing->push_lead += is_answer ? -1 : answer->push_lead;
    }

    const bool pushes = pairing->push_lead > 0 || pairing->has_heartbeat;
    const bool had_push = answer->before_doubt.time && (pushes || pairing_is_broken(connection));
    if (had_push)
        cut_back(&request->job, answer->before_doubt);
    if ((had_push && pushes) || (sequel == SEQUEL_DATA && was_interrupted(connection)))
        note_sign(connection);
    if (had_push || pairing_is_broken(connection))
        request->job.flags |= JOB_BLURRED;
    pairing->doubt -= pairing->doubt > 0;
    return true;
}
