/* A state lasts until the timeline's next statement. The only thing concluded here is that a CPU
 * runs one timeline at a time: whoever had it before another is said to run there was preempted.
 *
 * Invariants: only stated tasks are changed, and a CPU's `current` is running on that CPU. */
#include "track/stated.h"

#include "base/invariant.h"

static struct tasks *tasks_of(const struct stated_timelines *timelines)
{
    return timelines->tracks->tasks;
}

/* Of a timeline or of a thread of the kernel's; 0 if no event has introduced it. */
static thread_id id_of(const struct stated_timelines *timelines, int32_t tid)
{
    if (!tid)
        return 0;
    const struct task *task = tid_is_stated(tid) ? tasks_find_stated(tasks_of(timelines), tid)
                                                 : tasks_find_last(tasks_of(timelines), tid);
    return task ? task->id : 0;
}

static bool *placed(struct stated_timelines *timelines, const struct task *task)
{
    while (timelines->placed.count <= task->id)
        VEC_PUSH(&timelines->placed, false);
    return &timelines->placed.items[task->id];
}

static bool owns_cpu(const struct stated_timelines *timelines, uint16_t cpu)
{
    return cpu < CPU_LIMIT && !timelines->kernels_cpus->all[cpu].seen;
}

static void give_cpu(struct stated_timelines *timelines, uint16_t number, thread_id thread,
                     nanos now)
{
    if (!owns_cpu(timelines, number))
        return;
    const struct slice_sink sink = timelines->tracks->sink;
    struct stated_cpu *cpu = &timelines->cpus[number];
    const struct slice slice = {.start = cpu->since,
                                .since = cpu->since,
                                .end = now,
                                .thread = cpu->current,
                                .state = cpu->current ? STATE_RUNNING : STATE_WAITING};
    if (cpu->seen && slice.end > slice.start)
        sink.take(sink.receiver, (struct track){TRACK_CPU, number}, &slice);
    *cpu = (struct stated_cpu){.seen = true, .current = thread, .left = cpu->current, .since = now};
}

/* Returns the new open slice. */
static struct slice *change(struct stated_timelines *timelines, struct task *task, enum state state,
                            nanos now)
{
    INVARIANT(task->stated);
    const uint16_t cpu_left = task_is(task, STATE_RUNNING) ? task->open.cpu : CPU_UNKNOWN;
    thread_track_change(timelines->tracks, task, state, now);
    give_cpu(timelines, cpu_left, 0, now);
    tasks_thread(tasks_of(timelines), task)->exited = false;
    *placed(timelines, task) = false;
    task->open.cpu = CPU_UNKNOWN;
    return &task->open;
}

/* Who has the CPU, or had it until this very moment. */
static thread_id last_on(const struct stated_cpu *cpu, nanos now)
{
    if (cpu->current)
        return cpu->current;
    return cpu->since == now ? cpu->left : 0;
}

static void on_run(struct stated_timelines *timelines, struct task *task, const struct event *event)
{
    const struct stated_cpu cpu =
        owns_cpu(timelines, event->cpu) ? timelines->cpus[event->cpu] : (struct stated_cpu){0};
    if (cpu.current && cpu.current != task->id) {
        struct task *other = tasks_of(timelines)->all.items[cpu.current];
        INVARIANT(task_is(other, STATE_RUNNING) && other->open.cpu == event->cpu);
        struct slice *preempted = change(timelines, other, STATE_PREEMPTED, event->time);
        preempted->rival = task->id;
        preempted->cpu = event->cpu;
    }
    const bool was_runnable = task_is(task, STATE_WOKEN) || task_is(task, STATE_PREEMPTED);
    const bool has_place = *placed(timelines, task) || task->open.rival;
    if (was_runnable && !has_place) {
        const thread_id rival = last_on(&cpu, event->time);
        task->open.rival = rival == task->id ? 0 : rival;
        task->open.cpu = event->cpu;
    }
    struct slice *run = change(timelines, task, STATE_RUNNING, event->time);
    run->cpu = event->cpu;
    run->thread = id_of(timelines, event->stated.carrier);
    give_cpu(timelines, event->cpu, task->id, event->time);
    timelines->runs++;
}

static void on_block(struct stated_timelines *timelines, struct task *task,
                     const struct event *event)
{
    const struct stated *stated = &event->stated;
    struct slice *wait = change(timelines, task, STATE_WAITING, event->time);
    const nanos born = tasks_thread(tasks_of(timelines), task)->start;
    *wait = (struct slice){.start = event->time,
                           .since = CLAMP(stated->since, born, event->time),
                           .limit_ms = stated->limit,
                           .holder = id_of(timelines, stated->holder),
                           .object = stated->object,
                           .stack = event->stack,
                           .reason = stated->reason,
                           .call = stated->call,
                           .state = STATE_WAITING,
                           .flags = stated->flags};
}

