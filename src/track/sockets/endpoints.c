#include "track/sockets/endpoints.h"

#include <string.h>

/* In `listening`, these stand for any. */
#define ANY_HOST UINT32_MAX
#define ANY_NETWORK 0
/* Where nothing says otherwise, a process is in the first network that was met. */
#define FIRST_NETWORK 1

void endpoints_note_network(struct sockets *sockets, process_id process, uint32_t inode)
{
    struct map *numbers = &sockets->network_numbers;
    if (!map_get(numbers, 0, inode))
        map_put(numbers, 0, inode, (uint32_t)numbers->count + FIRST_NETWORK);
    map_put(&sockets->networks, 0, process, map_get(numbers, 0, inode));
}

static uint32_t network_of_process(const struct sockets *sockets, process_id process)
{
    const uint32_t network = map_get(&sockets->networks, 0, process);
    return network ? network : FIRST_NETWORK;
}

static uint32_t network_of(const struct sockets *sockets, const struct task *task)
{
    return network_of_process(sockets, tasks_thread(sockets->tasks, task)->process);
}

void endpoints_inherit_network(struct sockets *sockets, const struct task *parent,
                               const struct task *child)
{
    const process_id process = tasks_thread(sockets->tasks, child)->process;
    if (process && !map_get(&sockets->networks, 0, process))
        map_put(&sockets->networks, 0, process, network_of(sockets, parent));
}

static uint64_t port_in_network(uint32_t network, uint16_t port)
{
    return (uint64_t)network << 16 | port;
}

/* Later endpoints of one name, in other networks, are numbered. */
static endpoint_id endpoint_in(struct sockets *sockets, uint32_t network, const char *text)
{
    struct trace *trace = sockets->trace;
    const name_id name = names_intern(&trace->names, text);
    endpoint_id id = map_get(&sockets->endpoints_by_name, network, name);
    if (!id) {
        const uint32_t number = map_get(&sockets->namesakes, 0, name) + 1;
        const name_id shown =
            number > 1 ? names_intern(&trace->names, label("%s #%u", text, number).text) : name;
        id = (endpoint_id)trace->endpoints.count;
        VEC_PUSH(&trace->endpoints, (struct endpoint){.name = shown});
        map_put(&sockets->namesakes, 0, name, number);
        map_put(&sockets->endpoints_by_name, network, name, id);
    }
    while (sockets->use.count <= id)
        VEC_PUSH(&sockets->use, (struct service_use){0});
    return id;
}

static endpoint_id endpoint_named(struct sockets *sockets, const char *text)
{
    return endpoint_in(sockets, ANY_NETWORK, text);
}

/* Loopback and the wildcard mean something else in each network. */
static bool is_relative(const char *host)
{
    return strncmp(host, "127.", strlen("127.")) == 0 || strcmp(host, "::1") == 0 ||
           strcmp(host, "0.0.0.0") == 0 || strcmp(host, "::") == 0;
}

endpoint_id endpoints_at(struct sockets *sockets, const struct task *task, name_id host,
                         uint16_t port)
{
    if (!host)
        return 0;
    const char *text = names_text(&sockets->trace->names, host);
    const bool is_own_path =
        !port && map_get(&sockets->endpoints_by_name, network_of(sockets, task), host);
    const uint32_t network =
        is_relative(text) || is_own_path ? network_of(sockets, task) : ANY_NETWORK;
    return endpoint_in(sockets, network, address_label(text, port).text);
}

/* A Unix socket's path may be shared between containers, so it leads to its first server from any
 * network. But a second server of that path, in another network, is another container's own. */
