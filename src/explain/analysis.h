/* A store seen as one program: where every view and report starts. */
#ifndef WW_EXPLAIN_ANALYSIS_H
#define WW_EXPLAIN_ANALYSIS_H

#include <string.h>

#include "db/cursor.h"
#include "explain/program/program.h"
#include "model/diagnosis.h"
#include "model/filter.h"

#define CONCURRENCY_TRACK ((struct track){TRACK_CONCURRENCY, 0})
/* Of the active threads, those that want a CPU. It has no slice where none does. */
#define RUNNABLE_TRACK ((struct track){TRACK_CONCURRENCY, 1})
#define PATH_TRACK ((struct track){TRACK_PATH, 0})
#define CROSSINGS_TRACK ((struct track){TRACK_CROSSINGS, 0})

/* Threads whose names differ only by a number at the end. */
struct family {
    thread_id first;
    bool varied; /* on the first: their names do differ */
};

/* Whether what a process works on makes a name for it. */
enum __attribute__((packed)) subject_use {
    SUBJECT_UNUSED,
    SUBJECT_UNIQUE,
    SUBJECT_SHARED, /* with another process of its name */
};

/* A pool of threads that a runtime keeps. */
struct pool {
    const struct pool_rule *rule;
    process_id process;
    VEC(thread_id) threads;
};

/* A zeroed one is empty. */
struct pools {
    VEC(struct pool) all;
    struct map by_thread; /* to 1 + the place in `all` */
};

/* What sites/ has learnt of the places where threads wait. */
struct sites {
    struct wait_sites all;
    struct map by_place;
    struct map wrappers; /* by the function's name */
    bool *serves;        /* by thread id: it waits for clients */
    bool *has_timer;     /* by thread id: a timer drives a loop of its */
    bool has_pacing;     /* some loop has deadlines */
    struct call_traits {
        bool sends, awaits_work;
    } * calls; /* by call id */
    struct stack_cache *stacks;
    struct pools pools;
};

/* How moments are shown to people. */
enum clock_kind {
    CLOCK_FROM_START,
    CLOCK_OF_TRACE,
    CLOCK_OF_DAY,
};

struct analysis {
    struct store *store; /* borrowed */
    const struct trace *trace;
    struct program program;
    bool *namesakes;            /* by name id: more than one thread has it */
    struct family *families;    /* by thread id */
    enum subject_use *subjects; /* by process id */
    const char *source_folder;  /* borrowed; or NULL */
    struct rollups rollups;
    struct sites sites;
    struct tiers *tiers;
    struct handlers *handlers;
    struct roles *roles;
    struct memos *memos; /* of what does not depend on the filter */
    struct {
        struct set_aside_connections all;
        struct map by_connection; /* to an enum framing */
    } set_aside;
    struct stalls all_stalls;
    /* These follow the filter, which starts empty. */
    struct filter filter;
    struct totals totals;
    struct stalls stalls;
    struct diagnosis diagnosis;
    /* Until analysis_complete: the diagnosis is empty, and there are perhaps only the worst stalls.
     */
    bool lacks_diagnosis, lacks_stalls;
    enum clock_kind clock;
    /* The viewer calls threads by their roles and objects by their handles, and lends this for
     * those names. Without it they have the names that the store has. */
    struct names *viewer_names;
};

/* The time in view that has detail. It is all of it, unless the recording left some out. */
static inline nanos analysis_detailed_time(const struct analysis *analysis)
{
    const struct totals *totals = &analysis->totals;
    return totals->end - totals->start -
           detail_time(&analysis->trace->detail, DETAIL_NONE, totals->start, totals->end);
}

static inline bool analysis_lacks_detail(const struct analysis *analysis)
{
    return analysis_detailed_time(analysis) < analysis->totals.end - analysis->totals.start;
}

/* The bytes of a name that its family shares. */
static inline size_t analysis_family_stem(const char *name)
{
    size_t length = strlen(name);
    while (length > 1 && name[length - 1] >= '0' && name[length - 1] <= '9')
        length--;
    return length;
}

#endif
