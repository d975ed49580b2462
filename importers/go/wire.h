/* The bytes of Go's runtime/trace, from Go 1.22 on.
 *
 * After a header of 16 bytes comes a row of generations, each of about a second. A generation is a
 * row of batches. A batch holds events of one thread (an M, to Go), or else the generation's
 * strings, stacks, CPU samples or clock. All numbers are LEB128. An event is its type, the ticks
 * since the one before, and a number of arguments that only its type tells. */
#ifndef WW_IMPORTERS_GO_WIRE_H
#define WW_IMPORTERS_GO_WIRE_H

#include <stdbool.h>
#include <stdint.h>

#define GO_HEADER_BYTES 16
#define GO_BATCH_BYTES_MAX 65536
#define GO_ARGUMENTS_MAX 4
#define GO_FRAMES_MAX 128
/* The reason for a stop that the goroutine did not ask for. */
#define GO_PREEMPTED "preempted"
#define GO_MAIN_GOROUTINE 1
/* Bytes that must be readable after any that is decoded, since an event's end is checked last. */
#define GO_PADDING 64

/* The comments name the arguments of those that are used. */
enum go_type {
    GO_BATCH = 1,
    GO_STACKS,
    GO_STACK,
    GO_STRINGS,
    GO_STRING,
    GO_SAMPLES,
    GO_SAMPLE,
    GO_FREQUENCY,
    GO_PROCS_CHANGE, /* GOMAXPROCS, stack */
    GO_PROC_START,   /* P, sequence */
    GO_PROC_STOP,
    GO_PROC_STEAL,
    GO_PROC_STATUS,    /* P, status */
    GO_CREATE,         /* goroutine, its first stack, stack */
    GO_CREATE_SYSCALL, /* goroutine, which C has called into */
    GO_START,          /* goroutine, sequence */
    GO_DESTROY,
    GO_DESTROY_SYSCALL,
    GO_STOP,          /* reason, stack */
    GO_BLOCK,         /* reason, stack */
    GO_UNBLOCK,       /* goroutine, sequence, stack */
    GO_SYSCALL_BEGIN, /* sequence, stack */
    GO_SYSCALL_END,
    GO_SYSCALL_END_BLOCKED, /* it has lost its P meanwhile */
    GO_STATUS,              /* goroutine, thread, status */
    GO_WORLD_STOP,          /* reason, stack */
    GO_WORLD_START,
    GO_GC_ACTIVE,
    GO_GC_BEGIN,
    GO_GC_END,
    GO_SWEEP_ACTIVE,
    GO_SWEEP_BEGIN,
    GO_SWEEP_END,
    GO_ASSIST_ACTIVE,
    GO_ASSIST_BEGIN, /* stack */
    GO_ASSIST_END,
    GO_HEAP_SIZE,
    GO_HEAP_GOAL,
    GO_LABEL,
    GO_TASK_BEGIN,   /* task, parent, name, stack */
    GO_TASK_END,     /* task, stack */
    GO_REGION_BEGIN, /* task, name, stack */
    GO_REGION_END,
    GO_LOG,
    GO_SWITCH,         /* goroutine, sequence */
    GO_SWITCH_DESTROY, /* likewise */
    GO_CREATE_BLOCKED, /* as GO_CREATE */
    GO_STATUS_STACK,   /* as GO_STATUS, and a stack */
    GO_EXPERIMENT_BATCH,
    GO_SYNC,
    GO_CLOCK,
    GO_GENERATION_END,
};

/* What a goroutine was doing when a generation began. */
enum go_status {
    GO_IS_RUNNABLE = 1,
    GO_IS_RUNNING,
    GO_IS_IN_SYSCALL,
    GO_IS_WAITING,
};

/* The statuses with which a P belongs to the thread that reports it. */
#define GO_PROC_IS_RUNNING 1
#define GO_PROC_IS_IN_SYSCALL 3

struct go_event {
    uint64_t ticks;
    uint64_t arguments[GO_ARGUMENTS_MAX];
    uint8_t type;
};

/* Decodes the event at `*at` and moves on. `event->ticks` must be those of the one before. False if
 * its type is no event's, or it reaches past `end`. */
bool go_event_take(const uint8_t **at, const uint8_t *end, struct go_event *event);
/* The generation's id for the stack on which it happened; or 0. */
uint64_t go_event_stack(const struct go_event *event);

#endif
