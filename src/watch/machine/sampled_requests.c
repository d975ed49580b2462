#include "watch/machine/sampled_requests.h"

#include "record/proc/proc.h"
#include "watch/machine/services.h"

/* Beyond this many, all sockets are forgotten, as they are where detail ends. */
#define SOCKETS_MAX 65536
/* A CPU's buffer may be read a little before another's. */
#define SETTLING_TIME (40 * MILLISECOND)

struct sampled_socket {
    uint64_t address; /* 0 until it has been read */
    nanos arrived;    /* the first data that has not been read; or 0 */
    nanos asked;      /* the start of its unanswered request; or 0 */
};

static void forget_sockets(struct sampled_requests *sampled)
{
    sampled->sockets.count = 0;
    map_free(&sampled->by_key);
    map_free(&sampled->by_handle);
    map_free(&sampled->networks);
}

static struct sampled_socket *socket_with_key(struct sampled_requests *sampled, uint64_t key)
{
    if (sampled->sockets.count == SOCKETS_MAX)
        forget_sockets(sampled);
    return MAP_ITEM(&sampled->by_key, 0, key, &sampled->sockets, (struct sampled_socket){0});
}

static uint32_t network_of(struct sampled_requests *sampled, int32_t tid)
{
    if (!map_get(&sampled->networks, 0, (uint64_t)tid))
        map_put(&sampled->networks, 0, (uint64_t)tid, (uint32_t)MAX(proc_network_of(tid), 1));
    return map_get(&sampled->networks, 0, (uint64_t)tid);
}

static void on_read(struct sampled_requests *sampled, const struct event *event)
{
    struct sampled_socket *socket = socket_with_key(sampled, event->socket.key);
    const bool is_first = !socket->address;
    if (is_first) {
        socket->address =
            address_of_port(network_of(sampled, event->tid), event->socket.local_port);
        map_put(&sampled->by_handle, 0, event->socket.handle,
                (uint32_t)(socket - sampled->sockets.items) + 1);
    }
    /* Data that comes with the handshake has no arrival. */
    if (socket->arrived || is_first)
        socket->asked = socket->arrived ? socket->arrived : event->time;
    socket->arrived = 0;
}

static void on_send(struct sampled_requests *sampled, const struct event *event,
                    struct tally_sink sink)
{
    const uint32_t number = map_get(&sampled->by_handle, 0, event->socket.handle);
    struct sampled_socket *socket = number ? &sampled->sockets.items[number - 1] : NULL;
    if (!socket || !socket->asked)
        return;
    if (event->kind == EVENT_SENT)
        sink.take(sink.receiver, (struct request_tally){.address = socket->address,
                                                        .length = event->time - socket->asked,
                                                        .count = 1});
    socket->asked = 0;
}

static void note_time(struct sampled_requests *sampled, nanos time)
{
    if (sampled->since && !sampled->is_left_out)
        sampled->seen += time - sampled->since;
    sampled->since = time;
}

static void take_event(struct sampled_requests *sampled, const struct event *event,
                       struct tally_sink sink)
{
    if (event->kind == EVENT_DETAIL || event->kind == EVENT_LOST) {
        note_time(sampled, MAX(event->time, sampled->since));
        if (event->kind == EVENT_DETAIL)
            sampled->is_left_out = event->detail == DETAIL_NONE;
        if (sampled->is_left_out || event->kind == EVENT_LOST)
            forget_sockets(sampled);
    } else if (sampled->is_left_out || event->socket.is_unix) {
        return;
    } else if (event->kind == EVENT_ARRIVAL && !event->socket.establishes) {
        struct sampled_socket *socket = socket_with_key(sampled, event->socket.key);
        socket->arrived = socket->arrived ? socket->arrived : event->time;
    } else if (event->kind == EVENT_RECEIVED) {
        on_read(sampled, event);
    } else if (event->kind == EVENT_SENT || event->kind == EVENT_CLOSED) {
        on_send(sampled, event, sink);
    }
}

static int by_time(const void *left, const void *right)
{
    return COMPARE(((const struct event *)left)->time, ((const struct event *)right)->time);
}

void sampled_requests_take(struct sampled_requests *sampled, const struct events *events,
                           struct tally_sink sink)
{
    struct events *pending = &sampled->pending;
    const nanos settled = nanos_now() - SETTLING_TIME;
    VEC_EACH (event, events)
        VEC_PUSH(pending, *event);
    VEC_SORT(pending, by_time);
    size_t kept = 0;
    VEC_EACH (event, pending) {
        if (event->time < settled)
            take_event(sampled, event, sink);
        else
            pending->items[kept++] = *event;
    }
    pending->count = kept;
}

nanos sampled_requests_end_period(struct sampled_requests *sampled, nanos now,
                                  struct tally_sink sink)
{
    const nanos settled = MAX(now - SETTLING_TIME, sampled->since);
    VEC_EACH (socket, &sampled->sockets)
        if (socket->asked && settled - socket->asked >= sampled->least_open)
            sink.take(sink.receiver, (struct request_tally){.address = socket->address,
                                                            .length = settled - socket->asked,
                                                            .count = 1,
                                                            .is_open = true});
    note_time(sampled, settled);
    const nanos seen = sampled->seen;
    sampled->seen = 0;
    return seen;
}
