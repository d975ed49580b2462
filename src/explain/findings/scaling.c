/* Labels about how work is spread over threads and CPUs. */
#include "explain/findings/findings.h"

#include "explain/totals/flame.h"

#define STRAGGLERS_EXAMINED 3

static bool is_spin(const struct cause *cause)
{
    return cause->reason == REASON_SPIN;
}

/* Threads that spin are either on the walk, at a lock, or off it, waiting for the code that is. */
static struct cause_group *group_for_spinning(struct cause_groups *groups)
{
    struct cause_group *spin = groups_largest(groups, is_spin);
    return spin->finding.time >= groups->diagnosis->time / 100 * LARGE_SHARE
               ? spin
               : groups_largest(groups, cause_is_plain_running);
}

/* Returns whether samples show spinning at all, in which case they also tell how much there is. */
static bool label_sampled_spin(struct cause_groups *groups)
{
    const struct analysis *analysis = groups->analysis;
    struct tally stacks = {0};
    struct fact fact = {FACT_SPIN_SAMPLES, .time = 0};
    nanos most = 0;
    if (analysis->trace->counters[COUNTER_SAMPLES] &&
        !analysis->trace->counters[COUNTER_UNTIMED_SAMPLES])
        flame_gather(analysis, FLAME_CPU, EVERYTHING, &stacks);
    VEC_EACH (sum, &stacks.sums) {
        fact.other_time = MIN(fact.other_time + sum->time, NANOS_MAX);
        if (sites_stack_info(analysis, sum->link.stack)->reason != REASON_SPIN)
            continue;
        fact.time = MIN(fact.time + sum->time, NANOS_MAX);
        if (sum->time > most)
            fact.party = (struct party){sum->link.thread,
                                        sites_stack_info(analysis, sum->link.stack)->site, 0};
        most = MAX(most, sum->time);
    }
    VEC_FREE(&stacks.sums);
    map_free(&stacks.by_key);
    if (fact.time <= fact.other_time / 100 * SPINNING_SHARE ||
        !groups_matters(groups, fact.time, LARGE_SHARE))
        return fact.time > 0;
    struct cause_group *group = group_for_spinning(groups);
    group_label(group, FINDING_SPINNING, fact);
    group->finding.stake = MIN(fact.time, groups->window);
    return true;
}

/* One thread keeps waking a futex on which nobody sleeps, while others never stop: they spin there.
 */
void label_spinning(struct cause_groups *groups)
{
    const struct analysis *analysis = groups->analysis;
    thread_id waker = 0;
    int64_t wakes = 0;
    int64_t waits = 0;
    if (label_sampled_spin(groups))
        return;
    VEC_EACH (total, &analysis->totals.threads) {
        const int64_t own = trace_thread(analysis->trace, total->thread)->empty_wakes;
        waker = own > wakes ? total->thread : waker;
        wakes = MAX(wakes, own);
        waits += total->waits;
    }
    VEC_EACH (total, &analysis->totals.threads) {
        const nanos running = total->states[STATE_RUNNING];
        if (wakes < EMPTY_WAKES_MIN || waits > wakes / 4 || total->thread == waker ||
            trace_pid(analysis->trace, total->thread) != trace_pid(analysis->trace, waker) ||
            total->states[STATE_WAITING] > running / 5 ||
            !groups_matters(groups, running, SERIAL_SHARE))
            continue;
        struct cause_group *group = group_for_spinning(groups);
        group_label(group, FINDING_SPINNING,
                    (struct fact){FACT_EMPTY_WAKES, .party.thread = total->thread, .other = waker,
                                  .time = running, .count = wakes});
        group->finding.stake = running / 2;
        return;
    }
}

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
    if (one == other || !a->creator || a->creator != b->creator ||
        llabs(a->start - b->start) > groups->window / 4 ||
        (a->process != b->process && trace_process(analysis->trace, a->process)->arguments !=
                                         trace_process(analysis->trace, b->process)->arguments))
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
           (runs_the_same && running >= STAKE_MIN);
}

static nanos time_through_locks(const struct cause_groups *groups)
{
    nanos time = 0;
    VEC_EACH (group, &groups->all)
        time = MIN(time + group_time(group, cause_is_through_lock), NANOS_MAX);
    return time;
}

static bool judge_straggler(struct cause_groups *groups, const struct thread_total *straggler)
{
    const struct analysis *analysis = groups->analysis;
    const nanos most = straggler->states[STATE_RUNNING];
    struct distribution others = {0};
    thread_id sibling = 0;
    VEC_EACH (total, &analysis->totals.threads) {
        if (are_siblings(groups, total->thread, straggler->thread) &&
            shares_the_work(analysis, total, straggler)) {
            distribution_add(&others, total->states[STATE_RUNNING]);
            sibling = total->thread;
        }
    }
    distribution_finish(&others);
    const nanos stake = (most - others.median) / (others.count + 1) * others.count;
    if (most <= others.median / 100 * STRAGGLER_PERCENT || time_through_locks(groups) >= stake ||
        !groups_matters(groups, stake, LARGE_SHARE))
        return false;

    struct cause_group *group = groups_largest(groups, cause_is_plain_running);
    VEC_EACH (other, &groups->all)
        if (other != group && other->causes.count && !other->is_labelled &&
            other->causes.items->flags & CAUSE_ALONE &&
            other->causes.items->culprit.thread == straggler->thread)
            group_absorb(group, other);
    group_label(group, FINDING_IMBALANCE,
                (struct fact){FACT_STRAGGLER, .party.thread = straggler->thread, .other = sibling,
                              .time = most, .other_time = others.median, .count = others.count});
    group->finding.stake = stake;
    return true;
}

