/* The one event model. Importers and the recorder produce these, and only the tracker consumes
 * them. */
#ifndef WW_MODEL_EVENT_H
#define WW_MODEL_EVENT_H

#include <stdbool.h>

#include "base/nanos.h"
#include "model/calls.h"
#include "model/context.h"
#include "model/task_note.h"
#include "model/tcp_facts.h"
#include "model/trace.h"

#define TID_IDLE 0
#define TID_UNKNOWN (-1)
#define CPU_LIMIT 8192
#define CPU_UNKNOWN UINT16_MAX

/* A source may state what a timeline does, such as a goroutine's, where the kernel's threads have
 * their states inferred. It numbers such timelines from 1, and events name them by these tids. A
 * thread that the source has put straight into the trace has its id there as its number. */
static inline int32_t stated_tid(uint32_t number)
{
    return number ? TID_UNKNOWN - (int32_t)number : 0;
}

static inline bool tid_is_stated(int32_t tid)
{
    return tid < TID_UNKNOWN;
}

static inline uint32_t stated_number(int32_t tid)
{
    return (uint32_t)(TID_UNKNOWN - tid);
}

enum __attribute__((packed)) event_kind {
    EVENT_SWITCH,
    EVENT_WAKING,
    EVENT_WAKEUP,
    EVENT_WAKEUP_NEW,
    EVENT_FORK,
    EVENT_EXEC,
    EVENT_EXIT,
    EVENT_RENAME,
    EVENT_CALL,
    EVENT_RETURN,
    EVENT_IRQ_ENTER,
    EVENT_IRQ_LEAVE,
    EVENT_CONTENTION, /* it waits for `kernel_lock`, until EVENT_CONTENTION_END */
    EVENT_CONTENTION_END,
    EVENT_FILE_FAULT,
    EVENT_FILE_LOCK,
    EVENT_RUNTIME, /* the current task has run for `weight`, since it arrived or last said so */
    EVENT_SUSPEND, /* of the whole machine */
    EVENT_RESUME,
    EVENT_STATED,         /* what a timeline with a stated tid does from now on */
    EVENT_STATED_REQUEST, /* `tid` is a thread's id; its time only keeps it in its place */
    EVENT_LOST,           /* with no `lost.until`, the sorter finds the times */
    EVENT_UNTRACED,       /* the recorder has stopped tracing the system call `call.name` */
    EVENT_DETAIL,         /* from now on the recording has this `detail`, for all threads */
    EVENT_COUNTED,        /* requests that have ended since `counted.interval` ago */
    EVENT_FENCE,          /* for the sorter: no later event is earlier than this */
    /* These four bear on waits for a CPU. They do not say that their thread is running. */
    EVENT_MIGRATE,
    EVENT_THROTTLED, /* a cgroup has a quota, and its throttling ends soon after this */
    EVENT_STEAL,     /* from now on the hypervisor takes this share of a CPU */
    EVENT_AFFINITY,
    /* The rest are notes about a thread. They do not say that it is running. */
    EVENT_SAMPLE,
    EVENT_FRAMES, /* an interpreter's, read from outside between `frames.since` and now */
    EVENT_STACK,  /* for the switch just before it on its CPU */
    /* It is leaving its CPU at this stack. Nothing says why, or when it comes back. */
    EVENT_SWITCH_SAMPLE,
    EVENT_BLOCKED, /* where the thread `blocked.tid` waits uninterruptibly, or is about to */
    EVENT_THREAD,  /* its process, name, creator and creation stack, as far as known */
    EVENT_FOUND,   /* it was seen to be inside `call`, or else runnable or gone */
    EVENT_PROCESS,
    EVENT_ENDING, /* of its process */
    EVENT_USAGE,
    EVENT_DESCRIPTOR,
    EVENT_SOCKET,   /* one of its descriptors listens, is served or is calling */
    EVENT_RECEIVED, /* it takes data from `socket`, in the call that it is in if one is traced */
    EVENT_SENT,     /* it has put data on `socket`; ignored inside a traced call that sends */
    EVENT_CLOSED,   /* `socket` is closed at this end, which may happen in any task */
    EVENT_ARRIVAL,  /* data reaches `socket`, which may be anybody's */
    EVENT_NAMED,    /* what it has just read from a socket, or is reading, starts such a request */
    EVENT_TCP,
    EVENT_LISTENER,
    EVENT_DECLARE,    /* names `sync.address` */
    EVENT_INTENT,     /* it may now wait for `sync`, until EVENT_INTENT_END */
    EVENT_INTENT_END, /* with `call.result` */
    EVENT_RELEASE,
    EVENT_MANAGED, /* from a runtime's agent; its stack has only managed frames */
    EVENT_TASK,    /* of a goroutine or the like, and not of the thread */
    EVENT_SPAN,
};

