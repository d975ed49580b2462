/* Totals are sums of partial totals. Those of a stretch of time, kept in the store, are its rollup:
 * with them a filter or a range is added up without reading its slices. */
#ifndef WW_MODEL_ROLLUP_H
#define WW_MODEL_ROLLUP_H

#include "base/mem.h"
#include "model/slice.h"

#define ROLLUP_PARTIAL_TOTALS_MAX 16384

enum __attribute__((packed)) partial_total_kind {
    PARTIAL_TOTAL_STATE,    /* the slices of `thread` in `state` */
    PARTIAL_TOTAL_WAIT,     /* the waits of `thread` for `object` */
    PARTIAL_TOTAL_RELEASE,  /* `thread` ended a wait for `object` */
    PARTIAL_TOTAL_ACTIVE,   /* the time with `active` threads running or runnable */
    PARTIAL_TOTAL_PATH,     /* the path's time on `thread` and `object`, in one `path_part` */
    PARTIAL_TOTAL_CROSSING, /* the time that `object` held the path up, and its transitions */
    /* Not a sum, but one wait that is open at the rollup's start and that the path crosses. */
    PARTIAL_TOTAL_OPEN,
    PARTIAL_TOTAL_KIND_COUNT,
};

enum crossing_mark {
    CROSSING_INFERRED = 1 << 0,
    CROSSING_NESTED = 1 << 1, /* some of its time was already counted, for another's wait */
};

/* The members of a union share a column of the store, and `kind` says which of them is meant. */
struct partial_total {
    union {
        struct {
            nanos time;
            nanos longest; /* slice; of waits and crossings, the longest that has a `stack` */
            int64_t count;
        };
        struct {
            nanos began, ran, woken; /* PARTIAL_TOTAL_OPEN */
        };
    };
    union {
        thread_id thread;
        uint32_t active;
    };
    thread_id waker;
    object_id object;
    stack_id stack;
    enum partial_total_kind kind;
    union {
        uint8_t state;     /* an enum state */
        uint8_t path_part; /* level * BEHAVIOUR_COUNT + behaviour */
        uint8_t marks;     /* of a crossing or an open wait: enum crossing_mark */
    };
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
