/* The thread state machine.
 *
 *     (created) -> woken -> running -> waiting -> woken ...
 *                             |  ^-- preempted
 *                             '----> (dead)
 *
 * An event that does not fit the thread's state means that others are missing. The time that they
 * would have explained becomes unknown; no state is ever invented.
 *
 * Invariant: a CPU's `current` is running on that CPU, and each running task is its CPU's
 * `current`, unless the trace has no CPU column. */
#include "track/tracker.h"

#include "track/annotations.h"

/* A thread that leaves a CPU this shortly before another takes it made way for that one. */
#define HAND_OVER_MAX (50 * MICROSECOND)

struct cpu {
    bool seen;
    bool known; /* `current` can be trusted; NULL then means idle */
    struct task *current;
    struct task *left; /* at `since`, for nobody knows whom */
    nanos since;
    enum wake_source hard_irq, soft_irq; /* WAKE_UNKNOWN outside one */
};

struct tracker {
    struct trace *trace;
    struct tasks tasks;
    struct objects objects;
    struct lives lives;
    struct waits waits;
    struct stack_hints stack_hints;
    struct annotations annotations;
    bool begun;
    nanos now;
    int64_t surprises; /* times that a CPU ran another task than its last switch said */
    VEC(nanos) losses; /* when each began */
    nanos blind_until; /* until then some CPU is unseen, and could run any thread */
    struct cpu cpus[CPU_LIMIT];
};

static struct cpu *cpu_of(struct tracker *tracker, uint16_t number)
{
    return number < CPU_LIMIT ? &tracker->cpus[number] : NULL;
}

/* Ends the CPU's slice at `time`. After it, who runs is unknown until the caller says. */
static void end_turn(struct tracker *tracker, struct cpu *cpu, nanos time)
{
    if (cpu->seen && time > cpu->since) {
        const enum state occupied = cpu->current ? STATE_RUNNING : STATE_WAITING;
        const struct slice turn = {.start = cpu->since,
                                   .since = cpu->since,
                                   .end = time,
                                   .state = (uint8_t)(cpu->known ? occupied : STATE_UNKNOWN),
                                   .thread = cpu->current ? cpu->current->id : 0};
        const struct track track = {TRACK_CPU, (uint32_t)(cpu - tracker->cpus)};
        tracker->lives.sink.take(tracker->lives.sink.receiver, track, &turn);
    }
    *cpu = (struct cpu){.seen = true, .since = MAX(time, cpu->since)};
}

static void begin_turn(struct tracker *tracker, struct cpu *cpu, struct task *task)
{
    if (!cpu)
        return;
    end_turn(tracker, cpu, tracker->now);
    cpu->known = true;
    cpu->current = task;
}

/* From `time` on, or from the start of its open slice if that is later. */
static void mark_unknown(struct tracker *tracker, struct task *task, nanos time)
{
    time = MAX(time, task->open.start);
    struct cpu *cpu = cpu_of(tracker, task->open.cpu);
    if (task->open.state == STATE_RUNNING && cpu)
        end_turn(tracker, cpu, time);
    waits_abandon(&tracker->waits, task);
    if (task->open.state != STATE_UNKNOWN)
        life_change(&tracker->lives, task, STATE_UNKNOWN, time);
    task->woken_early = false;
}

/* Losses reach a thread when it is next mentioned, so that one costs nothing per thread. */
static void apply_losses(struct tracker *tracker, struct task *task)
{
    if (task->losses_seen < tracker->losses.count && task->started &&
        task->open.state != STATE_RUNNING)
        mark_unknown(tracker, task, tracker->losses.items[task->losses_seen]);
    task->losses_seen = (uint32_t)tracker->losses.count;
}

static inline struct task *mention(struct tracker *tracker, int32_t tid, name_id name)
{
    if (tid <= TID_IDLE)
        return NULL;
    struct task *task = tasks_find(&tracker->tasks, tid);
    if (!task)
        task = tasks_add(&tracker->tasks, tid, tracker->now);
    if (name)
        tasks_set_name(&tracker->tasks, task, name);
    apply_losses(tracker, task);
    return task;
}

