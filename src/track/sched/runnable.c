#include "track/sched/runnable.h"

#include "base/invariant.h"
#include "model/cpu_list.h"
#include "track/sched/running.h"

/* The scheduler's ordinary delays, such as waking an idle CPU, are shorter than this. */
#define UNUSUAL_DELAY MILLISECOND
/* A move this soon after a wake-up only chooses the CPU: the thread has queued nowhere yet. */
#define PLACEMENT_MAX (50 * MICROSECOND)

/* Only the first part of a woken slice tells how the wait before it ended. */
static void cut(struct sched *sched, struct task *task, nanos time)
{
    const struct slice before = task->open;
    if (time <= before.start)
        return;
    thread_track_change(sched->tracks, task, (enum state)before.state, time);
    task->open.cpu = before.cpu;
    task->open.rival = before.rival;
    task->open.object = before.object;
}

/* Gives the reason to those parts of the open slice that lie in the stretches. */
static void mark(struct sched *sched, struct task *task, const struct stretches *stretches,
                 reason_id reason)
{
    const thread_id rival = task->open.rival;
    const bool has_rival = reasons_get(&sched->trace->reasons, reason).kind != REASON_QUOTA;
    for (size_t i = 0; i < stretches_count(stretches); i++) {
        const struct stretch stretch = stretches_at(stretches, i);
        if (!nanos_overlap(stretch.start, stretch.end, task->open.start, sched->now))
            continue;
        /* A remainder of microseconds is the switch itself, and not worth a slice. */
        if (stretch.start - task->open.start > PLACEMENT_MAX)
            cut(sched, task, stretch.start);
        task->open.reason = reason;
        task->open.rival = has_rival ? rival : 0;
        if (sched->now - stretch.end <= PLACEMENT_MAX)
            return;
        cut(sched, task, stretch.end);
        task->open.rival = rival;
    }
}

static void mark_as(struct sched *sched, struct task *task, const struct stretches *stretches,
                    struct reason reason)
{
    mark(sched, task, stretches, reasons_add(&sched->trace->reasons, reason));
}

/* The scheduler takes a runnable thread off for the idle task only when it may not run. Once that
 * has been seen, the thread's other waits beside its idle CPU are put down to the same. */
static void explain_beside_idle_cpu(struct sched *sched, struct task *task,
                                    const struct stretches *idle, bool left_for_idle)
{
    struct reason quota = throttling_limit_of(&sched->throttling, sched->trace, task);
    if (left_for_idle && !tasks_thread(sched->tasks, task)->in_kernel)
        task->sched->was_throttled = true;
    /* Where the cgroup is known, its reports leave only the first and last waits unexplained. */
    const bool may_be_unreported = left_for_idle || !quota.kind;
    if (task->sched->was_throttled && may_be_unreported) {
        struct stretches whole = {0};
        const nanos end = stretches_at(idle, stretches_count(idle) - 1).end;
        stretches_add(&whole, (struct stretch){task->open.start, end}, 0);
        quota.kind = REASON_QUOTA;
        quota.inferred = true;
        mark_as(sched, task, left_for_idle ? &whole : idle, quota);
    } else if (sched->cpus.past[task->open.cpu].stolen_per_mille) {
        mark_as(sched, task, idle, (struct reason){.kind = REASON_STEAL, .inferred = true});
    }
}

static void explain_beside_busy_cpu(struct sched *sched, struct task *task)
{
    const struct stretch wait = {task->open.start, sched->now};
    struct stretches best = cpus_interrupt_stretches(&sched->cpus, task->open.cpu, sched->now);
    if (stretches_overlap(&best, wait) >= UNUSUAL_DELAY) {
        mark_as(sched, task, &best, (struct reason){.kind = REASON_INTERRUPTS});
        return;
    }
    nanos most = 0;
    for (uint16_t cpu = 0; task->sched->has_affinity && cpu < AFFINITY_CPUS; cpu++) {
        const bool is_alternative =
            cpu != task->open.cpu && affinity_has(&task->sched->affinity, cpu);
        if (!is_alternative || !sched->cpus.all[cpu].seen)
            continue;
        const struct stretches idle = cpus_idle_stretches(&sched->cpus, cpu, sched->now);
        if (stretches_overlap(&idle, wait) > most) {
            most = stretches_overlap(&idle, wait);
            best = idle;
        }
    }
    /* The scheduler may leave a CPU idle while a thread queues elsewhere, as it did with PHP-FPM,
     * PgBouncer and Varnish. */
    if (most >= UNUSUAL_DELAY)
        mark_as(sched, task, &best, (struct reason){.kind = REASON_IDLE_CPU});
}

static void explain(struct sched *sched, struct task *task, bool left_for_idle)
{
    if (sched->throttling.cgroups.count) {
        const struct throttled throttled =
            throttling_explain(&sched->throttling, sched->trace, task, sched->now);
        if (throttled.when) {
            mark(sched, task, throttled.when, throttled.reason);
            return;
        }
    }
    const struct stretch wait = {task->open.start, sched->now};
    if (wait.end - wait.start < UNUSUAL_DELAY)
        return;
    const struct stretches idle = cpus_idle_stretches(&sched->cpus, task->open.cpu, sched->now);
    if (stretches_overlap(&idle, wait) >= UNUSUAL_DELAY)
        explain_beside_idle_cpu(sched, task, &idle, left_for_idle);
    else
        explain_beside_busy_cpu(sched, task);
}

