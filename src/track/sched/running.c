#include "track/sched/running.h"

#include "base/invariant.h"
#include "track/threads/kernel_threads.h"

void running_mark_unknown(struct tracker *tracker, struct task *task, nanos time)
{
    time = MAX(time, task->open.start);
    struct cpu *cpu = cpus_find(&tracker->cpus, task->open.cpu);
    if (task->open.state == STATE_RUNNING && cpu)
        cpus_end_slice(&tracker->cpus, cpu, time);
    waits_abandon(&tracker->waits, task);
    if (task->open.state != STATE_UNKNOWN)
        thread_track_change(&tracker->tracks, task, STATE_UNKNOWN, time);
    task->woken_early = false;
}

void running_mark_unknown_since_seen(struct tracker *tracker, struct task *task)
{
    running_mark_unknown(tracker, task, task->open.state == STATE_RUNNING ? task->last_seen : 0);
}

void running_apply_losses(struct tracker *tracker, struct task *task)
{
    if (task->losses_seen < tracker->losses.count && task->started &&
        task->open.state != STATE_RUNNING)
        running_mark_unknown(tracker, task, tracker->losses.items[task->losses_seen]);
    task->losses_seen = (uint32_t)tracker->losses.count;
}

void running_on_lost(struct tracker *tracker, const struct event *event)
{
    struct cpu *cpu = cpus_find(&tracker->cpus, event->cpu);
    if (!cpu || (!cpu->seen && event->lost.until <= tracker->now))
        return;
    VEC_PUSH(&tracker->losses, tracker->now);
    sockets_on_loss(tracker->sockets, tracker->now, event->lost.until);
    tracker->blind_until = MAX(tracker->blind_until, event->lost.until);
    if (cpu->current)
        running_mark_unknown(tracker, cpu->current, tracker->now);
    if (cpu->seen)
        cpus_end_slice(&tracker->cpus, cpu, tracker->now);
}

struct task *running_mention(struct tracker *tracker, int32_t tid, name_id name)
{
    if (tid <= TID_IDLE)
        return NULL;
    struct task *task = tasks_find(&tracker->tasks, tid);
    if (!task)
        task = tasks_add(&tracker->tasks, tid, tracker->now);
    if (name)
        tasks_set_name(&tracker->tasks, task, name);
    running_apply_losses(tracker, task);
    return task;
}

void running_start(struct tracker *tracker, struct task *task, uint16_t cpu)
{
    thread_track_change(&tracker->tracks, task, STATE_RUNNING, tracker->now);
    task->open.cpu = cpu;
    task->left_by_tracepoint = false;
    task->last_seen = tracker->now;
    task->woken_early = false;
}

void running_observe(struct tracker *tracker, struct task *task, uint16_t number)
{
    struct cpu *cpu = cpus_find(&tracker->cpus, number);
    if (task)
        task->had_event = true;
    if (task && task->started && task->open.state == STATE_RUNNING &&
        (!cpu || task->open.cpu == number)) {
        INVARIANT(!cpu || cpu->current == task);
        task->last_seen = tracker->now;
        return;
    }
    if (!task && (!cpu || (cpu->known && !cpu->current)))
        return;
    tracker->missed_switches += cpu && cpu->known;
    if (cpu && cpu->current)
        running_mark_unknown_since_seen(tracker, cpu->current);
    else if (cpu)
        cpu->known = false;
    if (task && task->started)
        running_mark_unknown_since_seen(tracker, task);
    if (task)
        running_start(tracker, task, number);
    cpus_begin_slice(&tracker->cpus, cpu, task, tracker->now);
}

/* Most events are of the task that is known to be on their CPU, and say nothing new about it. */
static struct task *confirm_current(struct tracker *tracker, const struct event *event)
{
    struct task *task = event->cpu < CPU_LIMIT ? tracker->cpus.all[event->cpu].current : NULL;
    if (!task || task->confirmed_tid != event->tid || task->confirmed_pid != event->pid ||
        task->losses_seen != tracker->losses.count)
        return NULL;
    task->last_seen = tracker->now;
    return task;
}

static struct task *find_task_of(struct tracker *tracker, const struct event *event)
{
    if (event->tid == TID_UNKNOWN) {
        struct task *task = event->cpu < CPU_LIMIT ? tracker->cpus.all[event->cpu].current : NULL;
        if (task)
            task->last_seen = tracker->now;
        return task;
    }
    struct task *task = running_mention(tracker, event->tid, 0);
    running_observe(tracker, task, event->cpu);
    if (task && !tasks_thread(&tracker->tasks, task)->name)
        tasks_set_name(&tracker->tasks, task, event->name);
    if (task && event->pid > 0)
        tasks_note_pid(&tracker->tasks, task, event->pid);
    if (task && tasks_thread(&tracker->tasks, task)->name) {
        task->confirmed_tid = event->tid;
        task->confirmed_pid = event->pid;
    }
    return task;
}

struct task *running_task_of(struct tracker *tracker, const struct event *event)
{
    struct task *task = event->tid > TID_IDLE ? confirm_current(tracker, event) : NULL;
    return task ? task : find_task_of(tracker, event);
}

void running_note_site(struct tracker *tracker, struct task *task, stack_id stack)
{
    if (!task || !stack)
        return;
    const stack_id site = stack_hints_of(&tracker->stack_hints, tracker->trace, stack).site;
    kernel_threads_note_stack(tracker->trace, task, stack, site);
    if (site)
        objects_note_site(&tracker->objects, task, site, tracker->now);
}
