/* Finds a connection by what the kernel calls it. */
#ifndef WW_TRACK_SOCKETS_IDENTITIES_H
#define WW_TRACK_SOCKETS_IDENTITIES_H

#include "track/sockets/state.h"

/* The ways in which an event can name a connection without a descriptor. */
enum identity {
    IDENTITY_TCP_KEY,
    IDENTITY_UNIX_KEY,
    IDENTITY_INODE,
    IDENTITY_PORTS,       /* only until its key is known */
    IDENTITY_KEYED_PORTS, /* from then on, and only to find it from its other end */
};

/* These return NULL if there is none. */
struct connection *identities_find(const struct sockets *sockets, enum identity identity,
                                   uint64_t value);
/* The other end of the connection, if a recorded program has that too. */
struct connection *identities_far_end(const struct sockets *sockets,
                                      const struct connection *connection);

#endif
