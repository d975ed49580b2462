/* When data reaches a socket, which may be long before it is read. */
#ifndef WW_TRACK_SOCKETS_ARRIVALS_H
#define WW_TRACK_SOCKETS_ARRIVALS_H

#include "track/sockets/state.h"

/* Takes an EVENT_ARRIVAL. */
void arrivals_take(struct sockets *sockets, const struct event *event);
/* The reason of a wait that this wake-up ends, if data that has just arrived caused it; or 0. */
reason_id arrivals_explain(struct sockets *sockets, const struct event *waking);
/* Whether the packets behind a wake-up in a softirq are those that the task is sending. */
bool arrivals_were_sent_by(struct sockets *sockets, const struct task *task,
                           const struct event *waking);

#endif
