/* How the program's connects end: in a handshake, after a lost SYN, in a refusal or in a time-out.
 */
#ifndef WW_TRACK_SOCKETS_CONNECTS_H
#define WW_TRACK_SOCKETS_CONNECTS_H

#include "track/sockets/state.h"

/* The kernel begins the handshake of the connection's open call. */
void connects_begin(struct sockets *sockets, const struct task *task, struct connection *connection,
                    uint32_t handle);
/* Takes an EVENT_TCP about a connect, which may be another program's. */
void connects_take(struct sockets *sockets, const struct event *event);
/* A connect that blocks has returned. */
void connects_on_result(struct sockets *sockets, const struct task *task,
                        struct connection *connection, int64_t result);
/* One that did not block must be over. Returns when it was, or 0 if that was not seen. */
nanos connects_on_first_send(struct sockets *sockets, const struct connection *connection);
void connects_on_close(struct sockets *sockets, const struct connection *connection);
/* The trace ends, perhaps during the connection's handshake. */
void connects_on_end(struct sockets *sockets, struct connection *connection);
/* Whether its handshake is known to be still under way. */
bool connects_is_pending(const struct sockets *sockets, const struct connection *connection);
void connects_free(struct sockets *sockets);

#endif
