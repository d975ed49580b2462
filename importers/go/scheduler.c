/* A goroutine is runnable, running, in a system call or waiting, as in Go. A system call that ends
 * soon and keeps its P is stated as running, and so is any call of C.
 *
 * Invariants: `rows.now` never goes back, and a goroutine that is running or in a system call is on
 * at most one thread, which alone ends that state. */
#include "importers/go/scheduler.h"

#define SHORT_CALL_MAX MILLISECOND
#define OPEN_TASKS_MAX 1000000
/* The end of a system call follows it at once, unless C calls back into Go. */
#define LOOK_AHEAD_EVENTS 8

/* An event, with the thread and the goroutine that it comes from. */
struct step {
    const struct go_cursor *cursor;
    const uint64_t *arguments;
    struct go_thread *thread;
    struct goroutine *current; /* or NULL */
    stack_id stack;
};

struct go_thread *go_scheduler_thread(struct go_scheduler *scheduler, uint64_t id)
{
    return MAP_ITEM(&scheduler->thread_by_id, 0, id, &scheduler->threads,
                    (struct go_thread){.processor = CPU_UNKNOWN});
}

static void move_on(struct go_scheduler *scheduler, uint64_t ticks)
{
    const nanos time = go_generation_time(scheduler->generation, ticks);
    scheduler->rows.now = MAX(scheduler->rows.now, time);
}

static void run(struct go_rows *rows, struct goroutine *goroutine, struct go_thread *thread)
{
    go_rows_state(rows, goroutine, VERB_RUN)->cpu = thread->processor;
    goroutine->status = GO_IS_RUNNING;
    thread->goroutine = goroutine->id;
}

static void wake(struct go_rows *rows, struct goroutine *goroutine, thread_id waker,
                 enum wake_source source, stack_id stack)
{
    struct event *event = go_rows_state(rows, goroutine, VERB_WAKE);
    event->stack = stack;
    event->stated.waker = stated_tid(waker);
    event->stated.ended_by = waker ? WAKE_THREAD : source;
    goroutine->status = GO_IS_RUNNABLE;
}

/* A request of HTTP/1 lasts from its arrival, or else its read, until its answer is written. If the
 * handler has written all of that, it lasts until the next read. */
static void follow_request(struct go_rows *rows, struct goroutine *goroutine, stack_id stack,
                           bool blocks)
{
    const enum go_phase phase = go_sites_find(&rows->sites, stack).phase;
    if (goroutine->service != GO_SERVICE_HTTP || phase == GO_PHASE_OTHER)
        return;
    if (phase == GO_PHASE_READING && goroutine->phase != GO_PHASE_READING)
        go_rows_end_request(rows, goroutine, 0);
    if (phase == GO_PHASE_READING && (blocks || !goroutine->asked))
        goroutine->asked = blocks ? 0 : rows->now;
    goroutine->phase = phase;
}

static void leave_thread(const struct step *step, enum go_status status)
{
    step->current->status = status;
    step->thread->goroutine = 0;
}

static bool on_create(struct go_scheduler *scheduler, const struct step *step)
{
    struct go_rows *rows = &scheduler->rows;
    const thread_id creator = step->current ? step->current->row : 0;
    const stack_id first = go_generation_stack(scheduler->generation, step->arguments[1]);
    bool is_reused = false;
    if (!step->arguments[0] || go_rows_find(rows, step->arguments[0]))
        return false;
    struct goroutine *created = go_rows_add(rows, step->arguments[0], first, &is_reused);
    if (is_reused) {
        wake(rows, created, creator, WAKE_TIMER, step->stack);
    } else {
        go_rows_state(rows, created, VERB_START)->stated.waker = stated_tid(creator);
        rows->sites.trace->threads.items[created->row].creation_stack = step->stack;
    }
    created->status = GO_IS_RUNNABLE;
    if (created->service == GO_SERVICE_HTTP2 || created->service == GO_SERVICE_GRPC)
        created->asked = rows->now;
    if (step->cursor->event.type == GO_CREATE_BLOCKED) {
        go_rows_block(rows, created, go_sites_idle(&rows->sites), 0);
        created->status = GO_IS_WAITING;
    }
    return true;
}