static void start_running(struct tracker *tracker, struct task *task, uint16_t cpu)
{
    life_change(&tracker->lives, task, STATE_RUNNING, tracker->now);
    task->open.cpu = cpu;
    task->last_seen = tracker->now;
    task->woken_early = false;
}

static void mark_unknown_since_seen(struct tracker *tracker, struct task *task)
{
    mark_unknown(tracker, task, task->open.state == STATE_RUNNING ? task->last_seen : 0);
}

/* The event shows `task`, or the idle task, on this CPU. */
static void see_running(struct tracker *tracker, struct task *task, uint16_t number)
{
    struct cpu *cpu = cpu_of(tracker, number);
    if (task && task->started && task->open.state == STATE_RUNNING &&
        (!cpu || task->open.cpu == number)) {
        task->last_seen = tracker->now;
        return;
    }
    if (!task && (!cpu || (cpu->known && !cpu->current)))
        return;
    tracker->surprises += cpu && cpu->known;
    if (cpu && cpu->current)
        mark_unknown_since_seen(tracker, cpu->current);
    else if (cpu)
        cpu->known = false;
    if (task && task->started)
        mark_unknown_since_seen(tracker, task);
    if (task)
        start_running(tracker, task, number);
    begin_turn(tracker, cpu, task);
}

static void end_life(struct tracker *tracker, struct task *task, nanos time)
{
    waits_abandon(&tracker->waits, task);
    if (task->started)
        life_change(&tracker->lives, task, STATE_UNKNOWN, time);
    VEC_FREE(&task->held);
}

/* Its tid has a new owner, so it died unseen. */
static void end_life_unseen(struct tracker *tracker, struct task *task)
{
    if (task->started)
        mark_unknown_since_seen(tracker, task);
    end_life(tracker, task, task->open.start);
    tasks_thread(&tracker->tasks, task)->exited = true;
}

static void on_vanished(struct tracker *tracker, const struct event *event)
{
    struct task *task = tasks_find(&tracker->tasks, event->tid);
    if (!task)
        return;
    if (task->open.state == STATE_WAITING) {
        waits_leave_unfinished(&tracker->waits, task);
        task->open.ended_by = WAKE_UNRESOLVED;
    }
    end_life(tracker, task, tracker->now);
    tasks_thread(&tracker->tasks, task)->exited = true;
}

static void switch_out(struct tracker *tracker, const struct event *event, struct task *task,
                       const struct task *next, stack_id stack)
{
    const enum leaving leaving = event->sched_switch.leaving;
    if (leaving == LEAVING_DEAD || leaving == LEAVING_ZOMBIE ||
        (leaving == LEAVING_DEAD_OR_IDLE && task->exiting)) {
        if (leaving == LEAVING_ZOMBIE)
            tasks_note_leader(&tracker->tasks, task, false);
        end_life(tracker, task, tracker->now);
        tasks_thread(&tracker->tasks, task)->exited = true;
    } else if (tracker->now < tracker->blind_until) {
        mark_unknown(tracker, task, tracker->now);
    } else if (leaving == LEAVING_RUNNABLE) {
        life_change(&tracker->lives, task, STATE_PREEMPTED, tracker->now);
        task->open.rival = next ? next->id : 0;
        task->open.cpu = event->cpu;
    } else {
        struct stack_hint stack_hint = stack_hints_of(&tracker->stack_hints, tracker->trace, stack);
        if (task->intent.open && task->intent.stack) {
            stack = stacks_graft_kernel(&tracker->trace->stacks, task->intent.stack, stack);
            stack_hint.site = stack_hints_of(&tracker->stack_hints, tracker->trace, stack).site;
        }
        if (leaving == LEAVING_ASLEEP)
            waits_before_sleep(task);
        releases_before_sleep(&tracker->annotations.releases, task);
        waits_begin(&tracker->waits, task, leaving, stack, stack_hint, tracker->now);
    }
}

static void start_as_created(struct tracker *tracker, struct task *task, nanos time)
{
    life_change(&tracker->lives, task, STATE_WOKEN, time);
    task->open.waker = tasks_thread(&tracker->tasks, task)->creator;
    task->open.ended_by = WAKE_CREATED;
}

