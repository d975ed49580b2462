/* The one event model. Every importer produces these, and only the tracker consumes them. */
#ifndef WW_MODEL_EVENT_H
#define WW_MODEL_EVENT_H

#include <stdbool.h>

#include "base/nanos.h"
#include "model/calls.h"
#include "model/ids.h"
#include "model/slice.h"

#define TID_IDLE 0
#define TID_UNKNOWN (-1)
#define CPU_LIMIT 8192
#define CPU_UNKNOWN UINT16_MAX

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
    EVENT_SAMPLE,
    EVENT_LOST, /* needs only `cpu` and `lost.count`: the sorter finds the times */
};

enum __attribute__((packed)) context {
    CONTEXT_UNKNOWN,
    CONTEXT_TASK,
    CONTEXT_SOFTIRQ,
    CONTEXT_HARDIRQ,
};

/* How a task left its CPU. */
enum __attribute__((packed)) leaving {
    LEAVING_RUNNABLE,
    LEAVING_ASLEEP,
    LEAVING_UNINTERRUPTIBLE,
    LEAVING_STOPPED,
    LEAVING_DEAD,
    LEAVING_ZOMBIE,       /* dead, and known to have led its process */
    LEAVING_DEAD_OR_IDLE, /* a spelling that kernels disagree on: dead if it was exiting */
};

enum __attribute__((packed)) fork_kind {
    FORK_UNKNOWN,
    FORK_THREAD,
    FORK_PROCESS,
};

struct task_ref {
    int32_t tid;
    name_id name;
    int16_t priority;
};

struct event {
    nanos time;
    uint32_t order; /* the sorter's: keeps equal times in file order */
    int32_t tid;    /* the current task */
    int32_t pid;    /* its process, or TID_UNKNOWN */
    name_id name;   /* its name, less trusted than one in a payload */
    stack_id stack;
    uint16_t cpu;
    enum event_kind kind;
    enum context context;
    union {
        struct {
            struct task_ref prev, next;
            enum leaving leaving;
        } swap;
        /* Wake-ups, EVENT_FORK (the child), EVENT_EXIT, EVENT_RENAME and EVENT_EXEC. */
        struct {
            struct task_ref ref;
            int32_t old_tid; /* EVENT_EXEC */
            enum fork_kind fork;
        } task;
        struct {
            uint64_t first; /* the first argument: a descriptor, or a futex's address */
            int64_t result; /* EVENT_RETURN */
            uint32_t value; /* what a futex expects; a poll's limit in ms, or 0 */
            name_id name;
            uint16_t futex_op; /* with its flags */
            bool timed;        /* a futex wait with a time limit */
            enum call_family family;
        } call;
        struct {
            enum cause source;
            bool soft;
        } irq;
        struct {
            nanos until;
            uint64_t count; /* 0 if unknown */
        } lost;
    };
};

/* Receives events in batches. Returning false stops the source; the receiver holds the error. */
struct event_sink {
    bool (*take)(void *receiver, const struct event *events, size_t count);
    void *receiver;
};

#endif
