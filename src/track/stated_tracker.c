#include "track/stated_tracker.h"

#include "track/jobs/spans.h"
#include "track/jobs/stated_requests.h"

struct stated_thread {
    bool started;
    bool placed; /* the open slice's line gave its CPU and rival */
    struct slice open;
    nanos sampled_until;
};

struct stated_cpu {
    bool seen;
    thread_id current, left; /* `left` is who gave the CPU up at `since` */
    nanos since;
};

struct stated_tracker {
    struct trace *trace;
    struct slice_sink sink;
    struct spans spans;
    struct stated_requests requests;
    VEC(struct stated_thread) threads;
    nanos first, now;
    int64_t events, runs;
    struct stated_cpu cpus[CPU_LIMIT];
};

static void give_cpu(struct stated_tracker *tracker, uint16_t cpu, thread_id thread)
{
    if (cpu >= CPU_LIMIT)
        return;
    struct stated_cpu *owner = &tracker->cpus[cpu];
    const struct slice slice = {.start = owner->since,
                                .since = owner->since,
                                .end = tracker->now,
                                .thread = owner->current,
                                .state = owner->current ? STATE_RUNNING : STATE_WAITING};
    if (owner->seen && slice.end > slice.start)
        tracker->sink.take(tracker->sink.receiver, (struct track){TRACK_CPU, cpu}, &slice);
    *owner = (struct stated_cpu){true, thread, owner->current, tracker->now};
}

static struct slice *change(struct stated_tracker *tracker, thread_id id, enum state state)
{
    struct stated_thread *known = &tracker->threads.items[id];
    struct thread *thread = &tracker->trace->threads.items[id];
    known->open.end = tracker->now;
    if (known->started && known->open.end > known->open.start)
        tracker->sink.take(tracker->sink.receiver, track_of_thread(id), &known->open);
    if (known->started && known->open.state == STATE_RUNNING) {
        thread->running += known->open.end - known->open.start;
        give_cpu(tracker, known->open.cpu, 0);
    }
    thread->start = known->started ? thread->start : tracker->now;
    thread->end = tracker->now;
    thread->exited = false;
    known->started = true;
    known->placed = false;
    known->open = (struct slice){
        .start = tracker->now, .since = tracker->now, .cpu = CPU_UNKNOWN, .state = (uint8_t)state};
    return &known->open;
}

static void run(struct stated_tracker *tracker, thread_id id, uint16_t cpu)
{
    struct stated_thread *known = &tracker->threads.items[id];
    const struct stated_cpu owner = cpu < CPU_LIMIT ? tracker->cpus[cpu] : (struct stated_cpu){0};
    const thread_id rival = owner.current                 ? owner.current
                            : owner.since == tracker->now ? owner.left
                                                          : 0;
    if (owner.current && owner.current != id) {
        struct slice *preempted = change(tracker, owner.current, STATE_PREEMPTED);
        preempted->rival = id;
        preempted->cpu = cpu;
    }
    if (!known->placed && state_is_active(known->open.state) &&
        known->open.state != STATE_RUNNING && !known->open.rival) {
        known->open.rival = rival == id ? 0 : rival;
        known->open.cpu = cpu;
    }
    change(tracker, id, STATE_RUNNING)->cpu = cpu;
    give_cpu(tracker, cpu, id);
    tracker->runs++;
}

static void make_ready(struct stated_tracker *tracker, const struct event *event, enum state state)
{
    const struct stated *stated = &event->stated;
    struct slice *slice = change(tracker, (thread_id)event->tid, state);
    tracker->threads.items[event->tid].placed = event->cpu != CPU_UNKNOWN;
    slice->cpu = event->cpu;
    slice->rival = stated->rival;
    slice->object = stated->object;
    slice->reason = stated->reason;
    slice->waker = stated->waker;
    slice->ended_by = stated->verb == VERB_START ? WAKE_CREATED : stated->ended_by;
    slice->flags = stated->flags;
}

static void wake(struct stated_tracker *tracker, const struct event *event)
{
    struct slice *wait = &tracker->threads.items[event->tid].open;
    struct event woken = *event;
    wait->waker = event->stated.waker;
    wait->waker_stack = event->stack;
    wait->ended_by = event->stated.ended_by;
    wait->flags |= event->stated.flags;
    woken.stated.object = wait->object;
    make_ready(tracker, &woken, STATE_WOKEN);
}

