/* Totals are sums of partial totals. Those of a stretch of time, kept in the store, are its rollup:
 * with them a filter or a range is added up without reading its slices. */
#ifndef WW_MODEL_ROLLUP_H
#define WW_MODEL_ROLLUP_H

#include "base/mem.h"
#include "model/slice.h"

#define ROLLUP_PARTIAL_TOTALS_MAX 16384

enum __attribute__((packed)) partial_total_kind {
    PARTIAL_TOTAL_STATE,    /* of `thread` */
    PARTIAL_TOTAL_WAIT,     /* of `thread` for `object` */
    PARTIAL_TOTAL_RELEASE,  /* of `object` by `thread` */
    PARTIAL_TOTAL_ACTIVE,   /* the time with as many active threads as `thread` says */
    PARTIAL_TOTAL_PATH,     /* `state` is level * BEHAVIOUR_COUNT + behaviour */
    PARTIAL_TOTAL_CROSSING, /* time held up, and transitions; `state` has enum crossing_mark */
    /* No partial total: a wait that the path crosses later, and that began earlier, at `time`. It
     * was ended at `count`, and its thread ran at `most`. */
    PARTIAL_TOTAL_OPEN,
    PARTIAL_TOTAL_KIND_COUNT,
};

enum crossing_mark {
    CROSSING_INFERRED = 1 << 0,
    CROSSING_NESTED = 1 << 1, /* some of its time was already counted, for another's wait */
};

struct partial_total {
    nanos time;
    nanos most; /* the longest; of waits and crossings, the longest with a `stack` */
    int64_t count;
    thread_id thread, waker;
    object_id object;
    stack_id stack;
    enum partial_total_kind kind;
    uint8_t state;
};

struct partial_totals {
    struct partial_total *items;
    size_t count, capacity;
};

struct rollup {
    nanos start, end;
    int64_t first, count; /* among the store's partial totals */
};

/* By start, and of equals the longest first. */
struct rollups {
    struct rollup *items;
    size_t count, capacity;
};

#endif
