#include "track/waits/objects.h"

#include <linux/futex.h>

#include "track/waits/kernel_waits.h"
#include "track/waits/schedulers.h"

/* Addresses use the low 56 bits of a key; the rest tells other objects apart. */
#define KEY(kind, number) ((uint64_t)((kind) + 1) << 56 | (number))
#define SPACE_SHARED UINT32_MAX
/* A join waits on a word somewhere in the thread's own structure. */
#define THREAD_HANDLE_BYTES 4096
/* Headers before Linux 5.14 lack it. */
#ifndef FUTEX_LOCK_PI2
#define FUTEX_LOCK_PI2 13
#endif

void objects_init(struct objects *objects, struct tasks *tasks)
{
    *objects = (struct objects){.trace = tasks->trace, .tasks = tasks};
    VEC_PUSH(&objects->usage, (struct object_usage){0});
}

void objects_free(struct objects *objects)
{
    VEC_FREE(&objects->usage);
    VEC_FREE(&objects->sightings);
    map_free(&objects->by_key);
    map_free(&objects->call_ids);
    VEC_FREE(&objects->declarations);
    map_free(&objects->declared);
}

static int futex_command(const struct open_call *call)
{
    const bool known = call->name && call->family == CALL_FUTEX && call->has_arguments;
    return known ? call->futex_op & FUTEX_CMD_MASK : -1;
}

static bool takes_pi_lock(const struct open_call *call)
{
    return futex_command(call) == FUTEX_LOCK_PI || futex_command(call) == FUTEX_LOCK_PI2;
}

bool call_waits_on_futex(const struct open_call *call)
{
    const int command = futex_command(call);
    return command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET ||
           command == FUTEX_WAIT_REQUEUE_PI || takes_pi_lock(call);
}

bool call_wakes_futex(const struct open_call *call)
{
    return futex_command(call) >= 0 && !call_waits_on_futex(call) &&
           futex_command(call) != FUTEX_TRYLOCK_PI;
}

bool call_counts_woken(const struct open_call *call)
{
    return call_wakes_futex(call) && futex_command(call) != FUTEX_UNLOCK_PI;
}

static object_id find_or_add(struct objects *objects, uint32_t space, uint64_t key,
                             enum object_kind kind)
{
    object_id id = map_get(&objects->by_key, space, key);
    if (!id) {
        id = (object_id)objects->trace->objects.count;
        VEC_PUSH(&objects->trace->objects, (struct object){.kind = kind});
        VEC_PUSH(&objects->usage, (struct object_usage){0});
        map_put(&objects->by_key, space, key, id);
    }
    return id;
}

/* exec closes descriptors with no call to show for it. */
static uint64_t descriptor_key(const struct objects *objects, const struct task *task,
                               enum object_kind kind, uint32_t descriptor)
{
    const uint64_t execs = map_get(&objects->tasks->execs, tasks_space(objects->tasks, task), 0);
    return KEY(kind, execs << 32 | descriptor);
}

static struct declaration *declaration_of(const struct objects *objects, uint32_t space,
                                          uint64_t key)
{
    const uint32_t number = map_get(&objects->declared, space, key);
    return number ? &objects->declarations.items[number - 1] : NULL;
}

static void apply(struct objects *objects, object_id id, const struct declaration *declaration)
{
    if (!id || !declaration || !declaration->label)
        return;
    struct object *object = &objects->trace->objects.items[id];
    objects->usage.items[id].label = declaration->label;
    objects->usage.items[id].marks |= declaration->marks;
    if (object->kind == OBJECT_FUTEX || object->kind == OBJECT_SYSCALL)
        object->kind = declaration->kind;
}

/* Memory and descriptors are reused, so another label means another object. */
static void declare(struct objects *objects, uint32_t space, uint64_t key,
                    struct declaration declaration)
{
    if (!declaration_of(objects, space, key)) {
        VEC_PUSH(&objects->declarations, (struct declaration){0});
        map_put(&objects->declared, space, key, (uint32_t)objects->declarations.count);
    }
    struct declaration *known = declaration_of(objects, space, key);
    if (known->marks & MARK_CHOSEN && !(declaration.marks & MARK_CHOSEN))
        return;
    if (!declaration.label || (known->label && known->label != declaration.label))
        map_remove(&objects->by_key, space, key);
    *known = declaration;
    apply(objects, map_get(&objects->by_key, space, key), known);
}

