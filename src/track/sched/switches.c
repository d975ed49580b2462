#include "track/sched/switches.h"

#include "base/invariant.h"
#include "track/sched/lifecycle.h"
#include "track/sched/runnable.h"
#include "track/sched/running.h"

/* A thread that leaves a CPU this shortly before another takes it made way for that one. Without
 * root, nothing else names the rivals of xz, zstd and git. */
#define HAND_OVER_MAX (50 * MICROSECOND)

/* Only the kernel's threads go idle, and a preempted thread gives way to another. */
static enum leaving leaving_of(const struct sched *sched, const struct event *event,
                               const struct task *task)
{
    if (event->sched_switch.leaving != LEAVING_RUNNABLE_OR_IDLE)
        return event->sched_switch.leaving;
    const bool idle =
        tasks_thread(sched->tasks, task)->in_kernel || event->sched_switch.next.tid == TID_IDLE;
    return idle ? LEAVING_ASLEEP : LEAVING_RUNNABLE;
}

static bool leaves_for_good(const struct task *task, enum leaving leaving)
{
    if (leaving == LEAVING_DEAD_OR_IDLE)
        return task->exiting;
    return leaving == LEAVING_DEAD || leaving == LEAVING_ZOMBIE;
}

static void switch_out(struct sched *sched, const struct event *event, struct task *task,
                       const struct task *next)
{
    const enum leaving leaving = leaving_of(sched, event, task);
    const int32_t next_tid = event->sched_switch.next.tid;
    INVARIANT(task_is(task, STATE_RUNNING));
    sleeps_on_switch_out(sched->sleeps, task);
    runnable_before_switch_out(sched, task);
    if (event->cpu >= CPU_LIMIT)
        running_vacate_cpu(sched, task, sched->now);
    task->sched->left_by_tracepoint = next_tid != TID_UNKNOWN;
    task->sched->left_for_idle = leaving == LEAVING_RUNNABLE && next_tid == TID_IDLE;
    if (leaves_for_good(task, leaving)) {
        if (leaving == LEAVING_ZOMBIE)
            tasks_note_zombie(sched->tasks, task);
        lifecycle_exit(sched, task, sched->now);
    } else if (sched_is_losing_events(sched)) {
        running_mark_unknown(sched, task, sched->now);
    } else if (leaving == LEAVING_RUNNABLE) {
        thread_track_change(sched->tracks, task, STATE_PREEMPTED, sched->now);
        task->open.rival = next ? next->id : 0;
        task->open.cpu = event->cpu;
    } else {
        sleeps_begin(sched->sleeps, task, leaving, event->stack, sched->now);
    }
}

static void switch_in(struct sched *sched, const struct event *event, struct task *task,
                      const struct task *prev)
{
    if (!task->started) /* sched_wakeup_new was not traced */
        lifecycle_start_created(sched, task, task->last_seen);
    else if (task->open.state == STATE_RUNNING)
        running_mark_unknown_since_seen(sched, task);
    else if (task->open.state == STATE_WAITING)
        sleeps_end_unseen(sched->sleeps, task, sched->now);

    if (task->open.state != STATE_UNKNOWN)
        runnable_before_end(sched, task, event->cpu, prev);
    running_start(sched, task, event->cpu);
}

static struct task *mention_scheduled(struct sched *sched, const struct task_ref *ref)
{
    struct task *task = running_mention(sched, ref->tid, ref->name);
    if (task)
        tasks_thread(sched->tasks, task)->priority = ref->priority;
    return task;
}

/* The thread that has just left the CPU for `task`, or NULL. */
static struct task *predecessor_of(const struct sched *sched, const struct cpu *cpu,
                                   const struct task *task)
{
    if (!cpu || cpu->left == task)
        return NULL;
    return sched->now - cpu->since < HAND_OVER_MAX ? cpu->left : NULL;
}

