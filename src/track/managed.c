#include "track/managed.h"

#include <string.h>

#include "model/runtimes/generated.h"

static bool is_generated(const struct trace *trace, stack_id id)
{
    const char *module = names_text(&trace->names, stacks_frame(&trace->stacks, id)->module);
    return strcmp(module, GENERATED_MODULE) == 0 || strcmp(module, JAVA_MODULE) == 0 ||
           strcmp(module, JVM_STUBS_MODULE) == 0;
}

/* The managed frames, and inside them the native ones that generated code called. */
static stack_id join(struct managed *managed, stack_id outer, stack_id native)
{
    struct trace *trace = managed->objects->trace;
    stack_id joined = native ? map_get(&managed->joined_stacks, outer, native) : outer;
    if (joined)
        return joined;
    stack_id inner[STACK_MAX_DEPTH];
    size_t depth = 0;
    for (stack_id id = native; id && depth < STACK_MAX_DEPTH && !is_generated(trace, id);
         id = stacks_frame(&trace->stacks, id)->caller)
        inner[depth++] = id;
    for (joined = outer; depth;) {
        struct frame frame = *stacks_frame(&trace->stacks, inner[--depth]);
        frame.caller = joined;
        joined = stacks_add(&trace->stacks, &frame);
    }
    map_put(&managed->joined_stacks, outer, native, joined);
    return joined;
}

static struct stack_hint hint_of(const struct managed *managed, stack_id stack)
{
    return stack_hints_of(managed->stack_hints, managed->objects->trace, stack);
}

/* A sleep is a timed wait on a futex that nobody wakes, and from here on counts as a sleep. */
static void choose_object(struct task *task, struct named_object object)
{
    task->managed.object = object.kind == OBJECT_SLEEP ? (struct named_object){0} : object;
    if (object.kind == OBJECT_SLEEP && task->call.timed) {
        task->call.family = CALL_SLEEP;
        task->call.value = 0;
    }
}

stack_id managed_before_wait(struct managed *managed, struct task *task, stack_id stack,
                             struct stack_hint *hint)
{
    struct managed_state *state = &task->managed;
    const struct stack_hint native = hint_of(managed, stack);
    state->object = (struct named_object){0};
    if ((!state->waiting && !native.object) || !call_waits_on_futex(&task->call))
        return stack;
    /* The runtime can stop a thread at a safepoint, on its way into or out of a wait. */
    if (native.object && (!state->waiting || native.futex_kind == OBJECT_RWLOCK))
        choose_object(task, (struct named_object){0, native.object, native.futex_kind});
    else
        choose_object(task, state->awaited);
    if (!state->waiting)
        return stack;
    /* A wait whose frames were rationed gets no stack, so that it is shared among those like it. */
    stack = state->wait_stack ? join(managed, state->wait_stack, stack) : 0;
    hint->site = hint_of(managed, stack).site;
    return stack;
}

void managed_note_holder(struct task *task)
{
    if (!task->managed.waiting || !task->managed.holder ||
        !object_kind_has(task->managed.object.kind, TRAIT_LOCK))
        return;
    task->holder = task->managed.holder;
    task->holder_seen = task->managed.holder_seen;
}

void managed_finish_wait(struct objects *objects, struct task *task, nanos now)
{
    struct slice *wait = &task->open;
    task->managed.slept = task->managed.waiting;
    if (!wait->waker || wait->reason)
        return;
    const struct managed_state *waker = &objects->tasks->all.items[wait->waker]->managed;
    const nanos stopped =
        MIN(now, waker->collected_until) - MAX(wait->start, waker->collected_since);
    if (stopped > (now - wait->start) / 2)
        wait->reason =
            reasons_add(&objects->trace->reasons,
                        (struct reason){.kind = REASON_COLLECTOR, .subject = waker->collector});
}

stack_id managed_sample_stack(struct managed *managed, const struct task *task,
                              const struct event *sample)
{
    return sample->time < task->managed.running_until
               ? join(managed, task->managed.running_stack, sample->stack)
               : sample->stack;
}

static void take_holder(struct task *task, const struct event *event)
{
    task->managed.holder = event->managed.holder;
    task->managed.holder_seen = event->time;
}

/* The agent has looked at a thread that was in a wait, which it may not have been told of. */
static void on_found(struct managed *managed, struct task *task, const struct event *event)
{
    struct slice *wait = &task->open;
    const struct named_object object = event->managed.object;
    if (!task->started || wait->state != STATE_WAITING || wait->start > event->managed.since)
        return;
    if (event->stack)
        wait->stack = join(managed, event->stack, wait->stack);
    if (task->managed.waiting) {
        task->managed.wait_stack = event->stack ? event->stack : task->managed.wait_stack;
        if (event->managed.holder)
            take_holder(task, event);
        managed_note_holder(task);
    } else if (object.kind != OBJECT_FUTEX && call_waits_on_futex(&task->call)) {
        choose_object(task, object);
        objects_begin_wait(managed->objects, task, LEAVING_ASLEEP, hint_of(managed, wait->stack),
                           wait);
        task->holder = event->managed.holder;
        task->holder_seen = event->time;
    }
}

void managed_take(struct managed *managed, struct task *task, const struct event *event)
{
    struct managed_state *state = &task->managed;
    switch (event->managed.step) {
    case MANAGED_WAIT:
        state->waiting = true;
        state->slept = false;
        state->awaited = event->managed.object;
        state->wait_stack = event->stack;
        take_holder(task, event);
        break;
    case MANAGED_WAIT_END:
        state->waiting = state->slept = false;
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
        state->has_name = false;
        tasks_set_name(managed->objects->tasks, task, event->managed.object.label);
        state->has_name = event->managed.object.label;
        break;
    }
}

void managed_free(struct managed *managed)
{
    map_free(&managed->joined_stacks);
}
