#include "track/sched/switches.h"

#include "base/invariant.h"
#include "track/sched/lifecycle.h"
#include "track/sched/runnable.h"
#include "track/sched/running.h"

/* A thread that leaves a CPU this shortly before another takes it made way for that one. */
#define HAND_OVER_MAX (50 * MICROSECOND)
/* A wake-up that races with a switch-out comes this shortly before it. An earlier one found the
 * thread awake after all, and says nothing of its next wait. */
#define WAKE_RACE_MAX MILLISECOND

static void begin_wait(struct tracker *tracker, struct task *task, enum leaving leaving,
                       stack_id stack)
{
    struct stack_hint stack_hint = stack_hints_of(&tracker->stack_hints, tracker->trace, stack);
    if (task->intent.open && task->intent.stack) {
        stack = stacks_graft_kernel(&tracker->trace->stacks, task->intent.stack, stack);
        stack_hint.site = stack_hints_of(&tracker->stack_hints, tracker->trace, stack).site;
    }
    task->woken_early &= tracker->now - task->woken_early_at <= WAKE_RACE_MAX;
    if (leaving == LEAVING_ASLEEP) {
        waits_before_sleep(task);
        stack = managed_before_wait(&tracker->annotations.managed, task, stack, &stack_hint);
    }
    releases_before_sleep(&tracker->annotations.releases, task);
    waits_begin(&tracker->waits, task, leaving, stack, stack_hint, tracker->now);
}

/* Only the kernel's threads go idle, and a preempted thread gives way to another. */
static enum leaving leaving_of(const struct tracker *tracker, const struct event *event,
                               const struct task *task)
{
    if (event->sched_switch.leaving != LEAVING_RUNNABLE_OR_IDLE)
        return event->sched_switch.leaving;
    const bool idle =
        tasks_thread(&tracker->tasks, task)->in_kernel || event->sched_switch.next.tid == TID_IDLE;
    return idle ? LEAVING_ASLEEP : LEAVING_RUNNABLE;
}

static void switch_out(struct tracker *tracker, const struct event *event, struct task *task,
                       const struct task *next)
{
    const enum leaving leaving = leaving_of(tracker, event, task);
    INVARIANT(task->started && task->open.state == STATE_RUNNING);
    task->awaiting_wake = false;
    task->left_by_tracepoint = event->sched_switch.next.tid != TID_UNKNOWN;
    thread_track_send_held(&tracker->tracks, task);
    runnable_before_switch_out(tracker, task);
    task->left_for_idle = leaving == LEAVING_RUNNABLE && event->sched_switch.next.tid == TID_IDLE;
    if (leaving == LEAVING_DEAD || leaving == LEAVING_ZOMBIE ||
        (leaving == LEAVING_DEAD_OR_IDLE && task->exiting)) {
        if (leaving == LEAVING_ZOMBIE)
            tasks_note_leader(&tracker->tasks, task, false);
        lifecycle_end(tracker, task, tracker->now);
        tasks_thread(&tracker->tasks, task)->exited = true;
    } else if (tracker->now < tracker->blind_until) {
        running_mark_unknown(tracker, task, tracker->now);
    } else if (leaving == LEAVING_RUNNABLE) {
        thread_track_change(&tracker->tracks, task, STATE_PREEMPTED, tracker->now);
        task->open.rival = next ? next->id : 0;
        task->open.cpu = event->cpu;
    } else {
        begin_wait(tracker, task, leaving, event->stack);
    }
}

static void switch_in(struct tracker *tracker, const struct event *event, struct task *task,
                      const struct task *prev)
{
    if (!task->started) /* sched_wakeup_new was not traced */
        lifecycle_start_created(tracker, task, task->last_seen);
    else if (task->open.state == STATE_RUNNING)
        running_mark_unknown_since_seen(tracker, task);
    else if (task->open.state == STATE_WAITING && task->woken_early)
        thread_track_correct(task, STATE_WOKEN);
    else if (task->open.state == STATE_WAITING)
        releases_end_wait(&tracker->annotations.releases, task, tracker->now);

    if (task->open.state != STATE_UNKNOWN)
        runnable_before_end(tracker, task, event->cpu, prev);
    running_start(tracker, task, event->cpu);
}