#define EVENT_KIND_COUNT (EVENT_SPAN + 1)

/* It tells of the moment at which it was logged, on its CPU. The other kinds are the recorder's
 * reports and notes, whose place among the events matters less. */
static inline bool event_is_first_hand(enum event_kind kind)
{
    return kind < EVENT_LOST;
}

/* Switches, wake-ups, the lives of threads, system calls and interrupts. */
static inline bool event_is_scheduling(enum event_kind kind)
{
    return kind <= EVENT_IRQ_LEAVE;
}

enum __attribute__((packed)) span_step {
    SPAN_BEGIN,
    SPAN_END,
    SPAN_ASYNC_BEGIN,
    SPAN_ASYNC_END,
    SPAN_COUNTER,
    SPAN_STEP_COUNT,
};

/* A thread whose frames are being read has an EVENT_FRAMES at least this often. */
#define FRAMES_READ_GAP_MAX SECOND

#define EVENTS_MAGIC "whywait-events "
#define EVENTS_VERSION 1

enum __attribute__((packed)) verb {
    VERB_START,
    VERB_RUN,
    VERB_BLOCK,
    VERB_WAKE,
    VERB_READY,
    VERB_PREEMPT,
    VERB_UNKNOWN,
    VERB_EXIT,
    VERB_COUNT,
};

extern const char *const VERB_NAMES[VERB_COUNT];
extern const char *const SPAN_STEP_NAMES[SPAN_STEP_COUNT];

/* The parts of a slice that a source can state. Its tids may be stated ones or the kernel's, and
 * its other ids are the trace's own. */
struct stated {
    nanos since;
    union {
        int32_t waker;
        uint32_t limit; /* VERB_BLOCK */
    };
    union {
        int32_t rival, holder;
    };
    int32_t carrier; /* of a task that runs or is runnable */
    object_id object;
    reason_id reason;
    call_id call;
    enum verb verb;
    enum wake_source ended_by;
    uint8_t flags;
};

/* A request is too large for one event, so it is stated in parts, of which the whole comes first.
 */
enum __attribute__((packed)) request_part {
    PART_WHOLE, /* on the thread that answers it */
    PART_READ,  /* at `from`, on the thread that read it, which works for it until `to` */
    PART_WORK,
    PART_CALL,      /* on its sender */
    PART_HANDSHAKE, /* a call that is only a connect */
    PART_TOTAL, /* the call just before is the total of `count` calls, which took the time `to` */
    PART_LIMIT,
    PART_NETWORK,
    PART_TASK, /* on the task that serves it */
};

struct stated_request {
    nanos from, to;
    union {
        int64_t connection; /* PART_WHOLE */
        thread_id answerer; /* PART_CALL */
        uint32_t count;     /* PART_TOTAL, PART_LIMIT and PART_NETWORK */
    };
    endpoint_id endpoint;
    enum request_part part;
    uint8_t flags; /* PART_WHOLE */
    bool inferred; /* the segments */
    enum network_wait wait;
};

/* Addresses from here up stand for what processes share, such as one direction of a pipe. */
#define CHANNEL_FIRST (UINT64_C(1) << 63)
#define CHANNEL_CHILDREN(pid) (CHANNEL_FIRST | UINT64_C(1) << 62 | (uint32_t)(pid))

