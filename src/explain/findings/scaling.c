/* Labels about how work is spread over threads and CPUs. */
#include "explain/findings/labels.h"

#include "explain/sites/sites.h"
#include "explain/totals/distribution.h"

#define STRAGGLERS_EXAMINED 3
#define SAMPLES_EXAMINED 200

/* The outermost of the program's frames in one of its samples: what the thread was started to do.
 */
static name_id entry_of(const struct analysis *analysis, thread_id thread)
{
    const struct thread *known = trace_thread(analysis->trace, thread);
    struct slice sample = {0};
    name_id entry = 0;
    store_slice_after(analysis->store, (struct track){TRACK_SAMPLES, thread},
                      known->start + (known->end - known->start) / 2, &sample);
    for (stack_id frame = sites_stack_info(analysis, sample.stack)->site; frame;
         frame = sites_stack_info(analysis, stacks_frame(&analysis->trace->stacks, frame)->caller)
                     ->site)
        entry = stacks_frame(&analysis->trace->stacks, frame)->function;
    return entry;
}

/* Siblings were made by one thread, at one place and at about one time, to run the same code. */
static bool are_siblings(const struct cause_groups *groups, thread_id one, thread_id other)
{
    const struct analysis *analysis = groups->analysis;
    const struct thread *a = trace_thread(analysis->trace, one);
    const struct thread *b = trace_thread(analysis->trace, other);
    const bool have_one_creator = a->creator && a->creator == b->creator;
    const bool start_together = llabs(a->start - b->start) <= groups->window / 4;
    const bool run_one_command = trace_process(analysis->trace, a->process)->arguments ==
                                 trace_process(analysis->trace, b->process)->arguments;
    if (one == other || !have_one_creator || !start_together || !run_one_command)
        return false;
    const name_id a_entry = entry_of(analysis, one);
    const name_id b_entry = entry_of(analysis, other);
    return a_entry && b_entry ? a_entry == b_entry : a->creation_stack == b->creation_stack;
}

/* A sibling that does next to nothing has some other job, unless samples show that it has not. */
static bool shares_the_work(const struct analysis *analysis, const struct thread_total *sibling,
                            const struct thread_total *straggler)
{
    const nanos running = sibling->states[STATE_RUNNING];
    const bool runs_the_same =
        entry_of(analysis, sibling->thread) && entry_of(analysis, straggler->thread);
    return running > straggler->states[STATE_RUNNING] / SIBLING_FRACTION_MIN ||
           (runs_the_same && running >= DELAY_MIN);
}

static nanos time_through_locks(const struct cause_groups *groups)
{
    nanos time = 0;
    VEC_EACH (group, &groups->all)
        time = MIN(time + group_time(group, cause_is_through_lock), NANOS_MAX);
    return time;
}

/* That of the time in which it ran alone, if that is a serial phase; or else the largest that runs.
 */
static struct cause_group *group_of_straggler(struct cause_groups *groups, thread_id straggler)
{
    VEC_EACH (group, &groups->all) {
        const struct cause *top = group->causes.items;
        const bool is_its_tail =
            top && top->flags & CAUSE_ALONE && top->culprit.thread == straggler;
        if (is_its_tail && groups_matters(groups, group->finding.time, SERIAL_SHARE))
            return group;
    }
    return groups_largest(groups, cause_is_plain_running);
}

/* Whether the sample is in the place's function, called from where that is. */
static bool passes_through(const struct stacks *stacks, stack_id sample, stack_id place)
{
    const struct frame *wanted = stacks_frame(stacks, place);
    for (; sample; sample = stacks_frame(stacks, sample)->caller) {
        const struct frame *frame = stacks_frame(stacks, sample);
        const bool have_one_caller = frame->caller && wanted->caller &&
                                     stacks_frame(stacks, frame->caller)->function ==
                                         stacks_frame(stacks, wanted->caller)->function;
        if (frame->function == wanted->function && (have_one_caller || !wanted->caller))
            return true;
    }
    return false;
}

