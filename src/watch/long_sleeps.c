/* Since a round's events are in no order, only the latest of each kind is kept while it is read. A
 * thread's state is settled at the round's end: it is asleep if it went to sleep after the last
 * sign of its being awake. Such a sleep lasts until the earliest sign in a later round. */
#include "watch/long_sleeps.h"

#include "base/invariant.h"
#include "record/proc/proc.h"

struct long_sleep {
    struct event found; /* its time is when the sleep began */
    nanos until;        /* NANOS_MAX while it lasts */
};

struct sleeper {
    int32_t tid;
    bool is_asleep, is_dead;
    struct long_sleep sleep; /* if it is asleep */
    struct event call;
    nanos returned_at, awake_at, slept_at, stack_at;
    enum leaving leaving;
    stack_id stack;
};

static struct sleeper *find(const struct long_sleeps *sleeps, int32_t tid)
{
    const uint32_t number = map_get(&sleeps->by_tid, 0, (uint64_t)tid);
    return number ? &sleeps->threads.items[number - 1] : NULL;
}

static struct sleeper *add(struct long_sleeps *sleeps, int32_t tid)
{
    VEC_PUSH(&sleeps->threads, (struct sleeper){.tid = tid});
    map_put(&sleeps->by_tid, 0, (uint64_t)tid, (uint32_t)sleeps->threads.count);
    return VEC_LAST(&sleeps->threads);
}

/* This and the next two take NULL for a thread that is not followed. */
static void note_awake(struct sleeper *thread, nanos time)
{
    if (!thread)
        return;
    thread->awake_at = MAX(thread->awake_at, time);
    if (thread->is_asleep && time > thread->sleep.found.time)
        thread->sleep.until = MIN(thread->sleep.until, time);
}

static void note_leaving(struct sleeper *thread, enum leaving leaving, nanos time)
{
    if (!thread)
        return;
    thread->is_dead |= leaving == LEAVING_DEAD || leaving == LEAVING_ZOMBIE;
    if (leaving != LEAVING_RUNNABLE && time > thread->slept_at) {
        thread->slept_at = time;
        thread->leaving = leaving;
    }
}

static void note_stack(struct sleeper *thread, const struct event *event)
{
    if (thread && event->stack && event->time > thread->stack_at) {
        thread->stack_at = event->time;
        thread->stack = event->stack;
    }
}

static void note_call(struct long_sleeps *sleeps, const struct event *event)
{
    struct sleeper *thread = find(sleeps, event->tid);
    if (!thread)
        thread = add(sleeps, event->tid);
    note_awake(thread, event->time);
    if (event->kind == EVENT_RETURN)
        thread->returned_at = MAX(thread->returned_at, event->time);
    else if (event->time > thread->call.time)
        thread->call = *event;
}

/* Of a thread that has made no call yet, this is all that is known. Of others it gives a stack. */
static void note_found(struct long_sleeps *sleeps, const struct event *event)
{
    struct sleeper *thread = find(sleeps, event->tid);
    if (!thread) {
        thread = add(sleeps, event->tid);
        thread->call = *event;
        note_leaving(thread, event->call.leaving, event->time);
    }
    note_stack(thread, event);
}

static void note_release(struct long_sleeps *sleeps, const struct event *waking)
{
    const struct sleeper *thread = find(sleeps, waking->task.ref.tid);
    if (!thread || !thread->is_asleep || waking->time - thread->sleep.found.time < sleeps->stall)
        return;
    const bool is_by_own_thread = waking->context == CONTEXT_TASK && find(sleeps, waking->tid);
    if (is_by_own_thread || thread->sleep.found.call.leaving == LEAVING_UNINTERRUPTIBLE)
        sleeps->released_at = MAX(sleeps->released_at, waking->time);
}