static bool on_call_from_c(struct go_scheduler *scheduler, const struct step *step)
{
    struct go_rows *rows = &scheduler->rows;
    bool is_reused = false;
    if (!step->arguments[0] || go_rows_find(rows, step->arguments[0]))
        return false;
    struct goroutine *created = go_rows_add(rows, step->arguments[0], 0, &is_reused);
    go_rows_state(rows, created, VERB_RUN);
    created->status = GO_IS_IN_SYSCALL;
    step->thread->goroutine = created->id;
    return true;
}

static bool on_start(struct go_scheduler *scheduler, const struct step *step)
{
    struct goroutine *goroutine = go_rows_find(&scheduler->rows, step->arguments[0]);
    if (!goroutine || goroutine->status != GO_IS_RUNNABLE)
        return false;
    goroutine->sequence = step->arguments[1];
    run(&scheduler->rows, goroutine, step->thread);
    return true;
}

static bool on_destroy(struct go_scheduler *scheduler, const struct step *step)
{
    step->thread->goroutine = 0;
    go_rows_end(&scheduler->rows, step->current);
    return true;
}

static bool on_stop(struct go_scheduler *scheduler, const struct step *step)
{
    leave_thread(step, GO_IS_RUNNABLE);
    go_rows_state(&scheduler->rows, step->current, VERB_PREEMPT);
    return true;
}

static bool on_block(struct go_scheduler *scheduler, const struct step *step)
{
    struct go_rows *rows = &scheduler->rows;
    const name_id reason = go_generation_name(scheduler->generation, step->arguments[0]);
    leave_thread(step, GO_IS_WAITING);
    /* The collector has stopped it to scan its stack, and it will go on at once. */
    if (go_generation_is(scheduler->generation, step->arguments[0], GO_PREEMPTED)) {
        go_rows_state(rows, step->current, VERB_PREEMPT);
        return true;
    }
    follow_request(rows, step->current, step->stack, true);
    go_rows_block(rows, step->current,
                  step->current->is_runtimes ? go_sites_idle(&rows->sites)
                                             : go_sites_wait(&rows->sites, step->stack, reason),
                  step->stack);
    return true;
}

/* A goroutine may poll the network or run timers in passing, and is then no waker. One that is
 * woken with no goroutine there, and not by the network, is woken by a timer. */
static bool on_unblock(struct go_scheduler *scheduler, const struct step *step)
{
    struct go_rows *rows = &scheduler->rows;
    struct goroutine *goroutine = go_rows_find(rows, step->arguments[0]);
    if (!goroutine || goroutine->status != GO_IS_WAITING)
        return false;
    const bool by_network = goroutine->awaited == OBJECT_SOCKET &&
                            !go_sites_find(&rows->sites, step->stack).ends_network_wait;
    const bool by_other = step->current && !by_network && goroutine->awaited != OBJECT_SLEEP;
    const bool may_be_timed = goroutine->awaited == OBJECT_SLEEP ||
                              goroutine->awaited == OBJECT_SELECT ||
                              goroutine->awaited == OBJECT_CHANNEL;
    const enum wake_source source = by_network     ? WAKE_NETWORK
                                    : may_be_timed ? WAKE_TIMER
                                                   : WAKE_UNKNOWN;
    wake(rows, goroutine, by_other ? step->current->row : 0, source, by_other ? step->stack : 0);
    goroutine->sequence = step->arguments[1];
    if (by_network && goroutine->phase == GO_PHASE_READING)
        goroutine->asked = rows->now;
    return true;
}

/* The goroutine of an iterator and that of its user hand their thread to each other. */
static bool on_switch(struct go_scheduler *scheduler, const struct step *step)
{
    struct go_rows *rows = &scheduler->rows;
    struct goroutine *next = go_rows_find(rows, step->arguments[0]);
    if (!next || next->status != GO_IS_WAITING || next == step->current)
        return false;
    wake(rows, next, step->current->row, WAKE_THREAD, 0);
    next->sequence = step->arguments[1];
    if (step->cursor->event.type == GO_SWITCH_DESTROY) {
        go_rows_end(rows, step->current);
    } else {
        leave_thread(step, GO_IS_WAITING);
        go_rows_block(rows, step->current, go_sites_wait(&rows->sites, 0, 0), 0);
    }
    run(rows, go_rows_find(rows, step->arguments[0]), step->thread);
    return true;
}

