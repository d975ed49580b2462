#include "record/proc_watch.h"

#include <unistd.h>

#include "record/proc.h"

/* Most waits that are younger than this end before their stack could be read. */
#define SLEEP_AGE_MIN (2 * MILLISECOND)
/* What a round may spend on reading stacks: a twentieth of its length, or about twenty stacks. */
#define STACK_TIME_MAX MILLISECOND

/* A round's events are in no order, so each time here is the latest of its kind. */
struct watched_thread {
    int32_t tid;
    int32_t pid; /* 0 until it has been looked up */
    bool member; /* of the program that is being recorded */
    bool dead;
    nanos first_seen;
    nanos slept_at, ran_at, stack_at;
};

static struct watched_thread *thread_of(struct proc_watch *watch, int32_t tid, nanos time)
{
    uint32_t number = map_get(&watch->by_tid, 0, (uint64_t)tid);
    if (!number) {
        VEC_PUSH(&watch->threads, (struct watched_thread){.tid = tid, .first_seen = time});
        number = (uint32_t)watch->threads.count;
        map_put(&watch->by_tid, 0, (uint64_t)tid, number);
    }
    return &watch->threads.items[number - 1];
}

static void note_leaving(struct watched_thread *thread, enum leaving leaving, nanos time)
{
    if (leaving == LEAVING_ASLEEP || leaving == LEAVING_UNINTERRUPTIBLE)
        thread->slept_at = MAX(thread->slept_at, time);
    thread->dead |= leaving == LEAVING_DEAD || leaving == LEAVING_ZOMBIE;
}

static void note_event(struct proc_watch *watch, const struct event *event)
{
    if (event->kind == EVENT_SWITCH) {
        if (event->sched_switch.prev.tid > TID_IDLE)
            note_leaving(thread_of(watch, event->sched_switch.prev.tid, event->time),
                         event->sched_switch.leaving, event->time);
        if (event->sched_switch.next.tid > TID_IDLE) {
            struct watched_thread *next =
                thread_of(watch, event->sched_switch.next.tid, event->time);
            next->ran_at = MAX(next->ran_at, event->time);
        }
    } else if (event->kind == EVENT_STACK || event->kind == EVENT_FOUND) {
        struct watched_thread *thread = thread_of(watch, event->tid, event->time);
        if (event->kind == EVENT_FOUND)
            note_leaving(thread, event->call.leaving, event->time);
        if (event->stack)
            thread->stack_at = MAX(thread->stack_at, event->time);
    }
}

static void look_up(const struct proc_watch *watch, struct watched_thread *thread, nanos now)
{
    thread->pid = proc_status_number(thread->tid, "Tgid");
    thread->dead |= !thread->pid;
    thread->member =
        thread->pid && thread->pid != getpid() &&
        spaces_descends(&watch->snapshot->symbols->spaces, (struct space){thread->pid, now});
}

static void forget_dead(struct proc_watch *watch)
{
    for (size_t i = watch->threads.count; i-- > 0;) {
        struct watched_thread *thread = &watch->threads.items[i];
        if (!thread->dead)
            continue;
        map_remove(&watch->by_tid, 0, (uint64_t)thread->tid);
        *thread = watch->threads.items[--watch->threads.count];
        if (i < watch->threads.count)
            map_put(&watch->by_tid, 0, (uint64_t)thread->tid, (uint32_t)i + 1);
    }
}

static struct watched_thread *longest_without_stack(struct proc_watch *watch, nanos now)
{
    struct watched_thread *longest = NULL;
    VEC_EACH (thread, &watch->threads)
        if (thread->member && thread->slept_at > MAX(thread->ran_at, thread->stack_at) &&
            thread->slept_at < (longest ? longest->slept_at : now - SLEEP_AGE_MIN))
            longest = thread;
    return longest;
}

static void read_stacks(struct proc_watch *watch, nanos until, struct events *out)
{
    const nanos deadline = nanos_now() + STACK_TIME_MAX;
    for (struct watched_thread *thread;
         nanos_now() < deadline && (thread = longest_without_stack(watch, until));) {
        proc_snapshot_find_thread(watch->snapshot, thread->pid, thread->tid, true, out);
        thread->stack_at = thread->slept_at; /* One try is all that a sleep gets. */
    }
}

void proc_watch_round(struct proc_watch *watch, nanos until, struct events *events)
{
    VEC_EACH (event, events)
        note_event(watch, event);
    /* Only forks before `until` have been read, and they tell who belongs to the program. */
    VEC_EACH (thread, &watch->threads)
        if (!thread->pid && !thread->dead && thread->first_seen < until)
            look_up(watch, thread, until);
    forget_dead(watch);
    read_stacks(watch, until, events);
}

void proc_watch_free(struct proc_watch *watch)
{
    VEC_FREE(&watch->threads);
    map_free(&watch->by_tid);
}