/* A thread that was long in the queue of one CPU, and then runs on another, was moved at the end of
 * its wait as far as anything tells. Traces that lack sched_migrate_task need this, such as those
 * of pigz and of Android. */
static void stay_on_target_cpu(struct sched *sched, struct task *task, uint16_t cpu)
{
    const struct task *current = sched->cpus.all[task->open.cpu].current;
    const bool target_is_taken = current && current != task;
    const bool waited_long = sched->now - task->open.start >= UNUSUAL_DELAY;
    if (task->open.cpu != cpu && target_is_taken && waited_long)
        task->open.rival = current->id;
}

/* A thread that takes over from the idle task was waking up only since the CPU went idle. Until
 * then it queued behind whoever ran there. */
static void cut_where_cpu_went_idle(struct sched *sched, struct task *task)
{
    const struct cpu *cpu = &sched->cpus.all[task->open.cpu];
    const thread_id last = sched->cpus.past[task->open.cpu].last_thread;
    const bool is_unexplained = !task->open.rival && !task->open.reason;
    const bool went_idle_late = cpu_is_idle(cpu) && cpu->since - task->open.start >= UNUSUAL_DELAY;
    if (task->open.state != STATE_WOKEN || !is_unexplained)
        return;
    if (!went_idle_late || last == task->id)
        return;
    task->open.rival = last;
    cut(sched, task, cpu->since);
    task->open.rival = 0;
}

void runnable_before_end(struct sched *sched, struct task *task, uint16_t cpu,
                         const struct task *rival)
{
    INVARIANT(state_wants_cpu(task->open.state));
    const bool left_for_idle = task->sched->left_for_idle && task->open.state == STATE_PREEMPTED;
    if (task->sched->has_target_cpu && task->open.state == STATE_WOKEN)
        stay_on_target_cpu(sched, task, cpu);
    task->sched->left_for_idle = task->sched->has_target_cpu = false;
    /* A preempted thread stays queued where it ran, and nothing but a move says otherwise. */
    if (!left_for_idle && !task->open.rival)
        task->open.cpu = cpu;
    if (!task->open.rival && task->open.cpu == cpu)
        task->open.rival = rival ? rival->id : 0;
    if (task->open.cpu >= CPU_LIMIT)
        return;
    explain(sched, task, left_for_idle);
    cut_where_cpu_went_idle(sched, task);
}

/* Only the share of a CPU that was stolen is known, and not when. It goes at the end of each run.
 */
static void carve_stolen_time(struct sched *sched, struct task *task)
{
    const uint16_t cpu = task->open.cpu;
    const struct cpu_past *past = &sched->cpus.past[cpu];
    const nanos ran = sched->now - MAX(task->open.start, past->stolen_since);
    const nanos stolen = ran / 1000 * past->stolen_per_mille;
    if (stolen <= 0)
        return;
    thread_track_change(sched->tracks, task, STATE_PREEMPTED, sched->now - stolen);
    task->open.cpu = cpu;
    task->open.reason = reasons_add(&sched->trace->reasons,
                                    (struct reason){.kind = REASON_STEAL, .inferred = true});
    thread_track_change(sched->tracks, task, STATE_RUNNING, sched->now);
    task->open.cpu = cpu;
}

void runnable_before_switch_out(struct sched *sched, struct task *task)
{
    if (!trace_saw(sched->trace, CAPABILITY_CPU_LIMITS) || task->open.cpu >= CPU_LIMIT)
        return;
    throttling_note_run(&sched->throttling, sched->trace, task, sched->now);
    carve_stolen_time(sched, task);
}

void runnable_on_steal(struct sched *sched, const struct event *event)
{
    const struct cpu *cpu = cpus_find(&sched->cpus, event->steal.cpu);
    if (!cpu)
        return;
    if (cpu->current)
        carve_stolen_time(sched, cpu->current);
    sched->cpus.past[event->steal.cpu].stolen_since = sched->now;
    sched->cpus.past[event->steal.cpu].stolen_per_mille = MIN(event->steal.per_mille, 1000);
}

void runnable_on_migrate(struct sched *sched, const struct event *event)
{
    struct task *task = tasks_find(sched->tasks, event->migration.tid);
    if (!task)
        return;
    running_apply_losses(sched, task);
    const struct cpu *from = cpus_find(&sched->cpus, event->migration.from);
    const bool was_placed =
        task_is(task, STATE_WOKEN) && sched->now - task->open.start > PLACEMENT_MAX;
    const bool queued = was_placed || task_is(task, STATE_PREEMPTED);
    task->sched->has_target_cpu = false;
    if (!queued || !from)
        return;
    runnable_before_end(sched, task, event->migration.from, from->current);
    cut(sched, task, sched->now);
    task->open.cpu = event->migration.to;
    task->open.rival = 0;
}

void runnable_on_affinity(struct sched *sched, const struct event *event)
{
    const struct task *task = tasks_find(sched->tasks, event->tid);
    if (!task)
        return;
    task->sched->affinity = event->affinity;
    task->sched->has_affinity = true;
    tasks_thread(sched->tasks, task)->affinity =
        cpu_list_of(&sched->trace->names, &event->affinity);
}
