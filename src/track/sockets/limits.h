/* Counts the calls that are open to each peer, to see when a call had to wait its turn. */
#ifndef WW_TRACK_SOCKETS_LIMITS_H
#define WW_TRACK_SOCKETS_LIMITS_H

#include "track/sockets/state.h"

/* The task has begun the connection's call. Returns the stretch just before it in which the process
 * was making as many calls to that peer as it ever does, which is empty if there was none. */
struct segment limits_on_call(struct sockets *sockets, const struct task *task,
                              struct connection *connection);
/* The connection's call is over, if it had one open. */
void limits_on_call_end(struct sockets *sockets, struct connection *connection);
/* What was counted as its call has proved to need no answer, so what followed from that is void. */
void limits_on_no_call(struct sockets *sockets, struct connection *connection);

#endif
