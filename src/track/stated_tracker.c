#include "track/stated_tracker.h"

#include "track/spans.h"

struct life {
    bool started;
    bool placed; /* the open slice's line gave its CPU and rival */
    struct slice open;
    nanos sampled_until;
};

struct turn {
    bool seen;
    thread_id current, left; /* `left` at `since` */
    nanos since;
};

struct stated_tracker {
    struct trace *trace;
    struct slice_sink sink;
    struct spans spans;
    VEC(struct life) lives;
    nanos first, now;
    int64_t events, runs;
    struct turn cpus[CPU_LIMIT];
};

static void give_cpu(struct stated_tracker *stated_tracker, uint16_t cpu, thread_id thread)
{
    if (cpu >= CPU_LIMIT)
        return;
    struct turn *turn = &stated_tracker->cpus[cpu];
    const struct slice slice = {.start = turn->since,
                                .since = turn->since,
                                .end = stated_tracker->now,
                                .thread = turn->current,
                                .state = turn->current ? STATE_RUNNING : STATE_WAITING};
    if (turn->seen && slice.end > slice.start)
        stated_tracker->sink.take(stated_tracker->sink.receiver, (struct track){TRACK_CPU, cpu},
                                  &slice);
    *turn = (struct turn){true, thread, turn->current, stated_tracker->now};
}

static struct slice *change(struct stated_tracker *stated_tracker, thread_id id, enum state state)
{
    struct life *life = &stated_tracker->lives.items[id];
    struct thread *thread = &stated_tracker->trace->threads.items[id];
    life->open.end = stated_tracker->now;
    if (life->started && life->open.end > life->open.start)
        stated_tracker->sink.take(stated_tracker->sink.receiver, track_of_thread(id), &life->open);
    if (life->started && life->open.state == STATE_RUNNING) {
        thread->running += life->open.end - life->open.start;
        give_cpu(stated_tracker, life->open.cpu, 0);
    }
    thread->start = life->started ? thread->start : stated_tracker->now;
    thread->end = stated_tracker->now;
    thread->exited = false;
    life->started = true;
    life->placed = false;
    life->open = (struct slice){.start = stated_tracker->now,
                                .since = stated_tracker->now,
                                .cpu = CPU_UNKNOWN,
                                .state = (uint8_t)state};
    return &life->open;
}

static void run(struct stated_tracker *stated_tracker, thread_id id, uint16_t cpu)
{
    struct life *life = &stated_tracker->lives.items[id];
    const struct turn turn = cpu < CPU_LIMIT ? stated_tracker->cpus[cpu] : (struct turn){0};
    const thread_id rival = turn.current                        ? turn.current
                            : turn.since == stated_tracker->now ? turn.left
                                                                : 0;
    if (turn.current && turn.current != id) {
        struct slice *ousted = change(stated_tracker, turn.current, STATE_PREEMPTED);
        ousted->rival = id;
        ousted->cpu = cpu;
    }
    if (!life->placed && state_is_active(life->open.state) && life->open.state != STATE_RUNNING &&
        !life->open.rival) {
        life->open.rival = rival == id ? 0 : rival;
        life->open.cpu = cpu;
    }
    change(stated_tracker, id, STATE_RUNNING)->cpu = cpu;
    give_cpu(stated_tracker, cpu, id);
    stated_tracker->runs++;
}

static void make_ready(struct stated_tracker *stated_tracker, const struct event *event,
                       enum state state)
{
    const struct stated *stated = &event->stated;
    struct slice *slice = change(stated_tracker, (thread_id)event->tid, state);
    stated_tracker->lives.items[event->tid].placed = event->cpu != CPU_UNKNOWN;
    slice->cpu = event->cpu;
    slice->rival = stated->rival;
    slice->object = stated->object;
    slice->waker = stated->waker;
    slice->ended_by = stated->verb == VERB_START ? WAKE_CREATED : stated->ended_by;
    slice->flags = stated->flags;
}

static void wake(struct stated_tracker *stated_tracker, const struct event *event)
{
    struct slice *wait = &stated_tracker->lives.items[event->tid].open;
    struct event woken = *event;
    wait->waker = event->stated.waker;
    wait->waker_stack = event->stack;
    wait->ended_by = event->stated.ended_by;
    wait->flags |= event->stated.flags;
    woken.stated.object = wait->object;
    make_ready(stated_tracker, &woken, STATE_WOKEN);
}

