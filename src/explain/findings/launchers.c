/* Labels about the jobs that a launcher starts, such as make, ninja, xargs or a script. A job is a
 * child of the launcher, with all that it starts in turn. Only the time for which it had both the
 * critical path and the machine to itself counts. */
#include "explain/findings/labels.h"

#include "explain/program/subjects.h"
#include "explain/walk/commands.h"

/* Fewer unlike jobs are steps of one thing, as a compiler's driver runs cc1, as and ld. */
#define UNLIKE_JOBS_MIN 4

/* What is known of each process, as a job and as a launcher. */
struct member {
    nanos alone;         /* its own time alone, and its descendants' */
    nanos own_alone;     /* without the descendants' */
    process_id heaviest; /* among itself and its descendants, the one with the most of its own */
    uint32_t children;
    process_id last_child;
    bool runs_several; /* it had two like children at once */
    /* Of its jobs that ran alone, one after another. */
    uint32_t jobs;
    nanos job_time;
    process_id last_job, longest, second_longest;
};

struct launchers {
    const struct trace *trace;
    struct member *members; /* by process id */
};

static thread_id thread_for(const struct launchers *all, process_id process)
{
    return trace_process(all->trace, process)->main;
}

static const struct thread *main_of(const struct launchers *all, process_id process)
{
    return trace_thread(all->trace, thread_for(all, process));
}

/* 0 unless it has a lower id, so that no chain of parents is a circle. */
static process_id parent_of(const struct launchers *all, process_id process)
{
    const process_id parent = trace_process(all->trace, process)->parent;
    return parent < process ? parent : 0;
}

/* A process may still be giving back its memory when its launcher starts the next. */
static bool run_together(const struct launchers *all, process_id one, process_id other)
{
    const struct thread *a = main_of(all, one);
    const struct thread *b = main_of(all, other);
    const nanos shorter = MIN(a->end - a->start, b->end - b->start);
    return one && other && nanos_overlap(a->start, a->end, b->start, b->end) > shorter / 2;
}

static bool are_alike(const struct launchers *all, process_id one, process_id other)
{
    return main_of(all, one)->name == main_of(all, other)->name;
}

static void add_to_ancestors(struct launchers *all)
{
    struct member *members = all->members;
    for (process_id id = trace_process_limit(all->trace); id-- > 1;) {
        struct member *member = &members[id];
        struct member *parent = &members[parent_of(all, id)];
        member->alone += member->own_alone;
        if (!member->heaviest || member->own_alone > members[member->heaviest].own_alone)
            member->heaviest = id;
        parent->alone += member->alone;
        if (members[member->heaviest].own_alone > members[parent->heaviest].own_alone)
            parent->heaviest = member->heaviest;
    }
    members[0] = (struct member){0};
}

static void count_job(struct launchers *all, struct member *launcher, process_id job)
{
    const struct member *members = all->members;
    /* The stages of a pipeline are one job, and the workers of a pool are none. */
    launcher->jobs += !run_together(all, launcher->last_job, job);
    launcher->job_time += members[job].alone;
    launcher->last_job = job;
    if (members[job].alone > members[launcher->longest].alone) {
        launcher->second_longest = launcher->longest;
        launcher->longest = job;
    } else if (members[job].alone > members[launcher->second_longest].alone) {
        launcher->second_longest = job;
    }
}

static void count_jobs(struct launchers *all)
{
    for (process_id id = 1; id < trace_process_limit(all->trace); id++) {
        if (!parent_of(all, id))
            continue;
        struct member *launcher = &all->members[parent_of(all, id)];
        const struct thread *main = main_of(all, id);
        launcher->runs_several |=
            run_together(all, launcher->last_child, id) && are_alike(all, launcher->last_child, id);
        launcher->last_child = id;
        launcher->children++;
        /* Any job of a parallel build may be alone for a moment. */
        if (all->members[id].alone > (main->end - main->start) / 10)
            count_job(all, launcher, id);
    }
}

/* What running its jobs side by side would save, with CPUs enough. */
static nanos gain_of(const struct launchers *all, process_id id)
{
    const struct member *launcher = &all->members[id];
    if (launcher->jobs < 2 || run_together(all, launcher->longest, launcher->second_longest))
        return 0;
    const bool has_like_jobs = are_alike(all, launcher->longest, launcher->second_longest);
    if (!has_like_jobs && launcher->jobs < UNLIKE_JOBS_MIN)
        return 0;
    return launcher->job_time - all->members[launcher->longest].alone;
}

