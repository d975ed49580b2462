#include "track/waits/managed.h"

#include "model/runtimes/runtimes.h"
#include "track/waits/wait_objects.h"
#include "track/waits/waiter.h"

/* Frames that this many reads in a row have found were there nearly all the time between them. */
#define STEADY_READS 10
/* A thread that lost its CPU within this fraction of the time between reads made way for the
 * reader. To count one that lost it earlier would favour the places at which threads are preempted.
 */
#define PREEMPTED_BY_READER_SHARE 16

static stack_id join(struct managed *managed, stack_id outer, stack_id native)
{
    struct trace *trace = managed->objects->trace;
    stack_id joined = native ? map_get(&managed->joined_stacks, outer, native) : outer;
    if (!joined) {
        joined = runtime_join_stacks(&trace->stacks, &trace->names, outer, native);
        map_put(&managed->joined_stacks, outer, native, joined);
    }
    return joined;
}

static struct stack_hint hint_of(const struct managed *managed, stack_id stack)
{
    return stack_hints_of(managed->stack_hints, managed->objects->trace, stack);
}

/* A sleep is a timed wait on a futex that nobody wakes, and from here on counts as a sleep. */
static void choose_object(struct task *task, struct named_object object)
{
    task->waiter->managed.object = object.kind == OBJECT_SLEEP ? (struct named_object){0} : object;
    if (object.kind == OBJECT_SLEEP && task->call.timed) {
        task->call.family = CALL_SLEEP;
        task->call.value = 0;
    }
}

stack_id managed_before_wait(struct managed *managed, struct task *task, stack_id stack,
                             struct stack_hint *hint)
{
    struct managed_state *state = &task->waiter->managed;
    const struct stack_hint native = hint_of(managed, stack);
    state->object = (struct named_object){0};
    state->borrows_futex = native.borrows_futex;
    const bool is_runtimes_wait = state->waiting || native.object;
    if (!is_runtimes_wait || !call_waits_on_futex(&task->call))
        return stack;
    if (!state->waiting) {
        choose_object(task, (struct named_object){0, native.object, native.futex_kind});
        return stack;
    }
    choose_object(task, state->awaited);
    /* A wait whose frames were rationed gets no stack, so that it is shared among those like it. */
    stack = state->wait_stack ? join(managed, state->wait_stack, stack) : 0;
    hint->site = hint_of(managed, stack).site;
    return stack;
}

void managed_note_holder(struct task *task)
{
    if (!task->waiter->managed.waiting || !task->waiter->managed.holder ||
        !object_kind_has(task->waiter->managed.object.kind, TRAIT_LOCK))
        return;
    task->waiter->holder = task->waiter->managed.holder;
    task->waiter->holder_seen = task->waiter->managed.holder_seen;
}

/* The thread of the task's process that is at work; or 0 if there is none, or several. */
static thread_id only_thread_at_work(const struct tasks *tasks, const struct task *task)
{
    thread_id found = 0;
    VEC_EACH (each, &tasks->all) {
        const struct task *other = *each;
        const bool is_at_work = other && other != task && other->started &&
                                (task_is(other, STATE_RUNNING) || task_is(other, STATE_PREEMPTED));
        if (!is_at_work || tasks_space(tasks, other) != tasks_space(tasks, task))
            continue;
        if (found)
            return 0;
        found = other->id;
    }
    return found;
}

/* The first in line for Ruby's global lock wakes every 100 ms to ask the holder for it, and waits
 * on. Whoever runs meanwhile is that holder. */
static void infer_holder(struct objects *objects, struct task *task)
{
    struct slice *wait = &task->open;
    const thread_id holder = only_thread_at_work(objects->tasks, task);
    if (!holder)
        return;
    wait->ended_by = WAKE_THREAD;
    wait->waker = holder;
    wait->flags |= SLICE_INFERRED;
}

void managed_finish_wait(struct objects *objects, struct task *task, nanos now)
{
    struct slice *wait = &task->open;
    struct managed_state *state = &task->waiter->managed;
    if (state->borrows_futex && wait->ended_by == WAKE_TIMER)
        infer_holder(objects, task);
    state->borrows_futex = false;
    if (state->found && wait->waker)
        state->waiting = false;
    if (!wait->waker || wait->reason)
        return;
    const struct managed_state *waker = &objects->tasks->all.items[wait->waker]->waiter->managed;
    const nanos stopped =
        MIN(now, waker->collected_until) - MAX(wait->start, waker->collected_since);
    if (stopped > (now - wait->start) / 2)
        wait->reason =
            reasons_add(&objects->trace->reasons,
                        (struct reason){.kind = REASON_COLLECTOR, .subject = waker->collector});
}

static void take_holder(struct task *task, const struct event *event)
{
    task->waiter->managed.holder = event->managed.holder;
    task->waiter->managed.holder_seen = event->time;
}

static void begin_wait(struct task *task, const struct event *event)
{
    struct managed_state *state = &task->waiter->managed;
    state->waiting = true;
    state->found = event->managed.step == MANAGED_FOUND;
    state->awaited = event->managed.object;
    state->wait_stack = event->stack;
    take_holder(task, event);
}

