#include "track/sockets/identities.h"

struct connection *identities_find(const struct sockets *sockets, enum identity identity,
                                   uint64_t value)
{
    return sockets->connections.items[map_get(&sockets->identities, identity, value)];
}

struct connection *identities_far_end(const struct sockets *sockets,
                                      const struct connection *connection)
{
    if (connection->far_key)
        return identities_find(sockets, connection->is_unix ? IDENTITY_UNIX_KEY : IDENTITY_TCP_KEY,
                               connection->far_key);
    return identities_find(sockets, IDENTITY_KEYED_PORTS,
                           ports_identity(connection->remote_port, connection->local_port));
}
