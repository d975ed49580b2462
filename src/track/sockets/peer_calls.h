/* The calls that the program makes to its peers, and which requests waited for them. */
#ifndef WW_TRACK_SOCKETS_PEER_CALLS_H
#define WW_TRACK_SOCKETS_PEER_CALLS_H

#include "track/sockets/state.h"

/* The task begins a connect, which then returns `result`. */
void peer_calls_on_connect(struct sockets *sockets, const struct task *task,
                           struct connection *connection);
void peer_calls_on_connected(struct sockets *sockets, const struct task *task,
                             struct connection *connection, int64_t result);
/* The connect that the task is in turns out to wait for nothing, and so to be no call. */
void peer_calls_withdraw_connect(struct sockets *sockets, const struct task *task,
                                 struct connection *connection);
/* The task has waited for the answer as long as it meant to. */
void peer_calls_on_time_out(struct sockets *sockets, const struct task *task,
                            struct connection *connection);
void peer_calls_on_send(struct sockets *sockets, const struct task *task,
                        struct connection *connection);
void peer_calls_on_sent(struct sockets *sockets, const struct task *task,
                        struct connection *connection, uint64_t bytes);
/* The task begins a read. */
void peer_calls_on_read(struct sockets *sockets, const struct task *task,
                        struct connection *connection);
/* Whether the task has made a call on the connection that awaits its answer. */
bool peer_calls_is_open(const struct sockets *sockets, const struct task *task,
                        const struct connection *connection);
/* The task has begun a wait, which may be for its last call. */
void peer_calls_on_sleep(struct sockets *sockets, const struct task *task);
/* The task has read from the connection, and found data, or else its end or an error. */
void peer_calls_on_answer(struct sockets *sockets, const struct task *task,
                          struct connection *connection);
void peer_calls_on_hang_up(struct sockets *sockets, const struct task *task,
                           struct connection *connection);
/* A call that is given up was waited for until then. */
void peer_calls_on_close(struct sockets *sockets, const struct task *task,
                         struct connection *connection);
/* The trace ends, perhaps during the connection's call. */
void peer_calls_finish(struct sockets *sockets, struct connection *connection);
/* Lets go of the connection's latest call. */
void peer_calls_forget(struct sockets *sockets, struct connection *connection);

#endif
