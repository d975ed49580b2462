/* Arrivals are traced for the whole machine, because a pid filter would hide the program's. When
 * other programs' traffic is heavy, this chooses a filter that leaves it out. It only decides: the
 * caller talks to the kernel. */
#ifndef WW_RECORD_ARRIVAL_FILTER_H
#define WW_RECORD_ARRIVAL_FILTER_H

#include "base/buffer.h"
#include "model/event.h"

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
    bool has_unix_sockets;     /* that listen, are served or are calling */
    bool changed;              /* any of those, since the kernel was told */
    bool is_busy;              /* arrivals of any kind have been frequent */
    bool is_narrow;            /* only the ports above pass */
    bool has_other_transports; /* calls over UDP, or MPTCP */
    nanos counted_from;
    uint64_t arrivals, foreign_tcp, acks;
    nanos no_acks_until; /* segments with no data are left out until then; 0 while they pass */
};

/* Learns from a round that ended `now`. Returns whether the kernel's filter must change. */
bool arrival_filter_update(struct arrival_filter *filter, const struct events *events, nanos now);
/* While this holds, the kernel must also leave out segments with no data. */
static inline bool arrival_filter_hides_acks(const struct arrival_filter *filter)
{
    return filter->no_acks_until != 0;
}

/* Appends the condition that arrivals over TCP must meet, in the kernel's language, if any. */
void arrival_filter_write(const struct arrival_filter *filter, struct buffer *condition);

/* The tracepoints of Unix sockets cost every socket's data something, even with a filter. */
static inline bool arrival_filter_wants_unix(const struct arrival_filter *filter)
{
    return filter->has_unix_sockets || !filter->is_busy;
}

static inline bool arrival_filter_wants_other_reads(const struct arrival_filter *filter)
{
    return filter->has_other_transports || !filter->is_busy;
}

#endif