/* An object, as the program knows it. */
struct sync {
    uint64_t address;
    uint64_t partner; /* a condition's mutex; what a bare futex expects */
    int32_t holder;   /* a mutex's, as a tid; or 0 */
    stack_id created;
    name_id label;
    uint8_t size;
    enum object_kind kind;
    union {
        bool for_all;   /* a release that wakes every waiter */
        bool timed;     /* a wait with a time limit */
        bool by_offset; /* a label that is a place inside a larger variable */
    };
    bool chosen; /* a label that the program gave, which outranks a symbol */
};

/* An object of a managed language, such as a Java monitor. */
struct named_object {
    uint32_t identity; /* 0 if all of this name count as one */
    name_id label;
    enum object_kind kind; /* OBJECT_FUTEX if nothing is known */
};

enum __attribute__((packed)) managed_step {
    MANAGED_WAIT, /* it may now wait for `object`, until MANAGED_WAIT_END */
    MANAGED_WAIT_END,
    MANAGED_FOUND,     /* it has been in one wait from `since` on, perhaps for `object` */
    MANAGED_RUNNING,   /* the stack stands for its samples, up to `until` */
    MANAGED_COLLECTED, /* it has stopped the others from `since` on; `object.label` is the runtime
                        */
    MANAGED_NAME,      /* `object.label` is its name, which outranks the kernel's short one */
};

/* How a task left its CPU. */
enum __attribute__((packed)) leaving {
    LEAVING_RUNNABLE,
    LEAVING_ASLEEP,
    LEAVING_UNINTERRUPTIBLE,
    LEAVING_STOPPED,
    LEAVING_DEAD,
    LEAVING_ZOMBIE,           /* dead, and known to have led its process */
    LEAVING_DEAD_OR_IDLE,     /* a spelling that kernels disagree on: dead if it was exiting */
    LEAVING_RUNNABLE_OR_IDLE, /* kernels that shift the states spell both alike */
};

enum __attribute__((packed)) fork_kind {
    FORK_UNKNOWN,
    FORK_THREAD,
    FORK_PROCESS,
};

enum __attribute__((packed)) socket_role {
    SOCKET_UNKNOWN,
    SOCKET_LISTENING,
    SOCKET_SERVED,  /* a listening socket accepted it */
    SOCKET_CALLING, /* the program connected it */
};

enum __attribute__((packed)) transport {
    TRANSPORT_STREAM, /* TCP, or a Unix socket */
    TRANSPORT_UDP,
    TRANSPORT_MPTCP,
};

/* Stands for the descriptor of the system call that the thread is in. */
#define DESCRIPTOR_OF_CALL (-1)

/* As much as an event knows of a socket. A Unix socket's path is a host with no port. */
struct socket_facts {
    /* The same in all of one socket's arrivals and reads. An EVENT_SOCKET has the inode here if it
     * introduces the socket, and 0 if it only names one. */
    uint64_t key;
    name_id local_host, remote_host;
    uint16_t local_port, remote_port;
    union {
        int32_t descriptor; /* EVENT_SOCKET */
        /* An EVENT_ARRIVAL that was found out late happened this long before its time. */
        uint32_t age_us;
        uint32_t bytes; /* of an EVENT_SENT, for which `length` may be too small; 0 if unknown */
        uint32_t sent;  /* of any other arrival, as in `struct tcp_facts`; 0 if unknown */
    };
    enum socket_role role; /* EVENT_SOCKET */
    enum transport transport;
    bool is_unix;
    bool establishes; /* an EVENT_ARRIVAL that completes a connection, and has ports but no key */
    /* Of an EVENT_ARRIVAL on TCP, and 0 if unknown. Most arrivals are other programs', so their
     * addresses are not kept. The digest of the local one is enough to tell two hosts apart. */
    uint16_t length, host_digest;
    /* Stands for the descriptor where system calls are not traced, and is 0 if it is unknown. An
     * EVENT_SENT or EVENT_CLOSED needs nothing else. A later socket may have the same. */
    uint32_t handle;
    bool follows_peer; /* an EVENT_CLOSED at the program's close, after the other end had closed */
    uint16_t round_trip_ms; /* of an EVENT_ARRIVAL, smoothed as an ACK's is */
};

