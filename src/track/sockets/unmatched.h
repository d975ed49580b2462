/* Data that arrives for a socket before any descriptor is known to lead to it. */
#ifndef WW_TRACK_SOCKETS_UNMATCHED_H
#define WW_TRACK_SOCKETS_UNMATCHED_H

#include "track/sockets/state.h"

/* A power of two. An arrival that another pushes out is merely unseen. */
#define UNMATCHED_KEPT 65536

void unmatched_keep(struct sockets *sockets, const struct socket_facts *facts, struct arrival arrival);
/* What had arrived for the connection before its key was known. */
struct arrival unmatched_claim(struct sockets *sockets, const struct connection *connection);

#endif
