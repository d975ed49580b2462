/* Keeps what tracefs costs an attached program within a share of its CPU time. It only decides: the
 * caller talks to the kernel. budget.c has the states. */
#ifndef WW_RECORD_TRACEFS_BUDGET_H
#define WW_RECORD_TRACEFS_BUDGET_H

#include "record/tracefs/open_requests.h"

/* What the kernel is asked for. */
struct tracing {
    enum detail_level detail;
    bool has_calls;
    bool counts; /* the events of TCP sockets stay on where detail is left out */
};

/* What the program has shown of itself. */
struct server_signs {
    bool listens_on_tcp;
    bool has_unix_sockets; /* that listen, or are connected to a path */
    nanos calls_wanted;    /* when they would last have told more than its sockets do */
    nanos unix_used;       /* when it last sent or received on a Unix socket */
    struct map threads;    /* a set of tids */
};

/* Set the first two and `tracing.counts`, and zero the rest. */
struct budget {
    bool only_counts;          /* the sockets of the whole machine are followed, and nothing else */
    bool can_do_without_calls; /* the kernel has the tracepoints that stand in for them */
    struct tracing tracing;
    bool has_begun;
    nanos since;         /* when `tracing` last changed */
    nanos credit;        /* the cost that may yet be caused; below 0 it is a debt */
    nanos counting_debt; /* what the sockets' events alone have cost beyond their share */
    double busy_cpus;
    nanos calm_since;  /* from then on system calls would have fitted */
    nanos calm_needed; /* for that long, before they are traced again */
    struct server_signs signs;
    struct open_requests open;
};

/* Learns from the round that lasted from `since` to `until`, and returns what to trace from now. */
struct tracing budget_update(struct budget *budget, const struct events *events, nanos since,
                             nanos until);
void budget_free(struct budget *budget);

#endif