static bool is_short_call(const struct go_scheduler *scheduler, struct go_cursor ahead)
{
    for (int i = 0; i < LOOK_AHEAD_EVENTS && go_cursor_next(&ahead); i++)
        if (ahead.event.type == GO_SYSCALL_END || ahead.event.type == GO_SYSCALL_END_BLOCKED)
            return ahead.event.type == GO_SYSCALL_END &&
                   go_generation_time(scheduler->generation, ahead.event.ticks) <=
                       scheduler->rows.now + SHORT_CALL_MAX;
    return false;
}

static void begin_long_call(struct go_rows *rows, struct goroutine *goroutine, stack_id stack)
{
    goroutine->waits_in_call = !go_sites_find(&rows->sites, stack).calls_c;
    if (goroutine->waits_in_call)
        go_rows_block(rows, goroutine,
                      goroutine->is_runtimes ? go_sites_idle(&rows->sites)
                                             : go_sites_system_call(&rows->sites, stack),
                      stack);
    else
        go_rows_state(rows, goroutine, VERB_RUN);
}

static bool on_call(struct go_scheduler *scheduler, const struct step *step)
{
    struct goroutine *goroutine = step->current;
    follow_request(&scheduler->rows, goroutine, step->stack, false);
    goroutine->status = GO_IS_IN_SYSCALL;
    goroutine->call_stack = step->stack;
    goroutine->in_long_call = !is_short_call(scheduler, *step->cursor);
    if (goroutine->in_long_call)
        begin_long_call(&scheduler->rows, goroutine, step->stack);
    return true;
}

static bool on_return(struct go_scheduler *scheduler, const struct step *step)
{
    struct go_rows *rows = &scheduler->rows;
    struct goroutine *goroutine = step->current;
    const bool has_lost_place = step->cursor->event.type == GO_SYSCALL_END_BLOCKED;
    if (goroutine->status != GO_IS_IN_SYSCALL)
        return false;
    if (goroutine->waits_in_call)
        wake(rows, goroutine, 0, WAKE_UNKNOWN, 0);
    if (has_lost_place && !goroutine->waits_in_call)
        go_rows_state(rows, goroutine, VERB_PREEMPT);
    if (has_lost_place)
        leave_thread(step, GO_IS_RUNNABLE);
    else if (goroutine->in_long_call)
        run(rows, goroutine, step->thread);
    else
        goroutine->status = GO_IS_RUNNING;
    goroutine->in_long_call = goroutine->waits_in_call = false;
    if (go_sites_find(&rows->sites, goroutine->call_stack).phase == GO_PHASE_FINISHING)
        go_rows_end_request(rows, goroutine, 0);
    return true;
}

static bool on_assist(struct go_scheduler *scheduler, const struct step *step)
{
    (void)scheduler;
    step->current->assist = step->stack;
    return true;
}

/* The trace may have begun inside a region or a task, whose end then says nothing. */
static bool on_region(struct go_scheduler *scheduler, const struct step *step)
{
    const bool begins = step->cursor->event.type == GO_REGION_BEGIN;
    if (!begins && !step->current->regions)
        return true;
    step->current->regions += begins ? 1 : -1U;
    struct event *event = go_rows_event(&scheduler->rows, step->current, EVENT_SPAN);
    event->span.step = begins ? SPAN_BEGIN : SPAN_END;
    event->span.name = go_generation_name(scheduler->generation, step->arguments[1]);
    return true;
}

