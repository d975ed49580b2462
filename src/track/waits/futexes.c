#include "track/waits/futexes.h"

#include "base/invariant.h"
#include "track/waits/waiter.h"

/* A join waits on a word somewhere in the thread's own structure. */
#define THREAD_HANDLE_BYTES 4096
/* Keeps an object's `wakes_by_waiters` from overflowing. */
#define WAKE_BALANCE_MAX 1000000

static uint32_t space_of(const struct objects *objects, const struct task *task,
                         const struct open_call *call)
{
    return call_futex_is_private(call) ? tasks_space(objects->tasks, task) : SPACE_SHARED;
}

/* A glibc condition alternates between two words, and a rwlock has one for each side. Varnish and
 * MariaDB need this. */
static object_id find_other_word(const struct objects *objects, uint32_t space, uint64_t address)
{
    const object_id other = map_get(&objects->by_key, space, address ^ sizeof(uint32_t));
    return objects_usage(objects, other)->marks & MARK_PAIRED ? other : 0;
}

/* A join expects the tid of the thread that it waits for. */
static const struct task *joined_task(const struct objects *objects, const struct task *task)
{
    const uint32_t value = task->call.value;
    if (value <= MUTEX_CONTENDED || value > INT32_MAX)
        return NULL;
    const struct task *joined = tasks_find(objects->tasks, (int32_t)value);
    if (!joined || joined == task || tasks_thread(objects->tasks, joined)->in_kernel)
        return NULL;
    return tasks_space(objects->tasks, joined) == tasks_space(objects->tasks, task) ? joined : NULL;
}

static void note_joined(struct object_usage *usage, thread_id joined)
{
    if (usage->joined && usage->joined != joined)
        usage->marks |= MARK_MANY_JOINED;
    usage->joined = joined;
}

static void weigh_expected_value(struct object_usage *usage, const struct open_call *call,
                                 const struct task *joined)
{
    if (call->value != MUTEX_CONTENDED && !call_takes_pi_lock(call))
        usage->marks |= MARK_NOT_MUTEX;
    if (joined) {
        note_joined(usage, joined->id);
    } else {
        /* In a container, tids differ from the trace's. */
        const bool might_be_tid = call->value > MUTEX_CONTENDED && !call_futex_is_private(call);
        usage->marks |= might_be_tid ? MARK_UNKNOWN_TID : MARK_NOT_JOIN;
    }
}

/* Whether the futex's word lies in the object that the task said it would wait for. */
static bool is_intended(const struct task *task)
{
    const struct intent *intent = &task->waiter->intent;
    const uint64_t size =
        intent->sync.kind == OBJECT_JOIN ? THREAD_HANDLE_BYTES : intent->sync.size;
    return intent->open && task->call.first - intent->sync.address < size;
}

/* A new object may lie where an old one was. javac and a Java server both need this. */
static bool is_memory_reused(const struct object *known, const struct sync *sync)
{
    if (known->kind != OBJECT_FUTEX && known->kind != sync->kind)
        return true;
    return known->created && sync->created && known->created != sync->created;
}

/* All the words of an object that the program named are that one object. */
static object_id intended_object(struct objects *objects, const struct task *task, uint32_t space)
{
    const struct sync *sync = &task->waiter->intent.sync;
    const uint64_t address = key_of_address(sync->address);
    if (is_memory_reused(objects_at(objects, map_get(&objects->by_key, space, address)), sync))
        map_remove(&objects->by_key, space, address);

    const object_id id = objects_find_or_add(objects, space, address, sync->kind);
    struct object *object = objects_at(objects, id);
    object->kind = sync->kind;
    object->address = address;
    if (sync->created)
        object->created = sync->created;
    map_put(&objects->by_key, space, key_of_address(task->call.first), id);
    return id;
}

/* The object of a word of which only the system call tells. */
static object_id word_object(struct objects *objects, uint32_t space, uint64_t address, bool paired)
{
    object_id id = map_get(&objects->by_key, space, address);
    if (!id && paired) {
        id = find_other_word(objects, space, address);
        if (id)
            map_put(&objects->by_key, space, address, id);
    }
    if (!id)
        id = objects_find_or_add(objects, space, address, OBJECT_FUTEX);
    if (paired)
        objects_usage(objects, id)->marks |= MARK_PAIRED;
    return id;
}

static object_id native_object(struct objects *objects, const struct task *task)
{
    const struct open_call *call = &task->call;
    const struct task *joined = joined_task(objects, task);
    const uint32_t own_space = tasks_space(objects->tasks, task);
    const uint32_t space = joined ? own_space : space_of(objects, task, call);
    const uint64_t address = key_of_address(call->first);
    const bool is_mutex_or_join = call->value == MUTEX_CONTENDED || joined;
    const bool paired = call_futex_command(call) == FUTEX_WAIT_BITSET && !is_mutex_or_join;
    const bool intended = is_intended(task) && task->waiter->intent.sync.kind != OBJECT_FUTEX;
    const object_id id = intended ? intended_object(objects, task, space)
                                  : word_object(objects, space, address, paired);

    struct object *object = objects_at(objects, id);
    if (!object->address || address < object->address)
        object->address = address;
    if (!objects_usage(objects, id)->label)
        objects_apply_declaration(objects, id, own_space, object->address);
    weigh_expected_value(objects_usage(objects, id), call, joined);
    return id;
}