/* Threads that start alike may be the stages of a pipeline, as in a pool to which each
 * stage was submitted. Those never run each other's code, and wait for each other all the time. */
static bool is_another_stage(const struct analysis *analysis, const struct thread_total *sibling,
                             stack_id place)
{
    const struct track track = {TRACK_SAMPLES, sibling->thread};
    struct slice sample = {0};
    int looks = 0;
    if (!place || sibling->waits < LOOP_ROUNDS_MIN)
        return false;
    for (;
         looks < SAMPLES_EXAMINED && store_slice_after(analysis->store, track, sample.end, &sample);
         looks++)
        if (passes_through(&analysis->trace->stacks, sample.stack, place))
            return false;
    return looks >= PLACE_SAMPLES_MIN;
}

static bool judge_straggler(struct cause_groups *groups, const struct thread_total *straggler)
{
    const struct analysis *analysis = groups->analysis;
    const nanos most = straggler->states[STATE_RUNNING];
    struct distribution others = {0};
    thread_id sibling = 0;
    struct cause_group *group = group_of_straggler(groups, straggler->thread);
    if (!group)
        return false;
    VEC_EACH (total, &analysis->totals.threads) {
        if (are_siblings(groups, total->thread, straggler->thread) &&
            shares_the_work(analysis, total, straggler) &&
            !is_another_stage(analysis, total, group->causes.items->culprit.stack)) {
            distribution_add(&others, total->states[STATE_RUNNING]);
            sibling = total->thread;
        }
    }
    distribution_finish(&others);
    /* Sharing the work better gains no more than the CPU time that did not go to work. */
    const struct cpu_budget *budget = &groups->diagnosis->budget;
    const nanos unused =
        (cpu_budget_whole(budget) - budget->work) / MAX(analysis->program.key.cpus, 1);
    const nanos gain = MIN((most - others.median) / (others.count + 1) * others.count, unused);
    const bool stands_out = most > others.median / 100 * STRAGGLER_PERCENT;
    if (!stands_out || time_through_locks(groups) >= gain ||
        !groups_matters(groups, gain, LARGE_SHARE))
        return false;
    group_label(group, FINDING_IMBALANCE,
                (struct fact){FACT_STRAGGLER, .party.thread = straggler->thread, .other = sibling,
                              .time = most, .other_time = others.median, .count = others.count});
    group->finding.cost = MIN(gain, group->finding.time);
    return true;
}

void label_imbalance(struct cause_groups *groups)
{
    const struct totals *totals = &groups->analysis->totals;
    for (size_t i = 0;
         i < MIN(totals->threads.count, STRAGGLERS_EXAMINED) && groups->diagnosis->lead == JOB_RUN;
         i++)
        if (groups_matters(groups, totals->threads.items[i].path, SERIAL_SHARE) &&
            judge_straggler(groups, &totals->threads.items[i]))
            return;
}

void label_serial(struct cause_groups *groups)
{
    VEC_EACH (group, &groups->all) {
        const struct cause *top = group->causes.items;
        const bool runs_alone = top && cause_runs_alone(top);
        const nanos time = group->finding.time;
        if (runs_alone && time >= SERIAL_MIN && groups_matters(groups, time, SERIAL_SHARE))
            group->finding.labels |= 1U << FINDING_SERIAL;
    }
}

/* A thread that submits a task and then waits for its future, over and over, makes a pool run one
 * task at a time. std::future and Python's concurrent.futures both invite this. */
void label_awaited_futures(struct cause_groups *groups)
{
    const struct analysis *analysis = groups->analysis;
    struct cause_group *group = groups_largest(groups, cause_runs_alone);
    EACH_OBJECT_TOTAL (total, &analysis->totals) {
        const bool is_much_awaited =
            total->waits >= LOOP_ROUNDS_MIN && groups_matters(groups, total->wait, SERIAL_SHARE);
        if (!group || !is_much_awaited ||
            trace_object(analysis->trace, total->object)->kind != OBJECT_FUTURE)
            continue;
        /* Tasks that mostly overlap, or one long one among them, are another matter. */
        if (group->finding.time < total->wait / 2 || total->longest > total->wait / 2)
            continue;
        group_label(group, FINDING_SERIAL,
                    (struct fact){FACT_AWAITED_FUTURES,
                                  .party = {0, sites_place(analysis, total->stack), total->object},
                                  .time = total->wait, .count = total->waits});
        return;
    }
}

