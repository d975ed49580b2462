/* Follows the program's sockets, and finds in their traffic the requests that it serves, the calls
 * that it makes, and which waits are for a client or for a peer. docs/service.md defines those. */
#ifndef WW_TRACK_SOCKETS_SOCKETS_H
#define WW_TRACK_SOCKETS_SOCKETS_H

#include "track/threads/stack_hints.h"
#include "track/threads/thread_track.h"

struct sockets;

struct sockets *sockets_new(const struct thread_tracks *tracks, struct stack_hints *stack_hints);
/* Emits the requests that are still open. Call it while the threads' last slices are open too. */
void sockets_finish(struct sockets *sockets, nanos end);
void sockets_free(struct sockets *sockets);

/* Takes an EVENT_SOCKET, EVENT_RECEIVED or EVENT_ARRIVAL. */
void sockets_take(struct sockets *sockets, const struct event *event);
/* Takes an EVENT_TCP or EVENT_LISTENER. Neither has a `socket`. */
void sockets_take_network(struct sockets *sockets, const struct event *event);
/* For both, `task->call` must be the call in question. */
void sockets_on_call(struct sockets *sockets, struct task *task, const struct event *event);
void sockets_on_return(struct sockets *sockets, struct task *task, const struct event *event);
/* Takes any other event that `task` made as it ran, once the tracker has dealt with it. */
void sockets_observe(struct sockets *sockets, const struct task *task, const struct event *event);
/* Takes an EVENT_PROCESS. */
void sockets_on_process(struct sockets *sockets, const struct task *task,
                        const struct event *event);
/* A softirq on top of `task` makes this wake-up. Returns whether it is delivering what the task
 * sends, as on loopback. Otherwise the task was only interrupted. */
bool sockets_sent_what_wakes(struct sockets *sockets, const struct task *task,
                             const struct event *waking);
/* Events are missing from `from` to `until`, so no request may be followed across that time. */
void sockets_on_loss(struct sockets *sockets, nanos from, nanos until);

/* Nothing more will be seen of what is open, until detail begins again. */
void sockets_on_detail_end(struct sockets *sockets, nanos time);
void sockets_on_detail_start(struct sockets *sockets, nanos time);
/* The service that an EVENT_COUNTED is about; or 0. */
endpoint_id sockets_service_of_count(struct sockets *sockets, const struct event *event);

/* The task has begun the wait that is its open slice. */
void sockets_on_sleep(struct sockets *sockets, struct task *task);
/* That wait is about to end. `waking` is NULL if the wake-up was not traced. */
void sockets_on_wake(struct sockets *sockets, struct task *task, const struct event *waking,
                     nanos time);

#endif
