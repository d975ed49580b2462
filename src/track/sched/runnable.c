#include "track/sched/runnable.h"

#include "base/invariant.h"
#include "track/sched/running.h"

/* The scheduler's ordinary delays, such as waking an idle CPU, are shorter than this. */
#define UNUSUAL_DELAY MILLISECOND
/* A move this soon after a wake-up only chooses the CPU: the thread has queued nowhere yet. */
#define PLACEMENT_MAX (50 * MICROSECOND)

/* Only the first part of a woken slice tells how the wait before it ended. */
static void cut(struct tracker *tracker, struct task *task, nanos time)
{
    const struct slice before = task->open;
    if (time <= before.start)
        return;
    thread_track_change(&tracker->tracks, task, (enum state)before.state, time);
    task->open.cpu = before.cpu;
    task->open.rival = before.rival;
    task->open.object = before.object;
}

/* Gives the reason to those parts of the open slice that lie in the stretches. */
static void mark(struct tracker *tracker, struct task *task, const struct stretches *stretches,
                 reason_id reason)
{
    const thread_id rival = task->open.rival;
    const bool has_rival = reasons_get(&tracker->trace->reasons, reason).kind != REASON_QUOTA;
    for (size_t i = 0; i < stretches_count(stretches); i++) {
        const struct stretch stretch = stretches_at(stretches, i);
        if (!nanos_overlap(stretch.start, stretch.end, task->open.start, tracker->now))
            continue;
        /* A remainder of microseconds is the switch itself, and not worth a slice. */
        if (stretch.start - task->open.start > PLACEMENT_MAX)
            cut(tracker, task, stretch.start);
        task->open.reason = reason;
        task->open.rival = has_rival ? rival : 0;
        if (tracker->now - stretch.end <= PLACEMENT_MAX)
            return;
        cut(tracker, task, stretch.end);
        task->open.rival = rival;
    }
}

static void mark_as(struct tracker *tracker, struct task *task, const struct stretches *stretches,
                    struct reason reason)
{
    mark(tracker, task, stretches, reasons_add(&tracker->trace->reasons, reason));
}

/* The scheduler takes a runnable thread off for the idle task only when it may not run. Once that
 * has been seen, the thread's other waits beside its idle CPU are put down to the same. */
static void explain_beside_idle_cpu(struct tracker *tracker, struct task *task,
                                    const struct stretches *idle, bool left_for_idle)
{
    struct reason quota = throttling_limit_of(&tracker->throttling, tracker->trace, task);
    task->was_throttled |= left_for_idle && !tasks_thread(&tracker->tasks, task)->in_kernel;
    /* Where the cgroup is known, its reports leave only the first and last waits unexplained. */
    if (task->was_throttled && (left_for_idle || !quota.kind)) {
        struct stretches whole = {0};
        const nanos end = stretches_at(idle, stretches_count(idle) - 1).end;
        stretches_add(&whole, (struct stretch){task->open.start, end}, 0);
        quota.kind = REASON_QUOTA;
        quota.inferred = true;
        mark_as(tracker, task, left_for_idle ? &whole : idle, quota);
    } else if (tracker->cpus.past[task->open.cpu].stolen_per_mille) {
        mark_as(tracker, task, idle, (struct reason){.kind = REASON_STEAL, .inferred = true});
    }
}

static bool may_run_on(const struct task *task, uint16_t cpu)
{
    return task->affinity.words[cpu / 64] >> cpu % 64 & 1;
}

static void explain_beside_busy_cpu(struct tracker *tracker, struct task *task)
{
    const struct stretch wait = {task->open.start, tracker->now};
    struct stretches best = cpus_interrupt_stretches(&tracker->cpus, task->open.cpu, tracker->now);
    if (stretches_overlap(&best, wait) >= UNUSUAL_DELAY) {
        mark_as(tracker, task, &best, (struct reason){.kind = REASON_INTERRUPTS});
        return;
    }
    nanos most = 0;
    for (uint16_t cpu = 0; task->has_affinity && cpu < AFFINITY_CPUS; cpu++) {
        if (cpu == task->open.cpu || !may_run_on(task, cpu) || !tracker->cpus.all[cpu].seen)
            continue;
        const struct stretches idle = cpus_idle_stretches(&tracker->cpus, cpu, tracker->now);
        if (stretches_overlap(&idle, wait) > most) {
            most = stretches_overlap(&idle, wait);
            best = idle;
        }
    }
    if (most >= UNUSUAL_DELAY)
        mark_as(tracker, task, &best, (struct reason){.kind = REASON_IDLE_CPU});
}

static void explain(struct tracker *tracker, struct task *task, bool left_for_idle)
{
    if (tracker->throttling.cgroups.count) {
        const struct throttled throttled =
            throttling_explain(&tracker->throttling, tracker->trace, task, tracker->now);
        if (throttled.when) {
            mark(tracker, task, throttled.when, throttled.reason);
            return;
        }
    }
    const struct stretch wait = {task->open.start, tracker->now};
    if (wait.end - wait.start < UNUSUAL_DELAY)
        return;
    const struct stretches idle = cpus_idle_stretches(&tracker->cpus, task->open.cpu, tracker->now);
    if (stretches_overlap(&idle, wait) >= UNUSUAL_DELAY)
        explain_beside_idle_cpu(tracker, task, &idle, left_for_idle);
    else
        explain_beside_busy_cpu(tracker, task);
}