static endpoint_id service_for(struct sockets *sockets, const struct task *task,
                               const struct socket_facts *facts)
{
    const endpoint_id service = endpoints_at(sockets, task, facts->local_host, facts->local_port);
    const process_id server = trace_endpoint(sockets->trace, service)->process;
    if (facts->local_port || !server ||
        network_of_process(sockets, server) == network_of(sockets, task))
        return service;
    return endpoint_in(sockets, network_of(sockets, task),
                       names_text(&sockets->trace->names, facts->local_host));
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
    const endpoint_id service = service_for(sockets, task, facts);
    if (service && facts->local_port) {
        const uint64_t port = port_in_network(network_of(sockets, task), facts->local_port);
        map_put(&sockets->listening, facts->local_host, port, service);
        map_put(&sockets->listening, ANY_HOST, facts->local_port, service);
    }
    note_server(sockets, task, service);
    return service;
}

endpoint_id endpoints_service_at(struct sockets *sockets, const struct task *task,
                                 const struct socket_facts *facts)
{
    struct names *names = &sockets->trace->names;
    const struct map *listening = &sockets->listening;
    const uint64_t port = port_in_network(network_of(sockets, task), facts->local_port);
    endpoint_id service = map_get(listening, facts->local_host, port);
    if (service || !endpoints_service_on_port(sockets, facts->local_port))
        return service;
    if (!strchr(names_text(names, facts->local_host), ':'))
        service = map_get(listening, names_intern(names, "0.0.0.0"), port);
    return service ? service : map_get(listening, names_intern(names, "::"), port);
}

endpoint_id endpoints_listener_at(const struct sockets *sockets, const struct task *task,
                                  const struct socket_facts *facts)
{
    return map_get(&sockets->listening, facts->local_host,
                   port_in_network(network_of(sockets, task), facts->local_port));
}

endpoint_id endpoints_service_on_port(const struct sockets *sockets, uint16_t port)
{
    return map_get(&sockets->listening, ANY_HOST, port);
}

endpoint_id endpoints_of_count(struct sockets *sockets, const struct task *task,
                               const struct counted_requests *counted)
{
    const struct socket_facts facts = {.local_host = counted->host, .local_port = counted->port};
    const endpoint_id on_port =
        counted->port ? endpoints_service_on_port(sockets, counted->port) : 0;
    if (!task)
        return on_port;
    const endpoint_id known = endpoints_service_at(sockets, task, &facts);
    if (known)
        return known;
    const bool names_host = strcmp(names_text(&sockets->trace->names, counted->host), "*") != 0;
    return on_port && !names_host ? on_port : endpoints_add_service(sockets, task, &facts);
}

void endpoints_note_host(struct sockets *sockets, const struct connection *served, uint16_t digest)
{
    if (digest)
        map_put(&sockets->served_hosts, digest, served->local_port, served->endpoint);
}

endpoint_id endpoints_service_on_host(const struct sockets *sockets, uint16_t digest, uint16_t port)
{
    return digest ? map_get(&sockets->served_hosts, digest, port)
                  : endpoints_service_on_port(sockets, port);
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
    if (!connection || connection->role == SOCKET_UNKNOWN)
        return 0;
    /* Data that comes to a connection on which nothing was seen to be asked is no answer. */
    if (connection->role == SOCKET_CALLING && connection->outgoing.state == CALL_STATE_NONE)
        return 0;
    struct reason reason = {REASON_CLIENT,
                            .subject = trace_endpoint(sockets->trace, connection->endpoint)->name};
    if (connection->role == SOCKET_CALLING)
        reason.kind = reason_of_answer_from(names_text(&sockets->trace->names, reason.subject));
    return reasons_add(&sockets->trace->reasons, reason);
}

void endpoints_free(struct sockets *sockets)
{
    map_free(&sockets->endpoints_by_name);
    map_free(&sockets->namesakes);
    map_free(&sockets->networks);
    map_free(&sockets->network_numbers);
    map_free(&sockets->listening);
    map_free(&sockets->served_hosts);
    map_free(&sockets->unix_peers);
    map_free(&sockets->local_addresses);
    VEC_EACH (use, &sockets->use)
        VEC_FREE(&use->client_round_trips);
    VEC_FREE(&sockets->use);
}
