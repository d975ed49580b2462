/* Not all that arrives before an answer is its request:
 *
 *     answer | "close the statement" | ... the client thinks ... | query | answer
 *     answer | the last query again, as TCP repeats it | ... the client thinks ... | query | answer
 *
 * In the first, the server has read everything and waits for its client. So it does in the middle
 * of an upload, but to take a pause for a request is the worse mistake, and data after a pause is
 * more of the same request only on evidence. In the second, bytes arrive that are never read. */
#include "track/sockets/messages.h"

/* An upload that stands still for longer than this is timed from where it goes on. */
#define UPLOAD_PAUSE_MAX SECOND

void messages_add_packet(struct packets *packets, nanos time, uint32_t length)
{
    if (packets->count < PACKETS_KEPT) {
        packets->times[packets->count] = time;
        packets->lengths[packets->count++] = 0;
    }
    uint32_t *last = &packets->lengths[packets->count - 1];
    *last += MIN(length, UINT32_MAX - *last);
}

void messages_take_packets(struct connection *connection)
{
    const struct packets *unread = &connection->unread_packets;
    for (size_t i = 0; i < unread->count; i++)
        messages_add_packet(&connection->request.message.packets, unread->times[i],
                            unread->lengths[i]);
}

static uint64_t bytes_in(const struct packets *packets)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < packets->count; i++)
        bytes += packets->lengths[i];
    return bytes;
}

struct packets messages_surplus(const struct message *message)
{
    const struct packets *packets = &message->packets;
    struct packets surplus = {0};
    uint64_t arrived = 0;
    for (size_t i = 0; i < packets->count; i++) {
        arrived += packets->lengths[i];
        if (arrived > message->bytes)
            messages_add_packet(&surplus, packets->times[i],
                                (uint32_t)MIN(arrived - message->bytes, packets->lengths[i]));
    }
    return surplus;
}

nanos messages_start_without_repeats(const struct connection *connection)
{
    const struct message *message = &connection->request.message;
    const struct packets *packets = &message->packets;
    uint64_t arrived = bytes_in(packets);
    size_t first = 0;
    /* More arrives than is read where the kernel decrypts it. */
    if (connection->is_layered)
        return connection->request.job.start;
    for (; message->bytes && first + 1 < packets->count; first++) {
        const uint32_t length = packets->lengths[first];
        const bool may_repeat =
            messages_may_repeat(length, connection->bytes_read - message->bytes);
        if (!may_repeat || arrived - length < message->bytes)
            break;
        arrived -= length;
    }
    const struct job *job = &connection->request.job;
    return first ? MIN(MAX(packets->times[first], job->start), job->taken) : job->start;
}

void messages_note(struct sockets *sockets, endpoint_id to, uint64_t length, bool was_answered)
{
    if (!to || !length || length >= PACKET_BYTES)
        return;
    if (!was_answered)
        map_put(&sockets->unanswered_lengths, to, length, true);
    else if (messages_needs_no_answer(sockets, to, length))
        map_remove(&sockets->unanswered_lengths, to, length);
}

bool messages_needs_no_answer(const struct sockets *sockets, endpoint_id to, uint64_t length)
{
    return sockets->unanswered_lengths.count && map_get(&sockets->unanswered_lengths, to, length);
}

/* A thread that serves one connection waits for its next request in one place of its code, and for
 * the rest of a request in another. */
void messages_on_sleep(struct sockets *sockets, const struct task *task,
                       struct connection *connection)
{
    struct request *request = &connection->request;
    const stack_id stack = task->open.stack;
    if (!connection->endpoint || connection->last_thread != task->id)
        return;
    struct service_use *use = &sockets->use.items[connection->endpoint];
    if (request->serial && !request->answered) {
        const bool is_first = !connection->inode && !connection->has_sent;
        const bool is_elsewhere = stack && use->has_idle_stack &&
                                  !map_get(&sockets->idle_stacks, connection->endpoint, stack);
        request->message.reads_on = true;
        request->message.awaits_rest = is_first || is_elsewhere;
    } else if (stack) {
        use->has_idle_stack = true;
        map_put(&sockets->idle_stacks, connection->endpoint, stack, true);
    }
}

/* What TCP had to split comes in full packets. A client that has often sent messages which got no
 * answer, as a publisher does, is only sending long ones now. One such may end a handshake. */
static bool is_upload(const struct connection *connection, nanos pause)
{
    return connection->request.message.part_bytes >= PACKET_BYTES && pause < UPLOAD_PAUSE_MAX &&
           connection->unanswered_messages <= 1;
}

bool messages_begins_another(struct sockets *sockets, struct connection *connection, nanos arrived)
{
    struct message *message = &connection->request.message;
    const nanos pause = arrived - message->last_read;
    if (pause <= 0)
        return false;
    if (message->awaits_rest || is_upload(connection, pause)) {
        message->part_bytes = pause < PAUSE_MIN ? message->part_bytes : 0;
        return false;
    }
    message->paused += pause;
    if (message->paused < PAUSE_MIN)
        return false;
    messages_note(sockets, connection->endpoint, message->bytes, false);
    connection->unanswered_messages++;
    connection->pairing.owed++;
    return true;
}
