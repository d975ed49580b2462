#include "track/sockets/look_up.h"

#include "track/sockets/connections.h"

static struct connection *find_by_ports(const struct sockets *sockets, struct task_socket socket)
{
    const uint64_t ports = ports_identity(socket.local_port, socket.remote_port);
    if (!socket.local_port || !socket.remote_port)
        return NULL;
    struct connection *keyed = identities_find(sockets, IDENTITY_KEYED_PORTS, ports);
    return keyed ? keyed : identities_find(sockets, IDENTITY_PORTS, ports);
}

static struct connection *find_by_descriptor(const struct sockets *sockets, process_id process,
                                             struct task_socket socket)
{
    const thread_id main = trace_process(sockets->trace, process)->main;
    if (!main || socket.descriptor <= 0 || socket.descriptor >= HANDLE_DESCRIPTOR_FIRST)
        return NULL;
    struct connection *connection =
        connections_at(sockets, sockets->tasks->all.items[main], socket.descriptor);
    if (!connection)
        return NULL;
    /* Without system calls, a descriptor is not seen to be closed and used again. */
    const bool may_be_stale = sockets->lacks_calls && !connection->handle;
    const bool has_other_port = socket.remote_port && connection->remote_port &&
                                socket.remote_port != connection->remote_port;
    return may_be_stale || has_other_port ? NULL : connection;
}

struct known_connection look_up_socket(const struct sockets *sockets, process_id process,
                                       struct task_socket socket)
{
    const struct connection *connection = find_by_ports(sockets, socket);
    if (!connection)
        connection = find_by_descriptor(sockets, process, socket);
    return connection ? ledger_known_of(connection) : (struct known_connection){0};
}