static inline uint32_t socket_handle(uint64_t kernel_address)
{
    /* Sockets are longer than 256 bytes, so the lowest bits tell none apart. */
    return (uint32_t)(kernel_address >> 8);
}

/* One bin of a histogram of how long a service's requests took. Each took from `least` to `least`
 * + `width_ns`. The event's `pid` is a process that serves them, if that is known. */
struct counted_requests {
    nanos least;
    uint32_t width_ns, count;
    uint32_t interval_us;
    uint32_t network; /* the inode of the service's network namespace; or 0 */
    name_id host;     /* that they came to; or a Unix socket's path, with no port */
    name_id name;     /* of those requests; or 0 */
    uint16_t port;
    bool is_open; /* they have waited so long and still do; only a count with no detail has these */
};

/* A TCP socket is known by its ports. A Unix socket has none, and is known by its descriptor. */
struct named_read {
    name_id name;
    int32_t descriptor;
    uint16_t local_port, remote_port;
};

struct task_ref {
    int32_t tid;
    name_id name;
    int16_t priority;
};

/* Of the CPUs beyond this many, nothing is said. */
#define AFFINITY_CPUS 256

/* The CPUs that a thread may run on. */
struct affinity {
    uint64_t words[AFFINITY_CPUS / 64];
};

enum __attribute__((packed)) file_lock_outcome {
    FILE_LOCK_TAKEN,
    FILE_LOCK_RELEASED,
    FILE_LOCK_REFUSED,
};

/* Of flock or fcntl, which do not exclude each other. */
struct file_lock {
    uint64_t inode;
    uint64_t first, last; /* bytes */
    uint32_t owner;       /* a hash of whatever the kernel takes the lock to belong to */
    uint32_t device;
    enum file_lock_outcome outcome;
    bool is_exclusive, is_flock;
};

struct event {
    nanos time;

    int32_t tid;  /* the current task */
    int32_t pid;  /* its process, or TID_UNKNOWN */
    name_id name; /* its name, less trusted than one in a payload */
    stack_id stack;
    uint16_t cpu;
    enum event_kind kind;
    enum context context;
    union {
        /* Either side may be TID_UNKNOWN, where each thread reports only on itself. */
        struct {
            struct task_ref prev, next;
            enum leaving leaving;
            bool prev_is_untold; /* `prev` is unknown, and no other event tells that it left */
        } sched_switch;
        struct {
            int32_t tid;
            name_id caller; /* the kernel's function that called the scheduler; or 0 */
            bool for_io;
        } blocked;
        /* Wake-ups, EVENT_FORK (the child), EVENT_EXIT, EVENT_RENAME and EVENT_EXEC. */
        struct {
            struct task_ref ref;
            int32_t old_tid; /* EVENT_EXEC */
            int32_t creator; /* EVENT_THREAD */
            enum fork_kind fork;
            uint16_t target_cpu; /* EVENT_WAKEUP: where it is queued, or CPU_UNKNOWN */
            bool neighbour;      /* EVENT_THREAD: it is no part of what was being recorded */
        } task;
        struct {
            uint64_t first; /* the first argument: a descriptor, or a futex's address */
            union {
                int64_t result; /* EVENT_RETURN */
                struct {
                    int32_t holder; /* EVENT_FOUND */
                    int32_t other;  /* the other descriptor of its action, or fcntl's command */
                };
            };
            uint32_t value; /* what a futex expects; a poll's limit in ms, or 0 */
            name_id name;
            uint16_t futex_op; /* with its flags */
            bool timed;        /* a futex wait with a time limit */
            enum call_family family;
            enum call_action action;
            enum leaving leaving; /* EVENT_FOUND */
            bool lacks_arguments; /* the trace gives only the call's name */
        } call;
        struct {
            enum wake_source source;
            bool soft;
        } irq;
        struct {
            nanos until;
            uint64_t count;   /* 0 if unknown */
            bool overwritten; /* of no one CPU: each may lack what came before its first event */
        } lost;
        nanos weight; /* the CPU time that a sample stands for */
        struct {
            nanos weight;       /* the same */
            uint64_t goroutine; /* the register in which Go keeps it; only for the recorder */
        } sample;
        struct {
            nanos since;
            nanos weight; /* as a sample's, if the thread turns out to have been running */
        } frames;
        struct file_lock file_lock;
        uint64_t kernel_lock; /* its address, perhaps hashed */
        struct {
            int32_t tid;
            uint16_t from, to;
        } migration;
        struct {
            name_id cgroup;
            name_id limit; /* in words */
            nanos ended_by;
            nanos time; /* summed over the CPUs; 0 if the event only tells the limit */
        } throttled;
        struct {
            uint16_t cpu;
            uint16_t per_mille;
        } steal;
        struct affinity affinity;
        struct {
            uint64_t inode;
            uint32_t device;
            name_id path; /* 0 if unknown */
        } file;
        struct sync sync;
        struct {
            union {
                nanos since;
                nanos until; /* MANAGED_RUNNING */
            };
            struct named_object object;
            int32_t holder; /* as a tid; or 0 */
            enum managed_step step;
        } managed;
        struct task_note note; /* EVENT_TASK */
        struct socket_facts socket;
        struct named_read named;
        struct tcp_facts tcp;
        struct listener_facts listener;
        struct {
            enum detail_level detail;
            bool lacks_calls; /* no system call is traced, and sockets' handles stand in */
        };
        struct counted_requests counted;
        struct stated stated;
        struct stated_request request;
        struct {
            name_id arguments, cgroup, works_on;
            struct memory_limit memory_limit;
            uint32_t cpus, quota_cpus;
            uint32_t network; /* the inode of its network namespace; or 0 */
        } process;
        struct process_end ending;
        struct {
            nanos user, system;
        } usage;
        struct {
            int32_t number;
            name_id target;
            enum object_kind kind;
        } descriptor;
        struct {
            int64_t number; /* an asynchronous span's id, or a counter's value */
            name_id name;
            enum span_step step;
            bool spin; /* on the lock at `number`, which will give it a name */
        } span;
    };
};

