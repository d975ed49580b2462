/* What the analysis concludes: where the jobs' time went, and which of that is worth telling. All
 * of it is typed evidence. Words are made from it only when it is shown. */
#ifndef WW_MODEL_DIAGNOSIS_H
#define WW_MODEL_DIAGNOSIS_H

#include "model/job.h"
#include "model/reason.h"
#include "model/results.h"

/* What a thread's waits at one place are for, where their object does not say. Where evidence
 * differs, the later in this list wins. */
enum __attribute__((packed)) site_role {
    SITE_PLAIN,
    SITE_NOT_IDLE,    /* the user says so */
    SITE_TURNS,       /* for a lock that shows only in how threads take turns */
    SITE_LIKELY_WORK, /* for work, to judge by the thread's habits */
    SITE_WORK,
    SITE_PACING,  /* for the next deadline of a loop that keeps time */
    SITE_CLIENTS, /* for work, from clients */
    SITE_ROLE_COUNT,
};

static inline bool site_is_surely_for_work(enum site_role role)
{
    return role == SITE_WORK || role == SITE_PACING || role == SITE_CLIENTS;
}

static inline bool site_is_for_work(enum site_role role)
{
    return role == SITE_LIKELY_WORK || site_is_surely_for_work(role);
}

/* The place is `stack`. For waits that have none, it is `object`. */
struct wait_site {
    thread_id thread;
    stack_id stack;
    object_id object;
    enum site_role role;
    bool by_timer; /* its timer ends so many of the waits that they are the rounds of a loop */
};

struct wait_sites {
    struct wait_site *items;
    size_t count, capacity;
};

/* How a cause reached the job. */
enum __attribute__((packed)) through {
    THROUGH_NOTHING,
    THROUGH_LOCK,
    THROUGH_QUEUE,   /* any other wait for another thread */
    THROUGH_REQUEST, /* the job's thread was working for another */
    THROUGH_COUNT,
};

enum cause_flag {
    /* These tell causes apart. */
    CAUSE_TIMED_OUT = 1 << 0,
    CAUSE_ALONE = 1 << 1,      /* it ran while no other thread of the program could */
    CAUSE_PACING = 1 << 2,     /* the sleep in which a thread's loop waits for its next round */
    CAUSE_WAKING = 1 << 3,     /* the CPU was idle, and only had to start the thread */
    CAUSE_SET_ASIDE = 1 << 4,  /* the job's thread was idle, so the job waited for who knows what */
    CAUSE_UNFINISHED = 1 << 5, /* the wait never ended */
    CAUSE_POOL_FULL = 1 << 6,  /* the culprit is in a runtime's pool, of which none was free */
    CAUSE_AT_LIMIT = 1 << 7,   /* the job waited its turn to call the peer */
    /* These say how sure a cause is, and hold if they do for any part of it. */
    CAUSE_INFERRED = 1 << 8,
    CAUSE_SCALED = 1 << 9, /* some waits had no stack, and were shared among those that had */
    CAUSE_MANY_THREADS = 1 << 10, /* `thread` stands for several of its family */
    CAUSE_MANY_FAMILIES = 1 << 11,
    CAUSE_ALSO_QUEUED = 1 << 12,  /* much of it is requests that queued behind the rest */
    CAUSE_MANY_HOLDERS = 1 << 13, /* `holder` is only that of the worst case */
    CAUSE_LEFT_OUT = 1 << 14,     /* requests that were only counted; it has no thread */
    CAUSE_HOLDER_SEEN = 1 << 15,  /* the task that ended a task's wait was seen to hold it up */
};

#define CAUSE_KEY_FLAGS 0xff

/* A thread, and where it was. In a sum, it is that of the longest part. */
struct party {
    thread_id thread;
    stack_id stack;
    object_id object; /* that it waited for; or 0 */
};

/* Calls that a request makes one after another, to one peer and from one place. */
struct series {
    nanos start, end;
    uint32_t calls; /* 0 if there is no series */
    endpoint_id peer;
    stack_id place; /* or 0 */
};

