/* All that a trace holds apart from its slices: the tracker builds it and the store keeps it. */
#ifndef WW_MODEL_TRACE_H
#define WW_MODEL_TRACE_H

#include "base/error.h"
#include "base/lazy.h"
#include "model/detail.h"
#include "model/job.h"
#include "model/object_kind.h"
#include "model/own_frames.h"
#include "model/slice.h"
#include "model/titles.h"

/* How a process ended. Both are 0 if it succeeded, lives on, or was not seen to end. */
struct process_end {
    uint8_t signal; /* that killed it */
    uint8_t status; /* that it exited with */
};

#define NO_QUOTA UINT32_MAX

struct process {
    int32_t pid;
    process_id parent;
    thread_id main;      /* 0 if the thread whose tid is `pid` never appears */
    thread_id main_task; /* with which it ends, if that is kept */
    bool born;           /* forked or exec'd inside the trace */
    name_id arguments;
    name_id works_on; /* the files among those that tell it from its like; or 0 */
    name_id cgroup;   /* its path under the CPU controller; 0 if unknown */
    struct memory_limit memory_limit;
    uint32_t cpus;       /* that its affinity and quota allow; 0 if unknown */
    uint32_t quota_cpus; /* that its quota allows, or NO_QUOTA; 0 if unknown */
    struct process_end ending;
};

/* A task that a runtime schedules has a timeline like a thread's, and so a row among the threads.
 * Its slices of running or being runnable name in `thread` the one that carries it, if that is
 * known. It adds nothing to the use of CPUs, since that is its carriers'. */
enum __attribute__((packed)) thread_kind {
    THREAD_PLAIN,
    THREAD_TASK, /* asyncio's, or that of a runtime which is not known */
    THREAD_GOROUTINE,
    THREAD_VIRTUAL,
    THREAD_KIND_COUNT,
};

struct thread {
    int32_t tid; /* of a task, its number in its runtime */
    process_id process;
    name_id name;
    thread_id creator;
    stack_id creation_stack;
    endpoint_id service; /* on which it last answered a request; or 0 */
    name_id affinity;    /* the CPUs that it was last allowed, such as "0-3,8"; 0 if unknown */
    int16_t priority;
    enum thread_kind kind;
    bool exited;
    bool in_kernel;
    bool outside_filter; /* the trace shows it only where it met a thread inside its filter */
    bool inherited;      /* it has a creator, yet is older than the trace */
    nanos start, end;
    int64_t samples;
    int64_t calls;       /* its system calls that were traced or noted */
    int64_t empty_wakes; /* its futex wakes that woke nobody */
    nanos running;
    nanos user, system; /* by the kernel's accounts; both 0 if unknown */
};

struct object {
    uint64_t address; /* a futex's, or 0 */
    process_id process;
    name_id name;
    stack_id stack; /* where it is waited for or held */
    stack_id created;
    object_id same_as; /* set if it proved to be part of an object with a lower id */
    enum object_kind kind;
    bool released_by_waiters; /* those who wait for it also release it, as with a lock */
    bool of_tasks;            /* it lies in a runtime, and no thread waits for it */
};

/* A lock in a file's data that no symbol named, kept so that a name can be added later. */
struct unnamed_global {
    int32_t pid;
    uint64_t address; /* in that process */
    name_id module, build_id;
    uint64_t address_in_file;
};

enum lane_kind {
    LANE_NESTED,
    LANE_ASYNC,
    LANE_COUNTER,
    LANE_KIND_COUNT,
};

/* A row of a thread's spans that do not overlap. */
struct lane {
    thread_id thread;
    enum lane_kind kind;
    uint32_t depth; /* among the thread's lanes of this kind */
};

/* Begins the name of a span that is a thread spinning for a lock. */
#define SPIN_SPAN_PREFIX "spinning on "

#define THREADS_MAX 1000000
#define OBJECTS_MAX 8000000

