/* Which connection each descriptor leads to, through forks, duplicates and closes. */
#ifndef WW_TRACK_SOCKETS_CONNECTIONS_H
#define WW_TRACK_SOCKETS_CONNECTIONS_H

#include "track/sockets/identities.h"

/* Returns NULL if there is none. A connection never moves in memory. */
struct connection *connections_at(const struct sockets *sockets, const struct task *task,
                                  int32_t descriptor);
/* A new one, to which the descriptor now leads. */
struct connection *connections_open(struct sockets *sockets, const struct task *task,
                                    int32_t descriptor, enum socket_role role);
/* Closes what the descriptor led to before. With no `connection`, it then leads nowhere. */
void connections_bind(struct sockets *sockets, const struct task *task, int32_t descriptor,
                      struct connection *connection);
void connections_close_range(struct sockets *sockets, const struct task *task, uint32_t first,
                             uint32_t last);
void connections_inherit(struct sockets *sockets, const struct task *parent,
                         const struct task *child);
void connections_on_exec(struct sockets *sockets, const struct task *task);
/* Closes all that the task's process had open, if the process ends with it. */
void connections_on_exit(struct sockets *sockets, const struct task *task);
/* Gives it its key, and with that whatever has already arrived for it. */
void connections_set_key(struct sockets *sockets, struct connection *connection,
                         const struct socket_facts *facts);
void connections_free(struct sockets *sockets);

#endif
