#include "track/sockets/endpoints.h"

#include <string.h>

/* In `listening`, this host stands for any. */
#define ANY_HOST UINT32_MAX

static endpoint_id endpoint_named(struct sockets *sockets, const char *text)
{
    struct trace *trace = sockets->trace;
    const name_id name = names_intern(&trace->names, text);
    endpoint_id id = map_get(&sockets->endpoints_by_name, 0, name);
    if (!id) {
        id = (endpoint_id)trace->endpoints.count;
        VEC_PUSH(&trace->endpoints, (struct endpoint){.name = name});
        map_put(&sockets->endpoints_by_name, 0, name, id);
    }
    while (sockets->use.count <= id)
        VEC_PUSH(&sockets->use, (struct service_use){0});
    return id;
}

endpoint_id endpoints_at(struct sockets *sockets, name_id host, uint16_t port)
{
    const char *text = names_text(&sockets->trace->names, host);
    return host ? endpoint_named(sockets, address_label(text, port).text) : 0;
}

static void note_server(struct sockets *sockets, const struct task *task, endpoint_id service)
{
    struct endpoint *endpoint = &sockets->trace->endpoints.items[service];
    if (service && !endpoint->process)
        endpoint->process = tasks_thread(sockets->tasks, task)->process;
}

endpoint_id endpoints_add_service(struct sockets *sockets, const struct task *task,
                               const struct socket_facts *facts)
{
    const endpoint_id service = endpoints_at(sockets, facts->local_host, facts->local_port);
    if (service && facts->local_port) {
        map_put(&sockets->listening, facts->local_host, facts->local_port, service);
        map_put(&sockets->listening, ANY_HOST, facts->local_port, service);
    }
    note_server(sockets, task, service);
    return service;
}

endpoint_id endpoints_service_at(struct sockets *sockets, const struct socket_facts *facts)
{
    struct names *names = &sockets->trace->names;
    const struct map *listening = &sockets->listening;
    endpoint_id service = map_get(listening, facts->local_host, facts->local_port);
    if (service || !endpoints_service_on_port(sockets, facts->local_port))
        return service;
    if (!strchr(names_text(names, facts->local_host), ':'))
        service = map_get(listening, names_intern(names, "0.0.0.0"), facts->local_port);
    return service ? service : map_get(listening, names_intern(names, "::"), facts->local_port);
}

endpoint_id endpoints_service_on_port(const struct sockets *sockets, uint16_t port)
{
    return map_get(&sockets->listening, ANY_HOST, port);
}

void endpoints_name_peer(struct sockets *sockets, struct connection *connection, endpoint_id peer)
{
    connection->endpoint = peer;
    if (peer && connection->peer_key)
        map_put(&sockets->unix_peers, 0, connection->peer_key, peer);
}

/* The first connection of a listener that nothing has described names the service for all. */
void endpoints_name_service(struct sockets *sockets, struct connection *connection,
                         endpoint_id service)
{
    struct connection *listener = sockets->connections.items[connection->listener];
    const bool listens = listener && listener->number == connection->listener_number;
    if (listens && !listener->endpoint)
        listener->endpoint = service;
    connection->endpoint = listens ? listener->endpoint : service;
}

endpoint_id endpoints_of(struct sockets *sockets, const struct task *task,
                           struct connection *connection)
{
    if (!connection->endpoint && connection->peer_key)
        connection->endpoint = map_get(&sockets->unix_peers, 0, connection->peer_key);
    if (connection->endpoint)
        return connection->endpoint;
    if (connection->role != SOCKET_SERVED)
        return endpoint_named(sockets, connection->is_unix ? "a Unix socket" : "an unnamed peer");
    const struct label name = connection->listener_descriptor < 0
                                  ? label("a socket")
                                  : label("socket %d", connection->listener_descriptor);
    endpoints_name_service(sockets, connection, endpoint_named(sockets, name.text));
    note_server(sockets, task, connection->endpoint);
    return connection->endpoint;
}

reason_id endpoints_reason(struct sockets *sockets, const struct connection *connection)
{
    /* Data that comes to a connection on which nothing was seen to be asked is no answer. */
    if (!connection || connection->role == SOCKET_UNKNOWN ||
        (connection->role == SOCKET_CALLING && connection->outgoing.state == CALL_STATE_NONE))
        return 0;
    const struct reason reason = {
        .kind = connection->role == SOCKET_CALLING ? REASON_PEER : REASON_CLIENT,
        .subject = trace_endpoint(sockets->trace, connection->endpoint)->name};
    return reasons_add(&sockets->trace->reasons, reason);
}

void endpoints_free(struct sockets *sockets)
{
    map_free(&sockets->endpoints_by_name);
    map_free(&sockets->listening);
    map_free(&sockets->unix_peers);
    map_free(&sockets->local_addresses);
    VEC_FREE(&sockets->use);
}
