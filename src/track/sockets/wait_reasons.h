/* Tells waits for a client, and for a peer, from all others. */
#ifndef WW_TRACK_SOCKETS_WAIT_REASONS_H
#define WW_TRACK_SOCKETS_WAIT_REASONS_H

#include "track/sockets/state.h"

/* The task's first use of a descriptor after a wait shows what the wait was for. `connection` is
 * NULL if that is no socket, or if nothing more will be learnt. */
void wait_reasons_settle(struct sockets *sockets, struct task *task,
                         const struct connection *connection);
/* The task polls again, or its poll found nothing. That settles the wait, unless a call is open. */
void wait_reasons_defer(struct sockets *sockets, struct task *task);
/* The trace ends during the task's open wait. */
void wait_reasons_finish(struct sockets *sockets, struct task *task);

/* As sockets_on_sleep and sockets_on_wake. */
void wait_reasons_on_sleep(struct sockets *sockets, struct task *task);
void wait_reasons_on_wake(struct sockets *sockets, struct task *task, const struct event *waking,
                          nanos time);

#endif