static bool on_task(struct go_scheduler *scheduler, const struct step *step)
{
    const bool begins = step->cursor->event.type == GO_TASK_BEGIN;
    const uint64_t id = step->arguments[0];
    const name_id name = begins ? go_generation_name(scheduler->generation, step->arguments[2])
                                : map_get(&scheduler->task_names, 0, id);
    if (!name || (begins && scheduler->task_names.count >= OPEN_TASKS_MAX))
        return true;
    if (begins)
        map_put(&scheduler->task_names, 0, id, name);
    else
        map_remove(&scheduler->task_names, 0, id);
    struct event *event = go_rows_event(&scheduler->rows, step->current, EVENT_SPAN);
    event->span.step = begins ? SPAN_ASYNC_BEGIN : SPAN_ASYNC_END;
    event->span.name = name;
    event->span.number = (int64_t)(id & NANOS_MAX);
    return true;
}

static bool on_processor(struct go_scheduler *scheduler, const struct step *step)
{
    const bool is_its_own = step->cursor->event.type == GO_PROC_START ||
                            step->arguments[1] == GO_PROC_IS_RUNNING ||
                            step->arguments[1] == GO_PROC_IS_IN_SYSCALL;
    (void)scheduler;
    if (is_its_own)
        step->thread->processor =
            step->arguments[0] < CPU_LIMIT ? (uint16_t)step->arguments[0] : CPU_UNKNOWN;
    return true;
}

static bool on_procs_change(struct go_scheduler *scheduler, const struct step *step)
{
    struct trace *trace = scheduler->rows.sites.trace;
    const uint32_t count = (uint32_t)MIN(step->arguments[0], CPU_LIMIT);
    trace->counters[COUNTER_HEADER_CPUS] = count;
    trace->processes.items[scheduler->rows.sites.process].cpus = count;
    return true;
}

static const struct handler {
    bool (*take)(struct go_scheduler *scheduler, const struct step *step);
    bool needs_goroutine;
} HANDLERS[GO_GENERATION_END] = {
    [GO_PROCS_CHANGE] = {on_procs_change, false},
    [GO_PROC_START] = {on_processor, false},
    [GO_PROC_STATUS] = {on_processor, false},
    [GO_CREATE] = {on_create, false},
    [GO_CREATE_BLOCKED] = {on_create, false},
    [GO_CREATE_SYSCALL] = {on_call_from_c, false},
    [GO_START] = {on_start, false},
    [GO_UNBLOCK] = {on_unblock, false},
    [GO_DESTROY] = {on_destroy, true},
    [GO_DESTROY_SYSCALL] = {on_destroy, true},
    [GO_STOP] = {on_stop, true},
    [GO_BLOCK] = {on_block, true},
    [GO_SWITCH] = {on_switch, true},
    [GO_SWITCH_DESTROY] = {on_switch, true},
    [GO_SYSCALL_BEGIN] = {on_call, true},
    [GO_SYSCALL_END] = {on_return, true},
    [GO_SYSCALL_END_BLOCKED] = {on_return, true},
    [GO_ASSIST_BEGIN] = {on_assist, true},
    [GO_ASSIST_END] = {on_assist, true},
    [GO_REGION_BEGIN] = {on_region, true},
    [GO_REGION_END] = {on_region, true},
    [GO_TASK_BEGIN] = {on_task, true},
    [GO_TASK_END] = {on_task, true},
};

bool go_scheduler_is_ready(const struct go_scheduler *scheduler, const struct go_event *event)
{
    const bool needs_waiter =
        event->type == GO_UNBLOCK || event->type == GO_SWITCH || event->type == GO_SWITCH_DESTROY;
    if (!needs_waiter && event->type != GO_START)
        return true;
    const struct goroutine *goroutine = go_rows_find(&scheduler->rows, event->arguments[0]);
    return goroutine && goroutine->sequence + 1 == event->arguments[1] &&
           goroutine->status == (needs_waiter ? GO_IS_WAITING : GO_IS_RUNNABLE);
}

