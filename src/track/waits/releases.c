#include "track/waits/releases.h"

static bool is_needed(const struct releases *releases)
{
    return releases->waits->objects->trace->counters[COUNTER_CAPTURE_LEVEL] > CAPTURE_KERNEL;
}

static uint32_t queue_for(struct releases *releases, const struct task *task, uint64_t address)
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
    if (!is_needed(releases)) {
        task->release_stack = event->stack;
        return;
    }
    const uint32_t number = queue_for(releases, task, event->sync.address);
    struct queue *queue = &releases->queues.items[number - 1];
    queue->last = (struct release){event->time, task->id, event->stack};
    queue->last_taken = false;
    for (struct task *sleeper = queue->first; sleeper; sleeper = sleeper->next_queued) {
        if (sleeper->owed.time)
            continue;
        sleeper->owed = queue->last;
        if (!event->sync.for_all)
            break;
    }
}

static void leave_queue(struct releases *releases, struct task *task)
{
    struct task **link = task->queue ? &releases->queues.items[task->queue - 1].first : NULL;
    while (link && *link != task)
        link = &(*link)->next_queued;
    if (link)
        *link = task->next_queued;
    task->queue = 0;
    task->next_queued = NULL;
}

void releases_before_sleep(struct releases *releases, struct task *task)
{
    const struct intent *intent = &task->intent;
    leave_queue(releases, task);
    if (!is_needed(releases) || !intent->open || !intent->sync.address)
        return;
    task->owed = (struct release){0};
    task->queue = queue_for(releases, task, intent->sync.address);
    struct task **link = &releases->queues.items[task->queue - 1].first;
    while (*link)
        link = &(*link)->next_queued;
    *link = task;
}

/* The order was not as guessed, or the release came just before the task was seen to sleep. */
static void claim_last(struct queue *queue, struct task *task)
{
    if (queue->last_taken || queue->last.time < task->intent.since || queue->last.by == task->id)
        return;
    for (struct task *sleeper = queue->first; sleeper; sleeper = sleeper->next_queued)
        if (sleeper->owed.time == queue->last.time)
            sleeper->owed.time = 0;
    task->owed = queue->last;
}

void releases_end_wait(struct releases *releases, struct task *task, nanos now)
{
    struct slice *wait = &task->open;
    struct objects *objects = releases->waits->objects;
    struct queue *queue = task->queue ? &releases->queues.items[task->queue - 1] : NULL;
    if (queue && !task->owed.time)
        claim_last(queue, task);
    if (queue && task->owed.time) {
        queue->last_taken |= task->owed.time == queue->last.time;
        wait->ended_by = WAKE_THREAD;
        wait->waker = task->owed.by;
        wait->waker_stack = task->owed.stack;
        wait->flags |= SLICE_INFERRED;
        objects_note_holder(objects, objects->tasks->all.items[wait->waker], wait);
        now = MAX(task->owed.time, wait->start);
    } else if (objects->trace->objects.items[wait->object].kind == OBJECT_SLEEP) {
        wait->ended_by = WAKE_TIMER;
    } else if (!is_needed(releases)) {
        now = missing_wakes_infer(&releases->waits->missing_wakes, objects, task, now);
    }
    task->awaiting_wake = !is_needed(releases);
    leave_queue(releases, task);
    waits_end(releases->waits, task, NULL, now);
}

void releases_free(struct releases *releases)
{
    VEC_FREE(&releases->queues);
    map_free(&releases->by_address);
}