static struct task *mention_scheduled(struct tracker *tracker, const struct task_ref *ref)
{
    struct task *task = running_mention(tracker, ref->tid, ref->name);
    if (task)
        tasks_thread(&tracker->tasks, task)->priority = ref->priority;
    return task;
}

/* A thread says that it has a CPU, and nothing says who had it before. */
static void on_arrival(struct tracker *tracker, const struct event *event)
{
    struct task *task =
        running_mention(tracker, event->sched_switch.next.tid, event->sched_switch.next.name);
    struct cpu *cpu = cpus_find(&tracker->cpus, event->cpu);
    if (!task || (cpu ? cpu->current == task : task->started && task->open.state == STATE_RUNNING))
        return;
    tracker->missed_switches += task->left_by_tracepoint;
    task->had_event = true;
    if (event->pid > 0)
        tasks_note_pid(&tracker->tasks, task, event->pid);
    if (cpu && cpu->current)
        running_mark_unknown_since_seen(tracker, cpu->current);
    struct task *prev =
        cpu && tracker->now - cpu->since < HAND_OVER_MAX && cpu->left != task ? cpu->left : NULL;
    if (prev && prev->open.state == STATE_PREEMPTED && !prev->open.rival)
        prev->open.rival = task->id;
    const struct thread *thread = tasks_thread(&tracker->tasks, task);
    if (!task->started && (!thread->creator || thread->inherited))
        task->last_seen = tracker->now;
    switch_in(tracker, event, task, prev);
    cpus_begin_slice(&tracker->cpus, cpu, task, tracker->now);
}

static void on_switch(struct tracker *tracker, const struct event *event)
{
    tracker->trace->counters[COUNTER_SWITCHES]++;
    struct cpu *cpu = cpus_find(&tracker->cpus, event->cpu);
    const bool half = event->sched_switch.next.tid == TID_UNKNOWN;
    struct task *prev =
        half ? running_mention(tracker, event->sched_switch.prev.tid, event->sched_switch.prev.name)
             : mention_scheduled(tracker, &event->sched_switch.prev);
    running_observe(tracker, prev, event->cpu);
    if (event->sched_switch.prev.tid == event->sched_switch.next.tid)
        return;
    struct task *next = mention_scheduled(tracker, &event->sched_switch.next);
    if (prev) {
        if (event->pid > 0 && event->tid == event->sched_switch.prev.tid)
            tasks_note_pid(&tracker->tasks, prev, event->pid);
        running_note_site(tracker, prev, event->stack);
        switch_out(tracker, event, prev, next);
    }
    if (next)
        switch_in(tracker, event, next, prev);
    if (!half) {
        cpus_begin_slice(&tracker->cpus, cpu, next, tracker->now);
    } else if (cpu) {
        cpus_end_slice(&tracker->cpus, cpu, tracker->now);
        cpu->left = prev;
    }
}

/* perf may record each switch twice: as the tracepoint, and then as a record of its own. */
static bool repeats_switch_out(const struct tracker *tracker, const struct event *event)
{
    if (event->sched_switch.next.tid != TID_UNKNOWN)
        return false;
    const struct task *task = tasks_find_last(&tracker->tasks, event->sched_switch.prev.tid);
    return task && task->left_by_tracepoint;
}

void switches_take(struct tracker *tracker, const struct event *event)
{
    if (event->sched_switch.prev.tid == TID_UNKNOWN)
        on_arrival(tracker, event);
    else if (!repeats_switch_out(tracker, event))
        on_switch(tracker, event);
}
