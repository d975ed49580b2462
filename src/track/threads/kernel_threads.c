#include "track/threads/kernel_threads.h"

#include <fnmatch.h>
#include <string.h>

/* The thread that creates all of the kernel's others. */
#define KTHREADD_TID 2

/* A name may be cut to 15 bytes, and /proc appends a worker's queue to its name. */
static bool has_kernel_shape(const char *name)
{
#define NUMBER "+([0-9])"
    static const char *const SHAPES[] = {
        "kworker/@(u|?(u)" NUMBER "):" NUMBER "?(H)?([-+]*)",
        "kworker/@(R-*|dying)",
        "@(ksoftirqd|migration|cpuhp|watchdog|idle_inject|irq_work|ktimers|ktimersoftd)/" NUMBER,
        "rcu@(b|c|ob|og|op|os)/" NUMBER,
        "rcu_@(sched|preempt|bh|gp|par_gp|tasks_kthre*|tasks_rude_*|tasks_trace*|exp_gp_kthr*)",
        "irq/" NUMBER "-*",
        "@(jbd2|napi)/?*-*([0-9])",
        "@(kswapd|kcompactd|sugov:|mmcqd/)" NUMBER,
        "@(xfsaild|dmcrypt_write)/?*",
        "@(kthreadd|khugepaged|ksmd|kauditd|khungtaskd|oom_reaper|kdevtmpfs|dmcrypt_write)",
        "@(btrfs-transacti?(on)|btrfs-cleaner|txg_sync)",
    };
#undef NUMBER
    for (size_t i = 0; i < COUNT_OF(SHAPES); i++)
        if (fnmatch(SHAPES[i], name, FNM_EXTMATCH) == 0)
            return true;
    return false;
}

static bool is_kernel_thread(const struct trace *trace, const struct task *task)
{
    const thread_id creator_id = trace_thread(trace, task->id)->creator;
    const struct thread *creator = trace_thread(trace, creator_id);
    if (task->origin == ORIGIN_PROGRAM || task->origin == ORIGIN_KERNEL)
        return task->origin == ORIGIN_KERNEL;
    if (creator_id && !creator->in_kernel)
        return false;
    return creator->tid == KTHREADD_TID || has_kernel_shape(trace_thread_name(trace, task->id));
}

void kernel_threads_review(struct trace *trace, struct task *task)
{
    if (task->stated)
        return;
    const bool in_kernel = is_kernel_thread(trace, task);
    trace->threads.items[task->id].in_kernel = in_kernel;
    task->serves_interrupts =
        in_kernel &&
        fnmatch("@(ksoftirqd|irq|napi)/*", trace_thread_name(trace, task->id), FNM_EXTMATCH) == 0;
}

static bool begins_in_kthread(const struct trace *trace, stack_id stack)
{
    while (stack) {
        const struct frame *frame = stacks_frame(&trace->stacks, stack);
        if (frame->in_kernel && strcmp(names_text(&trace->names, frame->function), "kthread") == 0)
            return true;
        stack = frame->caller;
    }
    return false;
}

void kernel_threads_note_stack(struct trace *trace, struct task *task, stack_id stack,
                               stack_id site)
{
    if (site) {
        kernel_threads_rule_out(trace, task);
    } else if (task->origin == ORIGIN_UNEXAMINED) {
        task->origin = begins_in_kthread(trace, stack) ? ORIGIN_KERNEL : ORIGIN_UNCLEAR;
        kernel_threads_review(trace, task);
    }
}
