#include "track/sockets/unmatched.h"

static struct unmatched_arrival *slot_of(const struct sockets *sockets, uint64_t key)
{
    return &sockets->unmatched[map_scramble(key) & (UNMATCHED_KEPT - 1)];
}

/* The key under which the moment is kept at which a connection was established. */
static uint64_t establishment_key(uint16_t local_port, uint16_t remote_port)
{
    return ports_identity(local_port, remote_port);
}

void unmatched_keep(struct sockets *sockets, const struct socket_facts *facts,
                       struct arrival arrival)
{
    if (!sockets->unmatched)
        sockets->unmatched = mem_alloc(UNMATCHED_KEPT, sizeof *sockets->unmatched);
    if (facts->establishes) {
        const uint64_t key = establishment_key(facts->local_port, facts->remote_port);
        *slot_of(sockets, key) =
            (struct unmatched_arrival){key, arrival, facts->local_port, .establishes = true};
        return;
    }
    struct unmatched_arrival *unmatched = slot_of(sockets, facts->key);
    /* A Unix socket's key is reused, so only the latest data is surely for the same socket. */
    if (unmatched->key == facts->key && !facts->is_unix)
        unmatched->repeated = true;
    else
        *unmatched = (struct unmatched_arrival){facts->key, arrival, facts->local_port, false, false};
}

static struct arrival claim(struct sockets *sockets, uint64_t key)
{
    struct unmatched_arrival *unmatched = sockets->unmatched ? slot_of(sockets, key) : NULL;
    if (!unmatched || unmatched->key != key)
        return (struct arrival){0};
    const struct arrival arrival = unmatched->arrival;
    *unmatched = (struct unmatched_arrival){0};
    return arrival;
}

struct arrival unmatched_claim(struct sockets *sockets, const struct connection *connection)
{
    const struct arrival data = claim(sockets, connection->key);
    if (connection->is_unix) /* Anything older was for an earlier socket with the same key. */
        return data.time >= connection->known_since ? data : (struct arrival){0};
    /* Data that comes with the last segment of the handshake has no event of its own. That is the
     * rule for a server that defers its accepts until there is data. */
    const struct arrival established =
        claim(sockets, establishment_key(connection->local_port, connection->remote_port));
    const bool would_show =
        sockets->sees_tcp_data || trace_saw(sockets->trace, CAPABILITY_ARRIVALS);
    const bool came_with_handshake =
        !data.time && !connection->inode && !connection->found_empty && would_show;
    if (connection->role == SOCKET_SERVED && connection->endpoint && established.time)
        sockets->use.items[connection->endpoint].deferred_lead += came_with_handshake ? 1 : -1;
    return came_with_handshake ? established : data;
}