/* A thread says that it has a CPU, and nothing says who had it before. */
static void on_arrival(struct sched *sched, const struct event *event)
{
    const struct task_ref *next = &event->sched_switch.next;
    struct task *task = running_mention(sched, next->tid, next->name);
    struct cpu *cpu = cpus_find(&sched->cpus, event->cpu);
    if (!task)
        return;
    const bool is_there_already = cpu ? cpu->current == task : task_is(task, STATE_RUNNING);
    if (is_there_already)
        return;
    sched->missed_switches += task->sched->left_by_tracepoint;
    task->sched->had_event = true;
    if (event->pid > 0)
        tasks_note_pid(sched->tasks, task, event->pid);
    if (cpu && cpu->current)
        running_mark_unknown_since_seen(sched, cpu->current);
    struct task *prev = predecessor_of(sched, cpu, task);
    if (prev && prev->open.state == STATE_PREEMPTED && !prev->open.rival)
        prev->open.rival = task->id;
    if (!task->started && !tasks_was_born_in_trace(sched->tasks, task))
        task->last_seen = sched->now;
    switch_in(sched, event, task, prev);
    cpus_begin_slice(&sched->cpus, cpu, task, sched->now);
}

static void on_switch(struct sched *sched, const struct event *event)
{
    const struct task_ref *from = &event->sched_switch.prev;
    const struct task_ref *to = &event->sched_switch.next;
    const bool tells_both_sides = to->tid != TID_UNKNOWN;
    struct cpu *cpu = cpus_find(&sched->cpus, event->cpu);
    sched->trace->counters[COUNTER_SWITCHES]++;
    struct task *prev = tells_both_sides ? mention_scheduled(sched, from)
                                         : running_mention(sched, from->tid, from->name);
    running_observe(sched, prev, event->cpu);
    if (from->tid == to->tid)
        return;
    struct task *next = mention_scheduled(sched, to);
    if (prev) {
        if (event->pid > 0 && event->tid == from->tid)
            tasks_note_pid(sched->tasks, prev, event->pid);
        running_note_site(sched, prev, event->stack);
        switch_out(sched, event, prev, next);
    }
    if (next)
        switch_in(sched, event, next, prev);
    if (tells_both_sides) {
        cpus_begin_slice(&sched->cpus, cpu, next, sched->now);
    } else if (cpu) {
        cpus_end_slice(&sched->cpus, cpu, sched->now);
        cpu->left = prev;
    }
}

/* perf may record each switch twice: as the tracepoint, and then as a record of its own. */
static bool repeats_switch_out(const struct sched *sched, const struct event *event)
{
    if (event->sched_switch.next.tid != TID_UNKNOWN)
        return false;
    const struct task *task = tasks_find_last(sched->tasks, event->sched_switch.prev.tid);
    return task && task->sched->left_by_tracepoint;
}

/* A compact Perfetto trace never names who leaves, so a CPU's first switch has only one side. */
static void on_switch_from_untold(struct sched *sched, const struct event *event)
{
    sched->trace->counters[COUNTER_SWITCHES]++;
    if (event->sched_switch.next.tid == TID_IDLE)
        running_observe(sched, NULL, event->cpu);
    else
        on_arrival(sched, event);
}

void switches_take(struct sched *sched, const struct event *event)
{
    if (event->sched_switch.prev_is_untold)
        on_switch_from_untold(sched, event);
    else if (event->sched_switch.prev.tid == TID_UNKNOWN)
        on_arrival(sched, event);
    else if (!repeats_switch_out(sched, event))
        on_switch(sched, event);
}

static bool may_infer(const struct sched *sched, const struct event *event)
{
    return event->cpu < CPU_LIMIT && trace_saw(sched->trace, CAPABILITY_WAKERS) &&
           !sched_is_losing_events(sched);
}

void switches_infer_from_return(struct sched *sched, const struct event *event)
{
    if (!may_infer(sched, event))
        return;
    const struct task *current = sched->cpus.all[event->cpu].current;
    if (current && current->sched->confirmed_tid == event->tid)
        return;
    const struct task *task = running_mention(sched, event->tid, 0);
    const bool was_asleep = task && (task_is(task, STATE_WOKEN) || task_is(task, STATE_WAITING));
    if (!was_asleep || task->call.name != event->call.name)
        return;
    struct event arrival = *event;
    event_make_half_switch(&arrival, true, LEAVING_RUNNABLE);
    on_arrival(sched, &arrival);
}

void switches_infer_from_sample(struct sched *sched, struct task *task, const struct event *event)
{
    if (!may_infer(sched, event) || tasks_thread(sched->tasks, task)->exited)
        return;
    running_apply_losses(sched, task);
    running_observe(sched, task, event->cpu);
}
