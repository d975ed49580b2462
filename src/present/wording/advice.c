#include "present/wording/advice.h"

#include "explain/sites/pools.h"
#include "model/runtimes/kernel.h"
#include "present/wording/tasks.h"
#include "present/wording/words.h"

/* Threads outnumber the CPUs if that explains this percentage of their waiting for one. */
#define EXCESS_SHARE_MIN 15

/* Threads also wait behind each other when they are few, if something keeps them off the other
 * CPUs. Their number is to blame if it accounts for a fair part of all their waiting for a CPU. */
static bool has_more_threads_than_cpus(const struct analysis *analysis)
{
    const struct totals *totals = &analysis->totals;
    const size_t cpus = analysis->program.key.cpus;
    double waiting = -(double)totals->usage.running;
    double excess = 0;
    for (size_t active = 0; active < totals->at_count.count; active++) {
        waiting += (double)totals->at_count.items[active] * (double)active;
        excess += (double)totals->at_count.items[active] * (double)(active - MIN(active, cpus));
    }
    return excess > 0 && excess >= waiting / 100 * EXCESS_SHARE_MIN;
}

static const char *advice_against(const struct analysis *analysis, thread_id rival)
{
    if (trace_thread(analysis->trace, rival)->in_kernel)
        return "";
    if (!analysis->program.members[rival])
        return "Move the other load, or give the program CPUs of its own.";
    return has_more_threads_than_cpus(analysis)
               ? "Run no more busy threads than there are CPUs, or add CPUs."
               : "Its threads are few enough, but share a CPU: see what has the other CPUs, and "
                 "whether they are pinned.";
}

static bool is_recorded_service(const struct analysis *analysis, const char *address)
{
    VEC_EACH (total, &analysis->diagnosis.services)
        if (address && strcmp(words_endpoint(analysis, total->service), address) == 0)
            return true;
    return false;
}

/* NULL if the finding has none of that kind. */
static const struct fact *fact_of(const struct analysis *analysis, const struct finding *finding,
                                  enum fact_kind kind)
{
    const size_t number = (size_t)(finding - analysis->diagnosis.findings.items) + 1;
    VEC_EACH (fact, &analysis->diagnosis.facts)
        if (fact->finding == number && fact->kind == kind)
            return fact;
    return NULL;
}

/* A mutex that is held across a call is a limit of one, and there the lock is what to change. */
static bool has_one_holder_at_a_time(const struct analysis *analysis, const struct finding *finding)
{
    const struct fact *limit = fact_of(analysis, finding, FACT_LIMIT);
    return !limit || limit->count == 1;
}

static bool is_of_allocator(const struct analysis *analysis, const struct finding *finding)
{
    const struct trace *trace = analysis->trace;
    const struct cause *lock = finding_lock_cause(finding);
    const stack_id waited_at = lock ? trace_object(trace, lock->waiter.object)->stack : 0;
    const char *subject = lock ? running_reason_of(&trace->stacks, &trace->names, waited_at).subject
                               : finding->causes->subject;
    return subject && strcmp(subject, ALLOCATOR_SUBJECT) == 0;
}

/* Such a library starts a thread for each CPU in every process, however many processes there are.
 */
static bool spins_in_numeric_library(const struct analysis *analysis, const struct finding *finding)
{
    const struct fact *spin = fact_of(analysis, finding, FACT_SPIN_SAMPLES);
    if (!spin || !spin->party.stack || !has_more_threads_than_cpus(analysis))
        return false;
    const struct frame_text frame =
        runtime_frame_text(&analysis->trace->stacks, &analysis->trace->names, spin->party.stack);
    return runtime_matches_any(PATTERNS("*blas*", "libmkl*"), basename(frame.module)) ||
           runtime_of_module(frame.module) == &OPENMP_RUNTIME;
}

/* NULL if the finding is not about how a run spends its CPUs. */
static const char *advice_on_scaling(const struct analysis *analysis, const struct finding *finding)
{
    const enum finding_kind kind = finding_kind_of(finding);
    if (kind == FINDING_HERD)
        return FINDING_KINDS[kind].advice;
    if (fact_of(analysis, finding, FACT_HANDING_OVER))
        return "Hand over fewer and larger tasks (a pool's chunksize), and less data with each.";
    if (fact_of(analysis, finding, FACT_ALL_WORK))
        return "It scales as far as these CPUs allow. Make that code cheaper, or give it more of "
               "them.";
    if (fact_of(analysis, finding, FACT_STAGE))
        return "Make that stage faster, or give it more threads. More threads elsewhere will not "
               "help.";
    if (kind == FINDING_SERIAL && analysis->program.threads.count == 1)
        return "Make that code faster, or divide the input among threads or processes.";
    if (kind == FINDING_SPINNING && spins_in_numeric_library(analysis, finding))
        return "That library's idle threads spin. Give it fewer, so that all threads together fit "
               "the CPUs (OPENBLAS_NUM_THREADS, OMP_NUM_THREADS).";
    if (finding->causes->reason == REASON_POLLED_LOCK)
        return REASON_KINDS[REASON_POLLED_LOCK].advice;
    if (kind == FINDING_CONTENTION && is_of_allocator(analysis, finding))
        return "Allocate less often, allow more arenas (MALLOC_ARENA_MAX), or use an allocator "
               "with a cache for each thread.";
    if (kind == FINDING_CONTENTION && fact_of(analysis, finding, FACT_LOCK_CALLS))
        return REASON_KINDS[finding->causes->reason == REASON_RWLOCK_CALLS ? REASON_RWLOCK_CALLS
                                                                           : REASON_LOCK_CALLS]
            .advice;
    return NULL;
}

