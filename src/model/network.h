/* What a job can wait for in the network, and what is known of listeners. */
#ifndef WW_MODEL_NETWORK_H
#define WW_MODEL_NETWORK_H

#include "base/nanos.h"
#include "model/reason.h"

/* The numbers are part of the store's format. Each comment ends with what a segment's `count` is.
 */
enum __attribute__((packed)) network_wait {
    NETWORK_NONE,
    NETWORK_NAGLE,        /* a short segment waits for the ACK of the one before; bytes held */
    NETWORK_WINDOW,       /* the receiver has no room; its window in bytes */
    NETWORK_SEND_BUFFER,  /* all that fits the socket's buffer is under way; those bytes */
    NETWORK_CONGESTION,   /* TCP sends no faster than the path carries; bytes under way */
    NETWORK_UNSENT,       /* one of those three, where no ACK tells which; bytes left */
    NETWORK_RESENT,       /* until lost data was sent again; retransmissions */
    NETWORK_ROUND_TRIP,   /* between the bursts of a peer's long answer */
    NETWORK_LISTEN_QUEUE, /* until the connection was accepted */
    NETWORK_CONNECT,      /* a handshake that went as it should */
    NETWORK_SYN_RESENT,   /* one that succeeded at last; retransmissions */
    NETWORK_TIMED_OUT,    /* one that was given up, and the pause before the next call; the same */
    NETWORK_REFUSED,      /* one that was refused, and that pause */
    NETWORK_WAIT_COUNT,
};

struct network_wait_info {
    const char *name; /* in SQL and in the events format */
    enum reason_kind reason;
};

extern const struct network_wait_info NETWORK_WAITS[NETWORK_WAIT_COUNT];

/* NETWORK_NONE if there is none of that name. */
enum network_wait network_wait_named(const char *name);

static inline bool network_wait_is_connect(enum network_wait wait)
{
    return wait >= NETWORK_CONNECT;
}

static inline bool network_wait_is_failure(enum network_wait wait)
{
    return wait == NETWORK_TIMED_OUT || wait == NETWORK_REFUSED;
}

/* A shorter round trip is part of what any call costs, and is not told apart. */
#define LONG_ROUND_TRIP_MIN MILLISECOND

/* A client whose SYN is dropped sends it again after this long. */
#define SYN_TIME_OUT SECOND

/* Between `start` and `end`, the service's full listen queue turned away so many packets of clients
 * that were connecting. */
struct overflow {
    nanos start, end;
    int64_t drops;
    endpoint_id service;
};

#endif
