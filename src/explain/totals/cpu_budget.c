/* A program has its CPUs for the elapsed time. The threads' states say how much of that it ran, and
 * its samples which part of the running was overhead. The CPUs' tracks say who had the rest. */
#include "explain/totals/cpu_budget.h"

#include "db/cursor.h"
#include "explain/sites/sites.h"
#include "explain/totals/tally.h"

/* The smaller parts count in the sum, but are not listed. */
#define PARTS_LISTED 100
/* An object that many waits are for is among so many of the costliest. */
#define OBJECTS_SEARCHED 1000

struct sample_sums {
    const struct analysis *analysis;
    struct tally by_stack;
};

static void add_sample(void *context, thread_id thread, const struct slice *sample, nanos time)
{
    (void)time;
    struct sample_sums *sums = context;
    const struct link link = {.thread = thread, .stack = sample->stack};
    tally_add(&sums->by_stack, 0, sample->stack, CLAMP(sample->weight, 0, NANOS_MAX), link);
}

/* Code without names is known only by its module, since its offsets would all be apart. */
uint64_t cpu_budget_function(const struct analysis *analysis, stack_id stack)
{
    const struct trace *trace = analysis->trace;
    const stack_id site = sites_stack_info(analysis, stack)->site;
    if (!site)
        return 0;
    const struct frame *frame = stacks_frame(&trace->stacks, site);
    const bool has_name = stacks_has_symbol(&trace->stacks, &trace->names, site);
    return (uint64_t)(has_name ? frame->function : 0) << 32 | frame->module;
}

/* Of the objects that are waited for in the part's function, the one with most waits. */
static object_id object_of(const struct analysis *analysis, const struct overhead *part)
{
    const struct trace *trace = analysis->trace;
    const uint64_t function = cpu_budget_function(analysis, part->stack);
    const bool is_of_lock = REASON_KINDS[part->reason].label == FINDING_CONTENTION;
    const struct object_total *best = NULL;
    if (!function || !(is_of_lock || reason_is_handing_over(part->reason)))
        return 0;
    for (size_t rank = 0; rank < MIN(analysis->totals.objects.count, OBJECTS_SEARCHED); rank++) {
        const struct object_total *total = totals_object(&analysis->totals, rank);
        const struct object *object = trace_object(trace, total->object);
        const bool fits = object_is_lock(object) == is_of_lock && !object_is_join(object);
        if (fits && cpu_budget_function(analysis, total->stack) == function &&
            (!best || total->waits > best->waits))
            best = total;
    }
    return best ? best->object : 0;
}

/* The sums' scopes are their reasons, and each links to its heaviest stack. */
static struct tally sum_by_reason_and_function(const struct analysis *analysis, bool *sees_kernel)
{
    struct sample_sums sums = {.analysis = analysis};
    struct tally parts = {0};
    scan_threads(analysis, EVERYTHING, TRACK_SAMPLES, add_sample, &sums);
    VEC_EACH (sum, &sums.by_stack.sums) {
        const struct stack_info *info = sites_stack_info(analysis, sum->link.stack);
        *sees_kernel |=
            sum->link.stack && stacks_frame(&analysis->trace->stacks, sum->link.stack)->in_kernel;
        tally_add(&parts, info->running.kind, cpu_budget_function(analysis, sum->link.stack),
                  sum->time, sum->link);
    }
    tally_free(&sums.by_stack);
    return parts;
}

static void add_part(const struct analysis *analysis, const struct sum *sum, nanos time,
                     struct cpu_budget *budget)
{
    const struct stack_info *info = sites_stack_info(analysis, sum->link.stack);
    struct overhead part = {info->running.kind, info->running.subject, time, sum->link.thread,
                            .stack = info->site ? info->site : info->user};
    budget->overhead += time;
    if (budget->parts.count == PARTS_LISTED)
        return;
    part.object = object_of(analysis, &part);
    VEC_PUSH(&budget->parts, part);
}

static void divide_running(const struct analysis *analysis, struct cpu_budget *budget)
{
    const nanos running = analysis->totals.usage.running;
    bool sees_kernel = false;
    struct tally parts = sum_by_reason_and_function(analysis, &sees_kernel);
    const nanos sampled = tally_rank(&parts, false);
    /* Samples stand for all the running, unless they show that they were not taken in the kernel.
     */
    const bool may_miss_kernel =
        !sees_kernel && !analysis->trace->counters[COUNTER_UNTIMED_SAMPLES];
    const nanos covered = may_miss_kernel || !sampled ? MIN(sampled, running) : running;
    VEC_EACH (sum, &parts.sums) {
        const nanos time = (nanos)((double)sum->time / (double)MAX(sampled, 1) * (double)covered);
        if (sum->scope == REASON_INTERRUPTS)
            budget->others += time;
        else if (sum->scope)
            add_part(analysis, sum, time, budget);
        else if (!budget->hot_code)
            budget->hot_code = sites_stack_info(analysis, sum->link.stack)->site;
    }
    budget->unsampled = running - covered;
    budget->work = MAX(running - budget->overhead - budget->others, 0);
    tally_free(&parts);
}

/* For how long threads wanted CPUs that the program has, and did not run. */
static nanos time_denied(const struct totals *totals, uint32_t cpus)
{
    double wanted = 0;
    for (size_t active = 0; active < totals->at_count.count; active++)
        wanted += (double)totals->at_count.items[active] * (double)MIN(active, cpus);
    return (nanos)CLAMP(wanted - (double)totals->usage.running, 0, (double)NANOS_MAX);
}

/* What others run takes nothing from a program that has only some of the machine's CPUs, unless the
 * other CPUs could not hold it all, or the program's threads were kept waiting. */
static nanos time_of_others(const struct analysis *analysis, nanos elapsed)
{
    const struct totals *totals = &analysis->totals;
    const uint32_t cpus = analysis->program.key.cpus;
    const uint32_t machine = trace_cpus_shown(analysis->trace);
    struct state_times times = {0};
    for (uint32_t cpu = 0; cpu < trace_cpu_limit(analysis->trace); cpu++)
        store_state_times(analysis->store, &(struct track){TRACK_CPU, cpu}, 1,
                          (struct columns){totals->start, elapsed, 1}, &times);
    const nanos ran = MAX(times.states[STATE_RUNNING] - totals->usage.running, 0);
    const double room = (double)(machine - MIN(cpus, machine)) * (double)elapsed;
    const nanos overflow = (nanos)MAX((double)ran - room, 0);
    return MAX(overflow, MIN(time_denied(totals, cpus), ran));
}

struct cpu_budget cpu_budget_make(const struct analysis *analysis)
{
    const struct totals *totals = &analysis->totals;
    const nanos elapsed = analysis_detailed_time(analysis);
    struct cpu_budget budget = {0};
    if (elapsed <= 0)
        return budget;
    divide_running(analysis, &budget);
    const double whole = (double)elapsed * analysis->program.key.cpus;
    const nanos unused = (nanos)CLAMP(whole - (double)totals->usage.running, 0, (double)NANOS_MAX);
    const nanos others = MIN(time_of_others(analysis, elapsed), unused);
    budget.others += others;
    budget.idle = unused - others;
    return budget;
}
