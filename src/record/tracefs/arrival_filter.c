/* A narrow filter misses the first arrivals from each new peer, until the next round has told the
 * kernel of it. So the filter stays wide for as long as that costs next to nothing. */
#include "record/tracefs/arrival_filter.h"

#define COUNT_EVERY (200 * MILLISECOND)
/* Writing and reading this many records takes a few thousandths of a CPU. */
#define ARRIVALS_A_SECOND_MAX 10000

static bool is_own(const struct arrival_filter *filter, const struct socket_facts *facts)
{
    if (facts->is_unix)
        return filter->has_unix_sockets;
    for (const struct filter_port *port = filter->ports; port < filter->ports + filter->port_count;
         port++)
        if (port->number == (port->local ? facts->local_port : facts->remote_port))
            return true;
    return filter->too_many_ports;
}

static void learn(struct arrival_filter *filter, const struct event *event)
{
    const struct socket_facts *facts = &event->socket;
    if (facts->transport == TRANSPORT_UDP)
        return;
    /* A read from a Unix socket says nothing, since pairs of sockets are read too. */
    if (is_own(filter, facts) || (facts->is_unix && event->kind != EVENT_SOCKET))
        return;
    /* Where nothing says which end serves, it is most likely that with the lower port. */
    const bool local = facts->role == SOCKET_UNKNOWN ? facts->local_port < facts->remote_port
                                                     : facts->role != SOCKET_CALLING;
    filter->changed = true;
    if (facts->is_unix)
        filter->has_unix_sockets = true;
    else if (filter->port_count == FILTER_PORTS_MAX)
        filter->too_many_ports = true;
    else
        filter->ports[filter->port_count++] =
            (struct filter_port){local ? facts->local_port : facts->remote_port, local};
}

void arrival_filter_write(const struct arrival_filter *filter, struct buffer *condition)
{
    if (!filter->is_narrow || filter->too_many_ports)
        return;
    buffer_printf(condition, "sport == 0");
    for (size_t i = 0; i < filter->port_count; i++)
        buffer_printf(condition, " || %s == %u", filter->ports[i].local ? "sport" : "dport",
                      filter->ports[i].number);
}

static void narrow_if_heavy(struct arrival_filter *filter, nanos now)
{
    if (now - filter->counted_from < COUNT_EVERY)
        return;
    const uint64_t most =
        (uint64_t)((now - filter->counted_from) / (SECOND / ARRIVALS_A_SECOND_MAX));
    filter->changed |= !filter->is_narrow;
    filter->is_narrow |= filter->foreign_tcp > most;
    filter->is_busy |= filter->arrivals > most;
    filter->arrivals = filter->foreign_tcp = 0;
    filter->counted_from = now;
}

bool arrival_filter_update(struct arrival_filter *filter, const struct events *events, nanos now)
{
    VEC_EACH (event, events) {
        if (event->kind == EVENT_SOCKET || event->kind == EVENT_RECEIVED)
            learn(filter, event);
        if (event->kind != EVENT_ARRIVAL)
            continue;
        filter->arrivals++;
        filter->foreign_tcp += !event->socket.is_unix && !is_own(filter, &event->socket);
    }
    narrow_if_heavy(filter, now);
    const bool must_change = filter->changed && filter->is_narrow;
    if (must_change)
        filter->changed = false;
    return must_change;
}