static void on_runnable(struct stated_timelines *timelines, struct task *task,
                        const struct event *event)
{
    const struct stated *stated = &event->stated;
    const enum state state = stated->verb == VERB_PREEMPT ? STATE_PREEMPTED : STATE_WOKEN;
    struct slice *slice = change(timelines, task, state, event->time);
    *placed(timelines, task) = event->cpu != CPU_UNKNOWN;
    slice->cpu = event->cpu;
    slice->thread = id_of(timelines, stated->carrier);
    slice->rival = id_of(timelines, stated->rival);
    slice->object = stated->object;
    slice->reason = stated->reason;
    slice->waker = id_of(timelines, stated->waker);
    slice->ended_by = stated->ended_by;
    slice->flags = stated->flags;
}

static void on_start(struct stated_timelines *timelines, struct task *task,
                     const struct event *event)
{
    struct thread *thread = tasks_thread(tasks_of(timelines), task);
    on_runnable(timelines, task, event);
    task->open.ended_by = WAKE_CREATED;
    if (!thread->creator)
        thread->creator = task->open.waker;
}

static void on_wake(struct stated_timelines *timelines, struct task *task,
                    const struct event *event)
{
    if (!task_is(task, STATE_WAITING))
        return;
    const object_id object = task->open.object;
    task->open.waker = id_of(timelines, event->stated.waker);
    task->open.waker_stack = event->stack;
    task->open.ended_by = event->stated.ended_by;
    task->open.flags |= event->stated.flags;
    on_runnable(timelines, task, event);
    task->open.object = object;
}

static void on_out_of_sight(struct stated_timelines *timelines, struct task *task,
                            const struct event *event)
{
    change(timelines, task, STATE_UNKNOWN, event->time);
    /* An export says so of a switch that was only sampled. */
    if (event->stated.flags & SLICE_INFERRED) {
        task->open.flags = SLICE_INFERRED;
        task->open.stack = event->stack;
    }
    tasks_thread(tasks_of(timelines), task)->exited = event->stated.verb == VERB_EXIT;
}

typedef void verb_handler(struct stated_timelines *, struct task *, const struct event *);

static verb_handler *const VERB_HANDLERS[VERB_COUNT] = {
    [VERB_START] = on_start,          [VERB_RUN] = on_run,
    [VERB_BLOCK] = on_block,          [VERB_WAKE] = on_wake,
    [VERB_READY] = on_runnable,       [VERB_PREEMPT] = on_runnable,
    [VERB_UNKNOWN] = on_out_of_sight, [VERB_EXIT] = on_out_of_sight,
};

void stated_take(struct stated_timelines *timelines, const struct event *event)
{
    /* The states of the kernel's threads come from its own events alone. */
    if (!tid_is_stated(event->tid) || event->stated.verb >= VERB_COUNT)
        return;
    struct task *task = tasks_find_stated(tasks_of(timelines), event->tid);
    if (!task)
        task = tasks_add_stated(tasks_of(timelines), event->tid, event->pid, event->name);
    timelines->events++;
    VERB_HANDLERS[event->stated.verb](timelines, task, event);
}

void stated_note_sighting(struct stated_timelines *timelines, struct task *task, nanos time)
{
    timelines->events++;
    if (!task->started)
        change(timelines, task, STATE_UNKNOWN, time);
}

static void finish_task(struct stated_timelines *timelines, struct task *task, nanos start,
                        nanos end)
{
    struct thread *thread = tasks_thread(tasks_of(timelines), task);
    if (task_is(task, STATE_WAITING))
        task->open.ended_by = WAKE_UNFINISHED;
    if (!task->started)
        thread->start = thread->end = start;
    else if (!thread->exited)
        change(timelines, task, STATE_UNKNOWN, end);
}

void stated_finish(struct stated_timelines *timelines, nanos start, nanos end)
{
    const struct tasks *tasks = tasks_of(timelines);
    int64_t *counters = tasks->trace->counters;
    for (thread_id id = 1; id < tasks->all.count; id++)
        if (tasks->all.items[id]->stated)
            finish_task(timelines, tasks->all.items[id], start, end);
    for (uint16_t cpu = 0; cpu < CPU_LIMIT; cpu++) {
        if (!timelines->cpus[cpu].seen || !owns_cpu(timelines, cpu))
            continue;
        give_cpu(timelines, cpu, 0, end);
        counters[COUNTER_SEEN_CPUS]++;
        counters[COUNTER_CPU_LIMIT] = MAX(counters[COUNTER_CPU_LIMIT], cpu + 1);
    }
    if (!counters[COUNTER_EVENTS])
        counters[COUNTER_EVENTS] = timelines->events;
    if (!counters[COUNTER_SWITCHES])
        counters[COUNTER_SWITCHES] = timelines->runs;
}

void stated_free(struct stated_timelines *timelines)
{
    VEC_FREE(&timelines->placed);
}
