/* The arrivals are kept in a ring, which forgets the oldest first. So if the end of a handshake is
 * still there, so is any data that came after it. */
#include "track/sockets/unmatched.h"

#include "track/sockets/endpoints.h"

/* An arrival that later ones push out is merely unseen. */
#define UNMATCHED_KEPT 65536

/* The end of a handshake has no key, and is kept under its ports. */
enum index_kind {
    INDEX_KEY,
    INDEX_PORTS,
};

static struct unmatched_arrival *find(const struct sockets *sockets, enum index_kind kind,
                                      uint64_t key)
{
    const uint32_t number = map_get(&sockets->unmatched_index, kind, key);
    return number ? &sockets->unmatched.items[number - 1] : NULL;
}

/* Returns what it held, which is nothing for NULL. */
static struct unmatched_arrival take(struct sockets *sockets, struct unmatched_arrival *kept)
{
    if (!kept || !kept->arrival.time)
        return (struct unmatched_arrival){0};
    const struct unmatched_arrival taken = *kept;
    map_remove(&sockets->unmatched_index, kept->establishes ? INDEX_PORTS : INDEX_KEY, kept->key);
    *kept = (struct unmatched_arrival){0};
    return taken;
}

static void add(struct sockets *sockets, struct unmatched_arrival arrival)
{
    const uint32_t place = sockets->next_unmatched;
    sockets->next_unmatched = (place + 1) % UNMATCHED_KEPT;
    if (place == sockets->unmatched.count)
        VEC_PUSH(&sockets->unmatched, (struct unmatched_arrival){0});
    take(sockets, &sockets->unmatched.items[place]);
    sockets->unmatched.items[place] = arrival;
    map_put(&sockets->unmatched_index, arrival.establishes ? INDEX_PORTS : INDEX_KEY, arrival.key,
            place + 1);
}

/* Data that goes back to a client on this machine shows that somebody has accepted its connection.
 */
static void note_answer(struct sockets *sockets, const struct socket_facts *facts)
{
    struct unmatched_arrival *established =
        find(sockets, INDEX_PORTS, ports_identity(facts->remote_port, facts->local_port));
    if (established)
        established->was_served = true;
}

void unmatched_keep(struct sockets *sockets, const struct socket_facts *facts,
                    struct arrival arrival)
{
    const uint64_t ports = ports_identity(facts->local_port, facts->remote_port);
    const uint64_t key = facts->establishes ? ports : facts->key;
    const bool is_tcp_data = !facts->establishes && !facts->is_unix;
    struct unmatched_arrival *kept =
        find(sockets, facts->establishes ? INDEX_PORTS : INDEX_KEY, key);
    if (!arrival.time)
        return;
    if (is_tcp_data)
        note_answer(sockets, facts);
    if (kept && is_tcp_data) {
        kept->was_served = true;
        return;
    }
    /* Ports and the keys of Unix sockets are used again, so only the latest is surely the same. */
    take(sockets, kept);
    add(sockets, (struct unmatched_arrival){.key = key,
                                            .arrival = arrival,
                                            .local_port = facts->local_port,
                                            .remote_port = facts->remote_port,
                                            .host_digest = facts->host_digest,
                                            .establishes = facts->establishes});
}

bool unmatched_was_served(const struct sockets *sockets, const struct unmatched_arrival *unmatched)
{
    const struct unmatched_arrival *established =
        find(sockets, INDEX_PORTS, ports_identity(unmatched->local_port, unmatched->remote_port));
    return unmatched->was_served || (established && established->was_served);
}

struct arrival unmatched_claim(struct sockets *sockets, struct connection *connection)
{
    const struct unmatched_arrival data = take(sockets, find(sockets, INDEX_KEY, connection->key));
    if (connection->is_unix) {
        const bool is_for_earlier_socket = data.arrival.time < connection->known_since;
        return is_for_earlier_socket ? (struct arrival){0} : data.arrival;
    }
    const uint64_t ports = ports_identity(connection->local_port, connection->remote_port);
    const struct unmatched_arrival established = take(sockets, find(sockets, INDEX_PORTS, ports));
    connection->established = established.arrival.time;
    /* Data that comes with the last segment of the handshake has no event of its own. That is the
     * rule for a server that defers its accepts until there is data. */
    const bool would_show =
        sockets->sees_tcp_data || trace_saw(sockets->trace, CAPABILITY_ARRIVALS);
    const bool may_have_waited = connection->inode || connection->found_empty;
    const bool came_with_handshake = !data.arrival.time && !may_have_waited && would_show;
    const struct unmatched_arrival *first = came_with_handshake ? &established : &data;
    if (connection->role != SOCKET_SERVED || !connection->endpoint)
        return first->arrival;
    endpoints_note_host(sockets, connection, first->host_digest);
    if (established.arrival.time)
        sockets->use.items[connection->endpoint].deferred_lead += came_with_handshake ? 1 : -1;
    return first->arrival;
}

void unmatched_free(struct sockets *sockets)
{
    VEC_FREE(&sockets->unmatched);
    map_free(&sockets->unmatched_index);
}
