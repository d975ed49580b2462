/* The thread state machine. This file hands each event to the part that knows its kind.
 *
 *     (created) -> woken -> running -> waiting -> woken ...
 *                             |  ^-- preempted
 *                             '----> (dead)
 *
 * Its invariants, which debug builds assert:
 * - Events come in order of time.
 * - A CPU's `current` is running on that CPU, and each running task is its CPU's `current`, unless
 *   the trace has no CPU column.
 * - Only a running task leaves a CPU, and only a waiting one has its wait ended.
 * - Each slice of a thread begins where the last one ended, and none is empty. */
#include "track/tracker.h"

#include "base/invariant.h"
#include "track/sched/lifecycle.h"
#include "track/sched/runnable.h"
#include "track/sched/running.h"
#include "track/sched/switches.h"
#include "track/sched/wakeups.h"
#include "track/threads/kernel_threads.h"
#include "track/waits/kernel_waits.h"
#include "track/waits/restarts.h"

static void on_own_event(struct tracker *tracker, const struct event *event, struct task *task)
{
    struct event restarted;
    if (event->kind == EVENT_CALL || event->kind == EVENT_RETURN)
        event = restarts_resolve(task, event, &restarted);
    switch (event->kind) {
    case EVENT_CALL:
        kernel_threads_rule_out(tracker->trace, task);
        tracker->trace->counters[COUNTER_FUTEX_CALLS] += event->call.family == CALL_FUTEX;
        waits_on_call(&tracker->waits, task, event);
        sockets_on_call(tracker->sockets, task, event);
        break;
    case EVENT_RETURN:
        kernel_threads_rule_out(tracker->trace, task);
        sockets_on_return(tracker->sockets, task, event);
        waits_on_return(&tracker->waits, task, event);
        break;
    case EVENT_EXEC:
        tasks_note_leader(&tracker->tasks, task, true);
        break;
    case EVENT_EXIT:
        lifecycle_on_exit(tracker, event, task);
        break;
    case EVENT_CONTENTION:
    case EVENT_CONTENTION_END:
    case EVENT_FILE_FAULT:
        kernel_waits_take(task, event);
        break;
    default:
        break;
    }
}

static void on_task_event(struct tracker *tracker, const struct event *event)
{
    if (event->kind == EVENT_EXEC)
        lifecycle_before_exec(tracker, event);
    struct task *current = running_task_of(tracker, event);
    running_note_site(tracker, current, event->stack);
    if (event->kind == EVENT_WAKING || event->kind == EVENT_WAKEUP) {
        wakeups_on_wake(tracker, event, current);
    } else if (event->kind == EVENT_WAKEUP_NEW) {
        lifecycle_on_wakeup_new(tracker, event, current);
    } else if (event->kind == EVENT_FORK) {
        lifecycle_on_fork(tracker, event, current);
    } else if (event->kind == EVENT_IRQ_ENTER || event->kind == EVENT_IRQ_LEAVE) {
        wakeups_on_irq(tracker, event);
    } else if (event->kind == EVENT_SUSPEND || event->kind == EVENT_RESUME) {
        suspends_take(&tracker->suspends, event);
    } else if (event->kind == EVENT_RENAME) {
        struct task *task = tasks_find(&tracker->tasks, event->task.ref.tid);
        if (task)
            tasks_set_name(&tracker->tasks, task, event->task.ref.name);
    } else if (current) {
        on_own_event(tracker, event, current);
    }
    if (current && event->kind != EVENT_CALL && event->kind != EVENT_RETURN)
        sockets_observe(tracker->sockets, current, event);
}

