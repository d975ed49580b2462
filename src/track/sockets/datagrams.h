/* Calls over UDP. */
#ifndef WW_TRACK_SOCKETS_DATAGRAMS_H
#define WW_TRACK_SOCKETS_DATAGRAMS_H

#include "track/sockets/state.h"

/* Takes an EVENT_SOCKET that says where the task's call sends datagrams. Returns the connection if
 * that begins a send which has not been taken as one yet; or NULL. */
struct connection *datagrams_on_route(struct sockets *sockets, const struct task *task,
                                      const struct socket_facts *facts);
void datagrams_on_sent(struct sockets *sockets, const struct task *task,
                       struct connection *connection, int64_t result);
/* Whether what is being read is a datagram that answers nothing. Any other is noted as an answer.
 */
bool datagrams_take_unasked(struct sockets *sockets, const struct task *task,
                            struct connection *connection);
/* The task's poll or read has reached its time limit. */
void datagrams_on_time_out(struct sockets *sockets, struct task *task);

#endif
