/* Whether a socket is served or calling, and the name of its service or its peer. */
#ifndef WW_TRACK_SOCKETS_ROLES_H
#define WW_TRACK_SOCKETS_ROLES_H

#include "track/sockets/state.h"

/* Takes an EVENT_SOCKET. */
void roles_describe(struct sockets *sockets, const struct task *task,
                    const struct socket_facts *facts);
/* The task's call of accept has returned this descriptor. */
void roles_on_accept(struct sockets *sockets, const struct task *task, int32_t descriptor);
/* The connection that an EVENT_RECEIVED shows the task's descriptor to lead to; NULL for a Unix
 * socket of which nothing else is known. */
struct connection *roles_on_received(struct sockets *sockets, const struct task *task,
                                     int32_t descriptor, const struct socket_facts *facts);
void roles_name_peer(struct sockets *sockets, struct connection *connection, endpoint_id peer);
/* Its service or its peer, which is made up now if nothing has named it. */
endpoint_id roles_endpoint(struct sockets *sockets, const struct task *task,
                           struct connection *connection);
/* A service on that TCP port, whatever its host; or 0. */
endpoint_id roles_service_on_port(const struct sockets *sockets, uint16_t port);
/* REASON_CLIENT or REASON_PEER, as a wait for this connection has it; or 0. */
reason_id roles_reason(struct sockets *sockets, const struct connection *connection);
void roles_free(struct sockets *sockets);

#endif