/* Why a file or a recording ended before its time. */
enum cut_short {
    CUT_NOT,
    CUT_BY_FAULT,   /* the file is damaged, or the recording's disk was full */
    CUT_AT_LIMIT,   /* of threads or objects */
    CUT_UNFINISHED, /* its journal has no end: the recorder died, or the file is damaged */
};

/* What a recording's sources gave, so that the lack of an event means that it did not happen. An
 * imported trace has none of these, and its events must speak for themselves. The numbers are kept
 * in stores. */
enum capability {
    CAPABILITY_PROCESSES = 1 << 0,      /* their names, kinship and command lines */
    CAPABILITY_CPU_LIMITS = 1 << 1,     /* quotas, and what a hypervisor takes */
    CAPABILITY_SWITCHES = 1 << 2,       /* as the kernel makes them, so preemption too */
    CAPABILITY_WAKERS = 1 << 3,         /* as the kernel names them */
    CAPABILITY_SYSTEM_CALLS = 1 << 4,   /* all that can wait or that end a process */
    CAPABILITY_DESCRIPTORS = 1 << 5,    /* what they lead to, and when they are closed */
    CAPABILITY_ARRIVALS = 1 << 6,       /* of data at sockets */
    CAPABILITY_MAPPINGS = 1 << 7,       /* and forks, at the moment that they happen */
    CAPABILITY_SWITCH_STACKS = 1 << 8,  /* each in an event of its own, soon after its switch */
    CAPABILITY_LIBRARY_CALLS = 1 << 9,  /* of the programs that load the preload library */
    CAPABILITY_COUNTS = 1 << 10,        /* of all requests, also where there is no detail */
    CAPABILITY_TCP_STATES = 1 << 12,    /* the ends of connects and closes, and retransmissions */
    CAPABILITY_LISTENERS = 1 << 13,     /* their backlogs and overflows; and round trips */
    CAPABILITY_REQUEST_NAMES = 1 << 11, /* from their first bytes */
};

/* What a recording as root has, unless the kernel cannot give it. The numbers are kept in stores.
 */
enum evidence {
    EVIDENCE_KERNEL_LOCKS = 1 << 0,
    EVIDENCE_MIGRATIONS = 1 << 1,
    EVIDENCE_NEIGHBOURS = 1 << 2,
    EVIDENCE_PYTHON_LAYOUT = 1 << 3,
    EVIDENCE_PYTHON_ACCESS = 1 << 4,
    EVIDENCE_CGROUP_LIMITS = 1 << 5,
    EVIDENCE_COUNTS = 1 << 8, /* the counting of requests had to end before the recording did */
    EVIDENCE_GO_LAYOUT = 1 << 12,
    EVIDENCE_GO_ACCESS = 1 << 13,
    EVIDENCE_ASYNCIO_LAYOUT = 1 << 6,
    EVIDENCE_JAVA_FRAMES = 1 << 16,
    EVIDENCE_JAVA_NOTES = 1 << 17,
    EVIDENCE_JAVASCRIPT_NAMES = 1 << 18,
};

