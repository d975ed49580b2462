/* A program reads and sends on an MPTCP socket, while its data arrives on a TCP socket below, the
 * subflow. Only their births tie the two together, as the first directly precedes the second:
 *
 *     MPTCP socket A is established | TCP socket B is established, with its ports   on one CPU
 *     data arrives at those ports, with B's key
 *     a read of A                                                becomes a read of B
 *
 * Text has a like gap for plain TCP. Its event of a read has the ports and no handle, and only the
 * socket layer's event, which follows, has the handle that sends are known by. */
#include "track/sockets/layers.h"

#include "track/sockets/state.h"

enum index_kind {
    BY_HANDLE, /* of the MPTCP socket */
    BY_PORTS,
    BY_CPU, /* while it awaits its subflow */
};

static struct socket_facts *find(const struct layers *layers, enum index_kind kind, uint64_t key)
{
    const uint32_t number = map_get(&layers->index, kind, key);
    return number ? &layers->subflows.items[number - 1] : NULL;
}

static void note_ports(struct layers *layers, struct socket_facts *subflow,
                       const struct socket_facts *facts)
{
    const uint64_t old = ports_identity(subflow->local_port, subflow->remote_port);
    if (find(layers, BY_PORTS, old) == subflow)
        map_remove(&layers->index, BY_PORTS, old);
    subflow->local_port = facts->local_port;
    subflow->remote_port = facts->remote_port;
    if (facts->local_port && facts->remote_port)
        map_put(&layers->index, BY_PORTS, ports_identity(facts->local_port, facts->remote_port),
                (uint32_t)(subflow - layers->subflows.items) + 1);
}

/* A socket that calls has its ports only when it is established, long after its subflow's birth. */
static void on_birth(struct layers *layers, const struct event *event)
{
    const struct socket_facts *facts = &event->socket;
    struct socket_facts *subflow = MAP_ITEM(&layers->index, BY_HANDLE, facts->handle,
                                            &layers->subflows, (struct socket_facts){0});
    note_ports(layers, subflow, facts);
    subflow->local_host = facts->local_host;
    subflow->remote_host = facts->remote_host;
    subflow->key = 0;
    if (facts->remote_port)
        return;
    subflow->handle = 0;
    map_put(&layers->index, BY_CPU, event->cpu, (uint32_t)(subflow - layers->subflows.items) + 1);
}

static void on_tcp_event(struct layers *layers, const struct event *event)
{
    const struct socket_facts *facts = &event->socket;
    const bool is_birth = facts->establishes || (event->kind == EVENT_SOCKET && facts->handle);
    struct socket_facts *subflow =
        is_birth ? find(layers, BY_CPU, event->cpu)
                 : find(layers, BY_PORTS, ports_identity(facts->local_port, facts->remote_port));
    if (subflow && is_birth) {
        map_remove(&layers->index, BY_CPU, event->cpu);
        subflow->handle = facts->handle;
        note_ports(layers, subflow, facts);
    } else if (subflow && event->kind == EVENT_ARRIVAL) {
        subflow->key = facts->key;
    }
}

static bool resolve_mptcp(struct layers *layers, struct event *event)
{
    struct socket_facts *facts = &event->socket;
    if (event->kind != EVENT_RECEIVED && event->kind != EVENT_SENT) {
        on_birth(layers, event);
        return false;
    }
    const struct socket_facts *subflow = find(layers, BY_HANDLE, facts->handle);
    if (!subflow || !subflow->handle || (event->kind == EVENT_RECEIVED && !subflow->key))
        return false;
    const struct socket_facts moved = *facts;
    *facts = *subflow;
    facts->length = moved.length;
    facts->bytes = moved.bytes;
    return true;
}

static bool resolve_read(struct layers *layers, struct event *event)
{
    struct socket_facts *facts = &event->socket;
    const bool has_both_or_neither = !facts->handle == !facts->local_port;
    if (has_both_or_neither)
        return true;
    struct socket_facts *last = MAP_ITEM(&layers->unnamed_reads, 0, (uint32_t)event->tid,
                                         &layers->reads, (struct socket_facts){0});
    if (facts->local_port) {
        *last = *facts;
        return true;
    }
    last->handle = facts->handle;
    last->length = facts->length;
    *facts = *last;
    last->local_port = 0;
    return facts->local_port != 0;
}

bool layers_resolve(struct layers *layers, struct event *event)
{
    const struct socket_facts *facts = &event->socket;
    if (facts->transport == TRANSPORT_MPTCP)
        return resolve_mptcp(layers, event);
    if (facts->transport != TRANSPORT_STREAM || facts->is_unix)
        return true;
    if (layers->subflows.count)
        on_tcp_event(layers, event);
    return event->kind != EVENT_RECEIVED || resolve_read(layers, event);
}

void layers_free(struct layers *layers)
{
    VEC_FREE(&layers->subflows);
    VEC_FREE(&layers->reads);
    map_free(&layers->index);
    map_free(&layers->unnamed_reads);
}
