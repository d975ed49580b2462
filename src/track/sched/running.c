#include "track/sched/running.h"

#include "base/invariant.h"
#include "track/threads/kernel_threads.h"

void running_vacate_cpu(struct sched *sched, const struct task *task, nanos time)
{
    struct cpu *cpu = cpus_find(&sched->cpus, task->open.cpu);
    if (cpu && cpu->current == task)
        cpus_end_slice(&sched->cpus, cpu, time);
}

void running_mark_unknown(struct sched *sched, struct task *task, nanos time)
{
    INVARIANT(task->started && !task->stated);
    time = MAX(time, task->open.start);
    running_vacate_cpu(sched, task, time);
    waits_abandon(sched->sleeps->waits, task);
    if (task->open.state != STATE_UNKNOWN)
        thread_track_change(sched->tracks, task, STATE_UNKNOWN, time);
}

void running_mark_unknown_since_seen(struct sched *sched, struct task *task)
{
    running_mark_unknown(sched, task, task->open.state == STATE_RUNNING ? task->last_seen : 0);
}

static bool has_new_losses(const struct sched *sched, const struct task *task)
{
    return task->sched->losses_seen < sched->losses.count;
}

void running_apply_losses(struct sched *sched, struct task *task)
{
    const bool is_off_cpu = task->started && task->open.state != STATE_RUNNING;
    if (has_new_losses(sched, task) && is_off_cpu)
        running_mark_unknown(sched, task, sched->losses.items[task->sched->losses_seen]);
    task->sched->losses_seen = (uint32_t)sched->losses.count;
}

void running_on_lost(struct sched *sched, const struct event *event)
{
    struct cpu *cpu = cpus_find(&sched->cpus, event->cpu);
    if (!cpu)
        return;
    const bool precedes_cpus_events = !cpu->seen && event->lost.until <= sched->now;
    if (precedes_cpus_events)
        return;
    VEC_PUSH(&sched->losses, sched->now);
    sockets_on_loss(sched->sockets, sched->now, event->lost.until);
    const nanos newly_lost = event->lost.until - MAX(sched->lost_until, sched->now);
    sched->trace->counters[COUNTER_LOST_TIME] += MAX(newly_lost, 0);
    sched->lost_until = MAX(sched->lost_until, event->lost.until);
    if (cpu->current)
        running_mark_unknown(sched, cpu->current, sched->now);
    if (cpu->seen)
        cpus_end_slice(&sched->cpus, cpu, sched->now);
}

struct task *running_mention(struct sched *sched, int32_t tid, name_id name)
{
    if (tid <= TID_IDLE)
        return NULL;
    struct task *task = tasks_find(sched->tasks, tid);
    if (!task)
        task = sched_add_task(sched, tid);
    if (name)
        tasks_set_name(sched->tasks, task, name);
    running_apply_losses(sched, task);
    return task;
}

void running_start(struct sched *sched, struct task *task, uint16_t cpu)
{
    thread_track_change(sched->tracks, task, STATE_RUNNING, sched->now);
    task->open.cpu = cpu;
    task->sched->left_by_tracepoint = false;
    task->last_seen = sched->now;
    sleeps_on_switch_in(task);
}

/* Whoever was believed to be on the CPU left it unseen. */
static void note_missed_switch(struct sched *sched, struct cpu *cpu)
{
    sched->missed_switches += cpu->known;
    if (cpu->current)
        running_mark_unknown_since_seen(sched, cpu->current);
    else
        cpu->known = false;
}

static void observe_idle(struct sched *sched, struct cpu *cpu)
{
    if (!cpu || cpu_is_idle(cpu))
        return;
    note_missed_switch(sched, cpu);
    cpus_begin_slice(&sched->cpus, cpu, NULL, sched->now);
}

void running_observe(struct sched *sched, struct task *task, uint16_t number)
{
    struct cpu *cpu = cpus_find(&sched->cpus, number);
    if (!task) {
        observe_idle(sched, cpu);
        return;
    }
    task->sched->had_event = true;
    const bool is_in_place = !cpu || task->open.cpu == number;
    if (task_is(task, STATE_RUNNING) && is_in_place) {
        INVARIANT(!cpu || cpu->current == task);
        task->last_seen = sched->now;
        return;
    }
    if (cpu)
        note_missed_switch(sched, cpu);
    if (task->started)
        running_mark_unknown_since_seen(sched, task);
    running_start(sched, task, number);
    cpus_begin_slice(&sched->cpus, cpu, task, sched->now);
}

/* Most events are of the task that is known to be on their CPU, and say nothing new about it. */
static bool says_nothing_new(const struct sched *sched, const struct task *current,
                             const struct event *event)
{
    const struct sched_task *known = current->sched;
    const bool has_same_ids =
        known->confirmed_tid == event->tid && known->confirmed_pid == event->pid;
    return event->tid > TID_IDLE && has_same_ids && !has_new_losses(sched, current);
}

static struct task *identify_task(struct sched *sched, const struct event *event)
{
    struct task *task = running_mention(sched, event->tid, 0);
    running_observe(sched, task, event->cpu);
    if (!task)
        return NULL;
    if (!tasks_thread(sched->tasks, task)->name)
        tasks_set_name(sched->tasks, task, event->name);
    if (event->pid > 0)
        tasks_note_pid(sched->tasks, task, event->pid);
    if (tasks_thread(sched->tasks, task)->name) {
        task->sched->confirmed_tid = event->tid;
        task->sched->confirmed_pid = event->pid;
    }
    return task;
}

struct task *running_enter_event(struct sched *sched, const struct event *event)
{
    struct task *current = event->cpu < CPU_LIMIT ? sched->cpus.all[event->cpu].current : NULL;
    const bool is_confirmed = current && says_nothing_new(sched, current, event);
    if (!is_confirmed && event->tid != TID_UNKNOWN)
        return identify_task(sched, event);
    if (current)
        current->last_seen = sched->now;
    return current;
}

void running_note_site(struct sched *sched, struct task *task, stack_id stack)
{
    if (!task || !stack)
        return;
    const stack_id site = stack_hints_of(sched->stack_hints, sched->trace, stack).site;
    kernel_threads_note_stack(sched->trace, task, stack, site);
    if (site)
        sleeps_note_site(sched->sleeps, task, site, sched->now);
}
