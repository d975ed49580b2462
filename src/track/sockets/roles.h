/* Learns whether each socket listens, is served or is calling. */
#ifndef WW_TRACK_SOCKETS_ROLES_H
#define WW_TRACK_SOCKETS_ROLES_H

#include "track/sockets/state.h"

/* Takes an EVENT_SOCKET. */
void roles_describe(struct sockets *sockets, const struct task *task,
                    const struct socket_facts *facts);
/* The task's accept has returned this descriptor. */
void roles_on_accept(struct sockets *sockets, const struct task *task, int32_t descriptor);
/* The task is reading that socket through the descriptor. NULL if it cannot be followed. */
struct connection *roles_on_received(struct sockets *sockets, const struct task *task,
                                     int32_t descriptor, const struct socket_facts *facts);

#endif