static void take_state(struct stated_tracker *stated_tracker, const struct event *event)
{
    const thread_id id = (thread_id)event->tid;
    const struct stated *stated = &event->stated;
    struct life *life = &stated_tracker->lives.items[id];
    struct thread *thread = &stated_tracker->trace->threads.items[id];
    if (stated->verb == VERB_RUN) {
        run(stated_tracker, id, event->cpu);
    } else if (stated->verb == VERB_BLOCK) {
        change(stated_tracker, id, STATE_WAITING);
        life->open =
            (struct slice){stated_tracker->now,
                           .since = CLAMP(stated->since, thread->start, stated_tracker->now),
                           .limit_ms = stated->limit,
                           .holder = stated->holder,
                           .object = stated->object,
                           .stack = event->stack,
                           .call = stated->call,
                           .state = STATE_WAITING,
                           .flags = stated->flags};
    } else if (stated->verb == VERB_WAKE) {
        if (life->open.state == STATE_WAITING)
            wake(stated_tracker, event);
    } else if (stated->verb == VERB_EXIT || stated->verb == VERB_UNKNOWN) {
        change(stated_tracker, id, STATE_UNKNOWN);
        thread->exited = stated->verb == VERB_EXIT;
    } else {
        if (stated->verb == VERB_START && !thread->creator)
            thread->creator = stated->waker;
        make_ready(stated_tracker, event,
                   stated->verb == VERB_PREEMPT ? STATE_PREEMPTED : STATE_WOKEN);
    }
}

static void cover_threads(struct stated_tracker *stated_tracker)
{
    while (stated_tracker->lives.count < stated_tracker->trace->threads.count)
        VEC_PUSH(&stated_tracker->lives, (struct life){0});
}

static bool take(void *receiver, const struct event *events, size_t count)
{
    struct stated_tracker *stated_tracker = receiver;
    cover_threads(stated_tracker);
    for (const struct event *event = events; count--; event++) {
        struct life *life = &stated_tracker->lives.items[event->tid];
        stated_tracker->first = stated_tracker->events++ ? stated_tracker->first : event->time;
        stated_tracker->now = event->time;
        if (event->kind == EVENT_STATED)
            take_state(stated_tracker, event);
        else if (event->kind == EVENT_SPAN)
            spans_take(&stated_tracker->spans, (thread_id)event->tid, event);
        else
            spans_take_sample(&stated_tracker->spans, (thread_id)event->tid, event,
                              &life->sampled_until);
        if (!life->started && event->kind != EVENT_STATED)
            change(stated_tracker, (thread_id)event->tid, STATE_UNKNOWN);
    }
    return true;
}

struct stated_tracker *stated_tracker_new(struct trace *trace, struct slice_sink sink,
                                          struct job_sink jobs)
{
    struct stated_tracker *stated_tracker = mem_alloc(1, sizeof *stated_tracker);
    stated_tracker->trace = trace;
    stated_tracker->sink = sink;
    stated_tracker->spans = (struct spans){.trace = trace, .sink = sink, .jobs = jobs};
    return stated_tracker;
}

struct event_sink stated_tracker_sink(struct stated_tracker *stated_tracker)
{
    return (struct event_sink){take, stated_tracker};
}

static void count_unless_stated(struct trace *trace, enum counter counter, int64_t value)
{
    trace->counters[counter] = trace->counters[counter] ? trace->counters[counter] : value;
}

void stated_tracker_finish(struct stated_tracker *stated_tracker)
{
    struct trace *trace = stated_tracker->trace;
    cover_threads(stated_tracker);
    stated_tracker->now = MAX(stated_tracker->now, trace->counters[COUNTER_END]);
    for (thread_id id = 1; id < trace->threads.count; id++) {
        struct thread *thread = &trace->threads.items[id];
        struct life *life = &stated_tracker->lives.items[id];
        if (life->open.state == STATE_WAITING)
            life->open.ended_by = WAKE_UNFINISHED;
        if (!life->started)
            thread->start = thread->end = stated_tracker->first;
        else if (!thread->exited)
            change(stated_tracker, id, STATE_UNKNOWN);
    }
    trace->counters[COUNTER_CPU_LIMIT] = trace->counters[COUNTER_SEEN_CPUS] = 0;
    for (uint16_t cpu = 0; cpu < CPU_LIMIT; cpu++) {
        if (stated_tracker->cpus[cpu].seen) {
            give_cpu(stated_tracker, cpu, 0);
            trace->counters[COUNTER_SEEN_CPUS]++;
            trace->counters[COUNTER_CPU_LIMIT] = cpu + 1;
        }
    }
    spans_finish(&stated_tracker->spans, stated_tracker->now);
    count_unless_stated(trace, COUNTER_EVENTS, stated_tracker->events);
    count_unless_stated(trace, COUNTER_SWITCHES, stated_tracker->runs);
    count_unless_stated(trace, COUNTER_START, stated_tracker->first);
    trace->counters[COUNTER_END] = stated_tracker->now;
}

void stated_tracker_free(struct stated_tracker *stated_tracker)
{
    spans_free(&stated_tracker->spans);
    VEC_FREE(&stated_tracker->lives);
    free(stated_tracker);
}