struct cause {
    enum cause_what what;
    enum reason_kind reason;
    enum through through;
    /* Long waits are likelier to have stacks, so each party's wait has a class, by its length. */
    uint8_t culprit_class, waiter_class;
    bool is_behind; /* the job was queued, and it is another that met the cause; not stored */
    uint16_t flags;
    const char *subject, *detail; /* of the reason; or NULL */
    const char *peer;             /* if the cause lies inside a call that was followed; or NULL */
    struct party culprit;         /* who held the job up */
    struct party waiter;          /* through a lock or a queue: who waited for the culprit */
    struct party holder;          /* through a lock: who had it, perhaps waiting for the culprit */
    thread_id rival;              /* who had the CPU; 0 if that was not seen */
    nanos time, slow_time;
    double jobs, slow_jobs; /* that it touched; estimates, where samples or scaling place it */
    int64_t steps;
    /* These four are not stored. */
    struct series series; /* that it is part of */
    uint32_t ceiling;     /* at a limit: how many calls were open */
    endpoint_id limited;  /* and to which peer */
    uint32_t sum;         /* which of the gatherer's sums it came from */
    nanos worst_time;     /* its part in `worst` */
    struct stall worst;
};

struct causes {
    struct cause *items;
    size_t count, capacity;
};

/* Whether a connection's requests can be timed. */
enum __attribute__((packed)) framing {
    FRAMING_TIMED,
    FRAMING_STANDING, /* it waits by design */
    FRAMING_UNFRAMED, /* its asks and answers do not pair */
    FRAMING_COUNT,
};

struct set_aside_connection {
    int64_t number;
    endpoint_id service;
    enum framing framing;
};

struct set_aside_connections {
    struct set_aside_connection *items;
    size_t count, capacity;
};

/* Of the requests that can be timed. */
struct service_total {
    endpoint_id service;
    int64_t requests, blurred, arrivals_unseen;
    nanos time;
    nanos p50, p99, max;
    nanos slow_from;            /* a request of this length or more is a slow one */
    int64_t inner;              /* those that are calls of other recorded requests */
    int64_t standing, unframed; /* connections */
    int64_t streams; /* slow ones that only their tasks show; no other figure counts them */
    nanos longest_stream;
    int64_t seen;     /* in detail, which is all unless the recording left time out */
    bool is_estimate; /* from those alone; `max` is then the longest that was seen */
};

/* Of the calls that requests waited for. */
struct peer_total {
    endpoint_id peer;
    int64_t calls;
    nanos time;
    nanos p50, p99, max;
};

/* Of the requests that have this name, or in whose stacks the handler was seen. */
struct handler_total {
    stack_id handler;    /* 0 for those in which none was */
    endpoint_id service; /* of a name; 0 for a function, whatever it serves */
    int64_t requests;
    nanos time;
    nanos p50, p99; /* 0 if too many of its requests may have had no stack */
    nanos max;
    struct stall slowest;
};

/* Samples of one reason in one function. */
struct overhead {
    enum reason_kind reason;
    const char *subject; /* or NULL */
    nanos time;
    thread_id thread; /* one of those that ran there */
    stack_id stack;
    object_id object; /* that threads wait for there; or 0 */
};

/* The first four add up to the program's CPUs times the elapsed time. */
struct cpu_budget {
    nanos work, overhead, idle, others;
    nanos unsampled;            /* the part of `work` that no sample shows */
    VEC(struct overhead) parts; /* the largest first */
    stack_id hot_code;          /* where most of the work is; not stored */
};

/* What a label adds to a finding. wording/findings.c says what each field means for each kind. */
enum __attribute__((packed)) fact_kind {
    FACT_HELD_CROSSWISE,
    FACT_HOLDER_EXITED,
    FACT_STUCK,
    FACT_INVERSION,
    FACT_LATE_ROUND,
    FACT_STRAGGLER,
    FACT_EMPTY_ROUNDS,
    FACT_TINY_TASKS,
    FACT_TINY_THREADS,
    FACT_SPIN_SAMPLES,
    FACT_EMPTY_WAKES,
    FACT_DEMAND,
    FACT_BUSY_POOL,
    FACT_HARMLESS_LOCK,
    FACT_AWAITED_FUTURES,
    FACT_LIMIT,
    FACT_SERIES,
    FACT_HANDLER,
    FACT_FULL_POOL,
    FACT_POOL_QUEUE,
    FACT_NETWORK_WAITS,
    FACT_ROUND_TRIP,
    FACT_NEW_CONNECTIONS,
    FACT_LISTEN_QUEUE,
    FACT_OVERFLOWS,
    FACT_LOCK_CALLS,
    FACT_HERD,
    FACT_HANDING_OVER,
    FACT_ALL_WORK,
    FACT_STAGE,
    FACT_PUNCTUAL,
    FACT_OVERSLEPT,
    FACT_ONE_AT_A_TIME,
    FACT_DEPENDENT_JOBS,
    FACT_LONG_JOB,
    FACT_STUCK_TASK,
    FACT_KIND_COUNT,
};

