#include "track/stated.h"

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

struct scribe {
    struct trace *trace;
    struct slice_sink sink;
    struct spans spans;
    VEC(struct life) lives;
    nanos first, now;
    int64_t events, runs;
    struct turn cpus[CPU_LIMIT];
};

static void give_cpu(struct scribe *scribe, uint16_t cpu, thread_id thread)
{
    if (cpu >= CPU_LIMIT)
        return;
    struct turn *turn = &scribe->cpus[cpu];
    const struct slice slice = {.start = turn->since,
                                .since = turn->since,
                                .end = scribe->now,
                                .thread = turn->current,
                                .state = turn->current ? STATE_RUNNING : STATE_WAITING};
    if (turn->seen && slice.end > slice.start)
        scribe->sink.take(scribe->sink.receiver, (struct track){TRACK_CPU, cpu}, &slice);
    *turn = (struct turn){true, thread, turn->current, scribe->now};
}

static struct slice *change(struct scribe *scribe, thread_id id, enum state state)
{
    struct life *life = &scribe->lives.items[id];
    struct thread *thread = &scribe->trace->threads.items[id];
    life->open.end = scribe->now;
    if (life->started && life->open.end > life->open.start)
        scribe->sink.take(scribe->sink.receiver, track_of_thread(id), &life->open);
    if (life->started && life->open.state == STATE_RUNNING) {
        thread->running += life->open.end - life->open.start;
        give_cpu(scribe, life->open.cpu, 0);
    }
    thread->start = life->started ? thread->start : scribe->now;
    thread->end = scribe->now;
    thread->exited = false;
    life->started = true;
    life->placed = false;
    life->open = (struct slice){
        .start = scribe->now, .since = scribe->now, .cpu = CPU_UNKNOWN, .state = (uint8_t)state};
    return &life->open;
}

static void run(struct scribe *scribe, thread_id id, uint16_t cpu)
{
    struct life *life = &scribe->lives.items[id];
    const struct turn turn = cpu < CPU_LIMIT ? scribe->cpus[cpu] : (struct turn){0};
    const thread_id rival = turn.current ? turn.current : turn.since == scribe->now ? turn.left : 0;
    if (turn.current && turn.current != id) {
        struct slice *ousted = change(scribe, turn.current, STATE_PREEMPTED);
        ousted->rival = id;
        ousted->cpu = cpu;
    }
    if (!life->placed && state_is_active(life->open.state) && life->open.state != STATE_RUNNING &&
        !life->open.rival) {
        life->open.rival = rival == id ? 0 : rival;
        life->open.cpu = cpu;
    }
    change(scribe, id, STATE_RUNNING)->cpu = cpu;
    give_cpu(scribe, cpu, id);
    scribe->runs++;
}

static void make_ready(struct scribe *scribe, const struct event *event, enum state state)
{
    const struct stated *stated = &event->stated;
    struct slice *slice = change(scribe, (thread_id)event->tid, state);
    scribe->lives.items[event->tid].placed = event->cpu != CPU_UNKNOWN;
    slice->cpu = event->cpu;
    slice->rival = stated->rival;
    slice->object = stated->object;
    slice->waker = stated->waker;
    slice->cause = stated->verb == VERB_START ? CAUSE_CREATED : stated->cause;
    slice->flags = stated->flags;
}

static void wake(struct scribe *scribe, const struct event *event)
{
    struct slice *wait = &scribe->lives.items[event->tid].open;
    struct event woken = *event;
    wait->waker = event->stated.waker;
    wait->waker_stack = event->stack;
    wait->cause = event->stated.cause;
    wait->flags |= event->stated.flags;
    woken.stated.object = wait->object;
    make_ready(scribe, &woken, STATE_WOKEN);
}

