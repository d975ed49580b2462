#include "track/waits/kernel_waits.h"

#include <string.h>

#include "track/waits/waiter.h"

void kernel_waits_take(struct task *task, const struct event *event)
{
    if (event->kind == EVENT_FILE_FAULT)
        task->waiter->faulted_file = event->file.path;
    else if (event->kind == EVENT_CONTENTION)
        task->waiter->contended_lock = event->kernel_lock;
    else if (task->waiter->contended_lock ==
             event->kernel_lock) /* and not a spinlock inside that one */
        task->waiter->contended_lock = 0;
}

static bool is_sync(const struct trace *trace, const struct open_call *call)
{
    const char *name = names_text(&trace->names, call->name);
    return call->family == CALL_FILE &&
           (strcmp(name, "fsync") == 0 || strcmp(name, "fdatasync") == 0);
}

/* Stacks are rationed. A wait without one is taken to be like the thread's last uninterruptible
 * wait that had one, if both are in the same call. dd with direct I/O and the go command need that.
 * The syncs of PostgreSQL and RocksDB are known by their call alone. */
static struct kernel_wait without_stack(const struct trace *trace, const struct task *task)
{
    if (is_sync(trace, &task->call))
        return (struct kernel_wait){.reason = REASON_DISK_SYNC};
    struct kernel_wait like = task->waiter->last_kernel_wait;
    /* Where locks are traced, one that was not seen to be contended was not waited for. */
    const bool disproved = like.reason == REASON_KERNEL_LOCK && like.lock_traced;
    if (!trace->counters[COUNTER_RATIONED_STACKS] || like.call != task->call.name || disproved)
        return (struct kernel_wait){0};
    like.inferred = true;
    return like;
}

void kernel_waits_examine(const struct trace *trace, struct task *task, enum leaving leaving,
                          struct stack_hint stack_hint)
{
    struct kernel_wait *wait = &task->waiter->kernel_wait;
    const bool has_kernel_frames = stack_hint.context != CONTEXT_UNKNOWN;
    *wait = (struct kernel_wait){.call = task->call.name,
                                 .function = stack_hint.kernel_function,
                                 .subject = stack_hint.kernel_subject,
                                 .reason = stack_hint.kernel_reason,
                                 .lock = stack_hint.lock,
                                 .page_fault = stack_hint.page_fault,
                                 .lock_traced = task->waiter->contended_lock != 0};
    if (task->call.name && task->open.stack)
        task->call.stack = task->open.stack;
    if (task->waiter->contended_lock && !wait->reason && !call_waits_on_futex(&task->call))
        wait->reason = REASON_KERNEL_LOCK;
    if (leaving != LEAVING_UNINTERRUPTIBLE)
        return;
    if (has_kernel_frames)
        task->waiter->last_kernel_wait = *wait;
    else if (!wait->reason)
        *wait = without_stack(trace, task);
}

/* No stack is taken as a lock is released, but one from earlier in that system call has the same
 * frames in the program. So it is in zstd, RocksDB and the JVM. */
static stack_id user_stack_of_call(const struct trace *trace, const struct task *task)
{
    stack_id stack = task->call.name ? task->call.stack : 0;
    while (stack && stacks_frame(&trace->stacks, stack)->in_kernel)
        stack = stacks_frame(&trace->stacks, stack)->caller;
    return stack;
}

static void name_lock(struct objects *objects, const struct task *task, struct reason *reason)
{
    struct object_usage *usage = objects_usage(objects, task->open.object);
    const struct kernel_lock_info *lock = &KERNEL_LOCKS[usage->kernel_lock];
    const name_id file = lock->scope == SCOPE_FILE ? objects_descriptor_target(objects, task) : 0;
    if (file && usage->label && usage->label != file)
        usage->marks |= MARK_MANY_FILES;
    if (file)
        usage->label = file;
    if (reason->kind == REASON_KERNEL_LOCK) {
        reason->subject = lock->name ? names_intern(&objects->trace->names, lock->name) : 0;
        reason->detail = file;
    }
}