struct fact {
    enum fact_kind kind;
    uint32_t finding; /* its place among the findings, from 1 */
    struct party party;
    thread_id other, third;
    endpoint_id peer;
    nanos time, other_time;
    int64_t count;
    int64_t among, amount;  /* of the network's facts */
    enum network_wait wait; /* likewise */
};

/* A finding keeps its largest causes. */
#define FINDING_CAUSES 3

struct finding {
    uint32_t labels;         /* a bit for each enum finding_kind */
    nanos cost;              /* what a cure would save, or else `time` */
    nanos time, slow_time;   /* of all its causes, kept or not; 0 if no job waited for it */
    int64_t jobs;            /* that it delayed */
    nanos each, worst_delay; /* what those lost to it, on average and at most */
    bool inferred;
    struct stall worst; /* its `thread` is 0 if there is no one moment to show */
    uint32_t cause_count;
    struct cause causes[FINDING_CAUSES];
};

struct diagnosis {
    enum job_kind lead;
    int64_t jobs, slow_jobs;
    nanos time, slow_time, unknown_time; /* of those jobs */
    /* Where causes are estimated from a sample: how many jobs were walked, and the longest job, or
     * stretch of one, that was not. That is 0 if everything was. */
    int64_t walked_jobs;
    nanos longest_unwalked;
    struct cpu_budget budget;
    VEC(struct service_total) services; /* the front door first */
    VEC(struct peer_total) peers;       /* the costliest first */
    VEC(struct handler_total) handlers; /* likewise */
    struct causes causes;               /* the largest first; they add up to `time` */
    VEC(struct finding) findings;       /* ranked; those that are only notes come last */
    VEC(struct fact) facts;
};

extern const char *const SITE_ROLE_NAMES[SITE_ROLE_COUNT];
extern const char *const FRAMING_NAMES[FRAMING_COUNT];
extern const char *const THROUGH_NAMES[THROUGH_COUNT];
extern const char *const FACT_KIND_NAMES[FACT_KIND_COUNT];

static inline nanos cpu_budget_whole(const struct cpu_budget *budget)
{
    return budget->work + budget->overhead + budget->idle + budget->others;
}

static inline bool finding_has(const struct finding *finding, enum finding_kind label)
{
    return finding->labels >> label & 1;
}

static inline bool cause_is_through_lock(const struct cause *cause)
{
    return cause->through == THROUGH_LOCK;
}

static inline bool cause_is_plain_running(const struct cause *cause)
{
    return cause->what == WHAT_RUNNING && !cause->reason && cause->through != THROUGH_LOCK;
}

static inline bool cause_runs_alone(const struct cause *cause)
{
    return cause_is_plain_running(cause) && cause->flags & CAUSE_ALONE;
}

static inline bool cause_is_wait_for_cpu(const struct cause *cause)
{
    return cause->what == WHAT_CPU && !cause->reason;
}

/* A wait for a CPU behind the program's own overhead has the rival's reason, and the rival's place.
 */
static inline bool cause_is_behind_overhead(const struct cause *cause)
{
    return cause->rival && cause->reason;
}

static inline bool cause_is_queued(const struct cause *cause)
{
    return cause->through == THROUGH_REQUEST;
}

static inline bool cause_is_awaited(const struct cause *cause)
{
    return cause->through == THROUGH_QUEUE;
}

/* Its largest cause that came through a lock; or NULL. */
static inline const struct cause *finding_lock_cause(const struct finding *finding)
{
    for (size_t i = 0; i < finding->cause_count; i++)
        if (cause_is_through_lock(&finding->causes[i]))
            return &finding->causes[i];
    return NULL;
}

static inline bool cause_is_waking(const struct cause *cause)
{
    return cause->flags & CAUSE_WAKING;
}

static inline int64_t cause_jobs(const struct cause *cause)
{
    return MAX((int64_t)(cause->jobs + 0.5), 1);
}

/* To its worst case. */
struct link cause_link(const struct cause *cause);
/* The first of its labels. */
enum finding_kind finding_kind_of(const struct finding *finding);
/* Where the viewer goes to show it. */
struct link finding_link(const struct finding *finding);
/* How many findings come before the notes. */
size_t diagnosis_faults(const struct diagnosis *diagnosis);
void diagnosis_free(struct diagnosis *diagnosis);

#endif