/* A thread that was long in the queue of one CPU, and then runs on another, was moved at the end of
 * its wait as far as anything tells. */
static void stay_on_target_cpu(struct tracker *tracker, struct task *task, uint16_t cpu)
{
    const struct task *current = tracker->cpus.all[task->open.cpu].current;
    if (task->open.cpu != cpu && current && current != task &&
        tracker->now - task->open.start >= UNUSUAL_DELAY)
        task->open.rival = current->id;
}

/* A thread that takes over from the idle task was waking up only since the CPU went idle. */
static void cut_where_cpu_went_idle(struct tracker *tracker, struct task *task)
{
    const struct cpu *cpu = &tracker->cpus.all[task->open.cpu];
    const thread_id last = tracker->cpus.past[task->open.cpu].last_thread;
    if (task->open.state != STATE_WOKEN || task->open.rival || task->open.reason || !cpu->known ||
        cpu->current || cpu->since - task->open.start < UNUSUAL_DELAY || last == task->id)
        return;
    task->open.rival = last;
    cut(tracker, task, cpu->since);
    task->open.rival = 0;
}

void runnable_before_end(struct tracker *tracker, struct task *task, uint16_t cpu,
                         const struct task *rival)
{
    INVARIANT(task->open.state == STATE_WOKEN || task->open.state == STATE_PREEMPTED);
    const bool left_for_idle = task->left_for_idle && task->open.state == STATE_PREEMPTED;
    if (task->has_target_cpu && task->open.state == STATE_WOKEN)
        stay_on_target_cpu(tracker, task, cpu);
    task->left_for_idle = task->has_target_cpu = false;
    /* A preempted thread stays queued where it ran, and nothing but a move says otherwise. */
    if (!left_for_idle && !task->open.rival)
        task->open.cpu = cpu;
    if (!task->open.rival && task->open.cpu == cpu)
        task->open.rival = rival ? rival->id : 0;
    if (task->open.cpu >= CPU_LIMIT)
        return;
    explain(tracker, task, left_for_idle);
    cut_where_cpu_went_idle(tracker, task);
}

/* Only the share of a CPU that was stolen is known, and not when. It goes at the end of each run.
 */
static void carve_stolen_time(struct tracker *tracker, struct task *task)
{
    const uint16_t cpu = task->open.cpu;
    const struct cpu_past *past = &tracker->cpus.past[cpu];
    const nanos ran = tracker->now - MAX(task->open.start, past->stolen_since);
    const nanos stolen = ran / 1000 * past->stolen_per_mille;
    if (stolen <= 0)
        return;
    thread_track_change(&tracker->tracks, task, STATE_PREEMPTED, tracker->now - stolen);
    task->open.cpu = cpu;
    task->open.reason = reasons_add(&tracker->trace->reasons,
                                    (struct reason){.kind = REASON_STEAL, .inferred = true});
    thread_track_change(&tracker->tracks, task, STATE_RUNNING, tracker->now);
    task->open.cpu = cpu;
}

void runnable_before_switch_out(struct tracker *tracker, struct task *task)
{
    if (tracker->trace->counters[COUNTER_CAPTURE_LEVEL] == CAPTURE_IMPORTED ||
        task->open.cpu >= CPU_LIMIT)
        return;
    throttling_note_run(&tracker->throttling, tracker->trace, task, tracker->now);
    carve_stolen_time(tracker, task);
}

static void on_steal(struct tracker *tracker, const struct event *event)
{
    const struct cpu *cpu = cpus_find(&tracker->cpus, event->steal.cpu);
    if (!cpu)
        return;
    if (cpu->current)
        carve_stolen_time(tracker, cpu->current);
    tracker->cpus.past[event->steal.cpu].stolen_since = tracker->now;
    tracker->cpus.past[event->steal.cpu].stolen_per_mille = MIN(event->steal.per_mille, 1000);
}

static void on_migrate(struct tracker *tracker, struct task *task, const struct event *event)
{
    running_apply_losses(tracker, task);
    const struct cpu *from = cpus_find(&tracker->cpus, event->migration.from);
    const bool queued =
        task->open.state == STATE_PREEMPTED ||
        (task->open.state == STATE_WOKEN && tracker->now - task->open.start > PLACEMENT_MAX);
    task->has_target_cpu = false;
    if (!task->started || !queued || !from)
        return;
    runnable_before_end(tracker, task, event->migration.from, from->current);
    cut(tracker, task, tracker->now);
    task->open.cpu = event->migration.to;
    task->open.rival = 0;
}

void runnable_take(struct tracker *tracker, const struct event *event)
{
    if (event->kind == EVENT_THROTTLED) {
        throttling_on_report(&tracker->throttling, tracker->trace, event);
    } else if (event->kind == EVENT_STEAL) {
        on_steal(tracker, event);
    } else if (event->kind == EVENT_MIGRATE) {
        struct task *task = tasks_find(&tracker->tasks, event->migration.tid);
        if (task)
            on_migrate(tracker, task, event);
    } else {
        struct task *task = tasks_find(&tracker->tasks, event->tid);
        if (task) {
            task->affinity = event->affinity;
            task->has_affinity = true;
        }
    }
}