static void take_state(struct stated_tracker *tracker, const struct event *event)
{
    const thread_id id = (thread_id)event->tid;
    const struct stated *stated = &event->stated;
    struct stated_thread *known = &tracker->threads.items[id];
    struct thread *thread = &tracker->trace->threads.items[id];
    if (stated->verb == VERB_RUN) {
        run(tracker, id, event->cpu);
    } else if (stated->verb == VERB_BLOCK) {
        change(tracker, id, STATE_WAITING);
        known->open = (struct slice){tracker->now,
                                     .since = CLAMP(stated->since, thread->start, tracker->now),
                                     .limit_ms = stated->limit,
                                     .holder = stated->holder,
                                     .object = stated->object,
                                     .stack = event->stack,
                                     .reason = stated->reason,
                                     .call = stated->call,
                                     .state = STATE_WAITING,
                                     .flags = stated->flags};
    } else if (stated->verb == VERB_WAKE) {
        if (known->open.state == STATE_WAITING)
            wake(tracker, event);
    } else if (stated->verb == VERB_EXIT || stated->verb == VERB_UNKNOWN) {
        change(tracker, id, STATE_UNKNOWN);
        thread->exited = stated->verb == VERB_EXIT;
    } else {
        if (stated->verb == VERB_START && !thread->creator)
            thread->creator = stated->waker;
        make_ready(tracker, event, stated->verb == VERB_PREEMPT ? STATE_PREEMPTED : STATE_WOKEN);
    }
}

static void add_declared_threads(struct stated_tracker *tracker)
{
    while (tracker->threads.count < tracker->trace->threads.count)
        VEC_PUSH(&tracker->threads, (struct stated_thread){0});
}

static bool take(void *receiver, const struct event *events, size_t count)
{
    struct stated_tracker *tracker = receiver;
    add_declared_threads(tracker);
    for (const struct event *event = events; count--; event++) {
        if (event->kind == EVENT_STATED_REQUEST) {
            stated_requests_take(&tracker->requests, event);
            continue;
        }
        struct stated_thread *known = &tracker->threads.items[event->tid];
        tracker->first = tracker->events++ ? tracker->first : event->time;
        tracker->now = event->time;
        if (event->kind == EVENT_STATED)
            take_state(tracker, event);
        else if (event->kind == EVENT_SPAN)
            spans_take(&tracker->spans, (thread_id)event->tid, event);
        else
            spans_take_sample(&tracker->spans, (thread_id)event->tid, event, &known->sampled_until);
        if (!known->started && event->kind != EVENT_STATED)
            change(tracker, (thread_id)event->tid, STATE_UNKNOWN);
    }
    return true;
}

struct stated_tracker *stated_tracker_new(struct trace *trace, struct slice_sink sink,
                                          struct job_sink jobs)
{
    struct stated_tracker *tracker = mem_alloc(1, sizeof *tracker);
    tracker->trace = trace;
    tracker->sink = sink;
    tracker->spans = (struct spans){.trace = trace, .sink = sink, .jobs = jobs};
    tracker->requests = (struct stated_requests){.trace = trace, .jobs = jobs, .first = NANOS_MAX};
    return tracker;
}

struct event_sink stated_tracker_sink(struct stated_tracker *tracker)
{
    return (struct event_sink){take, tracker};
}

static void count_unless_stated(struct trace *trace, enum counter counter, int64_t value)
{
    trace->counters[counter] = trace->counters[counter] ? trace->counters[counter] : value;
}

void stated_tracker_finish(struct stated_tracker *tracker)
{
    struct trace *trace = tracker->trace;
    add_declared_threads(tracker);
    stated_requests_finish(&tracker->requests);
    tracker->now = MAX(MAX(tracker->now, tracker->requests.last), trace->counters[COUNTER_END]);
    for (thread_id id = 1; id < trace->threads.count; id++) {
        struct thread *thread = &trace->threads.items[id];
        struct stated_thread *known = &tracker->threads.items[id];
        if (known->open.state == STATE_WAITING)
            known->open.ended_by = WAKE_UNFINISHED;
        if (!known->started)
            thread->start = thread->end = tracker->first;
        else if (!thread->exited)
            change(tracker, id, STATE_UNKNOWN);
    }
    trace->counters[COUNTER_CPU_LIMIT] = trace->counters[COUNTER_SEEN_CPUS] = 0;
    for (uint16_t cpu = 0; cpu < CPU_LIMIT; cpu++) {
        if (tracker->cpus[cpu].seen) {
            give_cpu(tracker, cpu, 0);
            trace->counters[COUNTER_SEEN_CPUS]++;
            trace->counters[COUNTER_CPU_LIMIT] = cpu + 1;
        }
    }
    spans_finish(&tracker->spans, tracker->now);
    count_unless_stated(trace, COUNTER_EVENTS, tracker->events);
    count_unless_stated(trace, COUNTER_SWITCHES, tracker->runs);
    count_unless_stated(trace, COUNTER_START, tracker->first);
    trace->counters[COUNTER_START] = MIN(trace->counters[COUNTER_START], tracker->requests.first);
    trace->counters[COUNTER_END] = tracker->now;
}

void stated_tracker_free(struct stated_tracker *tracker)
{
    spans_free(&tracker->spans);
    VEC_FREE(&tracker->threads);
    free(tracker);
}
