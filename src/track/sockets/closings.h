/* A close does not wait for the answer to leave, so a request may outlive its connection. It is
 * kept here until the other side has answered the FIN. */
#ifndef WW_TRACK_SOCKETS_CLOSINGS_H
#define WW_TRACK_SOCKETS_CLOSINGS_H

#include "track/sockets/state.h"

/* Takes over the finished request of a connection that is being closed. Returns false, and leaves
 * it alone, if nothing more will be learnt of its answer. */
bool closings_keep(struct sockets *sockets, struct connection *connection);
/* NULL if there is none. It is valid until another is kept or emitted. */
struct closing *closings_find(const struct sockets *sockets, uint64_t ports);
void closings_emit(struct sockets *sockets, struct closing *closing);
/* Emits all that are left. */
void closings_finish(struct sockets *sockets);
void closings_free(struct sockets *sockets);

#endif
