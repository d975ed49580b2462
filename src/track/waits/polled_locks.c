/* The kernel says which lock was refused, and not who had it. So the locks that recorded threads
 * hold are kept here. One that was taken before the recording, or outside it, has no known holder.
 */
#include "track/waits/polled_locks.h"

#include "track/waits/waiter.h"

/* The oldest are forgotten first: those are the ones that a process keeps for all its life. */
#define HELD_MAX 256
/* A thread that sleeps later than this after a refusal has gone on to something else. */
#define SLEEP_AFTER_REFUSAL_MAX (5 * MILLISECOND)

static bool overlap(const struct file_lock *a, const struct file_lock *b)
{
    const bool are_on_one_file = a->inode == b->inode && a->device == b->device;
    return are_on_one_file && a->is_flock == b->is_flock && a->first <= b->last &&
           b->first <= a->last;
}

/* Takes the lock's range out of what its owner holds. Of a range that it cuts in two, only the
 * first part is kept. */
static void forget(struct polled_locks *locks, const struct file_lock *lock)
{
    size_t kept = 0;
    VEC_EACH (held, &locks->held) {
        if (held == locks->held.items && locks->held.count == HELD_MAX)
            continue;
        if (held->lock.owner == lock->owner && overlap(&held->lock, lock)) {
            if (held->lock.first < lock->first)
                held->lock.last = lock->first - 1;
            else if (held->lock.last > lock->last)
                held->lock.first = lock->last + 1;
            else
                continue;
        }
        locks->held.items[kept++] = *held;
    }
    locks->held.count = kept;
}

static const struct held_file_lock *conflict_of(const struct polled_locks *locks,
                                                const struct file_lock *lock)
{
    VEC_EACH (held, &locks->held) {
        const bool excludes = held->lock.is_exclusive || lock->is_exclusive;
        if (held->lock.owner != lock->owner && excludes && overlap(&held->lock, lock))
            return held;
    }
    return NULL;
}

static int32_t descriptor_of(const struct task *task)
{
    const bool is_traced = call_is_in(&task->call, CALL_FILE) && task->call.has_arguments;
    return is_traced ? (int32_t)task->call.first : -1;
}

/* A poller may close the file at once, so often only the holder's descriptor is ever looked up. */
static object_id object_of(struct objects *objects, const struct task *task,
                           const struct file_lock *lock, const struct held_file_lock *held)
{
    const uint64_t key = key_of_kind(OBJECT_FILE, lock->inode ^ (uint64_t)lock->device << 24);
    const object_id id = objects_find_or_add(objects, SPACE_SHARED, key, OBJECT_FILE);
    struct object_usage *usage = objects_usage(objects, id);
    struct names *names = &objects->trace->names;
    name_id path = held ? objects_target_of(objects, held->task, held->descriptor) : 0;
    if (!path)
        path = objects_target_of(objects, task, descriptor_of(task));
    if (path)
        usage->label = path;
    else if (!usage->label)
        usage->label =
            names_intern(names, label("with inode %llu", (unsigned long long)lock->inode).text);
    usage->marks |= MARK_DESCRIPTOR;
    usage->waiter = task->id;
    usage->calls[0] =
        objects_call_id(objects, names_intern(names, lock->is_flock ? "flock" : "fcntl"));
    return id;
}

void polled_locks_take(struct polled_locks *locks, struct objects *objects, struct task *task,
                       const struct event *event)
{
    const struct file_lock *lock = &event->file_lock;
    struct refusal *refusal = &task->waiter->refusal;
    if (lock->outcome == FILE_LOCK_REFUSED) {
        const struct held_file_lock *held = conflict_of(locks, lock);
        *refusal = (struct refusal){event->time, object_of(objects, task, lock, held),
                                    held ? held->task->id : 0};
        return;
    }
    forget(locks, lock);
    if (lock->outcome != FILE_LOCK_TAKEN)
        return;
    VEC_PUSH(&locks->held, (struct held_file_lock){*lock, task, descriptor_of(task)});
    /* SQLite steps down to a shared lock after a refusal, and before it sleeps. */
    if (lock->is_exclusive)
        refusal->object = 0;
}

/* Interpreters also sleep in a poll of nothing, but that cannot be told from any other poll. */
void polled_locks_claim_wait(struct objects *objects, struct task *task)
{
    struct refusal *refusal = &task->waiter->refusal;
    struct slice *wait = &task->open;
    if (!refusal->object || objects_at(objects, wait->object)->kind != OBJECT_SLEEP)
        return;
    if (wait->start - refusal->time <= SLEEP_AFTER_REFUSAL_MAX) {
        wait->object = refusal->object;
        wait->holder = refusal->holder;
        wait->reason =
            reasons_add(&objects->trace->reasons, (struct reason){.kind = REASON_POLLED_LOCK});
    }
    refusal->object = 0;
}

void polled_locks_free(struct polled_locks *locks)
{
    VEC_FREE(&locks->held);
}
