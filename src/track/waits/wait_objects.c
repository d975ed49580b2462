#include "track/waits/wait_objects.h"

#include "base/invariant.h"
#include "track/waits/futexes.h"
#include "track/waits/kernel_waits.h"
#include "track/waits/schedulers.h"
#include "track/waits/waiter.h"

static object_id descriptor_object(struct objects *objects, const struct task *task,
                                   enum leaving leaving)
{
    const enum call_family family = task->call.family;
    const uint32_t descriptor = (uint32_t)task->call.first;
    const enum object_kind kind = family == CALL_EPOLL ? OBJECT_POLL : OBJECT_SYSCALL;
    const uint32_t space = tasks_space(objects->tasks, task);
    const uint64_t key = objects_descriptor_key(objects, task, kind, descriptor);
    const object_id id = objects_find_or_add(objects, space, key, kind);
    objects_apply_declaration(objects, id, space, key);
    struct object_usage *usage = objects_usage(objects, id);
    usage->descriptor = (int32_t)descriptor;
    usage->marks |= MARK_DESCRIPTOR;
    if (family == CALL_RECEIVE || family == CALL_SEND)
        usage->marks |= MARK_SOCKET;
    else if (family == CALL_FILE || leaving == LEAVING_UNINTERRUPTIBLE)
        usage->marks |= MARK_FILE;
    return id;
}

/* With the lock's address, a wait that has no stack joins those that have. Without it, the stack's
 * word has to do. Locks that get the same name become one in the end. */
static uint64_t kernel_lock_number(const struct task *task)
{
    const struct kernel_wait *wait = &task->waiter->kernel_wait;
    const uint64_t lock = (uint64_t)wait->lock << 32;
    if (task->waiter->contended_lock)
        return task->waiter->contended_lock;
    if (KERNEL_LOCKS[wait->lock].scope == SCOPE_FILE)
        return lock | (uint32_t)task->call.first;
    return wait->lock == KERNEL_LOCK_OTHER ? lock | wait->function : lock;
}

static object_id kernel_lock_object(struct objects *objects, const struct task *task)
{
    const struct kernel_wait *wait = &task->waiter->kernel_wait;
    const object_id id = objects_find_or_add(
        objects, tasks_space(objects->tasks, task),
        key_of_kind(OBJECT_KERNEL_LOCK, kernel_lock_number(task)), OBJECT_KERNEL_LOCK);
    struct object_usage *usage = objects_usage(objects, id);
    if (wait->lock && !kernel_lock_is_identified(usage->kernel_lock)) {
        usage->kernel_lock = wait->lock;
        usage->lock_taker = wait->function;
    }
    return id;
}

static object_id object_of_frames(struct objects *objects, const struct task *task,
                                  struct stack_hint stack_hint)
{
    return futexes_named_object(objects, task,
                                (struct named_object){0, stack_hint.object, stack_hint.futex_kind});
}

static object_id object_of_call(struct objects *objects, const struct task *task,
                                enum leaving leaving, struct stack_hint stack_hint)
{
    const struct open_call *call = &task->call;
    if (call->family == CALL_FUTEX && leaving != LEAVING_UNINTERRUPTIBLE) {
        if (call_waits_on_futex(call))
            return futexes_choose_object(objects, task);
        if (!call->has_arguments && stack_hint.borrows_futex)
            return object_of_frames(objects, task, stack_hint);
        if (!call->has_arguments)
            return objects_common(objects, stack_hint.futex_kind, stack_hint.site);
    }
    if (call->has_arguments && call_has_descriptor(call->family))
        return descriptor_object(objects, task, leaving);
    if (call->family == CALL_SLEEP)
        return objects_common(objects, OBJECT_SLEEP, 0);
    if (call->family == CALL_CHILD)
        return objects_common(objects, OBJECT_CHILD, 0);
    const bool polls = call->family == CALL_POLL || call->family == CALL_EPOLL;
    return objects_common(objects, polls ? OBJECT_POLL : OBJECT_SYSCALL, call->name);
}

