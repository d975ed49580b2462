/* Makes up the system calls that were not traced, from what the sockets and the scheduler show, so
 * that the rest of the tracker has only one way to find requests and waits:
 *
 *     EVENT_RECEIVED             a whole read
 *     EVENT_SENT                 a whole send; or its end, if its data was seen to arrive
 *     EVENT_SOCKET, calling      a connect that does not block
 *     EVENT_CLOSED               a close
 *     a sleep, by its stack      a poll, which returns when the thread next runs
 *     a wake-up from a futex     a futex call by the waker
 *
 * A socket's handle stands for its descriptor. The first four apply to any event outside a traced
 * call, as with io_uring. The last two apply only while the recording lacks all calls. */
#ifndef WW_TRACK_INFERRED_CALLS_H
#define WW_TRACK_INFERRED_CALLS_H

#include "track/sched/sched.h"

/* Takes any event of a socket, in place of sockets_take. */
void inferred_calls_on_socket(struct sched *sched, const struct event *event);
/* These surround the handling of a switch. */
void inferred_calls_before_switch(struct sched *sched, const struct event *event);
void inferred_calls_after_switch(struct sched *sched, const struct event *event);
/* And these that of a wake-up. `waker` may be NULL. */
void inferred_calls_before_wake(struct sched *sched, struct task *waker, const struct event *event);
void inferred_calls_after_wake(struct sched *sched, struct task *waker);

#endif
