/* The requests that still await their answers when the trace or their server ends. */
#ifndef WW_TRACK_SOCKETS_UNANSWERED_H
#define WW_TRACK_SOCKETS_UNANSWERED_H

#include "track/sockets/state.h"

/* Its process is killed, so a request that awaits its answer ends here, unfinished. */
void unanswered_on_kill(struct sockets *sockets, struct connection *connection);
/* Emits all that are open as the trace ends, and those that have yet to be read. */
void unanswered_finish(struct sockets *sockets);

#endif
