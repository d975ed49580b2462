#include "track/managed_frames.h"

#include "model/runtimes/runtimes.h"

/* Frames that this many reads in a row have found were there nearly all the time between them. */
#define STEADY_READS 10
/* A thread that lost its CPU within this fraction of the time between reads made way for the
 * reader. To count one that lost it earlier would favour the places at which threads are preempted.
 */
#define PREEMPTED_BY_READER_SHARE 16

static stack_id join(struct managed_frames *frames, stack_id managed, stack_id native)
{
    struct trace *trace = frames->objects->trace;
    stack_id joined = map_get(&frames->joined, managed, native);
    if (!joined) {
        joined = runtime_join_stacks(&trace->stacks, &trace->names, managed, native);
        map_put(&frames->joined, managed, native, joined);
    }
    return joined;
}

/* An interpreter builds all its waits from one kind of lock, whose memory it reuses freely. So the
 * frames decide an object's kind only while all of them agree. */
static void give_to_wait(struct managed_frames *frames, struct task *task, stack_id native)
{
    struct objects *objects = frames->objects;
    struct slice *wait = &task->open;
    wait->stack = join(frames, task->frames_read.stack, native);
    const struct stack_hint hint = stack_hints_of(frames->stack_hints, objects->trace, wait->stack);
    struct object *object = &objects->trace->objects.items[wait->object];
    struct object_usage *usage = &objects->usage.items[wait->object];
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

bool managed_frames_take(struct managed_frames *frames, struct task *task,
                         const struct event *event, struct event *sample)
{
    const struct managed_read before = task->frames_read;
    const struct slice *open = &task->open;
    const bool is_steady = event->stack == before.stack && open->state != STATE_WAITING;
    task->frames_read = (struct managed_read){.stack = event->stack,
                                              .time = event->time,
                                              .repeats = is_steady ? before.repeats + 1 : 0,
                                              .given_to = before.given_to};
    if (!event->stack || !task->started)
        return false;
    *sample =
        (struct event){.time = event->time, .stack = event->stack, .weight = event->frames.weight};
    if (task->frames_read.repeats >= STEADY_READS && before.native)
        sample->stack = join(frames, event->stack, before.native);
    if (open->state == STATE_RUNNING)
        return sample->weight > 0;
    if (open->start > event->frames.since || open->start == before.given_to)
        return false;
    task->frames_read.given_to = open->start;
    if (open->state == STATE_WAITING)
        give_to_wait(frames, task, open->stack);
    sample->time = open->start - 1;
    return open->state == STATE_PREEMPTED &&
           event->frames.since - open->start < sample->weight / PREEMPTED_BY_READER_SHARE;
}

bool managed_frames_replace_sample(struct managed_frames *frames, struct task *task,
                                   const struct event *sample)
{
    if (!task->frames_read.stack || sample->time - task->frames_read.time > FRAMES_READ_GAP_MAX ||
        stack_hints_of(frames->stack_hints, frames->objects->trace, sample->stack).kernel_reason)
        return false;
    task->frames_read.native = sample->stack;
    return true;
}

bool managed_frames_add_native(struct managed_frames *frames, struct task *task, stack_id native)
{
    if (!native || !task->open.stack || task->open.stack != task->frames_read.stack)
        return false;
    task->open.stack = 0;
    objects_add_late_stack(frames->objects, frames->stack_hints, task, native);
    give_to_wait(frames, task, native);
    return true;
}

void managed_frames_free(struct managed_frames *frames)
{
    map_free(&frames->joined);
}
