/* Finds when and why TCP held back what the program had sent on a socket. */
#ifndef WW_TRACK_SOCKETS_DELIVERIES_H
#define WW_TRACK_SOCKETS_DELIVERIES_H

#include "track/sockets/state.h"

/* Linux waits at least this long before it sends a lone segment again. */
#define RESEND_TIME_OUT_MIN (200 * MILLISECOND)

/* Data has been read, so what is sent from now on is a new message. `first` is that data's arrival,
 * if it was kept for a socket that was not yet known. */
void deliveries_on_read(struct delivery *delivery, struct arrival first);
void deliveries_on_arrival(struct delivery *delivery, struct arrival arrival);
/* A send begins, and then returns. */
void deliveries_on_send(struct delivery *delivery, nanos now);
void deliveries_on_sent(struct delivery *delivery, uint64_t bytes, nanos now);
void deliveries_on_ack(const struct sockets *sockets, struct delivery *delivery,
                       const struct tcp_facts *ack);
void deliveries_on_resend(struct delivery *delivery, nanos now);
/* The last of the data leaves, and no ACK has been seen to say what held it. */
void deliveries_on_left(struct delivery *delivery, nanos now);
void deliveries_on_fin_answered(struct delivery *delivery, nanos now);
/* The trace ends. If the receiver has stopped reading, the request is unfinished. */
void deliveries_on_end(const struct sockets *sockets, struct delivery *delivery,
                       struct job *request);
/* Adds a wait that is known by other means. It begins no earlier than the last one ends. */
void deliveries_add_sure(struct delivery *delivery, enum network_wait wait, nanos start, nanos end,
                         uint32_t count);

/* Leaves in `waits` only those that the program or its receiver is known to have waited for. */
void deliveries_settle(struct delivery *delivery);
/* Gives those to a request. If `may_extend`, it lasts until the last of them ends. */
void deliveries_give(struct delivery *delivery, struct job *request, struct segments *segments,
                     bool may_extend);
/* The wait that fills most of that time, or NETWORK_NONE. */
enum network_wait deliveries_wait_during(const struct delivery *delivery, nanos start, nanos end);

#endif