object_id futexes_named_object(struct objects *objects, const struct task *task,
                               struct named_object named)
{
    const uint64_t number = (uint64_t)named.label << 32 | named.identity;
    const object_id id = objects_find_or_add(objects, tasks_space(objects->tasks, task),
                                             key_of_kind(named.kind, number), named.kind);
    objects_at(objects, id)->address = named.identity;
    objects_usage(objects, id)->label = named.label;
    return id;
}

/* Whoever wakes the thread's own futex then releases this object. */
static object_id managed_object(struct objects *objects, const struct task *task)
{
    const object_id id = futexes_named_object(objects, task, task->waiter->managed.object);
    const uint32_t space = space_of(objects, task, &task->call);
    if (task->waiter->managed.borrows_futex) {
        map_put(&objects->borrowed_futexes, space, key_of_address(task->call.first), id);
        return id;
    }
    map_put(&objects->by_key, space, key_of_address(task->call.first), id);
    if (is_intended(task))
        map_put(&objects->by_key, space, key_of_address(task->waiter->intent.sync.address), id);
    return id;
}

object_id futexes_choose_object(struct objects *objects, const struct task *task)
{
    INVARIANT(call_waits_on_futex(&task->call));
    if (objects->borrowed_futexes.count)
        map_remove(&objects->borrowed_futexes, space_of(objects, task, &task->call),
                   key_of_address(task->call.first));
    return task->waiter->managed.object.label ? managed_object(objects, task)
                                              : native_object(objects, task);
}

static bool waited_lately(const struct waiter *waiter, object_id object)
{
    for (size_t i = 0; i < COUNT_OF(waiter->recent); i++)
        if (waiter->recent[i] == object)
            return true;
    return false;
}

void futexes_note_waiter(struct objects *objects, struct task *task, struct stack_hint stack_hint)
{
    struct waiter *waiter = task->waiter;
    const struct slice *wait = &task->open;
    struct object *object = objects_at(objects, wait->object);
    /* The value of a contended mutex is, in musl, that of a condition or a join. */
    if (stack_hint.in_musl)
        objects_usage(objects, wait->object)->marks |= MARK_NOT_MUTEX;
    if (object->kind == OBJECT_FUTEX && !stack_hint.object)
        object->kind = stack_hint.futex_kind;
    if (!object->stack && stack_hint.site)
        object->stack = wait->stack;
    if (waited_lately(waiter, wait->object))
        return;
    for (size_t i = COUNT_OF(waiter->recent) - 1; i > 0; i--)
        waiter->recent[i] = waiter->recent[i - 1];
    waiter->recent[0] = wait->object;
}

object_id futexes_note_wake(struct objects *objects, const struct task *task,
                            const struct open_call *call, nanos time)
{
    const uint32_t space = space_of(objects, task, call);
    const uint64_t address = key_of_address(call->first);
    object_id id = map_get(&objects->borrowed_futexes, space, address);
    if (!id)
        id = map_get(&objects->by_key, space, address);
    if (!id)
        id = find_other_word(objects, space, address);
    if (!id)
        return 0;
    struct object_usage *usage = objects_usage(objects, id);
    usage->last_waker = task->id;
    usage->last_wake = time;
    usage->wakes_by_waiters += waited_lately(task->waiter, id) ? 1 : -1;
    usage->wakes_by_waiters = CLAMP(usage->wakes_by_waiters, -WAKE_BALANCE_MAX, WAKE_BALANCE_MAX);
    return id;
}

void futexes_note_site(struct objects *objects, struct task *task, stack_id site, nanos time)
{
    task->waiter->last_site = site;
    task->waiter->last_site_time = time;
    while (objects->sightings.count <= site)
        VEC_PUSH(&objects->sightings, 0);
    for (; site; site = stacks_frame(&objects->trace->stacks, site)->caller)
        objects->sightings.items[site]++;
}

/* A frame's id is higher than its caller's. */
static stack_id deepest_common_frame(const struct stacks *stacks, stack_id a, stack_id b)
{
    while (a != b) {
        stack_id *deeper = a > b ? &a : &b;
        *deeper = stacks_frame(stacks, *deeper)->caller;
    }
    return a;
}

void futexes_note_holder(struct objects *objects, struct task *holder, const struct slice *wait)
{
    struct object_usage *usage = objects_usage(objects, wait->object);
    if (objects_at(objects, wait->object)->kind == OBJECT_JOIN)
        note_joined(usage, holder->id);
    const stack_id site = holder->waiter->last_site;
    holder->waiter->last_site = 0;
    if (!site || holder->waiter->last_site_time < wait->start)
        return;
    const stack_id common =
        usage->held_in ? deepest_common_frame(&objects->trace->stacks, usage->held_in, site) : site;
    if (common)
        usage->held_in = common;
}