/* What the trace held and lacked. Damage is counted here, never hidden. */
enum counter {
    COUNTER_EVENTS,
    COUNTER_SWITCHES,
    COUNTER_WAKEUPS,
    COUNTER_FUTEX_CALLS,
    COUNTER_SAMPLES,
    COUNTER_START,
    COUNTER_END,
    COUNTER_HEADER_CPUS,
    COUNTER_SEEN_CPUS,
    COUNTER_LOSSES,
    COUNTER_LOST_EVENTS,
    COUNTER_LOST_TIME, /* during which some CPU's events were being lost */
    COUNTER_UNREADABLE_LINES,
    COUNTER_FIRST_UNREADABLE_LINE,
    COUNTER_UNREADABLE_EVENTS, /* of a journal */
    COUNTER_LATE_EVENTS,
    COUNTER_OTHER_FILES_EVENTS, /* left out of a report of several files */
    COUNTER_OTHER_MACHINES,     /* 1 if a Perfetto trace has their events too, which are left out */
    COUNTER_SWITCH_SAMPLES,     /* switch-outs of which only the moment and the stack are known */
    COUNTER_SAMPLED_SWITCHES,   /* 1 if perf kept only some of the switches */
    COUNTER_UNKNOWN_ABI,        /* 1 if the numbers of system calls cannot be named */
    COUNTER_UNFLAGGED_WAKERS,
    COUNTER_HIDDEN_WAKERS, /* wake-ups that were logged only where they arrived */
    COUNTER_UNITLESS_CLOCK,
    COUNTER_CPU_LIMIT,
    COUNTER_UNTIMED_SAMPLES, /* 1 if their weights count something other than nanoseconds */
    COUNTER_STATED,          /* 1 if a program wrote it, and no kernel */
    COUNTER_CAPABILITIES,    /* a set of enum capability */
    COUNTER_RECORDED_PID,
    COUNTER_RECORDER_PID,
    COUNTER_RECORDER_TIME, /* that the recorder itself ran while it recorded */
    COUNTER_TRIGGER_TID,   /* with the next two, the stall that the flight recorder saved it for */
    COUNTER_TRIGGER_START,
    COUNTER_TRIGGER_END,
    COUNTER_WHOLE_MACHINE,
    COUNTER_UNWATCHED, /* 1 if no preload library reported */
    COUNTER_DROPPED_NOTES,
    COUNTER_DROPPED_SPANS,
    COUNTER_CUT_SHORT,       /* an enum cut_short */
    COUNTER_RATIONED_STACKS, /* about how many switches got no stack, to bound the cost */
    COUNTER_REQUESTS,
    COUNTER_BLURRED_REQUESTS,
    COUNTER_UNSEEN_ARRIVALS,
    COUNTER_DROPPED_REQUESTS, /* that were unanswered when events were lost */
    COUNTER_MISSING_EVIDENCE, /* a set of enum evidence */
    COUNTER_WALL_CLOCK,       /* added to a time, it gives that since 1970; 0 if unknown */
    COUNTER_THINNED_TIME,     /* for which frequent calls that never slept were not traced */
    COUNTER_NETWORK_REQUESTS, /* that have a network segment */
    COUNTER_NAMED_REQUESTS,
    COUNTER_COUNT,
};

/* Advice on what to record depends on the tool that wrote a trace. */
#define FORMAT_PERFETTO "Perfetto"

/* Item 0 of each array is a blank that stands for "none". */
struct trace {
    struct names names;
    struct stacks stacks;
    VEC(struct thread) threads;
    VEC(struct process) processes;
    VEC(struct object) objects;
    struct lazy *lazy_objects; /* those from id 1 on, if they are read only as they are needed */
    VEC(struct endpoint) endpoints;
    struct reasons reasons;
    struct titles titles;
    VEC(name_id) calls;
    VEC(struct lane) lanes;
    VEC(struct overflow) overflows; /* in the order of their ends */
    struct detail_stretches detail;
    struct request_counts request_counts;       /* only if some stretch has no detail */
    VEC(struct unnamed_global) unnamed_globals; /* it has no blank */
    name_id source;                             /* the file that it came from */
    name_id format;
    int64_t counters[COUNTER_COUNT];
};

extern const char *const THREAD_KIND_NAMES[THREAD_KIND_COUNT];
extern const char *const LANE_KIND_NAMES[LANE_KIND_COUNT];
extern const char *const COUNTER_NAMES[COUNTER_COUNT];

void trace_init(struct trace *trace);
void trace_free(struct trace *trace);
/* Sets a counter from a file. An unknown name is ignored, so that a later release can add counters.
 * An impossible value counts as 0, since no counter is worth losing the rest of a trace for. */
void trace_load_counter(struct trace *trace, const char *name, int64_t value);
/* Counts a request that is about to be stored. */
void trace_count_request(struct trace *trace, const struct job *request);
/* What a request with that name has as its `name`; 0 for none. */
stack_id trace_add_request_name(struct trace *trace, name_id name);
bool trace_nears_limits(const struct trace *trace);
bool trace_check_limits(const struct trace *trace, struct error *error);
bool trace_check_lifetimes(const struct trace *trace, struct error *error);