static bool take(void *receiver, const struct event *events, size_t count)
{
    struct tracker *tracker = receiver;
    if (count == 0)
        return true;
    if (!tracker->begun)
        tracker->now = tracker->trace->counters[COUNTER_START] = events->time;
    tracker->begun = true;
    for (const struct event *event = events; event < events + count; event++) {
        INVARIANT(event->time >= tracker->now);
        tracker->now = event->time;
        if (event->kind == EVENT_SAMPLE && event->cpu < CPU_LIMIT)
            tracker->cpus.all[event->cpu].sampled = true;
        if (event->kind == EVENT_SWITCH)
            switches_take(tracker, event);
        else if (event->kind == EVENT_LOST)
            running_on_lost(tracker, event);
        else if (event->kind == EVENT_UNTRACED)
            waits_on_untraced(&tracker->waits, event->call.name);
        else if (event->kind == EVENT_FOUND && event->call.leaving == LEAVING_DEAD)
            lifecycle_on_vanished(tracker, event);
        else if (event->kind >= EVENT_SOCKET && event->kind <= EVENT_ARRIVAL)
            sockets_take(tracker->sockets, event);
        else if (event->kind >= EVENT_SAMPLE)
            annotations_take(&tracker->annotations, event);
        else if (event->kind >= EVENT_MIGRATE)
            runnable_take(tracker, event);
        else
            on_task_event(tracker, event);
    }
    return true;
}

struct tracker *tracker_new(struct trace *trace, struct slice_sink sink, struct job_sink jobs)
{
    struct tracker *tracker = mem_alloc(1, sizeof *tracker);
    tracker->trace = trace;
    tracker->suspends = (struct suspends){.objects = &tracker->objects, .next = sink};
    sink = suspends_sink(&tracker->suspends);
    tracker->cpus.sink = sink;
    tasks_init(&tracker->tasks, trace);
    objects_init(&tracker->objects, &tracker->tasks);
    tracker->tracks = (struct thread_tracks){&tracker->tasks, sink, jobs};
    tracker->sockets = sockets_new(&tracker->tracks);
    tracker->waits = (struct waits){
        .tracks = &tracker->tracks, .objects = &tracker->objects, .sockets = tracker->sockets};
    annotations_init(&tracker->annotations, &tracker->waits, &tracker->stack_hints);
    return tracker;
}

struct event_sink tracker_sink(struct tracker *tracker)
{
    return (struct event_sink){take, tracker};
}

/* A trace of a whole machine misses a switch only now and then. */
static bool misses_switches(const struct tracker *tracker, int64_t one_in)
{
    return tracker->missed_switches * one_in >= tracker->trace->counters[COUNTER_SWITCHES];
}

/* A trace filtered by pid shows other tasks only when they take a CPU from, or give it to, one of
 * the chosen. Their slices look whole and are not. Traced system calls tell the chosen best.
 * Without them, the others are those in which no event ever happened, and more misses are asked
 * for. */
static void mark_outside_filter(struct tracker *tracker)
{
    struct trace *trace = tracker->trace;
    const bool by_calls = trace->counters[COUNTER_CAPTURE_LEVEL]
                              ? !trace->counters[COUNTER_WHOLE_MACHINE]
                              : tracker->waits.returns_traced && misses_switches(tracker, 200);
    const bool by_events = !trace->counters[COUNTER_CAPTURE_LEVEL] && tracker->missed_switches &&
                           misses_switches(tracker, 10);
    for (thread_id id = 1; id < trace->threads.count; id++) {
        const struct task *task = tracker->tasks.all.items[id];
        struct thread *thread = &trace->threads.items[id];
        thread->outside_filter = (!thread->process || task->neighbour) &&
                                 (by_calls ? !task->made_calls : by_events && !task->had_event);
    }
}

void tracker_finish(struct tracker *tracker)
{
    struct trace *trace = tracker->trace;
    sockets_finish(tracker->sockets, tracker->now);
    for (thread_id id = 1; id < trace->threads.count; id++)
        if (!trace->threads.items[id].exited)
            lifecycle_at_trace_end(tracker, tracker->tasks.all.items[id]);
    cpus_finish(&tracker->cpus, trace, tracker->now);
    trace->counters[COUNTER_END] = tracker->now;
    spans_finish(&tracker->annotations.spans, tracker->now);
    tasks_finish(&tracker->tasks);
    mark_outside_filter(tracker);
    cpu_times_share_rest(trace, tracker->annotations.command_times);
    objects_finish(&tracker->objects);
}

void tracker_free(struct tracker *tracker)
{
    if (!tracker)
        return;
    tasks_free(&tracker->tasks);
    suspends_free(&tracker->suspends);
    objects_free(&tracker->objects);
    throttling_free(&tracker->throttling);
    sockets_free(tracker->sockets);
    annotations_free(&tracker->annotations);
    VEC_FREE(&tracker->stack_hints.by_stack);
    VEC_FREE(&tracker->losses);
    free(tracker);
}
