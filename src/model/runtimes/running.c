/* A sample's stack is read from the inside out, and an outer frame says what the inner ones are
 * for:
 *
 *     try_to_wake_up          it wakes a thread
 *     pthread_mutex_unlock    because that thread waits for a lock
 *     Queue.put               which is part of handing a task over */
#include "model/runtimes/running.h"

#include <string.h>

#include "model/runtimes/runtimes.h"

const char ALLOCATOR_SUBJECT[] = "the memory allocator";

static const char COPIES[] = "copies at a fork";
static const char TEARS_DOWN[] = "tears down at an exec or exit";

const struct running_rule KERNEL_RUNNING_RULES[] = {
    {"schedule", .reason = REASON_SWITCHING},
    {"__schedule", .reason = REASON_SWITCHING},
    {"try_to_wake_up", .reason = REASON_SWITCHING},
    {"do_futex", .reason = REASON_SWITCHING},
    {"__*_sys_futex", .reason = REASON_SWITCHING},
    {"*page_fault", .reason = REASON_PAGE_FAULTS},
    {"*handle_mm_fault", .reason = REASON_PAGE_FAULTS},
    {"do_mem_abort", .reason = REASON_PAGE_FAULTS},
    {"copy_page_range", .reason = REASON_FORK, .subject = COPIES},
    {"dup_mmap", .reason = REASON_FORK, .subject = COPIES},
    {"dup_mm", .reason = REASON_FORK, .subject = COPIES},
    {"exit_mmap", .reason = REASON_FORK, .subject = TEARS_DOWN},
    {0},
};

static const struct running_rule *rule_for(const struct runtime *runtime,
                                           const struct frame_text *frame)
{
    static const struct running_rule PAUSE = {PAUSE_NAME, .reason = REASON_SPIN};
    if (runtime_matches(PAUSE.function, frame->function))
        return &PAUSE;
    for (const struct running_rule *rule = runtime->running_rules; rule && rule->function; rule++)
        if (runtime_matches(rule->function, frame->function) &&
            (!rule->file || runtime_matches(rule->file, frame->file)))
            return rule;
    return NULL;
}

/* What a frame makes of all that the frames inside it have said. */
static struct running_reason read_rule(struct running_reason inner, const struct running_rule *rule,
                                       bool in_kernel)
{
    const bool has_met_another = inner.kind == REASON_SWITCHING ||
                                 inner.kind == REASON_CONTENDED_LOCK || inner.kind == REASON_SPIN;
    const bool takes_lock = !rule->reason || reason_is_lock_call(rule->reason);
    if (has_met_another && takes_lock)
        return (struct running_reason){REASON_CONTENDED_LOCK,
                                       rule->subject ? rule->subject : inner.subject};
    /* What the kernel does with memory stays that, unless it is for a task that is handed over. */
    const bool is_about_threads = !inner.kind || has_met_another ||
                                  reason_is_lock_call(inner.kind) ||
                                  reason_is_handing_over(inner.kind);
    const bool knows_better = in_kernel || is_about_threads || rule->reason == REASON_HANDING_OVER;
    return rule->reason && knows_better ? (struct running_reason){rule->reason, rule->subject}
                                        : inner;
}

struct running_reason running_reason_of(const struct stacks *stacks, const struct names *names,
                                        stack_id id)
{
    struct running_reason reason = {0};
    const char *called =
        NULL; /* the program's call of the C library, unless that is a lock's own */
    for (; id; id = stacks_frame(stacks, id)->caller) {
        const struct runtime *runtime = runtime_of_frame(stacks, names, id);
        const struct frame_text frame = runtime_frame_text(stacks, names, id);
        if (!runtime && *frame.function)
            break;
        const struct running_rule *rule = runtime ? rule_for(runtime, &frame) : NULL;
        if (rule)
            reason = read_rule(reason, rule, runtime == &KERNEL_RUNTIME);
        const bool hides_lock =
            !rule && strncmp(basename(frame.module), "libc.", strlen("libc.")) == 0;
        called = hides_lock && *frame.function ? frame.function : NULL;
    }
    /* Such calls as random and putc take a lock of which the program knows nothing. */
    if (reason.kind == REASON_CONTENDED_LOCK && !reason.subject && id)
        reason.subject = called;
    return reason;
}
