/* Calls over UDP. */
#ifndef WW_TRACK_SOCKETS_DATAGRAMS_H
#define WW_TRACK_SOCKETS_DATAGRAMS_H

#include "track/sockets/state.h"

/* Takes an EVENT_SOCKET that says where the task's call sends datagrams. Returns the connection if
 * that begins a send which has not been taken as one yet; or NULL. */
struct connection *datagrams_on_route(struct sockets *sockets, const struct task *task,
                                      const struct socket_facts *facts);
/* Takes the EVENT_SENT of a datagram that no traced call sends, before a call is inferred for it.
 */
void datagrams_before_bare_send(struct sockets *sockets, const struct task *task,
                                int32_t descriptor, const struct event *event);
/* If the task's wait is in the C library's resolver, and only its route was seen; or else 0. */
reason_id datagrams_reason_of_resolver(struct sockets *sockets, const struct task *task);
void datagrams_on_sent(struct sockets *sockets, const struct task *task,
                       struct connection *connection, int64_t result);
/* Whether what is being read is a datagram that answers nothing. Any other is noted as an answer.
 */
bool datagrams_take_unasked(struct sockets *sockets, const struct task *task,
                            struct connection *connection);
/* The task's poll or read has reached its time limit. */
void datagrams_on_time_out(struct sockets *sockets, struct task *task);

#endif