static void note_event(struct long_sleeps *sleeps, const struct event *event)
{
    switch (event->kind) {
    case EVENT_CALL:
    case EVENT_RETURN:
        note_call(sleeps, event);
        break;
    case EVENT_FOUND:
        note_found(sleeps, event);
        break;
    case EVENT_DETAIL:
        for (size_t i = 0; event->detail == DETAIL_NONE && i < sleeps->threads.count; i++)
            note_awake(&sleeps->threads.items[i], event->time);
        break;
    case EVENT_STACK:
        note_stack(find(sleeps, event->tid), event);
        break;
    case EVENT_WAKING:
        note_release(sleeps, event);
        note_awake(find(sleeps, event->task.ref.tid), event->time);
        break;
    case EVENT_SWITCH:
        note_leaving(find(sleeps, event->sched_switch.prev.tid), event->sched_switch.leaving,
                     event->time);
        note_awake(find(sleeps, event->sched_switch.next.tid), event->time);
        break;
    default:
        break;
    }
}

static void begin_sleep(struct sleeper *thread)
{
    struct event found = {.time = thread->slept_at,
                          .tid = thread->tid,
                          .pid = TID_UNKNOWN,
                          .cpu = CPU_UNKNOWN,
                          .kind = EVENT_FOUND};
    if (thread->call.time > thread->returned_at)
        found.call = thread->call.call;
    found.call.leaving = thread->leaving;
    found.call.holder = 0; /* It may have changed by the time that a window opens. */
    thread->sleep = (struct long_sleep){found, NANOS_MAX};
    thread->is_asleep = true;
}

static void settle(struct long_sleeps *sleeps, struct sleeper *thread)
{
    if (thread->is_asleep && thread->sleep.until != NANOS_MAX) {
        INVARIANT(thread->sleep.found.time < thread->sleep.until);
        VEC_PUSH(&sleeps->ended, thread->sleep);
        thread->is_asleep = false;
    }
    if (!thread->is_asleep && thread->slept_at > thread->awake_at)
        begin_sleep(thread);
    if (thread->is_asleep && thread->stack_at >= thread->sleep.found.time)
        thread->sleep.found.stack = thread->stack;
}

static void remove_thread(struct long_sleeps *sleeps, size_t place)
{
    struct sleeper *thread = &sleeps->threads.items[place];
    map_remove(&sleeps->by_tid, 0, (uint64_t)thread->tid);
    *thread = sleeps->threads.items[--sleeps->threads.count];
    if (place < sleeps->threads.count)
        map_put(&sleeps->by_tid, 0, (uint64_t)thread->tid, (uint32_t)place + 1);
}

void long_sleeps_note(struct long_sleeps *sleeps, const struct events *round)
{
    VEC_EACH (event, round)
        note_event(sleeps, event);
    for (size_t place = sleeps->threads.count; place-- > 0;) {
        settle(sleeps, &sleeps->threads.items[place]);
        if (sleeps->threads.items[place].is_dead)
            remove_thread(sleeps, place);
    }
}

static void add_if_asleep_at(const struct long_sleep *sleep, nanos time, struct events *out)
{
    if (sleep->found.time >= time || sleep->until < time)
        return;
    VEC_PUSH(out, sleep->found);
    VEC_LAST(out)->time = time;
}

void long_sleeps_add_found(const struct long_sleeps *sleeps, nanos time, struct events *out)
{
    VEC_EACH (sleep, &sleeps->ended)
        add_if_asleep_at(sleep, time, out);
    VEC_EACH (thread, &sleeps->threads)
        if (thread->is_asleep)
            add_if_asleep_at(&thread->sleep, time, out);
}

void long_sleeps_forget(struct long_sleeps *sleeps, nanos time)
{
    /* Where detail is left out, a thread's last switch is not seen. */
    VEC_EACH (thread, &sleeps->threads)
        thread->is_dead |= !proc_is_alive(thread->tid);
    size_t kept = 0;
    VEC_EACH (sleep, &sleeps->ended)
        if (sleep->until >= time)
            sleeps->ended.items[kept++] = *sleep;
    sleeps->ended.count = kept;
}

void long_sleeps_free(struct long_sleeps *sleeps)
{
    VEC_FREE(&sleeps->threads);
    map_free(&sleeps->by_tid);
    VEC_FREE(&sleeps->ended);
}