static void switch_in(struct tracker *tracker, const struct event *event, struct task *task,
                      const struct task *prev)
{
    if (!task->started) /* sched_wakeup_new was not traced */
        start_as_created(tracker, task, task->last_seen);
    else if (task->open.state == STATE_RUNNING)
        mark_unknown_since_seen(tracker, task);
    else if (task->open.state == STATE_WAITING && task->woken_early)
        life_correct(task, STATE_WOKEN);
    else if (task->open.state == STATE_WAITING)
        releases_end_wait(&tracker->annotations.releases, task, tracker->now);

    if (task->open.state != STATE_UNKNOWN && !task->open.rival) {
        task->open.rival = prev ? prev->id : 0;
        task->open.cpu = event->cpu;
    }
    start_running(tracker, task, event->cpu);
}

static void note_site(struct tracker *tracker, struct task *task, stack_id stack)
{
    const stack_id site =
        task && stack ? stack_hints_of(&tracker->stack_hints, tracker->trace, stack).site : 0;
    if (site)
        objects_note_site(&tracker->objects, task, site, tracker->now);
}

static struct task *mention_scheduled(struct tracker *tracker, const struct task_ref *ref)
{
    struct task *task = mention(tracker, ref->tid, ref->name);
    if (task)
        tasks_thread(&tracker->tasks, task)->priority = ref->priority;
    return task;
}

/* A thread says that it has a CPU, and nothing says who had it before. */
static void on_arrival(struct tracker *tracker, const struct event *event)
{
    struct cpu *cpu = cpu_of(tracker, event->cpu);
    struct task *task =
        mention(tracker, event->sched_switch.next.tid, event->sched_switch.next.name);
    if (!task || (cpu ? cpu->current == task : task->started && task->open.state == STATE_RUNNING))
        return;
    if (event->pid > 0)
        tasks_note_pid(&tracker->tasks, task, event->pid);
    if (cpu && cpu->current)
        mark_unknown_since_seen(tracker, cpu->current);
    struct task *prev =
        cpu && tracker->now - cpu->since < HAND_OVER_MAX && cpu->left != task ? cpu->left : NULL;
    if (prev && prev->open.state == STATE_PREEMPTED && !prev->open.rival)
        prev->open.rival = task->id;
    const struct thread *thread = tasks_thread(&tracker->tasks, task);
    if (!task->started && (!thread->creator || thread->inherited))
        task->last_seen = tracker->now;
    switch_in(tracker, event, task, prev);
    begin_turn(tracker, cpu, task);
}

/* A recording's stacks come by another way, as the CPU's next event. */
static stack_id stack_of_switch(const struct tracker *tracker, const struct event *event,
                                const struct event *end)
{
    if (event->stack || !tracker->trace->counters[COUNTER_CAPTURE_LEVEL])
        return event->stack;
    for (const struct event *next = event + 1;
         next < end && next->time - event->time < HAND_OVER_MAX; next++)
        if (next->cpu == event->cpu)
            return next->kind == EVENT_STACK && next->tid == event->sched_switch.prev.tid
                       ? next->stack
                       : 0;
    return 0;
}

static void on_switch(struct tracker *tracker, const struct event *event, stack_id stack)
{
    tracker->trace->counters[COUNTER_SWITCHES]++;
    struct cpu *cpu = cpu_of(tracker, event->cpu);
    const bool half = event->sched_switch.next.tid == TID_UNKNOWN;
    struct task *prev =
        half ? mention(tracker, event->sched_switch.prev.tid, event->sched_switch.prev.name)
             : mention_scheduled(tracker, &event->sched_switch.prev);
    see_running(tracker, prev, event->cpu);
    if (event->sched_switch.prev.tid == event->sched_switch.next.tid)
        return;
    struct task *next = mention_scheduled(tracker, &event->sched_switch.next);
    if (prev) {
        if (event->pid > 0 && event->tid == event->sched_switch.prev.tid)
            tasks_note_pid(&tracker->tasks, prev, event->pid);
        note_site(tracker, prev, stack);
        switch_out(tracker, event, prev, next, stack);
    }
    if (next)
        switch_in(tracker, event, next, prev);
    if (!half) {
        begin_turn(tracker, cpu, next);
    } else if (cpu) {
        end_turn(tracker, cpu, tracker->now);
        cpu->left = prev;
    }
}

