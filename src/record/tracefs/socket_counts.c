/* An arrival and a read name a socket by its key, and a send and a close by its handle. Only a read
 * has both.
 *
 * Invariant: a socket is in `by_handle` only once it has been read, and then it has a service. */
#include "record/tracefs/socket_counts.h"

#include "base/invariant.h"
#include "record/counts/counted_request.h"
#include "record/proc/proc.h"

/* Sockets are swept once this many have been added, or as many as the last sweep kept. */
#define SWEEP_AFTER 16384
/* Data that nobody has read for this long is taken for another program's. */
#define UNREAD_MAX (60 * SECOND)
/* A shorter message is not the one with which TLS closes. */
#define TLS_ALERT_BYTES_MIN 19

struct counted_socket {
    uint64_t key;
    uint32_t handle;
    uint32_t service; /* its number in the histograms */
    uint32_t unread_bytes;
    nanos arrived; /* of the first data that has not been read; or 0 */
    nanos last_read;
    bool was_answered; /* an earlier request was, so the connection is kept open */
    struct counted_request request;
};

static void end_request(struct socket_counts *counts, struct counted_socket *socket)
{
    const struct counted_request request = socket->request;
    socket->request = (struct counted_request){.reader = request.reader};
    if (!request.end)
        return;
    INVARIANT(socket->service);
    socket->was_answered = true;
    histograms_count(&counts->histograms, socket->service, request.reader, 0,
                     request.end - request.start);
}

static void index_by_handle(struct socket_counts *counts, const struct counted_socket *socket)
{
    map_put(&counts->by_handle, 0, socket->handle, (uint32_t)(socket - counts->sockets.items) + 1);
}

/* A socket with nothing under way is made again when its next data arrives. */
static void sweep(struct socket_counts *counts, nanos now)
{
    size_t kept = 0;
    map_free(&counts->by_key);
    map_free(&counts->by_handle);
    VEC_EACH (socket, &counts->sockets) {
        const bool has_unread = socket->arrived && now - socket->arrived < UNREAD_MAX;
        if (!socket->request.start && !has_unread)
            continue;
        counts->sockets.items[kept++] = *socket;
        map_put(&counts->by_key, 0, socket->key, (uint32_t)kept);
        if (socket->service)
            index_by_handle(counts, &counts->sockets.items[kept - 1]);
    }
    counts->sockets.count = counts->sockets_kept = kept;
    map_free(&counts->networks);
}

/* NULL if it is not at a served port. */
static struct counted_socket *socket_with_key(struct socket_counts *counts,
                                              const struct socket_facts *facts)
{
    if (!counts->takes_all_ports && !map_get(&counts->ports, 0, facts->local_port))
        return NULL;
    return MAP_ITEM(&counts->by_key, 0, facts->key, &counts->sockets,
                    (struct counted_socket){.key = facts->key});
}

/* NULL if it has not been read. */
static struct counted_socket *socket_with_handle(const struct socket_counts *counts,
                                                 uint32_t handle)
{
    const uint32_t number = map_get(&counts->by_handle, 0, handle);
    return number ? &counts->sockets.items[number - 1] : NULL;
}

static uint32_t network_of(struct socket_counts *counts, int32_t tid)
{
    if (!map_get(&counts->networks, 0, (uint64_t)tid))
        map_put(&counts->networks, 0, (uint64_t)tid, (uint32_t)MAX(proc_network_of(tid), 1));
    return map_get(&counts->networks, 0, (uint64_t)tid);
}

static void on_arrival(struct counted_socket *socket, const struct event *event)
{
    if (!socket->arrived)
        socket->arrived = event->time;
    socket->unread_bytes += event->socket.length;
}

static void introduce(struct socket_counts *counts, struct counted_socket *socket,
                      const struct event *read)
{
    const struct service_address address = {network_of(counts, read->tid), read->socket.local_host,
                                            read->socket.local_port};
    socket->service = histograms_service(&counts->histograms, address);
    socket->request.reader = read->tid;
    socket->handle = read->socket.handle;
    index_by_handle(counts, socket);
}

/* Data that comes with the handshake has no arrival, and neither has what an earlier read left. */
static void on_read(struct socket_counts *counts, struct counted_socket *socket,
                    const struct event *event)
{
    if (!socket->service)
        introduce(counts, socket, event);
    const bool is_left_over = !socket->arrived && socket->last_read;
    const nanos arrived = socket->arrived ? socket->arrived : event->time;
    if (counted_request_is_followed(&socket->request,
                                    is_left_over ? 0 : arrived - socket->last_read)) {
        end_request(counts, socket);
        socket->request.start = arrived;
    }
    socket->request.bytes_read += socket->unread_bytes;
    socket->unread_bytes = 0;
    socket->arrived = 0;
    socket->last_read = event->time;
}

