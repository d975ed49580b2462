#include "track/sched/sched.h"

/* A trace of a whole machine misses fewer switches than one in so many. Where no system calls back
 * the conclusion up, more misses are asked for. */
#define FILTERED_WITH_CALLS_ONE_IN 200
#define FILTERED_WITHOUT_CALLS_ONE_IN 10

struct task *sched_add_task(struct sched *sched, int32_t tid)
{
    struct task *task = tasks_add(sched->tasks, tid, sched->now);
    task->sched = mem_alloc(1, sizeof *task->sched);
    waits_add_task(task);
    return task;
}

/* What tells the threads inside a trace's filter from the rest. */
enum filter_sign {
    SIGN_NONE, /* there was no filter */
    SIGN_CALLS,
    SIGN_EVENTS,
};

static bool misses_switches(const struct sched *sched, int64_t one_in)
{
    return sched->missed_switches * one_in >= sched->trace->counters[COUNTER_SWITCHES];
}

static enum filter_sign filter_sign_of(const struct sched *sched)
{
    const int64_t *counters = sched->trace->counters;
    if (trace_is_recording(sched->trace))
        return counters[COUNTER_WHOLE_MACHINE] ? SIGN_NONE : SIGN_CALLS;
    if (sched->sleeps->waits->returns_traced && misses_switches(sched, FILTERED_WITH_CALLS_ONE_IN))
        return SIGN_CALLS;
    if (sched->missed_switches && misses_switches(sched, FILTERED_WITHOUT_CALLS_ONE_IN))
        return SIGN_EVENTS;
    return SIGN_NONE;
}

/* A trace filtered by pid shows other tasks only when they take a CPU from, or give it to, one of
 * the chosen. Their slices look whole and are not. Traced system calls tell the chosen best.
 * Without them, the others are those in which no event ever happened. */
void sched_mark_outside_filter(const struct sched *sched)
{
    const enum filter_sign sign = filter_sign_of(sched);
    for (thread_id id = 1; sign != SIGN_NONE && id < sched->tasks->all.count; id++) {
        const struct task *task = sched->tasks->all.items[id];
        if (task->stated)
            continue;
        struct thread *thread = tasks_thread(sched->tasks, task);
        const bool was_introduced = thread->process && !task->neighbour;
        const bool shows_sign = sign == SIGN_CALLS ? task->made_calls : task->sched->had_event;
        thread->outside_filter = !was_introduced && !shows_sign;
    }
}

void sched_free(struct sched *sched)
{
    throttling_free(&sched->throttling);
    VEC_FREE(&sched->losses);
}
