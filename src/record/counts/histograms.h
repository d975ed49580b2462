/* How long each service's requests took, since they were last reported. */
#ifndef WW_RECORD_COUNTS_HISTOGRAMS_H
#define WW_RECORD_COUNTS_HISTOGRAMS_H

#include "model/event.h"

struct service_address {
    uint32_t network;
    name_id host; /* or a Unix socket's path */
    uint16_t port;
};

/* A source reports them this often. */
#define HISTOGRAMS_REPORT_EVERY (250 * MILLISECOND)

/* Set `since`, and zero the rest. */
struct histograms {
    nanos since;
    VEC(struct histogram) services;
    struct map by_address, by_name;
};

/* A service's number, from 1. */
uint32_t histograms_service(struct histograms *histograms, struct service_address address);
/* `pid` is the process that served it, or any of its threads. `name` may be 0. */
void histograms_count(struct histograms *histograms, uint32_t service, int32_t pid, name_id name,
                      nanos length);
/* About how long its requests have taken lately, leaving the slow ones aside. */
nanos histograms_usual(const struct histograms *histograms, uint32_t service);
/* Adds the EVENT_COUNTED of a request that has waited since `start`, and still does. */
void histograms_report_open(const struct histograms *histograms, uint32_t service, nanos start,
                            nanos now, struct events *out);
/* Adds an EVENT_COUNTED for each bin, and empties them. */
void histograms_report(struct histograms *histograms, nanos now, struct events *out);
void histograms_free(struct histograms *histograms);

#endif
