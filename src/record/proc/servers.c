#include "record/proc/servers.h"

#include "record/proc/open_sockets.h"

/* A worker may have only the connection that its parent accepted for it. */
struct listening servers_listening(const struct ids *pids)
{
    struct names names = {0};
    struct open_sockets sockets = {.names = &names};
    struct events events = {0};
    struct listening listening = {0};
    open_sockets_list(&sockets, pids, 0, &events);
    VEC_EACH (event, &events) {
        const struct socket_facts *socket = &event->socket;
        const bool serves = socket->role == SOCKET_LISTENING || socket->role == SOCKET_SERVED;
        listening.on_tcp |= serves && !socket->is_unix;
        listening.on_unix |= serves && socket->is_unix;
    }
    VEC_FREE(&events);
    open_sockets_free(&sockets);
    names_free(&names);
    return listening;
}
