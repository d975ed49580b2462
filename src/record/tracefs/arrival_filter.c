/* A narrow filter misses the first arrivals from each new peer, until the next round has told the
 * kernel of it. So the filter stays wide for as long as that costs next to nothing. */
#include "record/tracefs/arrival_filter.h"

#define COUNT_EVERY (200 * MILLISECOND)
/* Writing and reading this many records takes a few thousandths of a CPU. */
#define ARRIVALS_A_SECOND_MAX 10000
/* Bulk transfers bring more bare ACKs than that. Twice as many cost a hundredth of a CPU. */
#define ACKS_A_SECOND_MAX 20000
#define ACKS_LEFT_OUT_FOR (5 * SECOND)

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

static void count_ack(struct arrival_filter *filter, const struct tcp_facts *ack)
{
    const struct socket_facts ports = {.local_port = ack->local_port,
                                       .remote_port = ack->remote_port};
    const bool is_foreign = !is_own(filter, &ports);
    filter->foreign_tcp += is_foreign;
    filter->acks += !is_foreign;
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
    filter->arrivals = filter->foreign_tcp = filter->acks = 0;
    filter->counted_from = now;
}

/* Returns whether that has changed. */
static bool hide_acks_if_heavy(struct arrival_filter *filter, nanos now)
{
    const bool did_hide = arrival_filter_hides_acks(filter);
    if (now >= filter->no_acks_until)
        filter->no_acks_until = 0;
    if (!did_hide && filter->acks > ACKS_A_SECOND_MAX * COUNT_EVERY / SECOND)
        filter->no_acks_until = now + ACKS_LEFT_OUT_FOR;
    return did_hide != arrival_filter_hides_acks(filter);
}

bool arrival_filter_update(struct arrival_filter *filter, const struct events *events, nanos now)
{
    VEC_EACH (event, events) {
        const bool is_transfer = event->kind == EVENT_RECEIVED || event->kind == EVENT_SENT;
        const bool is_of_socket =
            is_transfer || event->kind == EVENT_SOCKET || event->kind == EVENT_ARRIVAL;
        if (is_of_socket && event->socket.transport != TRANSPORT_STREAM) {
            filter->has_other_transports |=
                event->socket.transport == TRANSPORT_UDP ? !is_transfer : is_transfer;
            continue;
        }
        if (event->kind == EVENT_SOCKET || event->kind == EVENT_RECEIVED)
            learn(filter, event);
        if (event->kind == EVENT_TCP && event->tcp.step == TCP_STEP_ACK)
            count_ack(filter, &event->tcp);
        if (event->kind != EVENT_ARRIVAL)
            continue;
        filter->arrivals++;
        filter->foreign_tcp += !event->socket.is_unix && !is_own(filter, &event->socket);
    }
    const bool have_acks_changed = hide_acks_if_heavy(filter, now);
    narrow_if_heavy(filter, now);
    const bool must_change = filter->changed && filter->is_narrow;
    if (must_change)
        filter->changed = false;
    return must_change || have_acks_changed;
}
