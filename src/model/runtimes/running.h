/* What a thread that runs is doing, where that is not the program's own work: taking a lock, waking
 * another thread, handing a task over, or taking a page fault. Each runtime lists the functions
 * that show this. They say nothing about a thread that waits. */
#ifndef WW_MODEL_RUNTIMES_RUNNING_H
#define WW_MODEL_RUNTIMES_RUNNING_H

#include "model/runtimes/runtimes.h"

struct running_reason {
    enum reason_kind kind;
    const char *subject; /* or NULL */
};

/* The frame that is put inside a sample which fell on the instruction with which spin loops pause.
 */
#define PAUSE_NAME "(pause)"
/* The subject of a lock that malloc and its kin take. */
extern const char ALLOCATOR_SUBJECT[];

/* Reads the frames of a sample that lie inside the program's own. */
struct running_reason running_reason_of(const struct stacks *stacks, const struct names *names,
                                        stack_id id);

#endif
