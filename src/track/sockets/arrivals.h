/* When data reached a socket, which may be long before a thread reads it. */
#ifndef WW_TRACK_SOCKETS_ARRIVALS_H
#define WW_TRACK_SOCKETS_ARRIVALS_H

#include "track/sockets/state.h"

/* A power of two. An arrival that another pushes out is merely unseen. */
#define STRAYS_KEPT 65536

/* Takes an EVENT_ARRIVAL. */
void arrivals_take(struct sockets *sockets, const struct event *event);
/* What arrived for the connection before its key was known. */
struct arrival arrivals_claim_first(struct sockets *sockets, const struct connection *connection);
/* What a read on the connection has just taken. Its time is 0 if the arrival was unseen. */
struct arrival arrivals_consume(const struct sockets *sockets, struct connection *connection);
/* The reason that the data which caused this wake-up gives to a wait; or 0. */
reason_id arrivals_explain(struct sockets *sockets, const struct event *waking);

#endif