static object_id object_of_wait(struct objects *objects, const struct task *task,
                                enum leaving leaving, struct stack_hint stack_hint)
{
    const struct kernel_wait *kernel_wait = &task->waiter->kernel_wait;
    if (leaving == LEAVING_STOPPED)
        return objects_common(objects, OBJECT_STOPPED, 0);
    if (kernel_wait->reason == REASON_KERNEL_LOCK || kernel_wait->lock)
        return kernel_lock_object(objects, task);
    if (kernel_wait->page_fault)
        return objects_common(objects, OBJECT_PAGE_FAULT, 0);
    if (task->call.name)
        return object_of_call(objects, task, leaving, stack_hint);
    return objects_common(
        objects, leaving == LEAVING_UNINTERRUPTIBLE ? OBJECT_UNINTERRUPTIBLE : OBJECT_UNKNOWN, 0);
}

static void note_use(struct object_usage *usage, const struct task *task)
{
    if (!usage->waiter)
        usage->waiter = task->id;
    if (usage->waiter != task->id)
        usage->marks |= MARK_MANY_WAITERS;
    for (size_t i = 0; i < COUNT_OF(usage->calls); i++) {
        if (!usage->calls[i])
            usage->calls[i] = task->open.call;
        if (usage->calls[i] == task->open.call)
            break;
    }
}

void wait_objects_choose(struct objects *objects, struct task *task, enum leaving leaving,
                         struct stack_hint stack_hint)
{
    struct slice *wait = &task->open;
    INVARIANT(task_is(task, STATE_WAITING));
    kernel_waits_examine(objects->trace, task, leaving, stack_hint);
    schedulers_note_stack(objects, task, stack_hint);
    wait->object = object_of_wait(objects, task, leaving, stack_hint);
    wait->call = objects_call_id(objects, task->call.name);
    if (task->call.name && task->call.family != CALL_FUTEX)
        wait->limit_ms = task->call.value;

    struct object_usage *usage = objects_usage(objects, wait->object);
    note_use(usage, task);
    if (stack_hint.on_socket && usage->marks & MARK_DESCRIPTOR)
        usage->marks |= MARK_SOCKET;
    struct object *object = objects_at(objects, wait->object);
    if (object_is_futex(object))
        futexes_note_waiter(objects, task, stack_hint);
    else if (object->kind == OBJECT_KERNEL_LOCK && !object->stack && stack_hint.site)
        object->stack = wait->stack;
}

void wait_objects_add_late_stack(struct objects *objects, struct stack_hints *stack_hints,
                                 struct task *task, stack_id stack)
{
    struct stacks *stacks = &objects->trace->stacks;
    struct slice *wait = &task->open;
    INVARIANT(task_is(task, STATE_WAITING));
    const bool has_kernel_frames = wait->stack && stacks_frame(stacks, wait->stack)->in_kernel;
    if (!stack || has_kernel_frames)
        return;
    /* The preload library's frames were taken with all registers, so they reach further out. */
    wait->stack = wait->stack ? stacks_graft_kernel(stacks, wait->stack, stack) : stack;
    const struct stack_hint stack_hint = stack_hints_of(stack_hints, objects->trace, wait->stack);
    schedulers_note_stack(objects, task, stack_hint);
    if (stack_hint.borrows_futex && object_is_futex(objects_at(objects, wait->object))) {
        task->waiter->managed.borrows_futex = true;
        wait->object = object_of_frames(objects, task, stack_hint);
        note_use(objects_usage(objects, wait->object), task);
    }
    if (wait->flags & SLICE_UNINTERRUPTIBLE)
        wait_objects_choose(objects, task, LEAVING_UNINTERRUPTIBLE, stack_hint);
    else if (object_is_futex(objects_at(objects, wait->object)))
        futexes_note_waiter(objects, task, stack_hint);
}
