/* What the analysis derives for one program, and the store keeps so that opening is quick. */
#ifndef WW_MODEL_RESULTS_H
#define WW_MODEL_RESULTS_H

#include "base/lazy.h"
#include "base/mem.h"
#include "model/finding_kind.h"
#include "model/link.h"

/* Derived tables are a cache, and this is part of its key. Raise it with any change that makes the
 * analysis give another answer, and old stores get the new one. */
#define ANALYSIS_VERSION 15

/* The choices on which every derived figure depends. */
struct program_key {
    process_id process;  /* with its descendants; if this and `thread` are 0, all threads */
    thread_id thread;    /* with its descendants, where its process is unknown */
    endpoint_id service; /* the busiest, if all processes that answer requests belong; or 0 */
    thread_id end_thread;
    uint32_t cpus;
    bool follow_holders;
    bool inside_filter_only; /* all threads, but for some that the trace's filter left out */
    uint32_t jobs;           /* 1 + the enum job_kind that was asked for, or 0 */
    uint64_t idle_rules;     /* a hash of the functions said to be idle or not, or 0 */
};

struct thread_total {
    thread_id thread;
    nanos states[STATE_COUNT];
    nanos path;
    int64_t waits;
    int64_t preemptions;
    int64_t switches, wakeups;
    nanos slowest_wakeup;
};

struct object_total {
    object_id object;
    uint32_t namesake; /* 1 + the rank of the nearest object with the same name; or 0 */
    int64_t waits;
    int64_t transitions;
    int64_t inferred; /* transitions whose waker was not seen directly */
    nanos wait;
    nanos path;
    nanos held_up;
    /* Of its longest wait with a stack: among those that the path crosses, if any is. */
    nanos longest;
    stack_id stack;
    bool crossed;
};

/* Of the threads that pass the filter. `user` and `system` are 0 where it clips time. */
struct usage {
    nanos running, user, system;
    nanos lived, unknown; /* in microseconds, since their sums can be vast */
};

struct totals {
    nanos start, end;
    VEC(nanos) at_count; /* the time with each number of active threads */
    nanos path[LEVEL_COUNT][BEHAVIOUR_COUNT];
    struct usage usage;
    VEC(struct thread_total) threads; /* ranked */
    /* There may be millions, which are read only as they are needed: see totals_object. */
    struct {
        struct object_total *ranked;
        size_t count;
        struct lazy *lazy;
    } objects;
    int64_t transitions, inferred; /* of all those objects */
};

enum stall_kind {
    STALL_LOCK,
    STALL_RUNNABLE,
    STALL_WAIT,
    STALL_BUSY, /* a cycle, or any other stretch of one thread's time */
    STALL_REQUEST,
    STALL_SPAN,
    STALL_KIND_COUNT,
};

/* One wait, and not a stretch of time that may hold many. */
static inline bool stall_is_wait(enum stall_kind kind)
{
    return kind == STALL_LOCK || kind == STALL_RUNNABLE || kind == STALL_WAIT;
}

static inline bool stall_is_request_or_span(enum stall_kind kind)
{
    return kind == STALL_REQUEST || kind == STALL_SPAN;
}

struct stall {
    nanos start, end;
    nanos typical; /* the median that it stands out from, or 0 */
    thread_id thread;
    object_id object; /* of a busy spell, the one that it mostly waited for */
    enum stall_kind kind;
    bool cut;  /* by the end of the trace; not stored */
    bool idle; /* no job waited for it, so it ranks last */
};

static inline nanos stall_middle(const struct stall *stall)
{
    return stall->start + (stall->end - stall->start) / 2;
}

struct stalls {
    VEC(struct stall) ranked; /* the worst; `found` may be more */
    int64_t found;
};

extern const char *const STALL_KIND_NAMES[STALL_KIND_COUNT];

/* The costliest has rank 0. NULL past the last. */
static inline const struct object_total *totals_object(const struct totals *totals, size_t rank)
{
    if (rank >= totals->objects.count)
        return NULL;
    lazy_need(totals->objects.lazy, rank);
    return &totals->objects.ranked[rank];
}

#define EACH_OBJECT_TOTAL(total, totals)                                                           \
    for (const struct object_total *(total) = totals_object(totals, 0); (total);                   \
         (total) = totals_object(totals, (size_t)((total) - (totals)->objects.ranked) + 1))

nanos totals_level(const struct totals *totals, enum level level, uint32_t cpus);
nanos totals_behaviour(const struct totals *totals, enum behaviour behaviour);
nanos totals_path(const struct totals *totals);
void totals_free(struct totals *totals);

#endif