/* NULL unless the finding is about the jobs of a launcher. */
static const char *advice_on_jobs(const struct analysis *analysis, const struct finding *finding)
{
    if (fact_of(analysis, finding, FACT_ONE_AT_A_TIME))
        return "If those jobs do not depend on each other, run them side by side: -j for a build, "
               "-P for xargs, & and wait in a script.";
    if (fact_of(analysis, finding, FACT_DEPENDENT_JOBS))
        return "Remove dependencies between those jobs that are not real, or make the longest "
               "shorter. More CPUs will not help them.";
    if (fact_of(analysis, finding, FACT_LONG_JOB))
        return "Split that job or give it threads, or have it start sooner, beside the others. "
               "More CPUs will not help it.";
    return NULL;
}

const char *advice_for(const struct analysis *analysis, const struct finding *finding,
                       bool has_own_headline)
{
    const struct cause *top = finding->causes;
    const enum finding_kind kind = finding_kind_of(finding);
    const char *on_tasks = kind == FINDING_HARMLESS ? NULL : tasks_advice(analysis, finding);
    if (on_tasks)
        return on_tasks;
    if (kind == FINDING_HARMLESS || kind == FINDING_DEADLOCK || kind == FINDING_INVERSION)
        return FINDING_KINDS[kind].advice;
    if (finding_has(finding, FINDING_MISSED_PERIOD) && cause_is_wait_for_cpu(top) && top->rival)
        return "Give the loop a real-time priority (chrt -f) or a CPU of its own, or lower the "
               "priority of the other work.";
    const char *on_jobs = advice_on_jobs(analysis, finding);
    if (on_jobs)
        return on_jobs;
    const char *on_scaling = advice_on_scaling(analysis, finding);
    if (on_scaling)
        return on_scaling;
    if (kind == FINDING_MANY_CALLS)
        return FINDING_KINDS[kind].advice;
    if (kind == FINDING_LIMIT ||
        (kind == FINDING_CONTENTION && !has_one_holder_at_a_time(analysis, finding)))
        return FINDING_KINDS[FINDING_LIMIT].advice;
    if (cause_is_through_lock(top) && top->reason == REASON_CLIENT)
        return "Have clients finish what they begin at once, or limit how long they may be idle in "
               "it.";
    const struct pool *pool = pools_of_thread(analysis, top->culprit.thread);
    if (kind == FINDING_FULL_POOL)
        return pool ? pool->rule->advice : FINDING_KINDS[kind].advice;
    const struct trace *trace = analysis->trace;
    const struct object *lock = trace_object(trace, top->waiter.object);
    if (kind == FINDING_CONTENTION && lock->kind == OBJECT_KERNEL_LOCK)
        return KERNEL_LOCKS[kernel_traits(&trace->stacks, &trace->names, lock->stack).lock].advice;
    const char *of_runtime = runtime_lock_advice(trace_object_name(trace, top->waiter.object));
    if (kind == FINDING_CONTENTION && of_runtime)
        return of_runtime;
    if (kind == FINDING_CONTENTION && (!finding_lock_cause(finding) || top->what == WHAT_UNKNOWN))
        return REASON_KINDS[top->reason].advice;
    if (cause_is_wait_for_cpu(top) && top->rival && kind != FINDING_OVERHEAD)
        return advice_against(analysis, top->rival);
    if (fact_of(analysis, finding, FACT_NEW_CONNECTIONS))
        return REASON_KINDS[REASON_CONNECT].advice;
    if (top->reason == REASON_PEER && is_recorded_service(analysis, top->subject))
        return "";
    if (*REASON_KINDS[top->reason].advice && !cause_is_through_lock(top))
        return REASON_KINDS[top->reason].advice;
    if (kind == FINDING_NETWORK && finding->cause_count)
        return REASON_KINDS[top->reason].advice;
    if (kind == FINDING_OVERHEAD && !has_own_headline)
        return "";
    if (kind == FINDING_TIMEOUT)
        return cause_is_through_lock(top) ? "Hold no lock across a wait that can time out." : "";
    if (kind == FINDING_IO && trace_object(trace, top->culprit.object)->kind == OBJECT_PIPE)
        return "See what keeps the program at the pipe's other end.";
    return kind == FINDING_IO && (top->what == WHAT_UNKNOWN || top->reason == REASON_CLIENT)
               ? ""
               : FINDING_KINDS[kind].advice;
}