bool go_scheduler_take(struct go_scheduler *scheduler, const struct go_cursor *cursor)
{
    const struct go_event *event = &cursor->event;
    move_on(scheduler, event->ticks);
    if (event->type >= COUNT_OF(HANDLERS) || !HANDLERS[event->type].take)
        return true;
    struct step step = {cursor, event->arguments,
                        .thread = go_scheduler_thread(scheduler, cursor->batch->thread)};
    step.current = go_rows_find(&scheduler->rows, step.thread->goroutine);
    step.stack = go_generation_stack(scheduler->generation, go_event_stack(event));
    if (step.current)
        go_rows_learn(&scheduler->rows, step.current, step.stack);
    return (step.current || !HANDLERS[event->type].needs_goroutine) &&
           HANDLERS[event->type].take(scheduler, &step);
}

/* Of one that is older than the trace. */
static void introduce(struct go_scheduler *scheduler, uint64_t id, enum go_status status,
                      struct go_thread *thread, stack_id stack)
{
    struct go_rows *rows = &scheduler->rows;
    bool is_reused = false;
    struct goroutine *goroutine = go_rows_add(rows, id, stack, &is_reused);
    if (status == GO_IS_RUNNING) {
        run(rows, goroutine, thread);
    } else if (status == GO_IS_IN_SYSCALL) {
        goroutine->in_long_call = true;
        thread->goroutine = id;
        begin_long_call(rows, goroutine, stack);
    } else if (status == GO_IS_RUNNABLE) {
        go_rows_state(rows, goroutine, VERB_READY);
    } else {
        go_rows_block(rows, goroutine, go_sites_wait(&rows->sites, stack, 0), stack);
    }
    goroutine->status = status;
}

static void take_status(struct go_scheduler *scheduler, const struct go_cursor *cursor)
{
    const uint64_t *arguments = cursor->event.arguments;
    const uint64_t status = arguments[2];
    struct goroutine *known = go_rows_find(&scheduler->rows, arguments[0]);
    const stack_id stack =
        go_generation_stack(scheduler->generation, go_event_stack(&cursor->event));
    if (known) {
        known->sequence = 0;
        go_rows_learn(&scheduler->rows, known, stack);
    } else if (arguments[0] && status >= GO_IS_RUNNABLE && status <= GO_IS_WAITING) {
        const uint64_t thread = status == GO_IS_IN_SYSCALL ? arguments[1] : cursor->batch->thread;
        introduce(scheduler, arguments[0], (enum go_status)status,
                  go_scheduler_thread(scheduler, thread), stack);
    }
}

void go_scheduler_begin(struct go_scheduler *scheduler)
{
    const struct go_generation *generation = scheduler->generation;
    if (generation->batches.count)
        move_on(scheduler, generation->first_ticks);
    scheduler->rows.now = MAX(scheduler->rows.now, 1);
    GO_EACH_THREAD (cursor, generation) {
        /* Only the first P that a thread mentions is the one that it began with. */
        struct go_thread *thread = go_scheduler_thread(scheduler, cursor.batch->thread);
        for (struct go_cursor ahead = cursor; thread->processor == CPU_UNKNOWN &&
                                              go_cursor_next(&ahead) &&
                                              ahead.event.type != GO_PROC_START;)
            if (ahead.event.type == GO_PROC_STATUS)
                on_processor(scheduler,
                             &(struct step){&ahead, ahead.event.arguments, .thread = thread});
        while (go_cursor_next(&cursor))
            if (cursor.event.type == GO_STATUS || cursor.event.type == GO_STATUS_STACK)
                take_status(scheduler, &cursor);
    }
}

void go_scheduler_finish(struct go_scheduler *scheduler)
{
    VEC_EACH (goroutine, &scheduler->rows.alive)
        go_rows_end_request(&scheduler->rows, goroutine, JOB_UNFINISHED);
    /* A program that stops its own trace from main has come to the end of the run that it traced.
     */
    struct goroutine *first = go_rows_find(&scheduler->rows, GO_MAIN_GOROUTINE);
    if (first && first->status == GO_IS_RUNNING)
        go_rows_end(&scheduler->rows, first);
}

void go_scheduler_free(struct go_scheduler *scheduler)
{
    go_rows_free(&scheduler->rows);
    VEC_FREE(&scheduler->threads);
    map_free(&scheduler->thread_by_id);
    map_free(&scheduler->task_names);
}
