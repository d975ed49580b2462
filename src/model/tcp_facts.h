/* What TCP tells of a socket, beside the data that arrives and is read. */
#ifndef WW_MODEL_TCP_FACTS_H
#define WW_MODEL_TCP_FACTS_H

#include <stdbool.h>

#include "model/ids.h"

enum __attribute__((packed)) tcp_step {
    TCP_STEP_ACK,            /* a segment with no data arrives */
    TCP_STEP_ACKS_UNSEEN,    /* of no one socket: some of those are left out, up to now */
    TCP_STEP_RESENT,         /* data or a FIN is sent again */
    TCP_STEP_SYN_RESENT,     /* by a connect */
    TCP_STEP_CONNECTED,      /* a connect succeeds */
    TCP_STEP_CONNECT_FAILED, /* it is refused, or given up by the kernel or by the program */
    TCP_STEP_FIN_QUEUED,     /* the program has closed its side first, behind any unsent data */
    TCP_STEP_FIN_ANSWERED,   /* the other side has acknowledged that, closed too, or reset */
    TCP_STEP_ROUND_TRIP,     /* `round_trip_us` is the least that the kernel has measured */
    TCP_STEP_LEFT,     /* the last of what the program had sent leaves; it stands in for ACKs */
    TCP_STEP_OVERFLOW, /* some listener's full queue turns a packet away */
};

/* The socket may be anybody's. An ACK's numbers are those from just before it took effect, so they
 * describe the wait that it ends. */
struct tcp_facts {
    uint64_t key;                /* of an ACK, as in `struct socket_facts` */
    uint32_t handle;             /* likewise, of the others; 0 if unknown */
    uint32_t sent, acknowledged; /* sequence numbers: snd_nxt and snd_una */
    uint32_t window;             /* that the receiver offers, in bytes */
    uint32_t round_trip_us;      /* of an ACK it is smoothed, and includes delayed ACKs */
    uint16_t local_port, remote_port;
    uint16_t congestion_window; /* in segments */
    enum tcp_step step;
    bool is_loopback;
};

/* A listening socket, as the kernel reports it. The event's thread is in its network. */
struct listener_facts {
    name_id host;
    uint32_t backlog;
    uint32_t backlog_limit; /* net.core.somaxconn; 0 if unknown */
    uint32_t drops;         /* because its queue was full, in the last `interval_us` */
    uint32_t interval_us;
    uint16_t port;
};

#endif
