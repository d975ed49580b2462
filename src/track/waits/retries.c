#include "track/waits/retries.h"

#include "base/invariant.h"
#include "track/waits/waiter.h"

/* The most running time between two parts of one wait. A thread that got a contended lock shows
 * it by waking the next waiter, so a lock's limit can be generous; other futexes give no sign. */
#define LOCK_RETRY_MAX MILLISECOND
#define OTHER_RETRY_MAX (150 * MICROSECOND)

/* This is how the waits for the GIL of CPython, and those of xz and Varnish, get their wakers. */
static void give_waker(struct task *task, thread_id waker)
{
    VEC_EACH (wait, &task->held) {
        const bool is_part =
            wait->state == STATE_WAITING && wait->object == task->waiter->other_retry.object;
        if (is_part && wait->ended_by == WAKE_TIMER) {
            wait->ended_by = WAKE_THREAD;
            wait->waker = waker;
            wait->flags |= SLICE_INFERRED;
            thread_track_update_woken(task, wait);
        }
    }
}

static void await_waker(const struct retries *retries, struct task *task)
{
    if (task->awaiting_waker)
        return;
    struct object_usage *usage = objects_usage(retries->objects, task->waiter->other_retry.object);
    task->awaiting_waker = true;
    task->waiter->next_awaiting = usage->awaiting;
    usage->awaiting = task;
}

static void stop_awaiting_waker(const struct retries *retries, struct task *task)
{
    INVARIANT(task->awaiting_waker);
    struct task **link =
        &objects_usage(retries->objects, task->waiter->other_retry.object)->awaiting;
    while (*link != task)
        link = &(*link)->waiter->next_awaiting;
    *link = task->waiter->next_awaiting;
    task->awaiting_waker = false;
    thread_track_send_held(retries->tracks, task);
}

static void end_other_retry(const struct retries *retries, struct task *task)
{
    if (task->awaiting_waker)
        stop_awaiting_waker(retries, task);
    task->waiter->other_retry.object = 0;
}

void retries_end(const struct retries *retries, struct task *task)
{
    task->waiter->lock_retry.object = 0;
    end_other_retry(retries, task);
}

void retries_note_wake(const struct retries *retries, struct task *task, object_id object,
                       nanos time)
{
    if (object == task->waiter->lock_retry.object)
        task->waiter->lock_retry.object = 0;
    if (object == task->waiter->other_retry.object || !objects_is_lock(retries->objects, object))
        end_other_retry(retries, task);
    const struct object_usage *usage = objects_usage(retries->objects, object);
    while (usage->awaiting) {
        struct task *other = usage->awaiting;
        struct retry *retry = &other->waiter->other_retry;
        INVARIANT(retry->object == object);
        const nanos ran = thread_track_running_time(retries->tracks, other, time) - retry->running;
        const bool has_moved_on = ran > OTHER_RETRY_MAX;
        if (!has_moved_on)
            give_waker(other, task->id);
        stop_awaiting_waker(retries, other);
        if (has_moved_on)
            retry->object = 0;
    }
}

void retries_note_return(const struct retries *retries, struct task *task, const struct slice *wait)
{
    if (wait->object == task->waiter->other_retry.object && wait->flags & SLICE_TIMED_OUT) {
        task->waiter->other_retry.timed_out = true;
        await_waker(retries, task);
    }
}

/* A woken waiter may lose the lock to another thread, as those of sort, pigz and the JVM do. */
static bool continues_lock_retry(const struct task *task, nanos ran)
{
    const struct retry *retry = &task->waiter->lock_retry;
    return retry->waited && retry->object == task->open.object && ran <= LOCK_RETRY_MAX;
}

static bool continues_other_retry(const struct retries *retries, const struct task *task, nanos ran)
{
    const struct retry *retry = &task->waiter->other_retry;
    if (!retry->waited || retry->object != task->open.object || ran > OTHER_RETRY_MAX)
        return false;
    /* xz, CPython and the JVM wait with a time limit, and go back to sleep when it passes. */
    if (retry->timed_out)
        return true;
    /* A consumer with tiny tasks also goes straight back, but has not lost a race. Nor has a
     * thread at a barrier, which expects a new value each round. The threads of CPython and of sort
     * do lose races. */
    const bool may_be_same_round = task->call.timed || task->call.value == retry->value;
    return may_be_same_round &&
           object_is_released_by_waiters(objects_usage(retries->objects, retry->object));
}

void retries_link(const struct retries *retries, struct task *task)
{
    struct slice *wait = &task->open;
    struct waiter *waiter = task->waiter;
    INVARIANT(task_is(task, STATE_WAITING));
    const nanos running = thread_track_running_time(retries->tracks, task, wait->start);
    const bool for_lock = objects_is_lock(retries->objects, wait->object) && !task->call.timed;
    struct retry *retry = for_lock ? &waiter->lock_retry : &waiter->other_retry;
    const nanos ran = running - retry->running;
    const bool continues =
        for_lock ? continues_lock_retry(task, ran) : continues_other_retry(retries, task, ran);
    if (continues) {
        wait->since = retry->since;
        wait->flags |= SLICE_RETRY;
    } else if (!for_lock) {
        retries_end(retries, task);
    }
    *retry = (struct retry){.object = wait->object,
                            .value = task->call.value,

                            .waited = continues,
                            .since = wait->since,
                            .running = running};
}

void retries_note_end(struct task *task, nanos time)
{
    struct waiter *waiter = task->waiter;
    if (time <= task->open.start)
        return;
    waiter->lock_retry.waited |= waiter->lock_retry.object == task->open.object;
    waiter->other_retry.waited |= waiter->other_retry.object == task->open.object;
}