void label_imbalance(struct cause_groups *groups)
{
    const struct totals *totals = &groups->analysis->totals;
    for (size_t i = 0;
         i < MIN(totals->threads.count, STRAGGLERS_EXAMINED) && groups->diagnosis->lead == JOB_RUN;
         i++)
        if (groups_matters(groups, totals->threads.items[i].path, LARGE_WINDOW_SHARE) &&
            judge_straggler(groups, &totals->threads.items[i]))
            return;
}

/* The running between such short turns is mostly the handing over itself. */
static void label_tiny(struct cause_groups *groups, struct fact fact, nanos stake)
{
    struct cause_group *group = groups_largest(groups, cause_is_wait_for_cpu);
    VEC_EACH (other, &groups->all)
        if (other != group && other->causes.count && !other->is_labelled &&
            cause_is_plain_running(other->causes.items))
            group_absorb(group, other);
    group_label(group, FINDING_OVERHEAD, fact);
    group->finding.stake = stake;
    group->finding.worst.object = fact.party.object;
}

void label_overhead(struct cause_groups *groups)
{
    const struct totals *totals = &groups->analysis->totals;
    const struct object_total *busiest = totals_object(totals, 0);
    int64_t transitions = 0;
    int64_t tiny_threads = 0;
    if (groups->diagnosis->lead == JOB_REQUEST || groups->diagnosis->lead == JOB_SPAN)
        return;
    EACH_OBJECT_TOTAL (total, totals) {
        transitions += total->transitions;
        busiest = total->transitions > busiest->transitions ? total : busiest;
    }
    VEC_EACH (total, &totals->threads)
        tiny_threads += total->states[STATE_RUNNING] < TINY_THREAD &&
                        trace_thread(groups->analysis->trace, total->thread)->exited;
    const nanos working =
        totals_behaviour(totals, BEHAVIOUR_CRUISE) + totals_behaviour(totals, BEHAVIOUR_IMPACT);
    const nanos handing = totals_behaviour(totals, BEHAVIOUR_OVERHEAD) +
                          totals_behaviour(totals, BEHAVIOUR_PREEMPTED);
    const nanos in_tiny_threads = MIN(working + handing, tiny_threads * TINY_THREAD);
    if (tiny_threads >= TINY_THREADS_MIN && tiny_threads > (int64_t)totals->threads.count / 2 &&
        groups_matters(groups, in_tiny_threads, SERIAL_SHARE))
        label_tiny(groups,
                   (struct fact){FACT_TINY_THREADS, .time = TINY_THREAD, .count = tiny_threads},
                   in_tiny_threads);
    else if (busiest && transitions >= TINY_TASKS_MIN && working / transitions < TINY_TASK &&
             groups_matters(groups, working + handing, TINY_PATH_SHARE) &&
             groups_matters(groups, handing, TINY_HANDING_SHARE))
        label_tiny(groups,
                   (struct fact){FACT_TINY_TASKS, .party = {0, busiest->stack, busiest->object},
                                 .time = working / transitions, .other_time = handing,
                                 .count = transitions},
                   handing);
}

/* Where the program's own threads keep each other waiting, it helps to know how many there are. */
void label_demand(struct cause_groups *groups)
{
    const struct analysis *analysis = groups->analysis;
    const size_t most = MAX(analysis->totals.at_count.count, 1) - 1;
    VEC_EACH (group, &groups->all)
        if (finding_kind_of(&group->finding) == FINDING_OVERSUBSCRIPTION &&
            most > analysis->program.key.cpus &&
            analysis->program.members[group->finding.causes->rival])
            VEC_PUSH(&group->facts, (struct fact){FACT_DEMAND, .count = (int64_t)most});
}

/* A pool is the threads that wait for their work where this one does. Returns how many were alive
 * at that time, if all of them were busy. */
static int64_t count_busy_pool(const struct analysis *analysis, thread_id member, nanos time)
{
    struct map places = {0};
    int64_t count = 0;
    thread_id counted = 0;
    VEC_EACH (site, &analysis->sites.all)
        if (site->thread == member && site->role >= SITE_LIKELY_WORK)
            map_put(&places, 0, sites_place_key(site->stack, site->object), 1);
    VEC_EACH (site, &analysis->sites.all) {
        struct slice slice;
        if (site->thread == counted || count < 0 ||
            !map_get(&places, 0, sites_place_key(site->stack, site->object)) ||
            !store_slice_at(analysis->store, track_of_thread(site->thread), time, &slice))
            continue;
        counted = site->thread;
        const bool is_idle =
            slice.state == STATE_WAITING && sites_is_for_work(analysis, site->thread, &slice);
        count = is_idle || slice.state == STATE_UNKNOWN ? -1 : count + 1;
    }
    map_free(&places);
    return MAX(count, 0);
}

void label_busy_pools(struct cause_groups *groups)
{
    VEC_EACH (group, &groups->all) {
        const struct cause *queued = group->causes.items;
        while (queued < group->causes.items + group->causes.count &&
               queued->through != THROUGH_REQUEST && queued->through != THROUGH_QUEUE)
            queued++;
        if (queued == group->causes.items + group->causes.count ||
            queued->time < group->finding.time / 3 || queued->what == WHAT_CPU ||
            queued->flags & CAUSE_ALONE || finding_kind_of(&group->finding) <= FINDING_SUSPEND)
            continue;
        const int64_t count = count_busy_pool(groups->analysis, queued->culprit.thread,
                                              queued->worst.start + queued->worst_time / 2);
        if (count > 1)
            VEC_PUSH(&group->facts,
                     (struct fact){FACT_BUSY_POOL, .party = queued->culprit, .count = count});
    }
}