/* The agent has looked at a thread that was in a wait, which it may not have been told of. */
static void on_found(struct managed *managed, struct task *task, const struct event *event)
{
    struct slice *wait = &task->open;
    const struct named_object object = event->managed.object;
    if (!task_is(task, STATE_WAITING) || wait->start > event->managed.since)
        return;
    const bool is_monitor = hint_of(managed, wait->stack).futex_kind == OBJECT_MUTEX;
    if (event->stack)
        wait->stack = join(managed, event->stack, wait->stack);
    if (task->waiter->managed.waiting) {
        if (event->stack)
            task->waiter->managed.wait_stack = event->stack;
        if (event->managed.holder)
            take_holder(task, event);
        managed_note_holder(task);
    } else if (object.kind != OBJECT_FUTEX && call_waits_on_futex(&task->call)) {
        choose_object(task, object);
        wait_objects_choose(managed->objects, task, LEAVING_ASLEEP, hint_of(managed, wait->stack));
        /* A thread that wants a monitor wakes itself now and then, and is still in the same wait.
         */
        if (is_monitor && event->managed.holder)
            begin_wait(task, event);
        task->waiter->holder = event->managed.holder;
        task->waiter->holder_seen = event->time;
    }
}

void managed_take_note(struct managed *managed, struct task *task, const struct event *event)
{
    struct managed_state *state = &task->waiter->managed;
    switch (event->managed.step) {
    case MANAGED_WAIT:
        begin_wait(task, event);
        break;
    case MANAGED_WAIT_END:
        state->waiting = false;
        break;
    case MANAGED_FOUND:
        on_found(managed, task, event);
        break;
    case MANAGED_RUNNING:
        state->running_stack = event->stack;
        state->running_until = event->stack ? event->managed.until : 0;
        break;
    case MANAGED_COLLECTED:
        state->collected_since = event->managed.since;
        state->collected_until = event->time;
        state->collector = event->managed.object.label;
        break;
    case MANAGED_NAME:
        task->name_is_fixed = false;
        tasks_set_name(managed->objects->tasks, task, event->managed.object.label);
        task->name_is_fixed = event->managed.object.label;
        break;
    }
}

/* An interpreter builds all its waits from one kind of lock, whose memory it reuses freely. So the
 * frames decide an object's kind only while all of them agree. */
static void give_to_wait(struct managed *managed, struct task *task, stack_id native)
{
    struct objects *objects = managed->objects;
    struct slice *wait = &task->open;
    wait->stack = join(managed, task->waiter->frames_read.stack, native);
    const struct stack_hint hint = hint_of(managed, wait->stack);
    struct object *object = objects_at(objects, wait->object);
    struct object_usage *usage = objects_usage(objects, wait->object);
    if (!object_is_futex(object) || !object->address)
        return;
    if (!object->stack && hint.site)
        object->stack = wait->stack;
    if (hint.futex_kind == OBJECT_FUTEX)
        return;
    if (usage->managed_kind != OBJECT_FUTEX && usage->managed_kind != hint.futex_kind)
        usage->marks |= MARK_MANY_KINDS;
    usage->managed_kind = hint.futex_kind;
}

bool managed_take_read(struct managed *managed, struct task *task, const struct event *event,
                       struct event *sample)
{
    const struct managed_read before = task->waiter->frames_read;
    const struct slice *open = &task->open;
    const bool is_steady = event->stack == before.stack && open->state != STATE_WAITING;
    task->waiter->frames_read = (struct managed_read){.stack = event->stack,
                                                      .time = event->time,
                                                      .repeats = is_steady ? before.repeats + 1 : 0,
                                                      .given_to = before.given_to};
    if (!event->stack || !task->started)
        return false;
    *sample =
        (struct event){.time = event->time, .stack = event->stack, .weight = event->frames.weight};
    if (task->waiter->frames_read.repeats >= STEADY_READS && before.native)
        sample->stack = join(managed, event->stack, before.native);
    /* Any line may take a page fault, so it is better to miss its line by a little than to lose it.
     */
    else if (hint_of(managed, before.native).page_fault)
        sample->stack =
            stacks_graft_kernel(&managed->objects->trace->stacks, event->stack, before.native);
    if (open->state == STATE_RUNNING)
        return sample->weight > 0;
    if (open->start > event->frames.since || open->start == before.given_to)
        return false;
    task->waiter->frames_read.given_to = open->start;
    if (open->state == STATE_WAITING)
        give_to_wait(managed, task, open->stack);
    sample->time = open->start - 1;
    return open->state == STATE_PREEMPTED &&
           event->frames.since - open->start < sample->weight / PREEMPTED_BY_READER_SHARE;
}

static bool is_replaced_by_reads(const struct managed *managed, const struct managed_read *read,
                                 const struct event *sample)
{
    const bool is_being_read = read->stack && sample->time - read->time <= FRAMES_READ_GAP_MAX;
    return is_being_read && !hint_of(managed, sample->stack).kernel_reason;
}

bool managed_take_sample(struct managed *managed, struct task *task, struct event *sample)
{
    if (sample->time < task->waiter->managed.running_until)
        sample->stack = join(managed, task->waiter->managed.running_stack, sample->stack);
    if (!is_replaced_by_reads(managed, &task->waiter->frames_read, sample))
        return true;
    task->waiter->frames_read.native = sample->stack;
    return false;
}

bool managed_add_native(struct managed *managed, struct task *task, stack_id native)
{
    if (!native || !task->open.stack || task->open.stack != task->waiter->frames_read.stack)
        return false;
    task->open.stack = 0;
    wait_objects_add_late_stack(managed->objects, managed->stack_hints, task, native);
    give_to_wait(managed, task, native);
    return true;
}

void managed_free(struct managed *managed)
{
    map_free(&managed->joined_stacks);
}
