/* Which of the data that a connection receives makes up its request, and so when that began. */
#ifndef WW_TRACK_SOCKETS_MESSAGES_H
#define WW_TRACK_SOCKETS_MESSAGES_H

#include "track/sockets/state.h"

/* Adds a segment that has arrived. */
void messages_add_packet(struct packets *packets, nanos time, uint32_t length);
/* The connection's request takes the segments that have arrived, since they are being read. */
void messages_take_packets(struct connection *connection);
/* What had arrived with the message, and was not read as part of it. */
struct packets messages_surplus(const struct message *message);
/* Whether a segment of this length may be a repeat of some of what has been read. */
static inline bool messages_may_repeat(uint32_t length, uint64_t bytes_read)
{
    return length && length <= bytes_read;
}
/* When the request arrived, if the bytes that it left unread were only repeated segments. */
nanos messages_start_without_repeats(const struct connection *connection);

/* More data, which came at `arrived`, is being read before any answer. Returns whether it is a new
 * message, in which case the one before is not part of the request. */
bool messages_begins_another(struct sockets *sockets, struct connection *connection, nanos arrived);
/* The task sleeps until this connection, and no other, has data. */
void messages_on_sleep(struct sockets *sockets, const struct task *task,
                       struct connection *connection);

/* Remembers whether a message of this length, to that service or peer, was answered. */
void messages_note(struct sockets *sockets, endpoint_id to, uint64_t length, bool was_answered);
/* Whether the last such message got no answer. */
bool messages_needs_no_answer(const struct sockets *sockets, endpoint_id to, uint64_t length);

#endif