static void take_state(struct scribe *scribe, const struct event *event)
{
    const thread_id id = (thread_id)event->tid;
    const struct stated *stated = &event->stated;
    struct life *life = &scribe->lives.items[id];
    struct thread *thread = &scribe->trace->threads.items[id];
    if (stated->verb == VERB_RUN) {
        run(scribe, id, event->cpu);
    } else if (stated->verb == VERB_BLOCK) {
        change(scribe, id, STATE_WAITING);
        life->open = (struct slice){scribe->now,
                                    .since = CLAMP(stated->since, thread->start, scribe->now),
                                    .count = stated->limit,
                                    .rival = stated->rival,
                                    .object = stated->object,
                                    .stack = event->stack,
                                    .call = stated->call,
                                    .state = STATE_WAITING,
                                    .flags = stated->flags};
    } else if (stated->verb == VERB_WAKE) {
        if (life->open.state == STATE_WAITING)
            wake(scribe, event);
    } else if (stated->verb == VERB_EXIT || stated->verb == VERB_UNKNOWN) {
        change(scribe, id, STATE_UNKNOWN);
        thread->exited = stated->verb == VERB_EXIT;
    } else {
        if (stated->verb == VERB_START && !thread->creator)
            thread->creator = stated->waker;
        make_ready(scribe, event, stated->verb == VERB_PREEMPT ? STATE_PREEMPTED : STATE_WOKEN);
    }
}

static void cover_threads(struct scribe *scribe)
{
    while (scribe->lives.count < scribe->trace->threads.count)
        VEC_PUSH(&scribe->lives, (struct life){0});
}

static bool take(void *receiver, const struct event *events, size_t count)
{
    struct scribe *scribe = receiver;
    cover_threads(scribe);
    for (const struct event *event = events; count--; event++) {
        struct life *life = &scribe->lives.items[event->tid];
        scribe->first = scribe->events++ ? scribe->first : event->time;
        scribe->now = event->time;
        if (event->kind == EVENT_STATED)
            take_state(scribe, event);
        else if (event->kind == EVENT_SPAN)
            spans_take(&scribe->spans, (thread_id)event->tid, event);
        else
            spans_take_sample(&scribe->spans, (thread_id)event->tid, event, &life->sampled_until);
        if (!life->started && event->kind != EVENT_STATED)
            change(scribe, (thread_id)event->tid, STATE_UNKNOWN);
    }
    return true;
}

struct scribe *scribe_new(struct trace *trace, struct slice_sink sink)
{
    struct scribe *scribe = mem_alloc(1, sizeof *scribe);
    scribe->trace = trace;
    scribe->sink = sink;
    scribe->spans = (struct spans){.trace = trace, .sink = sink};
    return scribe;
}

struct event_sink scribe_sink(struct scribe *scribe)
{
    return (struct event_sink){take, scribe};
}

static void count_unless_stated(struct trace *trace, enum counter counter, int64_t value)
{
    trace->counters[counter] = trace->counters[counter] ? trace->counters[counter] : value;
}

void scribe_finish(struct scribe *scribe)
{
    struct trace *trace = scribe->trace;
    cover_threads(scribe);
    scribe->now = GREATER(scribe->now, trace->counters[COUNTER_END]);
    for (thread_id id = 1; id < trace->threads.count; id++) {
        struct thread *thread = &trace->threads.items[id];
        struct life *life = &scribe->lives.items[id];
        if (life->open.state == STATE_WAITING)
            life->open.cause = CAUSE_UNFINISHED;
        if (!life->started)
            thread->start = thread->end = scribe->first;
        else if (!thread->exited)
            change(scribe, id, STATE_UNKNOWN);
    }
    trace->counters[COUNTER_CPU_LIMIT] = trace->counters[COUNTER_SEEN_CPUS] = 0;
    for (uint16_t cpu = 0; cpu < CPU_LIMIT; cpu++) {
        if (scribe->cpus[cpu].seen) {
            give_cpu(scribe, cpu, 0);
            trace->counters[COUNTER_SEEN_CPUS]++;
            trace->counters[COUNTER_CPU_LIMIT] = cpu + 1;
        }
    }
    spans_finish(&scribe->spans, scribe->now);
    count_unless_stated(trace, COUNTER_EVENTS, scribe->events);
    count_unless_stated(trace, COUNTER_SWITCHES, scribe->runs);
    count_unless_stated(trace, COUNTER_START, scribe->first);
    trace->counters[COUNTER_END] = scribe->now;
}

void scribe_free(struct scribe *scribe)
{
    spans_free(&scribe->spans);
    VEC_FREE(&scribe->lives);
    free(scribe);
}
