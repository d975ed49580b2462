#include "record/python/asyncio_holders.h"

#include "record/python/asyncio_notes.h"
#include "record/python/asyncio_workers.h"

#define GROUP_TASKS_MAX 1024
/* The last task of a group to finish is what held it up, which is known only at the end. A wait
 * that goes on for this long may not end while it is recorded, so any of them is named meanwhile.
 */
#define GROUP_PATIENCE (500 * MILLISECOND)

/* A lock, a semaphore or a pool that tasks wait for. */
struct contention {
    struct watched_task *waiter; /* the first in line */
    struct watched_task *holder; /* or NULL */
    bool is_inferred, needs_thorough_search;
    uint32_t holder_count;
};

struct contentions {
    VEC(struct contention) all;
    struct map by_object; /* counted from 1 */
};

static void add_waiter(struct contentions *contentions, struct watched_task *task)
{
    const struct awaited *awaited = &task->reading.awaited;
    struct contention *contention =
        MAP_ITEM(&contentions->by_object, 0, awaited->object, &contentions->all,
                 (struct contention){.waiter = task});
    if (task->since < contention->waiter->since)
        contention->waiter = task;
    if (awaited->primitive)
        map_put(&contentions->by_object, 0, awaited->primitive,
                (uint32_t)(contention - contentions->all.items) + 1);
}

/* Of a semaphore's holders, the one that has been longest in its wait costs the others most. */
static void add_holder(struct contention *contention, struct watched_task *task, struct hold hold)
{
    const bool is_inferred = hold.is_inferred;
    contention->holder_count++;
    contention->needs_thorough_search |= !hold.is_plain;
    const bool is_better = !contention->holder || (is_inferred != contention->is_inferred
                                                       ? !is_inferred
                                                       : task->since < contention->holder->since);
    if (is_better) {
        contention->holder = task;
        contention->is_inferred = is_inferred;
    }
}

static void name_holder(const struct poll *poll, const struct contention *contention)
{
    /* A lock has one holder, so two that seem to be are no evidence for either. */
    const bool is_exclusive = contention->waiter->reading.awaited.kind == TASK_WAIT_MUTEX;
    const bool is_in_doubt = is_exclusive && contention->holder_count > 1;
    poll->watch->lacks_holder |= !contention->holder;
    if (!contention->holder || contention->needs_thorough_search)
        poll->watch->contended_at = poll->now;
    if (contention->holder && !is_in_doubt)
        notes_of_holder(poll, contention->waiter, contention->holder, contention->is_inferred);
}

static bool is_unfinished(const struct watched_task *task)
{
    return task && task->knowledge != TASK_IS_GONE;
}

/* Frameworks put small watchers beside the task that does the work, so the deepest is chosen. */
static struct watched_task *choose_child(struct asyncio_watch *watch, uint64_t group)
{
    struct python_words members = {0};
    python_items(&watch->reader.python->objects, group, GROUP_TASKS_MAX, &members);
    struct watched_task *chosen = NULL;
    VEC_EACH (member, &members) {
        struct watched_task *task = watched_task_at(watch, *member);
        if (is_unfinished(task) && (!chosen || task->reading.depth > chosen->reading.depth))
            chosen = task;
    }
    VEC_FREE(&members);
    return chosen;
}

/* The task that it waits for, directly or by way of a group; or NULL. */
static struct watched_task *child_of(struct asyncio_watch *watch, struct watched_task *task)
{
    const struct reading *reading = &task->reading;
    if (reading->awaited.task)
        return watched_task_at(watch, reading->awaited.task);
    /* Starlette's middleware runs the rest of the application in a group, and reads the answer. */
    const bool reads_from_group = reading->awaited.kind == TASK_WAIT_RECEIVE;
    const uint64_t group = reads_from_group ? reading->holds.task_group : reading->awaited.group;
    struct watched_task *child = watched_task_at(watch, task->child);
    const bool is_settled = is_unfinished(child) && child->id == task->child_id &&
                            (!reads_from_group || child->reading.has_users_frame);
    child = is_settled || !group ? child : choose_child(watch, group);
    if (child) {
        task->child = child->address;
        task->child_id = notes_id_of(watch, child);
    }
    return child == task ? NULL : child;
}

static void name_child(const struct poll *poll, struct watched_task *task)
{
    struct watched_task *child = child_of(poll->watch, task);
    if (!is_unfinished(child))
        return;
    child->is_wanted = true;
    task_activate(poll->watch, child);
    const bool is_only_one = task->reading.awaited.task;
    if (is_only_one || poll->now - task->since > GROUP_PATIENCE)
        notes_of_holder(poll, task, child, !is_only_one);
    else
        notes_of_state(poll, child, true);
}

/* Work that is queued is sought again each time that its wait has grown by half. */
static void name_worker(const struct poll *poll, struct watched_task *task)
{
    const bool is_due = (poll->now - task->worker_sought_at) * 3 >= poll->now - task->since;
    if (task->has_worker_begun || !is_due)
        return;
    const struct worker worker = workers_find(poll, &task->reading.awaited);
    task->worker_sought_at = poll->now;
    task->worker = worker.tid ? worker.tid : task->worker;
    task->has_worker_begun = worker.has_begun;
    if (worker.tid && (worker.has_begun || poll->now - task->since > GROUP_PATIENCE))
        notes_of_worker(poll, task, poll->now);
}

void holders_name(const struct poll *poll)
{
    struct asyncio_watch *watch = poll->watch;
    struct contentions contentions = {0};
    watch->lacks_holder = false;
    for (size_t i = 0; i < watch->active.count; i++) {
        struct watched_task *task = watch->active.items[i];
        const struct awaited *awaited = &task->reading.awaited;
        if (task->is_told && task_waits_for_holder(task))
            add_waiter(&contentions, task);
        else if (task->is_told && task_waits(task) && (awaited->work || awaited->thread))
            name_worker(poll, task);
        else if (task->is_told && task_waits(task))
            name_child(poll, task);
    }
    for (size_t i = 0; i < watch->active.count && contentions.all.count; i++) {
        struct watched_task *task = watch->active.items[i];
        const struct holds *holds = &task->reading.holds;
        const bool counts = task->knowledge == TASK_IS_READ && !task->reading.facts.is_helper;
        for (size_t k = 0; counts && k < holds->count; k++) {
            const uint32_t number = map_get(&contentions.by_object, 0, holds->items[k].object);
            /* Only its evidence shows for certain that it has not let go. */
            task->is_wanted |= number != 0;
            if (number && task->checked_at == poll->now)
                add_holder(&contentions.all.items[number - 1], task, holds->items[k]);
        }
    }
    VEC_EACH (contention, &contentions.all)
        name_holder(poll, contention);
    watch->has_several_contentions = contentions.all.count > 1;
    VEC_FREE(&contentions.all);
    map_free(&contentions.by_object);
}
