/* The figures of each service, and which of them most deserves a look. It only decides. */
#ifndef WW_WATCH_MACHINE_RANKING_H
#define WW_WATCH_MACHINE_RANKING_H

#include "record/proc/process_waits.h"
#include "watch/machine/census.h"
#include "watch/machine/unanswered.h"

struct service_row {
    const struct machine_service *service;
    struct process_wait waits; /* of all its members, with the command of the first */
    bool is_counted, is_estimate;
    double rate;     /* of requests, a second */
    nanos p99;       /* 0 if it has had no request */
    int64_t slow;    /* those that are still waiting too */
    nanos longest;   /* of the slow ones */
    nanos slow_time; /* theirs; or more, if it is why another service's are slow */
};

struct service_rows {
    struct service_row *items;
    size_t count, capacity;
};

/* What is known of the machine. */
struct machine_view {
    struct machine_services services;
    struct census census;
    struct unanswered unanswered;
    struct process_waits waits;
};

/* Replaces the rows, which point into `machine`. A request is slow from the length `slow` on. */
void service_rows_make(const struct machine_view *machine, nanos slow, nanos now,
                       struct service_rows *rows);

#endif