static struct waking describe_waking(struct tracker *tracker, const struct event *event,
                                     struct task *current)
{
    static const struct cpu NO_CPU;
    const struct cpu *cpu = event->cpu < CPU_LIMIT ? &tracker->cpus[event->cpu] : &NO_CPU;
    const struct stack_hint stack_hint =
        stack_hints_of(&tracker->stack_hints, tracker->trace, event->stack);
    struct waking waking = {.event = event,
                            .current = current,
                            .idle = !current && (event->tid == TID_IDLE || cpu->known),
                            .context = event->context};
    if (waking.context == CONTEXT_UNKNOWN)
        waking.context = cpu->hard_irq   ? CONTEXT_HARDIRQ
                         : cpu->soft_irq ? CONTEXT_SOFTIRQ
                                         : stack_hint.context;
    waking.source = waking.context == CONTEXT_SOFTIRQ ? cpu->soft_irq : cpu->hard_irq;
    if (stack_hint.source)
        waking.source = stack_hint.source;
    return waking;
}

static void on_wake(struct tracker *tracker, const struct event *event, struct task *current)
{
    tracker->trace->counters[COUNTER_WAKEUPS]++;
    struct task *task = mention(tracker, event->task.ref.tid, event->task.ref.name);
    if (!task)
        return;
    /* sched_wakeup mostly repeats a sched_waking, and counts only where there was none. */
    const bool first_word = event->kind == EVENT_WAKING;
    const enum state state = task->started ? task->open.state : STATE_UNKNOWN;
    if (state == STATE_RUNNING) {
        task->woken_early = first_word || task->woken_early;
    } else if (state == STATE_WAITING && task->woken_early && !first_word) {
        life_correct(task, STATE_WOKEN);
    } else if (state == STATE_WAITING) {
        const struct waking waking = describe_waking(tracker, event, current);
        waits_end(&tracker->waits, task, &waking, tracker->now);
    } else if (state == STATE_UNKNOWN || (state == STATE_WOKEN && first_word)) {
        const bool started = task->started;
        if (started)
            mark_unknown(tracker, task, 0);
        if (tracker->now >= tracker->blind_until)
            life_change(&tracker->lives, task, STATE_WOKEN, tracker->now);
        else if (!started)
            life_change(&tracker->lives, task, STATE_UNKNOWN, tracker->now);
    }
}

static void on_wakeup_new(struct tracker *tracker, const struct event *event, struct task *current)
{
    struct task *task = mention(tracker, event->task.ref.tid, event->task.ref.name);
    if (!task || task->started)
        return;
    if (!tasks_thread(&tracker->tasks, task)->creator)
        tasks_note_fork(&tracker->tasks, current, task, FORK_UNKNOWN);
    start_as_created(tracker, task, tracker->now);
    if (tracker->now < tracker->blind_until)
        life_correct(task, STATE_UNKNOWN);
}

/* Comes twice when both task_newtask and sched_process_fork are traced. */
static void on_fork(struct tracker *tracker, const struct event *event, struct task *parent)
{
    struct task *child = tasks_find(&tracker->tasks, event->task.ref.tid);
    if (child && child == parent)
        return;
    if (child && child->started)
        end_life_unseen(tracker, child);
    child = mention(tracker, event->task.ref.tid, event->task.ref.name);
    if (!child)
        return;
    tasks_note_fork(&tracker->tasks, parent, child, event->task.fork);
    if (event->stack)
        tasks_thread(&tracker->tasks, child)->creation_stack = event->stack;
}

/* When another thread than the leader calls exec, it takes the leader's tid. */
static void hand_over_tid(struct tracker *tracker, const struct event *event)
{
    struct task *heir = tasks_find(&tracker->tasks, event->task.old_tid);
    struct task *leader = tasks_find(&tracker->tasks, event->task.ref.tid);
    if (!heir || heir == leader || event->task.ref.tid <= TID_IDLE)
        return;
    if (leader)
        end_life_unseen(tracker, leader);
    tasks_change_tid(&tracker->tasks, heir, event->task.ref.tid);
}

