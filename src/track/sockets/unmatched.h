/* Data that arrives for a socket before any descriptor is known to lead to it. */
#ifndef WW_TRACK_SOCKETS_UNMATCHED_H
#define WW_TRACK_SOCKETS_UNMATCHED_H

#include "track/sockets/state.h"

void unmatched_keep(struct sockets *sockets, const struct socket_facts *facts,
                    struct arrival arrival);
/* What had arrived for the connection before its key was known. */
struct arrival unmatched_claim(struct sockets *sockets, struct connection *connection);
/* Whether some program has evidently taken up the arrival's connection: it has answered, or the
 * client has gone on to send more. */
bool unmatched_was_served(const struct sockets *sockets, const struct unmatched_arrival *unmatched);
void unmatched_free(struct sockets *sockets);

#endif
