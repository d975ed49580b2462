/* The requests of served connections, from their arrival to the last send of their answer. */
#ifndef WW_TRACK_SOCKETS_REQUESTS_H
#define WW_TRACK_SOCKETS_REQUESTS_H

#include "track/sockets/state.h"

/* The task has read data from the connection. */
void requests_on_data(struct sockets *sockets, const struct task *task,
                      struct connection *connection);
/* The task begins a read, may sleep in it, and may find that the client has gone. */
void requests_on_read(const struct task *task, struct connection *connection);
void requests_on_sleep_in_read(const struct task *task, struct connection *connection);
void requests_on_hang_up(struct connection *connection);
/* The task begins a send, which then returns. */
void requests_on_send(struct sockets *sockets, const struct task *task,
                      struct connection *connection);
void requests_on_sent(struct sockets *sockets, const struct task *task);
/* Emits its request if that was answered, and otherwise drops it. */
void requests_close(struct sockets *sockets, struct connection *connection);
/* Emits its request, which ends now with no whole answer. */
void requests_close_unfinished(struct sockets *sockets, struct connection *connection);
void requests_close_if_events_were_lost(struct sockets *sockets, struct connection *connection);
void requests_emit(struct sockets *sockets, struct job *job, struct segments *segments);

#endif