void objects_declare(struct objects *objects, const struct task *task, const struct sync *sync)
{
    const uint16_t chosen = MARK_CHOSEN | (sync->kind == OBJECT_MUTEX ? MARK_RUNTIME_LOCK : 0);
    const uint16_t marks = sync->chosen ? chosen : sync->by_offset ? MARK_OFFSET_LABEL : 0;
    declare(objects, tasks_space(objects->tasks, task), sync->address & (KEY(0, 0) - 1),
            (struct declaration){sync->label, sync->kind, marks});
}

void objects_describe(struct objects *objects, const struct task *task, int32_t descriptor,
                      name_id target, enum object_kind kind)
{
    declare(objects, tasks_space(objects->tasks, task),
            descriptor_key(objects, task, OBJECT_SYSCALL, (uint32_t)descriptor),
            (struct declaration){target, kind, 0});
}

name_id objects_descriptor_target(const struct objects *objects, const struct task *task)
{
    const struct open_call *call = &task->call;
    if (!call->name || !call->has_arguments || !call_has_descriptor(call->family))
        return 0;
    const struct declaration *declaration =
        declaration_of(objects, tasks_space(objects->tasks, task),
                       descriptor_key(objects, task, OBJECT_SYSCALL, (uint32_t)call->first));
    return declaration ? declaration->label : 0;
}

static uint32_t futex_space(const struct objects *objects, const struct task *task)
{
    const bool private = task->call.futex_op & FUTEX_PRIVATE_FLAG;
    return private ? tasks_space(objects->tasks, task) : SPACE_SHARED;
}

/* A glibc condition alternates between two words, and a rwlock has one for each side. */
static object_id find_other_word(const struct objects *objects, uint32_t space, uint64_t address)
{
    const object_id other = map_get(&objects->by_key, space, address ^ 4);
    return objects->usage.items[other].marks & MARK_PAIRED ? other : 0;
}

static const struct task *joined_task(const struct objects *objects, const struct task *task)
{
    const struct task *joined = task->call.value > 2 && task->call.value <= INT32_MAX
                                    ? tasks_find(objects->tasks, (int32_t)task->call.value)
                                    : NULL;
    if (!joined || joined == task || tasks_thread(objects->tasks, joined)->in_kernel)
        return NULL;
    return tasks_space(objects->tasks, joined) == tasks_space(objects->tasks, task) ? joined : NULL;
}

static void weigh_expected_value(struct object_usage *usage, const struct open_call *call,
                                 const struct task *joined)
{
    if (call->value != 2 && !takes_pi_lock(call))
        usage->marks |= MARK_NOT_MUTEX;
    if (joined) {
        if (usage->joined && usage->joined != joined->id)
            usage->marks |= MARK_MANY_JOINED;
        usage->joined = joined->id;
    } else {
        /* In a container, tids differ from the trace's. */
        const bool might_be_tid = call->value > 2 && !(call->futex_op & FUTEX_PRIVATE_FLAG);
        usage->marks |= might_be_tid ? MARK_UNKNOWN_TID : MARK_NOT_JOIN;
    }
}

static bool is_intended(const struct task *task)
{
    const struct intent *intent = &task->intent;
    const uint64_t size =
        intent->sync.kind == OBJECT_JOIN ? THREAD_HANDLE_BYTES : intent->sync.size;
    return intent->open && task->call.first - intent->sync.address < size;
}

/* All the words of an object that the program named are that one object. */
static object_id intended_object(struct objects *objects, const struct task *task, uint32_t space)
{
    const struct sync *sync = &task->intent.sync;
    const uint64_t address = sync->address & (KEY(0, 0) - 1);
    const object_id old = map_get(&objects->by_key, space, address);
    const struct object *known = &objects->trace->objects.items[old];
    if ((known->kind != OBJECT_FUTEX && known->kind != sync->kind) ||
        (known->created && sync->created && known->created != sync->created))
        map_remove(&objects->by_key, space, address);

    const object_id id = find_or_add(objects, space, address, sync->kind);
    struct object *object = &objects->trace->objects.items[id];
    object->kind = sync->kind;
    object->address = address;
    object->created = sync->created ? sync->created : object->created;
    map_put(&objects->by_key, space, task->call.first & (KEY(0, 0) - 1), id);
    return id;
}

