/* Which sends are a request's answer, and whether a connection's asks and answers pair at all. */
#ifndef WW_TRACK_SOCKETS_PAIRING_H
#define WW_TRACK_SOCKETS_PAIRING_H

#include "track/sockets/state.h"

/* What comes after a request on its connection. */
enum sequel {
    SEQUEL_DATA,
    SEQUEL_CLOSE,
    SEQUEL_UNKNOWN, /* events are lost, or the server is killed */
    SEQUEL_END,     /* of the trace */
};

/* The task begins a send on a connection whose request has had some of its answer. */
void pairing_on_later_send(struct sockets *sockets, const struct task *task,
                           struct connection *connection);
/* Ends the connection's answered request before whatever was no part of its answer, and blurs it if
 * asks and answers do not pair. Returns false if it was no request after all. */
bool pairing_settle(struct connection *connection, enum sequel sequel, nanos now);
/* Whether the connection has lately shown, more than once, that they do not. */
bool pairing_is_broken(const struct connection *connection);

#endif
