/* Joins the parts of the tracker, and ends them in order. handlers.c gives them their events. */
#include "track/tracker.h"

#include "track/handlers.h"
#include "track/sched/lifecycle.h"
#include "track/waits/naming.h"

struct tracker *tracker_new(struct trace *trace, struct slice_sink sink, struct job_sink jobs)
{
    struct tracker *tracker = mem_alloc(1, sizeof *tracker);
    tracker->trace = trace;
    tasks_init(&tracker->tasks, trace);
    tracker->task_log = task_log_new(&tracker->tasks, sink, jobs);
    jobs = task_log_job_sink(tracker->task_log);
    tracker->suspends = (struct suspends){.objects = &tracker->objects, .next = sink};
    sink = suspends_sink(&tracker->suspends);

    tracker->tracks = (struct thread_tracks){&tracker->tasks, sink, jobs};
    tracker->spans = (struct spans){.trace = trace, .sink = sink, .jobs = jobs};
    tracker->requests = (struct stated_requests){.trace = trace, .jobs = jobs, .first = NANOS_MAX};
    tracker->sockets = sockets_new(&tracker->tracks, &tracker->stack_hints);

    objects_init(&tracker->objects, &tracker->tasks);
    waits_init(&tracker->waits, &tracker->tracks, &tracker->objects, tracker->sockets);
    sleeps_init(&tracker->sleeps, &tracker->waits, &tracker->stack_hints);

    struct sched *sched = &tracker->sched;
    sched->trace = trace;
    sched->tasks = &tracker->tasks;
    sched->tracks = &tracker->tracks;
    sched->stack_hints = &tracker->stack_hints;
    sched->sockets = tracker->sockets;
    sched->sleeps = &tracker->sleeps;
    sched->cpus.sink = sink;
    tracker->detail.sched = sched;

    tracker->timelines.tracks = &tracker->tracks;
    tracker->timelines.kernels_cpus = &sched->cpus;
    return tracker;
}

static bool take(void *receiver, const struct event *events, size_t count)
{
    struct tracker *tracker = receiver;
    tasks_adopt_declared(&tracker->tasks);
    handlers_take(tracker, events, count);
    return true;
}

struct event_sink tracker_sink(struct tracker *tracker)
{
    return (struct event_sink){take, tracker};
}

/* A source that states facts may have given bounds of its own, and requests beyond its events. */
static void settle_bounds(struct tracker *tracker)
{
    int64_t *counters = tracker->trace->counters;
    const nanos start = counters[COUNTER_START] ? counters[COUNTER_START] : tracker->first;
    const nanos end = MAX(counters[COUNTER_END], tracker->sched.now);
    counters[COUNTER_START] = MIN(start, tracker->requests.first);
    counters[COUNTER_END] = MAX(end, tracker->requests.last);
}

static void finish_inferred(struct tracker *tracker, nanos end)
{
    const struct tasks *tasks = &tracker->tasks;
    tracker->sched.now = end;
    sockets_finish(tracker->sockets, end);
    for (thread_id id = 1; id < tasks->all.count; id++) {
        struct task *task = tasks->all.items[id];
        if (!task->stated && !tasks_thread(tasks, task)->exited)
            lifecycle_at_trace_end(&tracker->sched, task);
    }
    cpus_finish(&tracker->sched.cpus, tracker->trace, end);
}

void tracker_finish(struct tracker *tracker)
{
    int64_t *counters = tracker->trace->counters;
    tasks_adopt_declared(&tracker->tasks);
    stated_requests_finish(&tracker->requests);
    settle_bounds(tracker);
    const nanos end = counters[COUNTER_END];
    counters[COUNTER_CPU_LIMIT] = counters[COUNTER_SEEN_CPUS] = 0;
    /* A cut file's last loss has no end of its own. */
    counters[COUNTER_LOST_TIME] -=
        CLAMP(tracker->sched.lost_until - end, 0, counters[COUNTER_LOST_TIME]);
    finish_inferred(tracker, end);
    detail_finish(&tracker->detail);
    stated_finish(&tracker->timelines, tracker->first, end);
    spans_finish(&tracker->spans, end);
    tasks_finish(&tracker->tasks);
    sched_mark_outside_filter(&tracker->sched);
    cpu_times_share_rest(&tracker->tasks, tracker->command_times);
    naming_finish(&tracker->objects);
    task_log_finish(tracker->task_log, tracker->sockets);
}

void tracker_free(struct tracker *tracker)
{
    if (!tracker)
        return;
    task_log_free(tracker->task_log);
    stated_free(&tracker->timelines);
    sched_free(&tracker->sched);
    polled_locks_free(&tracker->waits.polled_locks);
    sleeps_free(&tracker->sleeps);
    suspends_free(&tracker->suspends);
    objects_free(&tracker->objects);
    layers_free(&tracker->layers);
    sockets_free(tracker->sockets);
    spans_free(&tracker->spans);
    VEC_FREE(&tracker->stack_hints.by_stack);
    tasks_free(&tracker->tasks);
    free(tracker);
}