static object_id futex_object(struct objects *objects, const struct task *task)
{
    const struct open_call *call = &task->call;
    const struct task *joined = joined_task(objects, task);
    const uint32_t space = joined ? tasks_space(objects->tasks, task) : futex_space(objects, task);
    const uint64_t address = call->first & (KEY(0, 0) - 1);
    const bool paired = futex_command(call) == FUTEX_WAIT_BITSET && call->value != 2 && !joined;
    const bool intended = is_intended(task) && task->intent.sync.kind != OBJECT_FUTEX;
    object_id id = intended ? intended_object(objects, task, space)
                            : map_get(&objects->by_key, space, address);
    if (!id && paired && (id = find_other_word(objects, space, address)))
        map_put(&objects->by_key, space, address, id);
    if (!id)
        id = find_or_add(objects, space, address, OBJECT_FUTEX);

    struct object *object = &objects->trace->objects.items[id];
    if (!object->address || address < object->address)
        object->address = address;
    if (!objects->usage.items[id].label)
        apply(objects, id,
              declaration_of(objects, tasks_space(objects->tasks, task), object->address));
    objects->usage.items[id].marks |= paired && !intended ? MARK_PAIRED : 0;
    weigh_expected_value(&objects->usage.items[id], call, joined);
    return id;
}

/* Whoever wakes the thread's own futex then releases this object. */
static object_id managed_object(struct objects *objects, const struct task *task)
{
    const struct named_object *named = &task->managed.object;
    const uint64_t number = (uint64_t)named->label << 32 | named->identity;
    const object_id id = find_or_add(objects, tasks_space(objects->tasks, task),
                                     KEY(named->kind, number & (KEY(0, 0) - 1)), named->kind);
    const uint32_t space = futex_space(objects, task);
    objects->trace->objects.items[id].address = named->identity;
    objects->usage.items[id].label = named->label;
    map_put(&objects->by_key, space, task->call.first & (KEY(0, 0) - 1), id);
    if (is_intended(task))
        map_put(&objects->by_key, space, task->intent.sync.address & (KEY(0, 0) - 1), id);
    return id;
}

static object_id descriptor_object(struct objects *objects, const struct task *task,
                                   enum leaving leaving)
{
    const enum call_family family = task->call.family;
    const uint32_t descriptor = (uint32_t)task->call.first;
    const enum object_kind kind = family == CALL_EPOLL ? OBJECT_POLL : OBJECT_SYSCALL;
    const uint32_t space = tasks_space(objects->tasks, task);
    const uint64_t key = descriptor_key(objects, task, kind, descriptor);
    const object_id id = find_or_add(objects, space, key, kind);
    apply(objects, id, declaration_of(objects, space, key));
    struct object_usage *usage = &objects->usage.items[id];
    usage->descriptor = (int32_t)descriptor;
    usage->marks |= MARK_DESCRIPTOR;
    if (family == CALL_RECEIVE || family == CALL_SEND)
        usage->marks |= MARK_SOCKET;
    else if (family == CALL_FILE || leaving == LEAVING_UNINTERRUPTIBLE)
        usage->marks |= MARK_FILE;
    return id;
}

/* One for the whole trace: such waits have nothing more to tell them apart by. */
static object_id common_object(struct objects *objects, enum object_kind kind, uint32_t detail)
{
    return find_or_add(objects, SPACE_SHARED, KEY(kind, detail), kind);
}

/* With the lock's address, a wait that has no stack joins those that have. Without it, the stack's
 * word has to do. Locks that get the same name become one in the end. */