/* What ended the wait may say more than its stack did. */
static struct reason reason_by_ending(const struct trace *trace, const struct task *task)
{
    const struct slice *slice = &task->open;
    const struct kernel_wait *wait = &task->waiter->kernel_wait;
    const struct kernel_wait *last = &task->waiter->last_kernel_wait;
    const bool by_program = slice->waker && !trace_thread(trace, slice->waker)->in_kernel;
    const bool is_sure = !(slice->flags & SLICE_INFERRED);
    if (wait->reason == REASON_METADATA && wait->lock && by_program && is_sure)
        return (struct reason){REASON_KERNEL_LOCK, .inferred = wait->inferred};
    /* Each block of XFS has a lock of its own, so its address leads to no wait that has a stack. */
    const bool is_bare_lock = wait->reason == REASON_KERNEL_LOCK && !wait->lock;
    if (is_bare_lock && !by_program && last->reason == REASON_METADATA)
        return (struct reason){REASON_METADATA, .inferred = true};
    const bool is_explained = by_program || (slice->ended_by == WAKE_DISK && is_sure);
    if (!wait->reason && wait->function && slice->flags & SLICE_UNINTERRUPTIBLE && !is_explained)
        return (struct reason){REASON_KERNEL, .inferred = wait->inferred};
    return (struct reason){wait->reason, .inferred = wait->inferred};
}

/* The main thread stands for its process, where that is known. */
static struct waiter *waiter_of_process(const struct objects *objects, thread_id thread)
{
    const struct trace *trace = objects->trace;
    const thread_id main = trace_process(trace, trace_thread(trace, thread)->process)->main;
    const struct task *leader = main ? objects->tasks->all.items[main] : NULL;
    return (leader ? leader : objects->tasks->all.items[thread])->waiter;
}

/* A fault on a mapped file has no frame of its file system. But the file was opened first, and the
 * daemon that answered then also delivers the page. */
static void recognise_fuse(const struct objects *objects, const struct slice *wait,
                           struct reason *reason)
{
    const bool is_for_page = reason->kind == REASON_MAJOR_FAULT || reason->kind == REASON_DISK_READ;
    if (!wait->waker || wait->flags & SLICE_INFERRED ||
        (!is_for_page && reason->kind != REASON_FUSE))
        return;
    struct waiter *daemon = waiter_of_process(objects, wait->waker);
    daemon->serves_fuse |= reason->kind == REASON_FUSE;
    if (daemon->serves_fuse)
        reason->kind = REASON_FUSE;
}

static void name_subject(struct objects *objects, const struct task *task, struct reason *reason)
{
    struct trace *trace = objects->trace;
    const struct kernel_wait *wait = &task->waiter->kernel_wait;
    const bool is_on_file =
        REASON_KINDS[reason->kind].what == WHAT_DISK || reason_is_of_served_file(reason->kind);
    if (reason->kind == REASON_MEMORY_LIMIT) {
        const struct memory_limit limit =
            trace_process(trace, trace_thread(trace, task->id)->process)->memory_limit;
        reason->subject = limit.cgroup;
        reason->detail = limit.size;
    } else if (reason->kind == REASON_MAJOR_FAULT) {
        reason->subject = task->waiter->faulted_file;
    } else if (reason->kind == REASON_RCU || reason->kind == REASON_KERNEL) {
        reason->subject = wait->function;
    } else if (is_on_file && !wait->page_fault) {
        reason->subject = objects_descriptor_target(objects, task);
    } else if (wait->subject) {
        reason->subject = names_intern(&trace->names, wait->subject);
    }
}

void kernel_waits_finish(struct objects *objects, struct task *task)
{
    struct trace *trace = objects->trace;
    struct slice *wait = &task->open;
    struct reason reason = reason_by_ending(trace, task);
    if (!reason.kind)
        return;
    name_subject(objects, task, &reason);
    recognise_fuse(objects, wait, &reason);
    if (trace_object(trace, wait->object)->kind == OBJECT_KERNEL_LOCK) {
        name_lock(objects, task, &reason);
        if (wait->waker && !wait->waker_stack)
            wait->waker_stack = user_stack_of_call(trace, objects->tasks->all.items[wait->waker]);
    }
    wait->reason = reasons_add(&trace->reasons, reason);
}
