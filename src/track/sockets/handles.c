#include "track/sockets/handles.h"

#include "track/sockets/connections.h"
#include "track/sockets/requests.h"
#include "track/sockets/sockets.h"
#include "track/sockets/unanswered.h"

static struct connection *connection_of_call(const struct sockets *sockets, const struct task *task)
{
    return connections_at(sockets, task, (int32_t)task->call.first);
}

/* The read took all that was seen to arrive, unless it says how much. */
static uint64_t bytes_unread(const struct sockets *sockets, const struct socket_facts *facts)
{
    const struct connection *connection = identities_find(sockets, IDENTITY_TCP_KEY, facts->key);
    uint64_t bytes = facts->length;
    for (size_t i = 0; connection && !facts->length && i < connection->unread_packets.count; i++)
        bytes += connection->unread_packets.lengths[i];
    return bytes;
}

/* No accept was seen, so the connection's first reader stands for the thread that accepts. */
static void note_first_read(struct sockets *sockets, const struct task *task,
                            struct connection *connection)
{
    if (connection->role != SOCKET_SERVED || connection->inode || !connection->endpoint)
        return;
    struct service_use *use = &sockets->use.items[connection->endpoint];
    use->acceptor = task->id;
    use->accepted = connection->request.job.start;
}

uint64_t handles_take_bare_read(struct sockets *sockets, const struct task *task,
                                const struct event *event)
{
    const uint64_t bytes = bytes_unread(sockets, &event->socket);
    sockets_take(sockets, event);
    struct connection *connection = connection_of_call(sockets, task);
    if (connection && connection->requests == 1)
        note_first_read(sockets, task, connection);
    return bytes;
}

void handles_on_bare_send(struct sockets *sockets)
{
    sockets->saw_bare_sends = true;
}

void handles_lack_calls(struct sockets *sockets, bool lacks_calls)
{
    sockets->lacks_calls = lacks_calls;
    for (size_t id = 1; lacks_calls && id < sockets->connections.count; id++) {
        struct connection *connection = sockets->connections.items[id];
        if (connection->descriptors && connection->handle)
            connections_bind(sockets, NULL, descriptor_of_handle(connection->handle), connection);
    }
}

bool handles_mend_descriptor(struct sockets *sockets, const struct task *task,
                             const struct socket_facts *sent)
{
    struct connection *connection =
        connections_at(sockets, task, descriptor_of_handle(sent->handle));
    if (!connection || task->call.action != ACTION_SEND ||
        connection == connection_of_call(sockets, task))
        return false;
    connections_bind(sockets, task, (int32_t)task->call.first, connection);
    return true;
}

bool handles_saw_bare_sends(const struct sockets *sockets)
{
    return sockets->saw_bare_sends;
}

uint32_t handles_of_sender(struct sockets *sockets, const struct task *task,
                           const struct socket_facts *arrival)
{
    if (arrival->is_unix)
        return 0;
    const struct connection *sender = identities_find(
        sockets, IDENTITY_KEYED_PORTS, ports_identity(arrival->remote_port, arrival->local_port));
    return sender && !task->neighbour ? sender->handle : 0;
}

/* A read that finds the client gone has no event. A server that slept or paused between its answer
 * and its close has made one, while one that returns a farewell closes at once. */
static void infer_last_read(struct sockets *sockets, struct connection *connection)
{
    struct request *request = &connection->request;
    if (!request->serial || !request->answered)
        return;
    const nanos answered = request->answer.last_send;
    request->answer.was_read_after |=
        sockets_thread(sockets, request->job.thread)->turned_away > answered ||
        sockets->now - answered >= PAUSE_MIN;
}

/* The recorder has found it gone some time after its close. */
static void end_request_on_unix(struct sockets *sockets, const struct event *event)
{
    struct connection *connection = identities_find(sockets, IDENTITY_UNIX_KEY, event->socket.key);
    if (!connection || connection->role != SOCKET_SERVED)
        return;
    sockets->now = event->time;
    sockets_take_unread(sockets, connection);
    requests_close(sockets, connection, SEQUEL_UNKNOWN);
}

void handles_forget(struct sockets *sockets, const struct task *task, const struct event *event)
{
    if (event->kind == EVENT_CLOSED && event->socket.is_unix)
        end_request_on_unix(sockets, event);
    const int32_t descriptor = descriptor_of_handle(event->socket.handle);
    struct connection *connection =
        event->socket.handle ? connections_at(sockets, task, descriptor) : NULL;
    if (!connection)
        return;
    sockets->now = event->time;
    connection->handle = 0;
    if (connection->role == SOCKET_SERVED && task && task->exiting)
        unanswered_on_kill(sockets, connection);
    if (connection->role == SOCKET_SERVED && event->socket.follows_peer)
        infer_last_read(sockets, connection);
    /* A descriptor that was open when the recording began still leads to it. */
    if (connection->role == SOCKET_SERVED)
        requests_close(sockets, connection,
                       event->kind == EVENT_CLOSED ? SEQUEL_CLOSE : SEQUEL_UNKNOWN);
    connections_bind(sockets, sockets->tasks->all.items[connection->last_thread], descriptor, NULL);
}
