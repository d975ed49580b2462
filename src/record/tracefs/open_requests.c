#include "record/tracefs/open_requests.h"

/* The kernel reuses handles, so only a server with very many connections gets this far. */
#define CONNECTIONS_MAX 65536
/* A server with a worker to spare reads a new connection sooner than this. */
#define LATE_FIRST_READ_MIN (15 * MILLISECOND)

static struct connection_times *times_of(struct open_requests *open, uint32_t handle)
{
    if (open->connections.count == CONNECTIONS_MAX)
        open_requests_forget(open);
    return MAP_ITEM(&open->by_handle, 0, handle, &open->connections, (struct connection_times){0});
}

void open_requests_note(struct open_requests *open, const struct event *event)
{
    const struct socket_facts *socket = &event->socket;
    if (event->kind == EVENT_SOCKET && socket->role == SOCKET_LISTENING) {
        map_put(&open->ports, 0, socket->local_port, 1);
    } else if (event->kind == EVENT_RECEIVED && socket->handle) {
        if (!map_get(&open->ports, 0, socket->local_port))
            return;
        struct connection_times *times = times_of(open, socket->handle);
        times->read = MAX(times->read, event->time);
        if (times->established && event->time - times->established >= LATE_FIRST_READ_MIN)
            open->late_first_read = MAX(open->late_first_read, event->time);
        times->established = 0;
    } else if (event->kind == EVENT_ARRIVAL && socket->establishes && socket->handle) {
        if (map_get(&open->ports, 0, socket->local_port))
            times_of(open, socket->handle)->established = event->time;
    } else if (event->kind == EVENT_SENT || event->kind == EVENT_CLOSED) {
        struct connection_times *times = times_of(open, socket->handle);
        times->answered = MAX(times->answered, event->time);
    }
}

bool open_requests_any_before(const struct open_requests *open, nanos time)
{
    VEC_EACH (times, &open->connections)
        if (times->read > times->answered && times->read < time)
            return true;
    return false;
}

void open_requests_forget(struct open_requests *open)
{
    open->connections.count = 0;
    map_free(&open->by_handle);
}

void open_requests_free(struct open_requests *open)
{
    VEC_FREE(&open->connections);
    map_free(&open->by_handle);
    map_free(&open->ports);
}
