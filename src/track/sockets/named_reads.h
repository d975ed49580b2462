/* Gives a request the name that the recorder made of its first bytes. */
#ifndef WW_TRACK_SOCKETS_NAMED_READS_H
#define WW_TRACK_SOCKETS_NAMED_READS_H

#include "track/sockets/state.h"

/* For an EVENT_NAMED. */
void named_reads_take(struct sockets *sockets, const struct task *task, const struct event *event);
/* The task has just read some of the connection's request. */
void named_reads_on_data(struct sockets *sockets, const struct task *task,
                         struct connection *connection);

#endif
