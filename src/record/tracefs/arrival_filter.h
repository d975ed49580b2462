/* Arrivals are traced for the whole machine, because a pid filter would hide the program's. When
 * other programs' traffic is heavy, this has the kernel leave it out. */
#ifndef WW_RECORD_ARRIVAL_FILTER_H
#define WW_RECORD_ARRIVAL_FILTER_H

#include "record/tracefs/instance.h"

/* The kernel takes a filter of one page. A program with more ports than this gets none. */
#define FILTER_PORTS_MAX 64

/* A zeroed filter lets everything through. */
struct arrival_filter {
    struct filter_port {
        uint16_t number;
        bool local; /* it is a service's, and otherwise a peer's */
    } ports[FILTER_PORTS_MAX];
    size_t port_count;
    bool too_many_ports;
    bool has_unix_sockets; /* that listen, are served or are calling */
    bool changed;          /* any of those, since the kernel was told */
    bool is_busy;          /* arrivals of any kind have been frequent */
    bool is_narrow;        /* only the ports above pass */
    nanos counted_from;
    uint64_t arrivals, foreign_tcp;
};

/* Learns from a round's events, and changes the instance's filters if that is due. */
void arrival_filter_update(struct arrival_filter *filter, const struct instance *instance,
                           const struct events *events);

/* The tracepoints of Unix sockets cost every socket's data something, even with a filter. */
static inline bool arrival_filter_wants_unix(const struct arrival_filter *filter)
{
    return filter->has_unix_sockets || !filter->is_busy;
}

#endif
