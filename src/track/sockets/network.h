/* Hands what TCP tells to the connection that it is about, and says which waits were the network's.
 */
#ifndef WW_TRACK_SOCKETS_NETWORK_H
#define WW_TRACK_SOCKETS_NETWORK_H

#include "track/sockets/state.h"

/* Takes an EVENT_TCP. */
void network_take(struct sockets *sockets, const struct event *event);
void network_on_arrival(struct sockets *sockets, struct connection *connection,
                        struct arrival arrival, uint16_t length);
/* Any thread is being woken. */
void network_on_wake(struct sockets *sockets, const struct event *waking);
/* The reason of a wait for that connection alone, if the network held it for most of that time;
 * otherwise 0. The connection may be NULL. */
reason_id network_reason(struct sockets *sockets, const struct connection *connection, nanos start,
                         nanos end);
void network_free(struct sockets *sockets);

#endif
