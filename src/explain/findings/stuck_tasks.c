/* Nobody holds a channel, so a task that waits for one to the end may only be idle. Two shapes are
 * not that, if they last for much of the trace:
 *
 *   1. Tasks wait for a lock whose holder waits, with no time limit, for yet another task.
 *   2. The main task waits for its work to end, and the others that it could be waiting for wait
 *      for each other. None waits for the network, which could bring something new.
 *
 * Go itself ends a program in which no goroutine can ever run, but one ticker keeps it alive. */
#include "explain/findings/stuck_tasks.h"

#include "explain/sites/sites.h"
#include "model/task_calls.h"

#define STUCK_MIN (500 * MILLISECOND)
#define STUCK_SHARE 25
#define PLACES_TOLD_MAX 6

/* The task's last slice, if that is a wait which nothing ended. */
static bool find_last_wait(const struct analysis *analysis, thread_id task, struct slice *wait)
{
    const struct thread *thread = trace_thread(analysis->trace, task);
    const struct track track = track_of_thread(task);
    if (thread->kind == THREAD_PLAIN ||
        !store_slice_at(analysis->store, track, thread->end - 1, wait))
        return false;
    if (wait->state == STATE_UNKNOWN &&
        !store_slice_at(analysis->store, track, wait->start - 1, wait))
        return false;
    wait->thread = task;
    return wait->state == STATE_WAITING && wait->ended_by == WAKE_UNFINISHED;
}

static bool has_call(const struct analysis *analysis, const struct slice *wait, const char *call)
{
    return strcmp(trace_call_name(analysis->trace, wait->call), call) == 0;
}

/* Whether it has long been in a wait that only another task can end. A future may stand for
 * anything, and so may one of the cases of a select. */
static bool is_stuck(const struct cause_groups *groups, const struct slice *wait)
{
    const struct object *object = trace_object(groups->analysis->trace, wait->object);
    const nanos length = wait->end - wait->since;
    const bool needs_task = object_is_lock(object) || object_is_join(object) ||
                            object->kind == OBJECT_CHANNEL || object->kind == OBJECT_CONDITION;
    return needs_task && !wait->reason && !has_call(groups->analysis, wait, TASK_TIMED_CALL) &&
           length >= STUCK_MIN && groups_matters(groups, length, STUCK_SHARE);
}

/* The deadlock is the last of the groups. Its worst case is the first wait that is added. */
static void add_wait(struct cause_groups *groups, const struct slice *wait)
{
    struct cause_group *group = VEC_LAST(&groups->all);
    struct finding *finding = &group->finding;
    const nanos length = wait->end - wait->since;
    const bool is_lock = object_is_lock(trace_object(groups->analysis->trace, wait->object));
    const struct party party = {wait->thread, sites_place(groups->analysis, wait->stack),
                                wait->object};
    group_label(group, FINDING_DEADLOCK,
                (struct fact){FACT_STUCK_TASK, .party = party, .other = is_lock ? wait->holder : 0,
                              .time = length,
                              .count = has_call(groups->analysis, wait, TASK_SEND_CALL)});
    if (!finding->cost)
        finding->worst =
            (struct stall){wait->since, wait->end, .thread = wait->thread, .object = wait->object,
                           .kind = is_lock ? STALL_LOCK : STALL_WAIT};
    finding->cost = finding->cost ? MIN(finding->cost, length) : length;
    finding->inferred |= is_lock && wait->holder && wait->flags & SLICE_INFERRED;
}

static bool find_stuck_holder(struct cause_groups *groups)
{
    const struct analysis *analysis = groups->analysis;
    struct slice wait;
    struct slice of_holder;
    VEC_EACH (total, &analysis->totals.threads) {
        if (!find_last_wait(analysis, total->thread, &wait) || !is_stuck(groups, &wait) ||
            !object_is_lock(trace_object(analysis->trace, wait.object)) ||
            !find_last_wait(analysis, wait.holder, &of_holder) || !is_stuck(groups, &of_holder))
            continue;
        /* A holder that waits for tasks of its own, or for a further lock, may only be slow. */
        const enum object_kind kind = trace_object(analysis->trace, of_holder.object)->kind;
        if (kind != OBJECT_CHANNEL && kind != OBJECT_CONDITION)
            continue;
        groups_add(groups);
        add_wait(groups, &wait);
        add_wait(groups, &of_holder);
        return true;
    }
    return false;
}

struct stuck_run {
    VEC(struct slice) waits; /* one for each place */
    bool may_go_on;
    bool has_blocked_work; /* some task is stuck in the middle of something */
};

static void note_task(const struct cause_groups *groups, const struct slice *of_main,
                      thread_id task, struct stuck_run *run)
{
    const struct analysis *analysis = groups->analysis;
    const struct thread *thread = trace_thread(analysis->trace, task);
    struct slice wait;
    const bool waits = find_last_wait(analysis, task, &wait);
    const struct object *object = trace_object(analysis->trace, waits ? wait.object : 0);
    if (!waits || !is_stuck(groups, &wait)) {
        const bool is_at_work =
            !thread->exited && thread->samples && thread->running > STUCK_MIN / 2;
        run->may_go_on |= object->kind == OBJECT_SOCKET || is_at_work;
        return;
    }
    struct slice of_holder;
    if (object_is_lock(object) && wait.holder && find_last_wait(analysis, wait.holder, &of_holder))
        run->may_go_on |= trace_object(analysis->trace, of_holder.object)->kind == OBJECT_SLEEP;
    run->has_blocked_work |= object_is_lock(object) || has_call(analysis, &wait, TASK_SEND_CALL);
    VEC_EACH (told, &run->waits)
        if (told->stack == wait.stack)
            return;
    if (run->waits.count < PLACES_TOLD_MAX && task != of_main->thread)
        VEC_PUSH(&run->waits, wait);
}

static void find_stuck_run(struct cause_groups *groups)
{
    const struct analysis *analysis = groups->analysis;
    const struct trace *trace = analysis->trace;
    const process_id process = analysis->program.key.process;
    struct slice of_main;
    struct stuck_run run = {0};
    if (!find_last_wait(analysis, trace_process(trace, process)->main_task, &of_main) ||
        !is_stuck(groups, &of_main))
        return;
    VEC_EACH (id, &analysis->program.timelines)
        if (trace_is_task(trace, *id) && trace_thread(trace, *id)->process == process)
            note_task(groups, &of_main, *id, &run);
    /* A daemon's main task waits for a signal, and its workers all wait for work at one place. An
     * event loop's queues may be fed by threads. */
    const struct process *known = trace_process(trace, process);
    const bool has_succeeded =
        trace_thread(trace, known->main)->exited && !known->ending.signal && !known->ending.status;
    const bool awaits_work = object_is_join(trace_object(trace, of_main.object)) &&
                             run.waits.count > 1 && known->born && !has_succeeded &&
                             trace_thread(trace, of_main.thread)->kind == THREAD_GOROUTINE;
    if (!run.may_go_on && (run.has_blocked_work || awaits_work)) {
        groups_add(groups);
        add_wait(groups, &of_main);
        VEC_EACH (wait, &run.waits)
            add_wait(groups, wait);
    }
    VEC_FREE(&run.waits);
}

void find_stuck_tasks(struct cause_groups *groups)
{
    if (!find_stuck_holder(groups))
        find_stuck_run(groups);
}
