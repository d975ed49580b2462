#include "record/proc/proc_watch.h"

#include <sched.h>
#include <string.h>
#include <unistd.h>

#include "record/proc/proc.h"

/* Most waits that are younger than this end before their stack could be read. */
#define SLEEP_AGE_MIN (2 * MILLISECOND)
/* What a round may spend on reading stacks: a twentieth of its length, or about twenty stacks. */
#define STACK_TIME_MAX MILLISECOND
/* A busy program has short waits without end, and its switches give a fair sample of their stacks.
 * So those that are younger than this share a smaller allowance. */
#define LONG_SLEEP_MIN (20 * MILLISECOND)
#define SHORT_SLEEP_TERMS ((struct allowance_terms){.share = 500, .burst = 5 * MILLISECOND})
/* So do the longer ones, where the recording has a budget. */
#define LONG_SLEEP_TERMS ((struct allowance_terms){.share = 100, .burst = 50 * MILLISECOND})
/* Of many threads, a round checks that one in this many still lives. */
#define CHECKED_PARTS 256
/* What it may spend on finding out who new threads are. The rest wait for the next round. */
#define LOOK_UP_TIME_MAX (2 * MILLISECOND)

/* A round's events are in no order, so each time here is the latest of its kind. */
struct watched_thread {
    int32_t tid;
    int32_t pid; /* 0 until it has been looked up */
    bool member; /* of the program that is being recorded */
    bool dead;
    nanos first_seen;
    nanos slept_at, ran_at, stack_at;
    name_id cgroup, process_name; /* of a neighbour */
    bool has_affinity;
    struct affinity affinity;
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
        if (event->stack && (event->kind == EVENT_FOUND || !watch->lacks_calls))
            thread->stack_at = MAX(thread->stack_at, event->time);
    }
}

static void add_neighbour(const struct watched_thread *thread, nanos time, struct events *out)
{
    /* The main thread names the process, and may never run. */
    const int32_t tids[] = {thread->pid, thread->tid};
    for (size_t i = 0; i < COUNT_OF(tids); i++) {
        struct event *event = events_add(out, EVENT_THREAD, time, tids[i]);
        event->pid = thread->pid;
        event->task.neighbour = true;
        event->task.ref.name = tids[i] == thread->tid ? 0 : thread->process_name;
    }
    events_add(out, EVENT_PROCESS, time, thread->pid)->process.cgroup = thread->cgroup;
}

static void look_up(struct proc_watch *watch, struct watched_thread *thread, nanos time,
                    struct events *out)
{
    struct proc_snapshot *snapshot = watch->snapshot;
    thread->pid = proc_status_number(thread->tid, "Tgid");
    thread->dead |= !thread->pid;
    if (thread->dead)
        return;
    thread->member =
        thread->pid != getpid() &&
        spaces_descends(&snapshot->symbols->spaces, (struct space){thread->pid, nanos_now()});
    if (thread->member)
        return;
    struct proc_text name;
    proc_read(&name, "/proc/%d/comm", thread->pid);
    thread->process_name = names_add(&snapshot->trace->names, name.text, MAX(name.length, 1) - 1);
    thread->cgroup = cgroups_path_of_process(&snapshot->cgroups, thread->pid);
    add_neighbour(thread, time, out);
}

static void look_up_new(struct proc_watch *watch, nanos since, nanos until, struct events *out)
{
    const nanos deadline = nanos_now() + LOOK_UP_TIME_MAX;
    /* Only forks before `until` have been read, and they tell who belongs to the program. */
    VEC_EACH (thread, &watch->threads) {
        const bool is_new = !thread->pid && !thread->dead;
        if (is_new && thread->first_seen < until && nanos_now() < deadline)
            look_up(watch, thread, MAX(thread->first_seen, since), out);
    }
}

/* A process may move to another cgroup at any time. One a round is looked at, and only a move is
 * worth reading the limits for. Limits that change in place are seen when the accounts are taken.
 */
static void place_next(struct proc_watch *watch, struct events *out)
{
    for (size_t left = watch->threads.count; left > 0; left--) {
        watch->next_to_place = (watch->next_to_place + 1) % watch->threads.count;
        struct watched_thread *thread = &watch->threads.items[watch->next_to_place];
        if (!thread->member)
            continue;
        const uint32_t hash = (uint32_t)cgroups_hash_of_process(thread->pid) | 1;
        if (hash != map_get(&watch->cgroup_hashes, 0, (uint64_t)thread->pid))
            proc_snapshot_describe(watch->snapshot, thread->pid, nanos_now(), out);
        map_put(&watch->cgroup_hashes, 0, (uint64_t)thread->pid, hash);
        return;
    }
}