static object_id kernel_lock_object(struct objects *objects, const struct task *task)
{
    const struct kernel_wait *wait = &task->kernel_wait;
    const uint32_t which = KERNEL_LOCKS[wait->lock].scope == SCOPE_FILE ? (uint32_t)task->call.first
                           : wait->lock == KERNEL_LOCK_OTHER            ? wait->lock_taker
                                                                        : 0;
    const uint64_t key = task->contended_lock ? task->contended_lock & (KEY(0, 0) - 1)
                                              : (uint64_t)wait->lock << 32 | which;
    const object_id id = find_or_add(objects, tasks_space(objects->tasks, task),
                                     KEY(OBJECT_KERNEL_LOCK, key), OBJECT_KERNEL_LOCK);
    struct object_usage *usage = &objects->usage.items[id];
    if (wait->lock && !kernel_lock_is_identified(usage->kernel_lock)) {
        usage->kernel_lock = wait->lock;
        usage->lock_taker = wait->lock_taker;
    }
    return id;
}

object_id objects_stopped(struct objects *objects)
{
    return common_object(objects, OBJECT_STOPPED, 0);
}

static object_id object_of_wait(struct objects *objects, const struct task *task,
                                enum leaving leaving, struct stack_hint stack_hint)
{
    const struct open_call *call = &task->call;
    const bool asleep = leaving != LEAVING_UNINTERRUPTIBLE;
    if (leaving == LEAVING_STOPPED)
        return objects_stopped(objects);
    if (task->kernel_wait.reason == REASON_KERNEL_LOCK || task->kernel_wait.lock)
        return kernel_lock_object(objects, task);
    if (task->kernel_wait.page_fault)
        return common_object(objects, OBJECT_PAGE_FAULT, 0);
    if (!call->name)
        return common_object(objects, asleep ? OBJECT_UNKNOWN : OBJECT_UNINTERRUPTIBLE, 0);
    if (asleep && call_waits_on_futex(call))
        return task->managed.object.label ? managed_object(objects, task)
                                          : futex_object(objects, task);
    if (asleep && call->family == CALL_FUTEX && !call->has_arguments)
        return common_object(objects, stack_hint.futex_kind, stack_hint.site);
    if (call->has_arguments && call_has_descriptor(call->family))
        return descriptor_object(objects, task, leaving);
    if (call->family == CALL_SLEEP)
        return common_object(objects, OBJECT_SLEEP, 0);
    if (call->family == CALL_CHILD)
        return common_object(objects, OBJECT_CHILD, 0);
    const bool polls = call->family == CALL_POLL || call->family == CALL_EPOLL;
    return common_object(objects, polls ? OBJECT_POLL : OBJECT_SYSCALL, call->name);
}

static call_id call_id_of(struct objects *objects, name_id name)
{
    uint32_t id = map_get(&objects->call_ids, 0, name);
    if (!id && name && objects->trace->calls.count < UINT16_MAX) {
        id = (uint32_t)objects->trace->calls.count;
        VEC_PUSH(&objects->trace->calls, name);
        map_put(&objects->call_ids, 0, name, id);
    }
    return (call_id)id;
}

static bool waited_lately(const struct task *task, object_id object)
{
    for (size_t i = 0; i < COUNT_OF(task->recent); i++)
        if (task->recent[i] == object)
            return true;
    return false;
}

static void note_futex_waiter(struct objects *objects, struct task *task,
                              struct stack_hint stack_hint, const struct slice *wait)
{
    struct object *object = &objects->trace->objects.items[wait->object];
    /* The value of a contended mutex is, in musl, that of a condition or a join. */
    if (stack_hint.in_musl)
        objects->usage.items[wait->object].marks |= MARK_NOT_MUTEX;
    if (object->kind == OBJECT_FUTEX && !stack_hint.object)
        object->kind = stack_hint.futex_kind;
    if (!object->stack && stack_hint.site)
        object->stack = wait->stack;
    if (waited_lately(task, wait->object))
        return;
    for (size_t i = COUNT_OF(task->recent) - 1; i > 0; i--)
        task->recent[i] = task->recent[i - 1];
    task->recent[0] = wait->object;
}

void objects_begin_wait(struct objects *objects, struct task *task, enum leaving leaving,
                        struct stack_hint stack_hint, struct slice *wait)
{
    kernel_waits_examine(objects->trace, task, leaving, stack_hint);
    schedulers_note_stack(objects, task, stack_hint);
    wait->object = object_of_wait(objects, task, leaving, stack_hint);
    wait->call = call_id_of(objects, task->call.name);
    if (task->call.name && task->call.family != CALL_FUTEX)
        wait->limit_ms = task->call.value;

