/* What a thread that runs is doing, where that is not the program's own work: taking a lock, waking
 * another thread, handing a task over, or taking a page fault. Each runtime lists the functions
 * that show this. They say nothing about a thread that waits. */
#ifndef WW_MODEL_RUNTIMES_RUNNING_H
#define WW_MODEL_RUNTIMES_RUNNING_H

#include "model/reason.h"
#include "model/stacks.h"

/* A list of them ends with a row that has no function. The first that matches a frame counts. */
struct running_rule {
    const char *function;
    enum reason_kind reason; /* REASON_NONE only gives `subject` to a lock that it calls */
    const char *file;        /* NULL for any */
    const char *subject;     /* or NULL */
};

struct running_reason {
    enum reason_kind kind;
    const char *subject; /* or NULL */
};

extern const struct running_rule KERNEL_RUNNING_RULES[];
/* The frame that is put inside a sample which fell on the instruction with which spin loops pause.
 */
#define PAUSE_NAME "(pause)"
/* The subject of a lock that malloc and its kin take. */
extern const char ALLOCATOR_SUBJECT[];

/* Reads the frames of a sample that lie inside the program's own. */
struct running_reason running_reason_of(const struct stacks *stacks, const struct names *names,
                                        stack_id id);

#endif