static void on_send(struct socket_counts *counts, struct counted_socket *socket,
                    const struct event *event)
{
    if (counted_request_is_complete(&socket->request, event->time))
        end_request(counts, socket);
    if (socket->request.start && event->socket.length)
        counted_request_on_send(&socket->request, event->time, event->socket.length);
}

static void on_close(struct socket_counts *counts, struct counted_socket *socket)
{
    struct counted_request *request = &socket->request;
    if (socket->was_answered) {
        counted_request_drop_farewell(request);
        if (request->bytes_read >= TLS_ALERT_BYTES_MIN &&
            counted_request_is_echo(request, socket->last_read))
            request->end = 0;
    }
    end_request(counts, socket);
    map_remove(&counts->by_handle, 0, socket->handle);
    *socket = (struct counted_socket){.key = socket->key};
}

static void take_event(struct socket_counts *counts, const struct event *event)
{
    const bool has_key = event->kind == EVENT_ARRIVAL || event->kind == EVENT_RECEIVED;
    struct counted_socket *socket = has_key ? socket_with_key(counts, &event->socket)
                                            : socket_with_handle(counts, event->socket.handle);
    if (!socket)
        return;
    if (event->kind == EVENT_ARRIVAL)
        on_arrival(socket, event);
    else if (event->kind == EVENT_RECEIVED)
        on_read(counts, socket, event);
    else if (event->kind == EVENT_SENT)
        on_send(counts, socket, event);
    else
        on_close(counts, socket);
}

bool socket_counts_need(enum event_kind kind)
{
    return kind == EVENT_ARRIVAL || kind == EVENT_RECEIVED || kind == EVENT_SENT ||
           kind == EVENT_CLOSED;
}

static int by_time(const void *left, const void *right)
{
    const struct event *const *a = left;
    const struct event *const *b = right;
    return (*a)->time != (*b)->time ? COMPARE((*a)->time, (*b)->time) : COMPARE(*a, *b);
}

static bool is_served_tcp(const struct socket_facts *socket)
{
    return (socket->role == SOCKET_LISTENING || socket->role == SOCKET_SERVED) && !socket->is_unix;
}

bool socket_counts_take(struct socket_counts *counts, const struct events *events)
{
    bool are_all_counted = true;
    counts->in_order.count = 0;
    VEC_EACH (event, events) {
        const struct socket_facts *socket = &event->socket;
        if (event->kind == EVENT_SOCKET && is_served_tcp(socket))
            map_put(&counts->ports, 0, socket->local_port, 1);
        are_all_counted &= event->kind != EVENT_LOST;
        if (!socket_counts_need(event->kind) || socket->is_unix || socket->establishes)
            continue;
        /* Its data arrives on other sockets than the program uses. */
        are_all_counted &= event->kind != EVENT_SENT || socket->transport != TRANSPORT_MPTCP;
        if (socket->transport == TRANSPORT_STREAM)
            VEC_PUSH(&counts->in_order, event);
    }
    VEC_SORT(&counts->in_order, by_time);
    VEC_EACH (event, &counts->in_order)
        take_event(counts, *event);
    return are_all_counted;
}

void socket_counts_report(struct socket_counts *counts, nanos now, struct events *out)
{
    VEC_EACH (socket, &counts->sockets) {
        const struct counted_request *request = &socket->request;
        if (counted_request_is_complete(request, now))
            end_request(counts, socket);
        const bool waits = request->start && !request->end;
        if (waits && counts->least_open && now - request->start >= counts->least_open)
            histograms_report_open(&counts->histograms, socket->service, request->start, now, out);
    }
    histograms_report(&counts->histograms, now, out);
    if (counts->sockets.count - counts->sockets_kept >= MAX(counts->sockets_kept, SWEEP_AFTER))
        sweep(counts, now);
}

void socket_counts_interrupt(struct socket_counts *counts)
{
    VEC_EACH (socket, &counts->sockets)
        end_request(counts, socket);
    counts->sockets.count = 0;
    sweep(counts, 0);
}

void socket_counts_free(struct socket_counts *counts)
{
    histograms_free(&counts->histograms);
    map_free(&counts->ports);
    map_free(&counts->networks);
    map_free(&counts->by_key);
    map_free(&counts->by_handle);
    VEC_FREE(&counts->sockets);
    VEC_FREE(&counts->in_order);
}
