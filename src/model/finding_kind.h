/* The labels that a finding can have. Their numbers are the bits of `labels` in the store. */
#ifndef WW_MODEL_FINDING_KIND_H
#define WW_MODEL_FINDING_KIND_H

#include <stdbool.h>

enum finding_kind {
    FINDING_DEADLOCK,
    FINDING_INVERSION,
    FINDING_QUOTA,
    FINDING_COLLECTOR,
    FINDING_SUSPEND,
    FINDING_TIMEOUT,
    FINDING_SPINNING,
    FINDING_CONTENTION,
    FINDING_FULL_POOL,
    FINDING_MISSED_PERIOD,
    FINDING_IMBALANCE,
    FINDING_POLLING,
    FINDING_OVERHEAD,
    FINDING_MEMORY,
    FINDING_IO,
    FINDING_OVERSUBSCRIPTION,
    FINDING_QUEUEING,
    FINDING_SERIAL,
    FINDING_SLEEP,
    FINDING_SLOW_CODE,
    FINDING_UNEXPLAINED,
    FINDING_HARMLESS, /* no fault, but something that looks like one */
    FINDING_LIMIT,
    FINDING_MANY_CALLS,
    FINDING_KERNEL,
    FINDING_NETWORK,
    FINDING_HERD,
    FINDING_PAGE_FAULTS,
    FINDING_KIND_COUNT,
};

_Static_assert(FINDING_KIND_COUNT <= 32, "a finding has a bit for each label");

struct finding_kind_info {
    const char *name;
    const char *advice;      /* what usually helps; "" if nothing follows from the label alone */
    bool stops_every_thread; /* so a lock or a pool that it holds up is no part of the fault */
};

extern const struct finding_kind_info FINDING_KINDS[FINDING_KIND_COUNT];
/* The more particular come first. The first of a finding's labels in this order is its kind. */
extern const enum finding_kind FINDING_KINDS_IN_ORDER[FINDING_KIND_COUNT];

#endif
