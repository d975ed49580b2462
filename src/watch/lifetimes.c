#include "watch/lifetimes.h"

#include "record/proc/proc.h"

struct lifetime {
    nanos start; /* 0 if it is older than the recording */
    nanos end;   /* NANOS_MAX while it lives */
    int32_t tid, pid, creator;
    name_id name, arguments, works_on, cgroup;
    uint32_t cpus, quota_cpus;
};

static struct lifetime *find(const struct lifetimes *lifetimes, int32_t tid)
{
    const uint32_t number = map_get(&lifetimes->by_tid, 0, (uint64_t)tid);
    return number ? &lifetimes->all.items[number - 1] : NULL;
}

/* A round's events are in no order, so any of them may be the first to mention a thread. */
static struct lifetime *find_or_add(struct lifetimes *lifetimes, int32_t tid, nanos time)
{
    struct lifetime *known = find(lifetimes, tid);
    /* /proc shows a thread for a moment after its exit. Any later, the tid has a new owner. */
    if (known && time - SECOND < known->end)
        return known;
    VEC_PUSH(&lifetimes->all, (struct lifetime){.end = NANOS_MAX, .tid = tid});
    map_put(&lifetimes->by_tid, 0, (uint64_t)tid, (uint32_t)lifetimes->all.count);
    return VEC_LAST(&lifetimes->all);
}

static void note_fork(struct lifetimes *lifetimes, const struct event *event)
{
    const struct lifetime *parent = find(lifetimes, event->tid);
    const int32_t tid = event->task.ref.tid;
    const int32_t pid = event->task.fork == FORK_PROCESS            ? tid
                        : event->task.fork == FORK_THREAD && parent ? parent->pid
                                                                    : 0;
    struct lifetime *child = find_or_add(lifetimes, tid, event->time);
    child->start = event->time;
    child->creator = event->tid;
    child->pid = child->pid ? child->pid : pid;
}

void lifetimes_note(struct lifetimes *lifetimes, const struct event *event)
{
    if (event->kind == EVENT_FORK) {
        note_fork(lifetimes, event);
    } else if (event->kind == EVENT_EXIT) {
        find_or_add(lifetimes, event->tid, event->time)->end = event->time;
    } else if (event->kind == EVENT_THREAD && event->pid > 0 && !event->task.neighbour) {
        struct lifetime *thread = find_or_add(lifetimes, event->tid, event->time);
        thread->pid = event->pid;
        thread->name = event->task.ref.name ? event->task.ref.name : thread->name;
        thread->creator = thread->creator ? thread->creator : event->task.creator;
    } else if (event->kind == EVENT_PROCESS && event->process.arguments) {
        struct lifetime *leader = find_or_add(lifetimes, event->tid, event->time);
        leader->arguments = event->process.arguments;
        leader->cgroup = event->process.cgroup;
        leader->cpus = event->process.cpus;
        leader->quota_cpus = event->process.quota_cpus;
        leader->works_on = event->process.works_on;
    }
}

void lifetimes_forget(struct lifetimes *lifetimes, nanos time)
{
    const nanos now = nanos_now();
    size_t kept = 0;
    map_free(&lifetimes->by_tid);
    VEC_EACH (thread, &lifetimes->all) {
        /* Its exit may have been among events that were lost. */
        if (thread->end == NANOS_MAX && !proc_is_alive(thread->tid))
            thread->end = now;
        if (thread->end < time)
            continue;
        lifetimes->all.items[kept++] = *thread;
        map_put(&lifetimes->by_tid, 0, (uint64_t)lifetimes->all.items[kept - 1].tid,
                (uint32_t)kept);
    }
    lifetimes->all.count = kept;
}

static void describe(const struct lifetime *thread, nanos time, struct events *events)
{
    struct event *event = events_add(events, EVENT_THREAD, time, thread->tid);
    event->pid = thread->pid;
    event->task.ref.name = thread->name;
    event->task.creator = thread->tid == thread->pid ? thread->creator : 0;
    if (!thread->arguments)
        return;
    event = events_add(events, EVENT_PROCESS, time, thread->tid);
    event->process.arguments = thread->arguments;
    event->process.cgroup = thread->cgroup;
    event->process.cpus = thread->cpus;
    event->process.quota_cpus = thread->quota_cpus;
    event->process.works_on = thread->works_on;
}

void lifetimes_add_missing(const struct lifetimes *lifetimes, nanos time, struct events *events)
{
    struct map described = {0};
    VEC_EACH (event, events)
        if (event->kind == EVENT_THREAD && event->pid > 0)
            map_put(&described, 0, (uint64_t)event->tid, 1);
    VEC_EACH (thread, &lifetimes->all)
        if (thread->pid && thread->start < time && thread->end >= time &&
            !map_get(&described, 0, (uint64_t)thread->tid))
            describe(thread, time, events);
    map_free(&described);
}

void lifetimes_free(struct lifetimes *lifetimes)
{
    VEC_FREE(&lifetimes->all);
    map_free(&lifetimes->by_tid);
}
