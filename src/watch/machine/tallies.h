/* How many requests of about one length a service had. */
#ifndef WW_WATCH_MACHINE_TALLIES_H
#define WW_WATCH_MACHINE_TALLIES_H

#include "base/mem.h"
#include "base/nanos.h"

struct request_tally {
    nanos reported;
    uint64_t address; /* of the service */
    nanos length;
    uint32_t count;
    bool is_open; /* they were still waiting then */
};

struct tallies {
    struct request_tally *items;
    size_t count, capacity;
};

#endif
