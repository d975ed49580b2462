/* Totals are sums of addends. Those of a stretch of time, kept in the store, are its digest: with
 * them a filter or a range is added up without reading its slices. */
#ifndef WW_MODEL_DIGEST_H
#define WW_MODEL_DIGEST_H

#include "base/mem.h"
#include "model/slice.h"

#define DIGEST_ADDENDS_MAX 16384

enum __attribute__((packed)) addend_kind {
    ADDEND_STATE,    /* of `thread` */
    ADDEND_WAIT,     /* of `thread` for `object` */
    ADDEND_RELEASE,  /* of `object` by `thread` */
    ADDEND_ACTIVE,   /* the time with as many active threads as `thread` says */
    ADDEND_PATH,     /* `state` is level * BEHAVIOUR_COUNT + behaviour */
    ADDEND_CROSSING, /* time held up, and transitions; `state` has enum crossing_mark */
    /* No addend: a wait that the path crosses later, and that began earlier, at `time`. It was
     * ended at `count`, and its thread ran at `most`. */
    ADDEND_OPEN,
    ADDEND_KIND_COUNT,
};

enum crossing_mark {
    CROSSING_INFERRED = 1 << 0,
    CROSSING_NESTED = 1 << 1, /* some of its time was already counted, for another's wait */
};

struct addend {
    nanos time;
    nanos most; /* the longest; of waits and crossings, the longest with a `stack` */
    int64_t count;
    thread_id thread, waker;
    object_id object;
    stack_id stack;
    enum addend_kind kind;
    uint8_t state;
};

struct addends {
    struct addend *items;
    size_t count, capacity;
};

struct digest {
    nanos start, end;
    int64_t first, count; /* among the store's addends */
};

/* By start, and of equals the longest first. */
struct digests {
    struct digest *items;
    size_t count, capacity;
};

#endif
