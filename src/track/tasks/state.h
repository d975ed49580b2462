/* The state that the files of this folder share. Nothing outside it includes this.
 *
 * While events come, a history has only `notes`, in any order. histories_settle moves those that
 * begin a state to `stretches`, which from then on follow each other without gaps, and of which
 * none is empty. The other notes stay, in order of time. */
#ifndef WW_TRACK_TASKS_STATE_H
#define WW_TRACK_TASKS_STATE_H

#include "track/sockets/ledger.h"
#include "track/threads/tasks.h"

/* A quicker request says nothing that polls could add to, and is no part of any finding. */
#define SLOW_REQUEST_MIN (5 * MILLISECOND)

typedef uint32_t history_id; /* 0 for none */

/* A task, or else a thread; or neither. */
struct actor {
    history_id task;
    thread_id thread;
};

/* A note, with our own ids. If it begins a state, it lasts until `end`. */
struct stretch {
    nanos start, end;
    union {
        uint64_t address;
        struct task_socket socket;
    };
    struct known_connection connection; /* of that socket */
    struct actor other;
    thread_id carrier;
    stack_id stack;
    name_id label;
    enum task_step step;
    enum task_wait wait;
    uint8_t flags, slack_ms;
    uint32_t order;   /* among the task's notes, as they came */
    bool is_followed; /* by keeping.c */
};

struct stretches {
    struct stretch *items;
    size_t count, capacity;
};

/* One task. */
struct history {
    uint64_t id;
    process_id process;
    name_id name;
    history_id previous; /* that had the same id */
    history_id creator;
    stack_id creation_stack;
    nanos first; /* the time of its earliest note */
    nanos ended; /* or 0 */
    nanos end_slack;
    bool was_seen_to_start, is_main, is_exact;
    struct stretches notes, stretches;
    /* keeping.c sets these. Its track must cover that time, whether or not it was seen then. */
    thread_id kept_as;
    nanos needed_from, needed_to;
    endpoint_id service;
};

/* What is known of a process that has tasks. */
struct runtime_process {
    bool has_tasks, ties_samples;
    bool serves, has_streams;
    int64_t timed_lead; /* how many more of its requests can be timed than are blurred */
    enum thread_kind kind;
    bool has_exited; /* by itself, and not by a signal */
    nanos end;
    nanos gone_at;       /* when its source found that, which it may date a little earlier */
    endpoint_id service; /* of the streams whose socket is not known; 0 until one needs it */
    thread_id carrier;   /* one of them */
    bool has_several_carriers;
};

struct task_sample {
    nanos time, weight;
    thread_id thread;
    stack_id stack;
    history_id task; /* 0 until histories_settle, and if it is not known */
};

/* A stretch in which a task runs on a known thread. */
struct task_run {
    thread_id carrier;
    history_id task;
    nanos start, end;
};

struct task_request {
    struct kept_job kept;
    history_id task;  /* or 0 */
    nanos from, to;   /* in which the task tells of it */
    stack_id handler; /* or 0 */
    bool is_own;      /* no thread is known to have worked for it */
};

struct task_log {
    struct trace *trace;
    struct tasks *threads;
    const struct sockets *sockets; /* from the end of the trace on */
    struct slice_sink slices;
    struct job_sink jobs;

    VEC(struct history) histories; /* by id */
    struct map by_id;              /* within each process */
    size_t notes;
    nanos least_kept; /* thinning.c has dropped the stretches that are shorter */
    VEC(struct runtime_process) processes; /* by id; it may lack the last ones */
    VEC(struct task_request) requests;
    VEC(struct task_sample) samples; /* in order of time */
    struct map sample_owners;        /* by thread and time */
    VEC(struct task_run) runs;       /* by carrier, and then by time */
    VEC(history_id) kept;
};

static inline struct history *history_at(const struct task_log *log, history_id id)
{
    return &log->histories.items[id];
}

static inline const struct runtime_process *process_of(const struct task_log *log, history_id id)
{
    return &log->processes.items[history_at(log, id)->process];
}

static inline nanos slack_of(const struct stretch *stretch)
{
    return stretch->slack_ms * MILLISECOND;
}

static inline bool stretch_waits_for(const struct stretch *stretch, enum task_wait wait)
{
    return stretch->step == TASK_WAIT && stretch->wait == wait;
}

/* Those who wait for such an object go on to hold it. */
static inline bool stretch_waits_for_lock(const struct stretch *stretch)
{
    return stretch->step == TASK_WAIT && stretch->wait >= TASK_WAIT_MUTEX &&
           stretch->wait <= TASK_WAIT_POOL;
}

/* Whether it takes another task to end it, as opposed to a timer, the network or the runtime. */
static inline bool stretch_waits_for_task(const struct stretch *stretch)
{
    return stretch->step == TASK_WAIT && stretch->wait < TASK_WAIT_TIMER;
}

/* A task that has nothing to do holds nobody up. */
static inline bool stretch_is_idle(const struct stretch *stretch)
{
    const enum socket_role role = stretch->connection.role;
    const bool awaits_client = stretch_waits_for(stretch, TASK_WAIT_NETWORK) &&
                               (role == SOCKET_SERVED || role == SOCKET_LISTENING);
    return awaits_client || stretch_waits_for(stretch, TASK_WAIT_IDLE);
}

static inline bool actor_is_known(struct actor actor)
{
    return actor.task || actor.thread;
}

static inline bool actors_are_same(struct actor a, struct actor b)
{
    return a.task == b.task && a.thread == b.thread;
}

#endif
