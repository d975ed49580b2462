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
/* The task's time is this request's from the start of its call on. */
void requests_turn_to(struct sockets *sockets, const struct task *task, struct request_ref ref);
/* Emits its request if that was answered, and otherwise drops it. */
void requests_close(struct sockets *sockets, struct connection *connection);
/* Its process is killed, so a request that awaits its answer ends here, unfinished. */
void requests_on_kill(struct sockets *sockets, struct connection *connection);
/* Emits all that are open as the trace ends. */
void requests_finish(struct sockets *sockets);

/* The connection whose open request that is; NULL once the request has ended. */
struct connection *requests_connection(const struct sockets *sockets, struct request_ref ref);

#endif