    struct object_usage *usage = &objects->usage.items[wait->object];
    if (stack_hint.on_socket && usage->marks & MARK_DESCRIPTOR)
        usage->marks |= MARK_SOCKET;
    if (!usage->waiter)
        usage->waiter = task->id;
    if (usage->waiter != task->id)
        usage->marks |= MARK_MANY_WAITERS;
    for (size_t i = 0; i < COUNT_OF(usage->calls); i++) {
        if (!usage->calls[i])
            usage->calls[i] = wait->call;
        if (usage->calls[i] == wait->call)
            break;
    }
    struct object *object = &objects->trace->objects.items[wait->object];
    if (object_is_futex(object))
        note_futex_waiter(objects, task, stack_hint, wait);
    else if (object->kind == OBJECT_KERNEL_LOCK && !object->stack && stack_hint.site)
        object->stack = wait->stack;
}

void objects_add_late_stack(struct objects *objects, struct stack_hints *stack_hints,
                            struct task *task, stack_id stack)
{
    struct stacks *stacks = &objects->trace->stacks;
    struct slice *wait = &task->open;
    if (!stack || (wait->stack && stacks_frame(stacks, wait->stack)->in_kernel))
        return;
    /* The preload library's frames were taken with all registers, so they reach further out. */
    wait->stack = wait->stack ? stacks_graft_kernel(stacks, wait->stack, stack) : stack;
    const struct stack_hint stack_hint = stack_hints_of(stack_hints, objects->trace, wait->stack);
    struct object *object = &objects->trace->objects.items[wait->object];
    schedulers_note_stack(objects, task, stack_hint);
    if (wait->flags & SLICE_UNINTERRUPTIBLE)
        objects_begin_wait(objects, task, LEAVING_UNINTERRUPTIBLE, stack_hint, wait);
    else if (object_is_futex(object))
        note_futex_waiter(objects, task, stack_hint, wait);
}

object_id objects_note_wake(struct objects *objects, const struct task *task, nanos time)
{
    const uint32_t space = futex_space(objects, task);
    const uint64_t address = task->call.first & (KEY(0, 0) - 1);
    object_id id = map_get(&objects->by_key, space, address);
    if (!id && !(id = find_other_word(objects, space, address)))
        return 0;
    struct object_usage *usage = &objects->usage.items[id];
    usage->last_waker = task->id;
    usage->last_wake = time;
    usage->turns += waited_lately(task, id) ? 1 : -1;
    usage->turns = CLAMP(usage->turns, -1000000, 1000000);
    return id;
}

void objects_note_site(struct objects *objects, struct task *task, stack_id site, nanos time)
{
    task->last_site = site;
    task->last_site_time = time;
    while (objects->sightings.count <= site)
        VEC_PUSH(&objects->sightings, 0);
    for (; site; site = stacks_frame(&objects->trace->stacks, site)->caller)
        objects->sightings.items[site]++;
}

void objects_note_holder(struct objects *objects, struct task *holder, const struct slice *wait)
{
    if (objects->trace->objects.items[wait->object].kind == OBJECT_JOIN) {
        struct object_usage *usage = &objects->usage.items[wait->object];
        usage->marks |= usage->joined && usage->joined != holder->id ? MARK_MANY_JOINED : 0;
        usage->joined = holder->id;
    }
    stack_id site = holder->last_site;
    holder->last_site = 0;
    if (!site || holder->last_site_time < wait->start)
        return;
    stack_id *held_in = &objects->usage.items[wait->object].held_in;
    stack_id known = *held_in ? *held_in : site;
    while (known != site) {
        stack_id *deeper = known > site ? &known : &site;
        *deeper = stacks_frame(&objects->trace->stacks, *deeper)->caller;
    }
    if (known)
        *held_in = known;
}

bool objects_is_lock(const struct objects *objects, object_id object)
{
    const struct object *known = &objects->trace->objects.items[object];
    return object_is_lock(known) || (known->kind == OBJECT_FUTEX && known->address &&
                                     !(objects->usage.items[object].marks & MARK_NOT_MUTEX));
}
