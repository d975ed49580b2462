/* A task's `queue` is not 0 exactly while it is in that queue's list. */
#include "track/waits/releases.h"

#include "base/invariant.h"
#include "track/waits/futexes.h"
#include "track/waits/waiter.h"

/* A child's exit is seen before it gives back its memory, and its parent hears of it only after
 * that. A poll has many other ways to end, so it is allowed less. */
#define EXIT_TO_SIGNAL_MAX (200 * MILLISECOND)
#define EXIT_TO_POLL_MAX (20 * MILLISECOND)

/* Those who sleep on one address, longest first. */
struct queue {
    struct task *first;
    struct release last;
    bool last_taken; /* a sleeper has run on account of `last` */
};

static bool sees_wakeups(const struct releases *releases)
{
    const struct trace *trace = releases->waits->objects->trace;
    return !trace_is_recording(trace) || trace_saw(trace, CAPABILITY_WAKERS);
}

/* NULL for number 0. */
static struct queue *queue_at(const struct releases *releases, uint32_t number)
{
    return number ? &releases->queues.items[number - 1] : NULL;
}

static uint32_t find_or_add_queue(struct releases *releases, const struct task *task,
                                  uint64_t address)
{
    const uint32_t space =
        address >= CHANNEL_FIRST ? 0 : tasks_space(releases->waits->objects->tasks, task);
    uint32_t number = map_get(&releases->by_address, space, address);
    if (!number) {
        VEC_PUSH(&releases->queues, (struct queue){0});
        number = (uint32_t)releases->queues.count;
        map_put(&releases->by_address, space, address, number);
    }
    return number;
}

void releases_note(struct releases *releases, struct task *task, const struct event *event)
{
    if (event->sync.address < CHANNEL_FIRST)
        waits_on_release(releases->waits, task, event->sync.address, event->time);
    if (sees_wakeups(releases)) {
        task->waiter->release_stack = event->stack;
        return;
    }
    const uint32_t number = find_or_add_queue(releases, task, event->sync.address);
    struct queue *queue = &releases->queues.items[number - 1];
    queue->last = (struct release){event->time, task->id, event->stack, false};
    queue->last_taken = false;
    for (struct task *sleeper = queue->first; sleeper; sleeper = sleeper->waiter->next_queued) {
        if (sleeper->waiter->woken_by.time)
            continue;
        sleeper->waiter->woken_by = queue->last;
        if (!event->sync.for_all)
            break;
        queue->last.has_woken = true;
    }
}

static void leave_queue(struct releases *releases, struct task *task)
{
    struct queue *queue = queue_at(releases, task->waiter->queue);
    if (!queue)
        return;
    struct task **link = &queue->first;
    while (*link != task) {
        INVARIANT(*link);
        link = &(*link)->waiter->next_queued;
    }
    *link = task->waiter->next_queued;
    task->waiter->queue = 0;
    task->waiter->next_queued = NULL;
}

void releases_before_sleep(struct releases *releases, struct task *task)
{
    struct waiter *waiter = task->waiter;
    leave_queue(releases, task);
    const bool names_address = waiter->intent.open && waiter->intent.sync.address;
    if (!names_address || sees_wakeups(releases))
        return;
    waiter->woken_by = (struct release){0};
    waiter->queue = find_or_add_queue(releases, task, waiter->intent.sync.address);
    struct task **link = &releases->queues.items[waiter->queue - 1].first;
    while (*link)
        link = &(*link)->waiter->next_queued;
    *link = task;
}

/* The order was not as guessed, or the release came just before the task was seen to sleep. zstd,
 * javac and a shell's pipeline need this. */
static void claim_last(struct queue *queue, struct task *task)
{
    const bool may_be_for_task =
        queue->last.time >= task->waiter->intent.since && queue->last.by != task->id;
    if (queue->last_taken || !may_be_for_task)
        return;
    for (struct task *sleeper = queue->first; sleeper; sleeper = sleeper->waiter->next_queued)
        if (sleeper->waiter->woken_by.time == queue->last.time)
            sleeper->waiter->woken_by.time = 0;
    task->waiter->woken_by = queue->last;
}

/* A launcher may wait for its children in any call that SIGCHLD interrupts, as dash and timeout do
 * in sigsuspend and make in pselect, or for the end of their output, as ninja and cargo do. The
 * child is taken to have ended such a wait if it exited just before. */
static struct queue *claim_exit_of_child(const struct releases *releases, struct task *task,
                                         nanos now)
{
    const struct trace *trace = releases->waits->objects->trace;
    const enum call_family family = task->call.family;
    const bool may_await_child =
        family == CALL_SIGNAL || family == CALL_POLL || family == CALL_EPOLL || family == CALL_READ;
    if (!task->call.name || !may_await_child || task->open.flags & SLICE_UNINTERRUPTIBLE)
        return NULL;
    struct queue *children = queue_at(
        releases, map_get(&releases->by_address, 0, CHANNEL_CHILDREN(trace_pid(trace, task->id))));
    const nanos patience = family == CALL_SIGNAL ? EXIT_TO_SIGNAL_MAX : EXIT_TO_POLL_MAX;
    if (!children || children->last.time < MAX(task->open.start, now - patience))
        return NULL;
    task->waiter->woken_by = children->last;
    return children;
}

/* Returns when the wait ended. */
static nanos end_by_release(struct objects *objects, struct queue *queue, struct task *task)
{
    const struct release *release = &task->waiter->woken_by;
    struct slice *wait = &task->open;
    queue->last_taken |= release->time == queue->last.time;
    wakers_infer(wait, release->by, release->stack);
    wait->flags |= release->has_woken ? SLICE_WOKEN_ALONG : 0;
    futexes_note_holder(objects, objects->tasks->all.items[release->by], wait);
    return MAX(release->time, wait->start);
}

void releases_end_wait(struct releases *releases, struct task *task, nanos now)
{
    struct objects *objects = releases->waits->objects;
    struct queue *queue = queue_at(releases, task->waiter->queue);
    nanos end = now;
    if (queue && !task->waiter->woken_by.time)
        claim_last(queue, task);
    if (!(queue && task->waiter->woken_by.time) && !sees_wakeups(releases))
        queue = claim_exit_of_child(releases, task, now);
    if (queue && task->waiter->woken_by.time)
        end = end_by_release(objects, queue, task);
    else if (objects_at(objects, task->open.object)->kind == OBJECT_SLEEP)
        task->open.ended_by = WAKE_TIMER;
    else if (sees_wakeups(releases))
        end = missing_wakes_infer(&releases->waits->missing_wakes, objects, task, now);
    task->awaiting_wake = sees_wakeups(releases);
    leave_queue(releases, task);
    waits_end(releases->waits, task, NULL, end);
}

void releases_free(struct releases *releases)
{
    VEC_FREE(&releases->queues);
    map_free(&releases->by_address);
}