/* It says where the datagrams of the thread's system call go. */
static inline bool event_is_route(const struct event *event)
{
    return event->kind == EVENT_SOCKET && event->socket.transport == TRANSPORT_UDP &&
           event->socket.descriptor == DESCRIPTOR_OF_CALL;
}

struct events {
    struct event *items;
    size_t count, capacity;
};

/* Adds one with no CPU, process or payload. Valid until the next is added. */
static inline struct event *events_add(struct events *events, enum event_kind kind, nanos time,
                                       int32_t tid)
{
    VEC_PUSH(events,
             (struct event){
                 .time = time, .tid = tid, .pid = TID_UNKNOWN, .cpu = CPU_UNKNOWN, .kind = kind});
    return VEC_LAST(events);
}

/* Makes the event a switch in which only its own thread is known: it takes a CPU, or leaves one. */
static inline void event_make_half_switch(struct event *event, bool arrives, enum leaving leaving)
{
    event->kind = EVENT_SWITCH;
    event->sched_switch.prev = (struct task_ref){.tid = arrives ? TID_UNKNOWN : event->tid};
    event->sched_switch.next = (struct task_ref){.tid = arrives ? event->tid : TID_UNKNOWN};
    event->sched_switch.leaving = leaving;
}

/* Our ids, by those of a reader that has its own. */
struct id_map {
    uint32_t *items;
    size_t count, capacity;
};

static inline void id_translate(const struct id_map *map, uint32_t *id)
{
    *id = *id < map->count ? map->items[*id] : 0;
}

/* Adds to `ours` the names that `theirs` has gained, and their ids to the map. */
void id_map_follow_names(struct id_map *map, const struct names *theirs, struct names *ours);
void event_translate_names(struct event *event, const struct id_map *names);

/* Receives events in batches. Returning false stops the source; the receiver holds the error. */
struct event_sink {
    bool (*take)(void *receiver, const struct event *events, size_t count);
    void *receiver;
};

#endif