static bool descends_from(const struct launchers *all, process_id process, process_id ancestor)
{
    while (process > ancestor)
        process = parent_of(all, process);
    return process == ancestor;
}

/* The largest whose culprit is in one of the launcher's jobs. Jobs that wait, as downloads do, gain
 * from running side by side whatever the CPUs. */
static struct cause_group *group_of_jobs(struct cause_groups *groups, const struct launchers *all,
                                         process_id launcher)
{
    VEC_EACH (group, &groups->all) {
        const struct cause *top = group->causes.items;
        if (!top || cause_is_wait_for_cpu(top) || top->flags & CAUSE_PACING)
            continue;
        const process_id process = trace_thread(all->trace, top->culprit.thread)->process;
        if (process == launcher || !descends_from(all, process, launcher))
            continue;
        return top->what != WHAT_RUNNING || top->flags & CAUSE_ALONE ? group : NULL;
    }
    return NULL;
}

static bool label_one_at_a_time(struct cause_groups *groups, const struct launchers *all)
{
    process_id best = 0;
    for (process_id id = 1; id < trace_process_limit(all->trace); id++)
        best = gain_of(all, id) > gain_of(all, best) ? id : best;
    struct cause_group *group = best ? group_of_jobs(groups, all, best) : NULL;
    if (!group || !groups_matters(groups, gain_of(all, best), SERIAL_SHARE))
        return false;
    const struct member *launcher = &all->members[best];
    const struct member *longest = &all->members[launcher->longest];
    const struct fact fact = {launcher->runs_several ? FACT_DEPENDENT_JOBS : FACT_ONE_AT_A_TIME,
                              .party.thread = thread_for(all, best),
                              .other = thread_for(all, longest->heaviest),
                              .time = launcher->job_time,
                              .other_time = longest->alone,
                              .count = launcher->jobs};
    group_label(group, FINDING_SERIAL, fact);
    return true;
}

/* The nearest ancestor that has many jobs, or runs them side by side; or 0. */
static process_id launcher_of(const struct launchers *all, process_id process)
{
    do
        process = parent_of(all, process);
    while (process && !all->members[process].runs_several &&
           all->members[process].children < UNLIKE_JOBS_MIN);
    return process;
}

static void label_long_job(struct cause_groups *groups, const struct launchers *all)
{
    struct cause_group *group = groups_largest(groups, cause_runs_alone);
    if (!group || !groups_matters(groups, group->finding.time, SERIAL_SHARE))
        return;
    const process_id job = trace_thread(all->trace, group->causes.items->culprit.thread)->process;
    const process_id launcher = launcher_of(all, job);
    const nanos alone = all->members[job].own_alone;
    /* A stage of a pipeline is no job of its own, since the other stages wait for it. */
    const bool is_stage = group_time(group, cause_is_awaited) > group->finding.time / 2 &&
                          !all->members[launcher].runs_several;
    if (!launcher || is_stage || !process_is_command(all->trace, job) ||
        alone < group->finding.time / 2)
        return;
    group_label(group, FINDING_SERIAL,
                (struct fact){FACT_LONG_JOB, .party.thread = thread_for(all, job),
                              .other = thread_for(all, launcher), .time = alone,
                              .other_time = MAX(
                                  main_of(all, job)->start - groups->analysis->program.start, 0)});
    group->finding.worst = (struct stall){main_of(all, job)->start, main_of(all, job)->end,
                                          .thread = thread_for(all, job), .kind = STALL_BUSY};
}

void label_launchers(struct cause_groups *groups)
{
    if (groups->diagnosis->lead != JOB_RUN)
        return;
    const struct trace *trace = groups->analysis->trace;
    struct path_commands commands = path_commands_find(groups->analysis);
    if (!commands.count)
        return;
    struct launchers all = {trace, mem_alloc(trace_process_limit(trace), sizeof *all.members)};
    VEC_EACH (command, &commands)
        all.members[command->process].own_alone = command->process ? command->alone : 0;
    add_to_ancestors(&all);
    count_jobs(&all);
    if (!label_one_at_a_time(groups, &all))
        label_long_job(groups, &all);
    free(all.members);
    VEC_FREE(&commands);
}