static bool is_running_or_wanting_cpu(const struct cause *cause)
{
    return cause_is_wait_for_cpu(cause) || cause_is_plain_running(cause);
}

static struct cause_group *group_of_hand_over(struct cause_groups *groups)
{
    VEC_EACH (group, &groups->all)
        if (group->is_hand_over)
            return group;
    return NULL;
}

/* Without samples, the running between such short pieces is taken for the handing over itself. */
static void label_tiny(struct cause_groups *groups, struct fact fact)
{
    struct cause_group *group = group_of_hand_over(groups);
    if (!group || !groups_matters(groups, group->finding.time, LARGE_SHARE))
        group = groups_largest(groups, is_running_or_wanting_cpu);
    if (group)
        group_label(group, FINDING_OVERHEAD, fact);
}

/* A task costs far less to create. So does a goroutine in Go's own trace, which is a thread whose
 * creator's frames lie in no file of machine code. */
static bool is_made_by_kernel(const struct trace *trace, thread_id thread)
{
    const stack_id creation = trace_thread(trace, thread)->creation_stack;
    const struct frame *frame = creation ? stacks_frame(&trace->stacks, creation) : NULL;
    const bool is_only_source = frame && frame->file && !frame->module;
    return !trace_is_task(trace, thread) && !is_only_source;
}

void label_overhead(struct cause_groups *groups)
{
    const struct totals *totals = &groups->analysis->totals;
    const struct object_total *busiest = totals_object(totals, 0);
    int64_t transitions = 0;
    int64_t tiny_threads = 0;
    struct cause_group *hand_over = group_of_hand_over(groups);
    if (jobs_are_recorded(groups->diagnosis->lead) ||
        (hand_over && label_hand_over(groups, hand_over)))
        return;
    EACH_OBJECT_TOTAL (total, totals) {
        transitions += total->transitions;
        busiest = total->transitions > busiest->transitions ? total : busiest;
    }
    VEC_EACH (total, &totals->threads)
        tiny_threads += total->states[STATE_RUNNING] < TINY_THREAD &&
                        is_made_by_kernel(groups->analysis->trace, total->thread) &&
                        trace_thread(groups->analysis->trace, total->thread)->exited;
    const nanos working =
        totals_behaviour(totals, BEHAVIOUR_CRUISE) + totals_behaviour(totals, BEHAVIOUR_IMPACT);
    const nanos handing = totals_behaviour(totals, BEHAVIOUR_OVERHEAD) +
                          totals_behaviour(totals, BEHAVIOUR_PREEMPTED);
    const nanos in_tiny_threads = MIN(working + handing, tiny_threads * TINY_THREAD);
    const bool has_tiny_threads =
        tiny_threads >= TINY_THREADS_MIN &&
        tiny_threads > (int64_t)groups->analysis->program.threads.count / 2;
    const bool has_tiny_tasks =
        busiest && transitions >= TINY_TASKS_MIN && working / transitions < TINY_TASK;
    if (has_tiny_threads && groups_matters(groups, in_tiny_threads, SERIAL_SHARE))
        label_tiny(groups,
                   (struct fact){FACT_TINY_THREADS, .time = TINY_THREAD, .count = tiny_threads});
    else if (has_tiny_tasks && groups_matters(groups, working + handing, TINY_PATH_SHARE) &&
             groups_matters(groups, handing, TINY_HANDING_SHARE))
        label_tiny(groups,
                   (struct fact){FACT_TINY_TASKS, .party = {0, busiest->stack, busiest->object},
                                 .time = working / transitions, .other_time = handing,
                                 .count = transitions});
}
