#include "track/sockets/ledger.h"

#include "track/sockets/endpoints.h"

/* At this many calls, the quicker half is forgotten. Connections beyond it are not noted. */
#define LEDGER_MAX ((size_t)1 << 21)

struct ledger {
    VEC(struct past_connection {
        uint64_t ports;
        nanos time; /* of its first read */
        struct known_connection known;
    })
    connections;
    VEC(struct past_call) calls;
};

struct known_connection ledger_known_of(const struct connection *connection)
{
    return (struct known_connection){connection->number, connection->endpoint, connection->role};
}

void ledger_open(struct sockets *sockets)
{
    if (!sockets->ledger)
        sockets->ledger = mem_alloc(1, sizeof *sockets->ledger);
}

void ledger_note_connection(struct sockets *sockets, const struct connection *connection)
{
    struct ledger *ledger = sockets->ledger;
    const uint64_t ports = ports_identity(connection->local_port, connection->remote_port);
    if (ledger && ports && ledger->connections.count < LEDGER_MAX)
        VEC_PUSH(&ledger->connections,
                 (struct past_connection){ports, sockets->now, ledger_known_of(connection)});
}

static int longest_first(const void *left, const void *right)
{
    const struct past_call *a = left;
    const struct past_call *b = right;
    const int order = COMPARE(b->end - b->start, a->end - a->start);
    return order ? order : COMPARE(a->start, b->start);
}

void ledger_note_call(struct sockets *sockets, const struct connection *connection)
{
    struct ledger *ledger = sockets->ledger;
    const struct segment *call = &connection->outgoing.call;
    if (!ledger)
        return;
    if (ledger->calls.count == LEDGER_MAX) {
        VEC_SORT(&ledger->calls, longest_first);
        ledger->calls.count /= 2;
    }
    VEC_PUSH(&ledger->calls, (struct past_call){connection->number, call->start, call->end,
                                                call->peer, call->answerer});
}

static int by_ports(const void *left, const void *right)
{
    const struct past_connection *a = left;
    const struct past_connection *b = right;
    return a->ports != b->ports ? COMPARE(a->ports, b->ports) : COMPARE(a->time, b->time);
}

static int by_connection(const void *left, const void *right)
{
    const struct past_call *a = left;
    const struct past_call *b = right;
    if (a->connection != b->connection)
        return COMPARE(a->connection, b->connection);
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->end, b->end);
}

void ledger_close(struct sockets *sockets)
{
    VEC_SORT(&sockets->ledger->connections, by_ports);
    VEC_SORT(&sockets->ledger->calls, by_connection);
}

struct known_connection ledger_recall(const struct sockets *sockets, struct task_socket socket,
                                      nanos time)
{
    const struct ledger *ledger = sockets->ledger;
    const struct past_connection wanted = {ports_identity(socket.local_port, socket.remote_port),
                                           .time = time};
    const size_t earlier = VEC_COUNT_NOT_AFTER(&ledger->connections, &wanted, by_ports);
    const struct past_connection *best = NULL;
    for (size_t i = earlier ? earlier - 1 : 0; i <= earlier && i < ledger->connections.count; i++) {
        const struct past_connection *past = &ledger->connections.items[i];
        if (past->ports == wanted.ports && (!best || past->time - time < time - best->time))
            best = past;
    }
    struct known_connection known = best ? best->known : (struct known_connection){0};
    const bool may_be_served = known.role != SOCKET_CALLING && socket.local_port;
    const endpoint_id service =
        may_be_served ? endpoints_service_on_port(sockets, socket.local_port) : 0;
    if (service && !known.endpoint)
        known = (struct known_connection){known.number, service, SOCKET_SERVED};
    return known;
}

struct known_connection ledger_next(const struct sockets *sockets, struct task_socket socket,
                                    nanos *time)
{
    const struct ledger *ledger = sockets->ledger;
    const struct past_connection last = {ports_identity(socket.local_port, socket.remote_port),
                                         .time = *time};
    const size_t next = VEC_COUNT_NOT_AFTER(&ledger->connections, &last, by_ports);
    if (next == ledger->connections.count || ledger->connections.items[next].ports != last.ports)
        return (struct known_connection){0};
    *time = ledger->connections.items[next].time;
    return ledger->connections.items[next].known;
}

const struct past_call *ledger_call_before(const struct sockets *sockets, int64_t connection,
                                           nanos time)
{
    const struct ledger *ledger = sockets->ledger;
    const struct past_call wanted = {connection, time - 1, .end = NANOS_MAX};
    const size_t earlier = VEC_COUNT_NOT_AFTER(&ledger->calls, &wanted, by_connection);
    const struct past_call *call = earlier ? &ledger->calls.items[earlier - 1] : NULL;
    return call && call->connection == connection ? call : NULL;
}

void ledger_free(struct sockets *sockets)
{
    if (!sockets->ledger)
        return;
    VEC_FREE(&sockets->ledger->connections);
    VEC_FREE(&sockets->ledger->calls);
    free(sockets->ledger);
}