/* A change came at some time in the round. Until its end, only the CPUs of both masks are sure. */
static void read_affinity(struct watched_thread *thread, nanos since, nanos until,
                          struct events *out)
{
    cpu_set_t cpus[CPU_LIMIT / CPU_SETSIZE];
    struct affinity now;
    if (sched_getaffinity(thread->tid, sizeof cpus, cpus) != 0)
        return;
    memcpy(&now, cpus, sizeof now);
    if (thread->has_affinity && memcmp(&now, &thread->affinity, sizeof now) == 0)
        return;
    struct affinity both = now;
    for (size_t i = 0; thread->has_affinity && i < COUNT_OF(both.words); i++)
        both.words[i] &= thread->affinity.words[i];
    events_add(out, EVENT_AFFINITY, MAX(since, thread->first_seen), thread->tid)->affinity = both;
    events_add(out, EVENT_AFFINITY, until, thread->tid)->affinity = now;
    thread->affinity = now;
    thread->has_affinity = true;
}

/* Where detail is left out, a thread's last switch is not seen, so each is asked after in turn. */
static void forget_dead(struct proc_watch *watch)
{
    for (size_t turn = 0; watch->has_budget && turn < watch->threads.count / CHECKED_PARTS;
         turn++) {
        if (++watch->next_to_check >= watch->threads.count)
            watch->next_to_check = 0;
        struct watched_thread *thread = &watch->threads.items[watch->next_to_check];
        thread->dead |= !proc_is_alive(thread->tid);
    }
    for (size_t i = watch->threads.count; i-- > 0;) {
        struct watched_thread *thread = &watch->threads.items[i];
        if (!thread->dead)
            continue;
        map_remove(&watch->by_tid, 0, (uint64_t)thread->tid);
        map_remove(&watch->cgroup_hashes, 0, (uint64_t)thread->tid);
        *thread = watch->threads.items[--watch->threads.count];
        if (i < watch->threads.count)
            map_put(&watch->by_tid, 0, (uint64_t)thread->tid, (uint32_t)i + 1);
    }
}

static struct watched_thread *longest_without_stack(struct proc_watch *watch, nanos now)
{
    struct watched_thread *longest = NULL;
    nanos earliest = now - SLEEP_AGE_MIN;
    VEC_EACH (thread, &watch->threads) {
        const bool sleeps_without_stack = thread->slept_at > MAX(thread->ran_at, thread->stack_at);
        if (thread->member && sleeps_without_stack && thread->slept_at < earliest) {
            longest = thread;
            earliest = thread->slept_at;
        }
    }
    return longest;
}

static void read_stacks(struct proc_watch *watch, nanos until, struct events *out)
{
    const nanos deadline = nanos_now() + STACK_TIME_MAX;
    for (nanos now; (now = nanos_now()) < deadline;) {
        struct watched_thread *thread = longest_without_stack(watch, until);
        const bool is_short = thread && until - thread->slept_at < LONG_SLEEP_MIN;
        struct allowance *allowance = is_short ? &watch->short_sleeps : &watch->long_sleeps;
        if (!thread || allowance_is_spent(*allowance, now))
            return;
        proc_snapshot_find_thread(watch->snapshot, thread->pid, thread->tid, true, out);
        thread->stack_at = thread->slept_at; /* One try is all that a sleep gets. */
        /* A reading that took longer than a round allows was itself kept waiting. */
        if (is_short || watch->has_budget)
            allowance_charge(allowance, is_short ? SHORT_SLEEP_TERMS : LONG_SLEEP_TERMS, now,
                             MIN(nanos_now() - now, STACK_TIME_MAX));
    }
}

void proc_watch_resume(struct proc_watch *watch, nanos time)
{
    VEC_EACH (thread, &watch->threads)
        thread->slept_at = time;
}

void proc_watch_round(struct proc_watch *watch, nanos since, nanos until, struct events *events)
{
    VEC_EACH (event, events)
        note_event(watch, event);
    if (watch->is_quiet) {
        cgroups_report(&watch->snapshot->cgroups, events);
        return;
    }
    look_up_new(watch, since, until, events);
    forget_dead(watch);
    if (watch->reads_stacks)
        read_stacks(watch, until, events);
    VEC_EACH (thread, &watch->threads)
        if (thread->member && thread->ran_at >= MIN(since, watch->looked_at))
            read_affinity(thread, since, until, events);
    watch->looked_at = until;
    mapped_files_name(&watch->mapped_files, &watch->snapshot->trace->names, events);
    place_next(watch, events);
    cgroups_report(&watch->snapshot->cgroups, events);
    steal_report(&watch->steal, events);
}

void proc_watch_admit(struct proc_watch *watch, int32_t pid)
{
    VEC_EACH (thread, &watch->threads)
        thread->member |= thread->pid == pid;
}

void proc_watch_repeat(const struct proc_watch *watch, nanos since, struct events *out)
{
    VEC_EACH (thread, &watch->threads) {
        if (thread->pid && !thread->member)
            add_neighbour(thread, since, out);
        if (thread->has_affinity)
            events_add(out, EVENT_AFFINITY, since, thread->tid)->affinity = thread->affinity;
    }
}

void proc_watch_free(struct proc_watch *watch)
{
    VEC_FREE(&watch->threads);
    map_free(&watch->by_tid);
    map_free(&watch->cgroup_hashes);
    mapped_files_free(&watch->mapped_files);
    steal_free(&watch->steal);
}
