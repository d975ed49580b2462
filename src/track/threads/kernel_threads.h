/* Tells the kernel's own threads from a program's. No event says which a thread is, and a program
 * may give its threads any name, so evidence comes first. A name counts only if it has the exact
 * shape of a kernel thread's, and nothing speaks against it. */
#ifndef WW_TRACK_THREADS_KERNEL_THREADS_H
#define WW_TRACK_THREADS_KERNEL_THREADS_H

#include "track/threads/task.h"

/* Sets the thread's `in_kernel` anew, after its name or its creator has changed. */
void kernel_threads_review(struct trace *trace, struct task *task);
/* The task was seen with this stack, whose innermost frame in a program is `site`, if any. */
void kernel_threads_note_stack(struct trace *trace, struct task *task, stack_id stack,
                               stack_id site);

/* The task did what no kernel thread does, such as a system call or an exec. */
static inline void kernel_threads_rule_out(struct trace *trace, struct task *task)
{
    if (task->origin != ORIGIN_PROGRAM)
        trace->threads.items[task->id].in_kernel = task->serves_interrupts = false;
    task->origin = ORIGIN_PROGRAM;
}

#endif
