/* A slice is a stretch of time on a track. One record serves every track, so that there is one
 * codec, one cursor and one way to draw. The enums' numbers are part of the store's format. */
#ifndef WW_MODEL_SLICE_H
#define WW_MODEL_SLICE_H

#include <stdbool.h>

#include "base/nanos.h"
#include "model/ids.h"

enum track_kind {
    TRACK_THREAD,  /* gapless over the thread's life; `state` is an enum state */
    TRACK_CPU,     /* STATE_RUNNING with `thread`, STATE_WAITING when idle, or STATE_UNKNOWN */
    TRACK_SAMPLES, /* a thread's: 1 ns each, with a `stack` and a `weight` */
    /* A lane's. The frames of `stack` are the names of the span and of those around it. A counter's
     * value is in `value`. */
    TRACK_SPANS,
    /* The rest are derived for one program. */
    TRACK_CONCURRENCY = 16, /* `state` is an enum level, with the number that are `active` */
    TRACK_PATH,             /* `state` is an enum behaviour, of `thread` */
    /* A wait of `thread` that the path crosses. It began at `since`, was ended at `start`, and the
     * thread ran at `end`. With a `waker`, the path moved there: a transition. */
    TRACK_CROSSINGS,
};

#define TRACK_KIND_LIMIT (TRACK_CROSSINGS + 1)

static inline bool track_is_derived(enum track_kind kind)
{
    return kind >= TRACK_CONCURRENCY;
}

struct track {
    enum track_kind kind;
    uint32_t owner; /* a thread's or lane's id, a CPU's number, or 0 */
};

enum state {
    STATE_RUNNING,
    STATE_WOKEN,
    STATE_PREEMPTED,
    STATE_WAITING,
    STATE_UNKNOWN,
    STATE_COUNT,
};

enum level {
    LEVEL_IDLE,
    LEVEL_SERIAL,
    LEVEL_UNDER,
    LEVEL_FULL,
    LEVEL_OVER,
    LEVEL_COUNT,
};

static inline bool level_is_parallel(enum level level)
{
    return level != LEVEL_IDLE && level != LEVEL_SERIAL;
}

static inline bool level_fills_cpus(enum level level)
{
    return level == LEVEL_FULL || level == LEVEL_OVER;
}

enum behaviour {
    BEHAVIOUR_CRUISE,
    BEHAVIOUR_IMPACT,
    BEHAVIOUR_OVERHEAD,
    BEHAVIOUR_BLOCKING,
    BEHAVIOUR_PREEMPTED,
    BEHAVIOUR_UNKNOWN,
    BEHAVIOUR_COUNT,
};

static inline bool behaviour_is_running(enum behaviour behaviour)
{
    return behaviour == BEHAVIOUR_CRUISE || behaviour == BEHAVIOUR_IMPACT;
}

/* The most values that `state` takes on any track. */
#define SLICE_STATES 6

/* What ended a wait. */
enum __attribute__((packed)) wake_source {
    WAKE_UNKNOWN,
    WAKE_THREAD, /* `waker` */
    WAKE_TIMER,
    WAKE_DISK,
    WAKE_NETWORK,
    WAKE_INTERRUPT,
    WAKE_UNRESOLVED, /* a signal or the process's exit: nobody released it */
    WAKE_UNFINISHED, /* nothing, before the trace ended */
    WAKE_CREATED,    /* a new thread's first slice; `waker` created it */
    WAKE_SOURCE_COUNT,
};

enum slice_flag {
    SLICE_INFERRED = 1 << 0,        /* the cause was not seen directly */
    SLICE_TIMED_OUT = 1 << 1,       /* the call's time limit passed */
    SLICE_RETRY = 1 << 2,           /* a later part of the wait that began at `since` */
    SLICE_UNINTERRUPTIBLE = 1 << 3, /* state D */
    SLICE_WOKEN_ALONG = 1 << 4,     /* the call that ended it had just woken another thread too */
};

#define SLICE_FLAG_COUNT 5
extern const char *const SLICE_FLAG_NAMES[SLICE_FLAG_COUNT];

/* A woken slice repeats the object, waker and ending of the wait before it. The members of a union
 * share their place in a block, and the track or the state says which of them a slice has. */
struct slice {
    nanos start, end;
    nanos since; /* when the wait began, retries included; otherwise `start` */
    union {
        int64_t limit_ms; /* of a wait in a poll, or 0 */
        nanos weight;     /* the CPU time that a sample stands for */
        int64_t value;    /* a counter's value, or a span's id */
        int64_t active;   /* the threads that are running or runnable */
        int64_t number;   /* whichever of those it has, for the codec */
    };
    thread_id thread;
    thread_id waker;
    union {
        thread_id rival;  /* woken or preempted: who had the CPU instead; 0 if it was idle */
        thread_id holder; /* waiting for a lock that nobody released: who held it, if known */
    };
    object_id object;
    stack_id stack; /* the user's frames, and inside them the kernel's */
    stack_id waker_stack;
    reason_id reason; /* what events told of a wait, or of a wait for a CPU; 0 if nothing */

    uint16_t cpu; /* where it ran, or ran next */
    call_id call;
    uint8_t state;
    enum wake_source ended_by;
    uint8_t flags;
};

/* What a stretch of a track is made of. */
struct state_times {
    nanos states[SLICE_STATES];
    double active_time; /* the sum of each slice's count times its length */
};

/* Receives the slices of any number of tracks, each track's in order. */
struct slice_sink {
    void (*take)(void *receiver, struct track track, const struct slice *slice);
    void *receiver;
};

extern const char *const STATE_NAMES[STATE_COUNT];
extern const char *const LEVEL_NAMES[LEVEL_COUNT];
extern const char *const BEHAVIOUR_NAMES[BEHAVIOUR_COUNT];
extern const char *const WAKE_SOURCE_NAMES[WAKE_SOURCE_COUNT];

static inline struct track track_of_thread(thread_id thread)
{
    return (struct track){TRACK_THREAD, thread};
}

static inline bool state_wants_cpu(uint8_t state)
{
    return state == STATE_WOKEN || state == STATE_PREEMPTED;
}

static inline bool state_is_active(uint8_t state)
{
    return state == STATE_RUNNING || state_wants_cpu(state);
}

/* Its thread was seen to leave a CPU at its start, at its stack. What came next is not known. */
static inline bool slice_follows_switch_sample(const struct slice *slice)
{
    return slice->state == STATE_UNKNOWN && slice->flags & SLICE_INFERRED;
}

/* For qsort. */
int slice_by_start(const void *left, const void *right);
enum level level_of(uint32_t active, uint32_t cpus);
/* How sure we are of what ended the wait: "seen", "inferred" or "unknown". */
const char *slice_certainty(const struct slice *wait);

#endif
