/* Asks the kernel about TCP sockets, as `ss` does. */
#ifndef WW_RECORD_DIAG_INET_DIAG_H
#define WW_RECORD_DIAG_INET_DIAG_H

#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/mem.h"

/* An open socket keeps its network namespace alive, so close it as soon as the questions are over.
 */
struct inet_diag {
    int netlink;
    uint32_t backlog_limit; /* net.core.somaxconn; 0 if unknown */
};

struct diag_listener {
    uint64_t cookie;      /* the same for as long as it lives */
    struct in6_addr host; /* an IPv4 address is in its mapped form */
    uint32_t backlog;
    uint32_t drops; /* ever, for whatever reason */
    uint16_t port;
};

struct diag_listeners {
    struct diag_listener *items;
    size_t count, capacity;
};

struct diag_connection {
    struct in6_addr local, remote;
    uint16_t local_port, remote_port;
};

/* How long ago an established connection last sent data, received data, and was acknowledged. */
struct diag_activity {
    struct diag_connection connection;
    uint32_t sent_ms_ago, received_ms_ago, acknowledged_ms_ago;
    uint32_t segments_in, segments_out; /* with data */
};

struct diag_activities {
    struct diag_activity *items;
    size_t count, capacity;
};

/* For that thread's network namespace. Another than ours needs root. */
bool inet_diag_open(struct inet_diag *diag, int32_t tid);
void inet_diag_close(struct inet_diag *diag);
/* Appends all of the namespace's. */
void inet_diag_list_listeners(const struct inet_diag *diag, struct diag_listeners *listeners);
void inet_diag_list_activities(const struct inet_diag *diag, struct diag_activities *activities);
/* The least that was measured, in microseconds; 0 if it is unknown. */
uint32_t inet_diag_round_trip(const struct inet_diag *diag,
                              const struct diag_connection *connection);

#endif
