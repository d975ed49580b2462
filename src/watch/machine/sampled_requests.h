/* Times the machine's requests from the events of its TCP sockets, where no source counts them. A
 * request lasts from the arrival of what is read until the next send. Calls to peers are paired in
 * the same way, but at ports that are no service's. */
#ifndef WW_WATCH_MACHINE_SAMPLED_REQUESTS_H
#define WW_WATCH_MACHINE_SAMPLED_REQUESTS_H

#include "model/event.h"
#include "watch/machine/tallies.h"

struct tally_sink {
    void (*take)(void *receiver, struct request_tally tally);
    void *receiver;
};

/* Set `least_open`, and zero the rest. */
struct sampled_requests {
    nanos least_open; /* a request that has waited less is not told of before its answer */
    VEC(struct sampled_socket) sockets;
    struct map by_key, by_handle, networks;
    struct events pending; /* too recent to be sure that nothing earlier will come */
    bool is_left_out;
    nanos since, seen; /* the last change of that, or the period's start; and the time before it */
};

/* Takes a round. */
void sampled_requests_take(struct sampled_requests *sampled, const struct events *events,
                           struct tally_sink sink);
/* Tells of the open requests, and returns how much of the period was seen. */
nanos sampled_requests_end_period(struct sampled_requests *sampled, nanos now,
                                  struct tally_sink sink);

#endif
