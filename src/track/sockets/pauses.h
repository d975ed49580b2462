/* What a connect that fails costs is mostly the pause before the program tries again. A pause
 * counts as that only once another connect has followed it. */
#ifndef WW_TRACK_SOCKETS_PAUSES_H
#define WW_TRACK_SOCKETS_PAUSES_H

#include "track/sockets/state.h"

void pauses_on_failure(struct sockets *sockets, const struct segment *failure);
/* The task's wait is about to end. If it may be such a pause, its slice is held back. */
void pauses_on_wake(struct sockets *sockets, struct task *task, const struct event *waking,
                    nanos time);
/* Whether it must be held back still. */
bool pauses_awaits_retry(const struct sockets *sockets, const struct socket_thread *thread);
void pauses_on_connect(struct sockets *sockets, struct task *task);
/* The thread answers the request, whose failed connects are lengthened up to their retries. */
void pauses_add_to(const struct sockets *sockets, const struct socket_thread *thread,
                   struct request *request);

#endif
