/* A name and its read come from two hooks, which may be on one tracepoint and then fire in either
 * order. So a name that finds no request waits a moment for its read. */
#include "track/sockets/named_reads.h"

#include "track/sockets/connections.h"

static bool name_if_its_own(struct sockets *sockets, const struct task *task,
                            struct connection *connection, struct named_read named)
{
    const bool has_its_ports =
        connection->local_port == named.local_port && connection->remote_port == named.remote_port;
    const bool is_its_own = named.local_port
                                ? has_its_ports
                                : connections_at(sockets, task, named.descriptor) == connection;
    if (is_its_own)
        connection->request.job.name = trace_add_request_name(sockets->trace, named.name);
    return is_its_own;
}

void named_reads_take(struct sockets *sockets, const struct task *task, const struct event *event)
{
    struct socket_thread *thread = sockets_thread(sockets, task->id);
    struct connection *connection = sockets_open_request(sockets, thread->current);
    const bool has_just_read = connection && !connection->request.answered &&
                               thread->slept <= connection->request.message.last_read;
    const bool is_named = has_just_read && name_if_its_own(sockets, task, connection, event->named);
    thread->early_name = event->named;
    thread->named_at = is_named ? 0 : event->time;
}

void named_reads_on_data(struct sockets *sockets, const struct task *task,
                         struct connection *connection)
{
    struct socket_thread *thread = sockets_thread(sockets, task->id);
    if (sockets->now - thread->named_at < PAUSE_MIN)
        name_if_its_own(sockets, task, connection, thread->early_name);
    thread->named_at = 0;
}