/* Outside the code that builds a trace, its rows are reached only through these, so that how they
 * are loaded can change. Id 0 gives a blank row, and each limit is one more than the highest id. */
static inline const struct thread *trace_thread(const struct trace *trace, thread_id id)
{
    return &trace->threads.items[id];
}

static inline const struct process *trace_process(const struct trace *trace, process_id id)
{
    return &trace->processes.items[id];
}

static inline const struct object *trace_object(const struct trace *trace, object_id id)
{
    if (id)
        lazy_need(trace->lazy_objects, id - 1);
    return &trace->objects.items[id];
}

static inline const struct endpoint *trace_endpoint(const struct trace *trace, endpoint_id id)
{
    return &trace->endpoints.items[id];
}

/* The main thread of the process that listens there; or 0. */
static inline thread_id trace_endpoint_main(const struct trace *trace, endpoint_id id)
{
    return trace_process(trace, trace_endpoint(trace, id)->process)->main;
}

static inline uint32_t trace_thread_limit(const struct trace *trace)
{
    return (uint32_t)trace->threads.count;
}

static inline uint32_t trace_process_limit(const struct trace *trace)
{
    return (uint32_t)trace->processes.count;
}

static inline uint32_t trace_object_limit(const struct trace *trace)
{
    return (uint32_t)trace->objects.count;
}

/* Raw text that lives as long as the trace; "" for id 0. */
const char *trace_thread_name(const struct trace *trace, thread_id thread);
const char *trace_object_name(const struct trace *trace, object_id object);
const char *trace_call_name(const struct trace *trace, call_id call);
/* Its command line as it was seen nearest to that time. Ask for the middle of a wait. */
const char *trace_process_title(const struct trace *trace, process_id process, nanos time);

/* 0 if the thread's process is unknown. */
static inline int32_t trace_pid(const struct trace *trace, thread_id thread)
{
    return trace_process(trace, trace_thread(trace, thread)->process)->pid;
}

static inline bool trace_is_task(const struct trace *trace, thread_id thread)
{
    return trace_thread(trace, thread)->kind != THREAD_PLAIN;
}

/* Tasks have queues to hand work over, so their semaphores only ever guard something. */
static inline bool object_is_lock(const struct object *object)
{
    return object_kind_has(object->kind, TRAIT_LOCK) ||
           (object->kind == OBJECT_FILE && object->released_by_waiters) ||
           (object->kind == OBJECT_SEMAPHORE && object->of_tasks);
}

static inline bool object_is_futex(const struct object *object)
{
    return object_kind_has(object->kind, TRAIT_FUTEX);
}

static inline bool object_is_join(const struct object *object)
{
    return object_kind_has(object->kind, TRAIT_JOIN);
}

static inline bool trace_saw(const struct trace *trace, enum capability capability)
{
    return (trace->counters[COUNTER_CAPABILITIES] & capability) != 0;
}

/* Whether whywait recorded it. Ask this for the advice to give, and trace_saw for what was seen. */
static inline bool trace_is_recording(const struct trace *trace)
{
    return trace->counters[COUNTER_CAPABILITIES] != 0;
}

/* False for a trace of samples alone. */
static inline bool trace_has_states(const struct trace *trace)
{
    return trace->counters[COUNTER_SWITCHES] || trace_is_recording(trace);
}

/* One more than the highest CPU that has a track. */
static inline uint32_t trace_cpu_limit(const struct trace *trace)
{
    return (uint32_t)MIN(trace->counters[COUNTER_CPU_LIMIT], UINT16_MAX);
}

/* The same, or the number of the machine's CPUs if that is more and any CPU has a track. */
static inline uint32_t trace_cpus_shown(const struct trace *trace)
{
    const uint32_t online = (uint32_t)CLAMP(trace->counters[COUNTER_HEADER_CPUS], 0, UINT16_MAX);
    return trace_cpu_limit(trace) ? MAX(trace_cpu_limit(trace), online) : 0;
}

#endif
