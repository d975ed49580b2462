/* What happens to a connection before it is accepted, and how far away a service's clients are. */
#ifndef WW_TRACK_SOCKETS_LISTENERS_H
#define WW_TRACK_SOCKETS_LISTENERS_H

#include "track/sockets/state.h"

/* Takes an EVENT_LISTENER. `task` is NULL if its thread is unknown. */
void listeners_take(struct sockets *sockets, const struct task *task,
                    const struct listener_facts *facts);
/* These two may be about any program's connection. */
void listeners_on_established(struct sockets *sockets, const struct socket_facts *facts);
void listeners_on_resent_syn(struct sockets *sockets, const struct tcp_facts *facts);
/* A full queue has turned a packet away, and the event does not say whose. */
void listeners_on_overflow(struct sockets *sockets);
/* Adds to a connection's first request the time that it spent waiting to be accepted. */
void listeners_note_queueing(nanos accepted, const struct job *request, struct segments *segments);
/* Only now is it known which handshake was that of the accepted connection. */
void listeners_on_first_read(struct sockets *sockets, struct connection *connection);
void listeners_note_round_trip(struct sockets *sockets, endpoint_id service, nanos round_trip);
/* Gives each service the median round trip of its clients. */
void listeners_finish(struct sockets *sockets);

#endif