static void on_irq(struct tracker *tracker, const struct event *event)
{
    struct cpu *cpu = cpu_of(tracker, event->cpu);
    if (!cpu)
        return;
    enum wake_source *source = event->irq.soft ? &cpu->soft_irq : &cpu->hard_irq;
    *source = event->kind == EVENT_IRQ_ENTER ? event->irq.source : WAKE_UNKNOWN;
}

static void on_lost(struct tracker *tracker, const struct event *event)
{
    struct cpu *cpu = cpu_of(tracker, event->cpu);
    if (!cpu || (!cpu->seen && event->lost.until <= tracker->now))
        return;
    VEC_PUSH(&tracker->losses, tracker->now);
    tracker->blind_until = MAX(tracker->blind_until, event->lost.until);
    if (cpu->current)
        mark_unknown(tracker, cpu->current, tracker->now);
    if (cpu->seen)
        end_turn(tracker, cpu, tracker->now);
}

static struct task *current_task(struct tracker *tracker, const struct event *event)
{
    if (event->tid == TID_UNKNOWN) {
        struct task *task = event->cpu < CPU_LIMIT ? tracker->cpus[event->cpu].current : NULL;
        if (task)
            task->last_seen = tracker->now;
        return task;
    }
    struct task *task = mention(tracker, event->tid, 0);
    see_running(tracker, task, event->cpu);
    if (task && !tasks_thread(&tracker->tasks, task)->name)
        tasks_set_name(&tracker->tasks, task, event->name);
    if (task && event->pid > 0)
        tasks_note_pid(&tracker->tasks, task, event->pid);
    return task;
}

static void on_own_event(struct tracker *tracker, const struct event *event, struct task *task)
{
    switch (event->kind) {
    case EVENT_CALL:
        tracker->trace->counters[COUNTER_FUTEX_CALLS] += event->call.family == CALL_FUTEX;
        waits_on_call(&tracker->waits, task, event);
        break;
    case EVENT_RETURN:
        waits_on_return(&tracker->waits, task, event);
        break;
    case EVENT_EXEC:
        tasks_note_leader(&tracker->tasks, task, true);
        break;
    case EVENT_EXIT:
        task->exiting = true;
        tasks_set_name(&tracker->tasks, task, event->task.ref.name);
        break;
    default:
        break;
    }
}

static void on_task_event(struct tracker *tracker, const struct event *event)
{
    if (event->kind == EVENT_EXEC)
        hand_over_tid(tracker, event);
    struct task *current = current_task(tracker, event);
    note_site(tracker, current, event->stack);
    if (event->kind == EVENT_WAKING || event->kind == EVENT_WAKEUP) {
        on_wake(tracker, event, current);
    } else if (event->kind == EVENT_WAKEUP_NEW) {
        on_wakeup_new(tracker, event, current);
    } else if (event->kind == EVENT_FORK) {
        on_fork(tracker, event, current);
    } else if (event->kind == EVENT_IRQ_ENTER || event->kind == EVENT_IRQ_LEAVE) {
        on_irq(tracker, event);
    } else if (event->kind == EVENT_RENAME) {
        const struct task *task = tasks_find(&tracker->tasks, event->task.ref.tid);
        if (task)
            tasks_set_name(&tracker->tasks, task, event->task.ref.name);
    } else if (current) {
        on_own_event(tracker, event, current);
    }
}

static bool take(void *receiver, const struct event *events, size_t count)
{
    struct tracker *tracker = receiver;
    if (count == 0)
        return true;
    if (!tracker->begun)
        tracker->trace->counters[COUNTER_START] = events->time;
    tracker->begun = true;
    for (const struct event *event = events; event < events + count; event++) {
        tracker->now = event->time;
        if (event->kind == EVENT_SWITCH && event->sched_switch.prev.tid == TID_UNKNOWN)
            on_arrival(tracker, event);
        else if (event->kind == EVENT_SWITCH)
            on_switch(tracker, event, stack_of_switch(tracker, event, events + count));
        else if (event->kind == EVENT_LOST)
            on_lost(tracker, event);
        else if (event->kind == EVENT_FOUND && event->call.leaving == LEAVING_DEAD)
            on_vanished(tracker, event);
        else if (event->kind >= EVENT_SAMPLE)
            annotations_take(&tracker->annotations, event);
        else
            on_task_event(tracker, event);
    }
    return true;
}

