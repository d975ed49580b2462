/* The requests of served connections, from their arrival to the last send of their answer. */
#ifndef WW_TRACK_SOCKETS_REQUESTS_H
#define WW_TRACK_SOCKETS_REQUESTS_H

#include "track/sockets/pairing.h"

/* The task has read data from the connection. */
void requests_on_data(struct sockets *sockets, const struct task *task,
                      struct connection *connection);
/* The task begins a read, which gives data, or nothing, or word that the client has gone. */
void requests_on_read(const struct task *task, struct connection *connection);
void requests_on_bytes_read(struct connection *connection, uint64_t bytes);
void requests_on_nothing_to_read(struct connection *connection);
void requests_on_hang_up(struct sockets *sockets, struct connection *connection);
/* The task sleeps in a poll or a read. */
void requests_on_sleep(struct sockets *sockets, const struct task *task);
/* The task begins a send, which then returns. */
void requests_on_send(struct sockets *sockets, const struct task *task,
                      struct connection *connection);
void requests_on_sent(struct sockets *sockets, const struct task *task, uint64_t bytes);
/* Emits its request if that was answered, and otherwise drops it. */
void requests_close(struct sockets *sockets, struct connection *connection, enum sequel sequel);
/* Emits its request, which ends now with no whole answer. */
void requests_close_unfinished(struct sockets *sockets, struct connection *connection);
void requests_close_if_events_were_lost(struct sockets *sockets, struct connection *connection);

#endif