struct tracker *tracker_new(struct trace *trace, struct slice_sink sink, struct job_sink jobs)
{
    struct tracker *tracker = mem_alloc(1, sizeof *tracker);
    tracker->trace = trace;
    tasks_init(&tracker->tasks, trace);
    objects_init(&tracker->objects, &tracker->tasks);
    tracker->lives = (struct lives){&tracker->tasks, sink, jobs};
    tracker->waits = (struct waits){.lives = &tracker->lives, .objects = &tracker->objects};
    annotations_init(&tracker->annotations, &tracker->waits, &tracker->stack_hints);
    return tracker;
}

struct event_sink tracker_sink(struct tracker *tracker)
{
    return (struct event_sink){take, tracker};
}

static void outlive_trace(struct tracker *tracker, struct task *task)
{
    apply_losses(tracker, task);
    if (task->open.state == STATE_WAITING)
        waits_leave_unfinished(&tracker->waits, task);
    /* A filter may hide an exiting thread's last switch. */
    const bool gone = task->exiting && task->open.state == STATE_RUNNING;
    end_life(tracker, task, gone ? task->last_seen : tracker->now);
    tasks_thread(&tracker->tasks, task)->exited = gone;
}

/* A trace filtered by pid shows other tasks only when they take a CPU from, or give it to, one of
 * the chosen. Their slices look whole and are not. */
static void mark_glimpsed(struct tracker *tracker)
{
    struct trace *trace = tracker->trace;
    if (trace->counters[COUNTER_CAPTURE_LEVEL]
            ? trace->counters[COUNTER_WHOLE_MACHINE]
            : (!tracker->waits.returns_traced ||
               tracker->surprises * 200 < trace->counters[COUNTER_SWITCHES]))
        return;
    for (thread_id id = 1; id < trace->threads.count; id++)
        trace->threads.items[id].glimpsed =
            !tracker->tasks.all.items[id]->made_calls && !trace->threads.items[id].process;
}

void tracker_finish(struct tracker *tracker)
{
    struct trace *trace = tracker->trace;
    for (thread_id id = 1; id < trace->threads.count; id++)
        if (!trace->threads.items[id].exited)
            outlive_trace(tracker, tracker->tasks.all.items[id]);
    for (struct cpu *cpu = tracker->cpus; cpu < tracker->cpus + CPU_LIMIT; cpu++) {
        trace->counters[COUNTER_SEEN_CPUS] += cpu->seen;
        if (!cpu->seen)
            continue;
        end_turn(tracker, cpu, tracker->now);
        trace->counters[COUNTER_CPU_LIMIT] = cpu - tracker->cpus + 1;
    }
    trace->counters[COUNTER_END] = tracker->now;
    spans_finish(&tracker->annotations.spans, tracker->now);
    tasks_finish(&tracker->tasks);
    mark_glimpsed(tracker);
    objects_finish(&tracker->objects);
}

const struct slice *tracker_open_slice(const struct tracker *tracker, thread_id thread)
{
    const struct task *task = tracker->tasks.all.items[thread];
    return task->started && !tracker->trace->threads.items[thread].exited ? &task->open : NULL;
}

bool tracker_is_lock(const struct tracker *tracker, object_id object)
{
    return objects_is_lock(&tracker->objects, object);
}

nanos tracker_now(const struct tracker *tracker)
{
    return tracker->now;
}

void tracker_free(struct tracker *tracker)
{
    if (!tracker)
        return;
    tasks_free(&tracker->tasks);
    objects_free(&tracker->objects);
    annotations_free(&tracker->annotations);
    VEC_FREE(&tracker->stack_hints.by_stack);
    VEC_FREE(&tracker->losses);
    free(tracker);
}
