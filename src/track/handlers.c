#include "track/handlers.h"

#include "base/invariant.h"
#include "track/inferred_calls.h"
#include "track/sched/lifecycle.h"
#include "track/sched/runnable.h"
#include "track/sched/running.h"
#include "track/sched/switches.h"
#include "track/sched/wakeups.h"
#include "track/sockets/handles.h"
#include "track/sockets/named_reads.h"
#include "track/threads/kernel_threads.h"
#include "track/threads/notes.h"
#include "track/waits/kernel_waits.h"
#include "track/waits/restarts.h"

/* What an event's `tid` says about that task. */
enum subject {
    SUBJECT_UNLISTED,   /* the table lacks the kind, which is a mistake */
    SUBJECT_NONE,       /* nothing, or the handler sees to it */
    SUBJECT_CURRENT,    /* it runs, if there is one. The event is about something else */
    SUBJECT_RUNNING,    /* it runs, and the event is about it */
    SUBJECT_CALLER,     /* likewise, and it enters or leaves a system call */
    SUBJECT_NOTED,      /* the event is about it, if it is known. It need not run, or even live */
    SUBJECT_INTRODUCED, /* likewise, but it becomes known by this */
};

/* Each function may be absent. They are called in this order. */
struct handler {
    enum subject subject;
    bool undated; /* its time is no moment of the trace */
    void (*before_subject)(struct tracker *tracker, const struct event *event);
    void (*with_task)(struct tracker *tracker, struct task *task, const struct event *event);
    void (*take)(struct tracker *tracker, const struct event *event);
};

static void on_switch(struct tracker *tracker, const struct event *event)
{
    inferred_calls_before_switch(&tracker->sched, event);
    switches_take(&tracker->sched, event);
    inferred_calls_after_switch(&tracker->sched, event);
}

static void on_detail(struct tracker *tracker, const struct event *event)
{
    tracker->sleeps.lacks_calls = event->lacks_calls;
    handles_lack_calls(tracker->sockets, event->lacks_calls);
    detail_on_change(&tracker->detail, event->detail, tracker->first);
}

static void on_counted(struct tracker *tracker, const struct event *event)
{
    detail_on_counted(&tracker->detail, event);
}

static void on_lost(struct tracker *tracker, const struct event *event)
{
    running_on_lost(&tracker->sched, event);
}

static void on_untraced(struct tracker *tracker, const struct event *event)
{
    waits_on_untraced(&tracker->waits, event->call.name);
}

static void on_migrate(struct tracker *tracker, const struct event *event)
{
    runnable_on_migrate(&tracker->sched, event);
}

static void on_steal(struct tracker *tracker, const struct event *event)
{
    runnable_on_steal(&tracker->sched, event);
}

static void on_affinity(struct tracker *tracker, const struct event *event)
{
    runnable_on_affinity(&tracker->sched, event);
}

static void on_throttled(struct tracker *tracker, const struct event *event)
{
    throttling_on_report(&tracker->sched.throttling, tracker->trace, event);
}

static void on_socket(struct tracker *tracker, const struct event *event)
{
    struct event resolved = *event;
    if (layers_resolve(&tracker->layers, &resolved))
        inferred_calls_on_socket(&tracker->sched, &resolved);
}

static void on_named(struct tracker *tracker, struct task *task, const struct event *event)
{
    named_reads_take(tracker->sockets, task, event);
}

static void on_network(struct tracker *tracker, const struct event *event)
{
    sockets_take_network(tracker->sockets, event);
}

static void on_stated(struct tracker *tracker, const struct event *event)
{
    stated_take(&tracker->timelines, event);
}

static void on_stated_request(struct tracker *tracker, const struct event *event)
{
    stated_requests_take(&tracker->requests, event);
}

static void on_task(struct tracker *tracker, const struct event *event)
{
    tracker->timelines.events++;
    task_log_take(tracker->task_log, tracker->sockets, event);
}

static void on_irq(struct tracker *tracker, const struct event *event)
{
    wakeups_on_irq(&tracker->sched, event);
}

static void on_suspend(struct tracker *tracker, const struct event *event)
{
    suspends_take(&tracker->suspends, event);
}

static void before_exec(struct tracker *tracker, const struct event *event)
{
    lifecycle_before_exec(&tracker->sched, event);
}

static void on_wake(struct tracker *tracker, struct task *task, const struct event *event)
{
    inferred_calls_before_wake(&tracker->sched, task, event);
    wakeups_on_wake(&tracker->sched, event, task);
    inferred_calls_after_wake(&tracker->sched, task);
}

static void on_wakeup_new(struct tracker *tracker, struct task *task, const struct event *event)
{
    lifecycle_on_wakeup_new(&tracker->sched, event, task);
}

static void on_fork(struct tracker *tracker, struct task *task, const struct event *event)
{
    lifecycle_on_fork(&tracker->sched, event, task);
}

static void on_exiting(struct tracker *tracker, struct task *task, const struct event *event)
{
    lifecycle_on_exit(&tracker->sched, event, task);
}

static void on_exec(struct tracker *tracker, struct task *task, const struct event *event)
{
    (void)event;
    tasks_note_exec(&tracker->tasks, task);
}

static void on_kernel_wait(struct tracker *tracker, struct task *task, const struct event *event)
{
    (void)tracker;
    kernel_waits_take(task, event);
}

static void on_file_lock(struct tracker *tracker, struct task *task, const struct event *event)
{
    polled_locks_take(&tracker->waits.polled_locks, &tracker->objects, task, event);
}

static void on_thread(struct tracker *tracker, struct task *task, const struct event *event)
{
    notes_on_thread(&tracker->tasks, task, event);
}

static void on_process(struct tracker *tracker, struct task *task, const struct event *event)
{
    notes_on_process(&tracker->tasks, task, event);
    sockets_on_process(tracker->sockets, task, event);
}

static void on_ending(struct tracker *tracker, struct task *task, const struct event *event)
{
    notes_on_ending(&tracker->tasks, task, event);
}

static void on_descriptor(struct tracker *tracker, struct task *task, const struct event *event)
{
    objects_describe(&tracker->objects, task, event->descriptor.number, event->descriptor.target,
                     event->descriptor.kind);
}

static void on_declare(struct tracker *tracker, struct task *task, const struct event *event)
{
    objects_declare(&tracker->objects, task, &event->sync);
}

static void on_intent(struct tracker *tracker, struct task *task, const struct event *event)
{
    waits_on_intent(&tracker->waits, task, event);
}

static void on_intent_end(struct tracker *tracker, struct task *task, const struct event *event)
{
    waits_on_intent_end(&tracker->waits, task, event->call.result);
}

static void on_managed(struct tracker *tracker, struct task *task, const struct event *event)
{
    managed_take_note(&tracker->sleeps.managed, task, event);
}

static void on_release(struct tracker *tracker, struct task *task, const struct event *event)
{
    releases_note(&tracker->sleeps.releases, task, event);
}

static void on_rename(struct tracker *tracker, const struct event *event)
{
    struct task *renamed = tasks_find(&tracker->tasks, event->task.ref.tid);
    if (renamed)
        tasks_set_name(&tracker->tasks, renamed, event->task.ref.name);
}

static void on_call(struct tracker *tracker, struct task *task, const struct event *event)
{
    struct event restarted;
    event = restarts_resolve(task, event, &restarted);
    kernel_threads_rule_out(tracker->trace, task);
    tracker->trace->counters[COUNTER_FUTEX_CALLS] += event->call.family == CALL_FUTEX;
    tasks_thread(&tracker->tasks, task)->calls++;
    waits_on_call(&tracker->waits, task, event);
    sockets_on_call(tracker->sockets, task, event);
}

static void before_return(struct tracker *tracker, const struct event *event)
{
    switches_infer_from_return(&tracker->sched, event);
}

static void on_return(struct tracker *tracker, struct task *task, const struct event *event)
{
    struct event restarted;
    event = restarts_resolve(task, event, &restarted);
    kernel_threads_rule_out(tracker->trace, task);
    sockets_on_return(tracker->sockets, task, event);
    waits_on_return(&tracker->waits, task, event);
}

static void note_sampled_cpu(struct tracker *tracker, const struct event *event)
{
    struct cpu *cpu = cpus_find(&tracker->sched.cpus, event->cpu);
    if (cpu && !tid_is_stated(event->tid))
        cpu->sampled = true;
}

static void keep_sample(struct tracker *tracker, struct task *task, const struct event *sample)
{
    spans_take_sample(&tracker->spans, task->id, sample, &task->sampled_until);
    task_log_take_sample(tracker->task_log, task->id, sample);
}

/* A sample takes a nanosecond, so a trace of samples alone must end after its last. */
static void end_after(struct trace *trace, const struct event *sample)
{
    if (!trace_has_states(trace))
        trace->counters[COUNTER_END] =
            MAX(trace->counters[COUNTER_END], MIN(sample->time + 1, NANOS_MAX));
}

static void on_sample(struct tracker *tracker, struct task *task, const struct event *event)
{
    if (task->stated) {
        stated_note_sighting(&tracker->timelines, task, event->time);
        keep_sample(tracker, task, event);
        return;
    }
    end_after(tracker->trace, event);
    switches_infer_from_sample(&tracker->sched, task, event);
    task->call.stack = event->stack;
    thread_track_start_unknown(&tracker->tracks, task, event->time);
    if (event->stack) {
        const stack_id site =
            stack_hints_of(&tracker->stack_hints, tracker->trace, event->stack).site;
        kernel_threads_note_stack(tracker->trace, task, event->stack, site);
    }
    struct event sample = *event;
    if (managed_take_sample(&tracker->sleeps.managed, task, &sample))
        keep_sample(tracker, task, &sample);
}

/* Where switches are traced too, the sample only lends the next one its stack. */
static void on_switch_sample(struct tracker *tracker, struct task *task, const struct event *event)
{
    int64_t *counters = tracker->trace->counters;
    sleeps_note_next_stack(task, event->stack, event->time);
    if (counters[COUNTER_SWITCHES] || (task->started && !task_is(task, STATE_UNKNOWN)) ||
        tasks_thread(&tracker->tasks, task)->exited)
        return;
    counters[COUNTER_SWITCH_SAMPLES]++;
    end_after(tracker->trace, event);
    thread_track_change(&tracker->tracks, task, STATE_UNKNOWN, event->time);
    task->open.stack = event->stack;
    task->open.cpu = event->cpu;
    task->open.flags = SLICE_INFERRED;
}

static void on_blocked(struct tracker *tracker, const struct event *event)
{
    struct task *task = tasks_find(&tracker->tasks, event->blocked.tid);
    if (task && !task->stated)
        sleeps_on_blocked(&tracker->sleeps, task, event);
}

static void on_frames(struct tracker *tracker, struct task *task, const struct event *event)
{
    struct event sample;
    if (managed_take_read(&tracker->sleeps.managed, task, event, &sample))
        keep_sample(tracker, task, &sample);
}

static void on_span(struct tracker *tracker, struct task *task, const struct event *event)
{
    if (task->stated)
        stated_note_sighting(&tracker->timelines, task, event->time);
    else
        thread_track_start_unknown(&tracker->tracks, task, event->time);
    spans_take(&tracker->spans, task->id, event);
}

static void on_found(struct tracker *tracker, struct task *task, const struct event *event)
{
    if (event->call.leaving == LEAVING_DEAD)
        lifecycle_on_vanished(&tracker->sched, task);
    else
        sleeps_on_found(&tracker->sleeps, task, event);
}

static void on_command_usage(struct tracker *tracker, const struct event *event)
{
    if (event->tid == TID_UNKNOWN)
        tracker->command_times = (struct cpu_times){event->usage.user, event->usage.system};
}

static void on_usage(struct tracker *tracker, struct task *task, const struct event *event)
{
    cpu_times_take(&tracker->tasks, task, event);
}

static const struct handler HANDLERS[EVENT_KIND_COUNT] = {
    [EVENT_SWITCH] = {SUBJECT_NONE, .take = on_switch},
    [EVENT_WAKING] = {SUBJECT_CURRENT, .with_task = on_wake},
    [EVENT_WAKEUP] = {SUBJECT_CURRENT, .with_task = on_wake},
    [EVENT_WAKEUP_NEW] = {SUBJECT_CURRENT, .with_task = on_wakeup_new},
    [EVENT_FORK] = {SUBJECT_CURRENT, .with_task = on_fork},
    [EVENT_EXEC] = {SUBJECT_RUNNING, .before_subject = before_exec, .with_task = on_exec},
    [EVENT_EXIT] = {SUBJECT_RUNNING, .with_task = on_exiting},
    [EVENT_RENAME] = {SUBJECT_CURRENT, .take = on_rename},
    [EVENT_CALL] = {SUBJECT_CALLER, .with_task = on_call},
    [EVENT_RETURN] = {SUBJECT_CALLER, .before_subject = before_return, .with_task = on_return},
    [EVENT_IRQ_ENTER] = {SUBJECT_CURRENT, .take = on_irq},
    [EVENT_IRQ_LEAVE] = {SUBJECT_CURRENT, .take = on_irq},
    [EVENT_CONTENTION] = {SUBJECT_RUNNING, .with_task = on_kernel_wait},
    [EVENT_CONTENTION_END] = {SUBJECT_RUNNING, .with_task = on_kernel_wait},
    [EVENT_FILE_LOCK] = {SUBJECT_RUNNING, .with_task = on_file_lock},
    [EVENT_FILE_FAULT] = {SUBJECT_RUNNING, .with_task = on_kernel_wait},
    [EVENT_RUNTIME] = {.subject = SUBJECT_RUNNING},
    [EVENT_SUSPEND] = {SUBJECT_CURRENT, .take = on_suspend},
    [EVENT_RESUME] = {SUBJECT_CURRENT, .take = on_suspend},
    [EVENT_STATED] = {SUBJECT_NONE, .take = on_stated},
    [EVENT_STATED_REQUEST] = {SUBJECT_NONE, .undated = true, .take = on_stated_request},
    [EVENT_LOST] = {SUBJECT_NONE, .take = on_lost},
    [EVENT_UNTRACED] = {SUBJECT_NONE, .take = on_untraced},
    [EVENT_DETAIL] = {SUBJECT_NONE, .take = on_detail},
    [EVENT_COUNTED] = {SUBJECT_NONE, .take = on_counted},
    [EVENT_FENCE] = {.subject = SUBJECT_NONE},
    [EVENT_MIGRATE] = {SUBJECT_NONE, .take = on_migrate},
    [EVENT_THROTTLED] = {SUBJECT_NONE, .take = on_throttled},
    [EVENT_STEAL] = {SUBJECT_NONE, .take = on_steal},
    [EVENT_AFFINITY] = {SUBJECT_NONE, .take = on_affinity},
    [EVENT_SAMPLE] = {SUBJECT_INTRODUCED, .with_task = on_sample, .take = note_sampled_cpu},
    [EVENT_FRAMES] = {SUBJECT_NOTED, .with_task = on_frames},
    [EVENT_STACK] = {.subject = SUBJECT_NONE},
    [EVENT_SWITCH_SAMPLE] = {SUBJECT_INTRODUCED, .with_task = on_switch_sample,
                             .take = note_sampled_cpu},
    [EVENT_BLOCKED] = {SUBJECT_NONE, .take = on_blocked},
    [EVENT_THREAD] = {SUBJECT_INTRODUCED, .with_task = on_thread},
    [EVENT_FOUND] = {SUBJECT_NOTED, .with_task = on_found},
    [EVENT_PROCESS] = {SUBJECT_NOTED, .with_task = on_process},
    [EVENT_ENDING] = {SUBJECT_NOTED, .with_task = on_ending},
    [EVENT_USAGE] = {SUBJECT_NOTED, .with_task = on_usage, .take = on_command_usage},
    [EVENT_DESCRIPTOR] = {SUBJECT_NOTED, .with_task = on_descriptor},
    [EVENT_SOCKET] = {SUBJECT_NONE, .take = on_socket},
    [EVENT_RECEIVED] = {SUBJECT_NONE, .take = on_socket},
    [EVENT_SENT] = {SUBJECT_NONE, .take = on_socket},
    [EVENT_CLOSED] = {SUBJECT_NONE, .take = on_socket},
    [EVENT_ARRIVAL] = {SUBJECT_NONE, .take = on_socket},
    [EVENT_NAMED] = {SUBJECT_NOTED, .with_task = on_named},
    [EVENT_TCP] = {SUBJECT_NONE, .take = on_network},
    [EVENT_LISTENER] = {SUBJECT_NONE, .take = on_network},
    [EVENT_DECLARE] = {SUBJECT_NOTED, .with_task = on_declare},
    [EVENT_INTENT] = {SUBJECT_NOTED, .with_task = on_intent},
    [EVENT_INTENT_END] = {SUBJECT_NOTED, .with_task = on_intent_end},
    [EVENT_MANAGED] = {SUBJECT_NOTED, .with_task = on_managed},
    [EVENT_RELEASE] = {SUBJECT_NOTED, .with_task = on_release},
    [EVENT_TASK] = {SUBJECT_NONE, .take = on_task},
    [EVENT_SPAN] = {SUBJECT_INTRODUCED, .with_task = on_span},
};

static void take_as_running(struct tracker *tracker, const struct handler *handler,
                            const struct event *event)
{
    if (handler->before_subject)
        handler->before_subject(tracker, event);
    struct task *current = running_enter_event(&tracker->sched, event);
    running_note_site(&tracker->sched, current, event->stack);
    const bool has_subject = current || handler->subject == SUBJECT_CURRENT;
    if (handler->with_task && has_subject)
        handler->with_task(tracker, current, event);
    if (handler->take)
        handler->take(tracker, event);
    if (current && handler->subject != SUBJECT_CALLER)
        sockets_observe(tracker->sockets, current, event);
}

/* What is read from /proc may be about a thread that has just exited, and must not revive it. */
static struct task *note_subject(struct tracker *tracker, const struct event *event,
                                 bool introduces)
{
    struct tasks *tasks = &tracker->tasks;
    if (tid_is_stated(event->tid))
        return introduces ? tasks_find_stated(tasks, event->tid) : NULL;
    if (event->tid <= TID_IDLE)
        return NULL;
    struct task *task = tasks_find_last(tasks, event->tid);
    if (!task && !introduces)
        return NULL;
    if (!task)
        task = sched_add_task(&tracker->sched, event->tid);
    if (introduces && event->pid > 0)
        tasks_note_pid(tasks, task, event->pid);
    if (!tasks_thread(tasks, task)->name)
        tasks_set_name(tasks, task, event->name);
    return task;
}

static void take_as_note(struct tracker *tracker, const struct handler *handler,
                         const struct event *event)
{
    struct task *task = note_subject(tracker, event, handler->subject == SUBJECT_INTRODUCED);
    if (task)
        handler->with_task(tracker, task, event);
    if (handler->take)
        handler->take(tracker, event);
}

/* Threads come and go in a stretch without detail too. That one ran for the moment of such an event
 * says nothing of what it did next. */
static void take_life_event(struct tracker *tracker, const struct handler *handler,
                            const struct event *event)
{
    struct sched *sched = &tracker->sched;
    take_as_running(tracker, handler, event);
    struct task *task = running_mention(sched, event->tid, 0);
    if (task && task->started)
        running_mark_unknown(sched, task, sched->now);
    if (task && event->kind == EVENT_EXIT)
        lifecycle_exit(sched, task, sched->now);
    const bool forks = event->kind == EVENT_FORK;
    struct task *child = forks ? running_mention(sched, event->task.ref.tid, 0) : NULL;
    if (child)
        thread_track_start_unknown(&tracker->tracks, child, sched->now);
}

/* Returns false for an event that is taken as usual where there is no detail. */
static bool take_without_detail(struct tracker *tracker, const struct handler *handler,
                                const struct event *event)
{
    switch (event->kind) {
    case EVENT_FORK:
    case EVENT_EXEC:
    case EVENT_EXIT:
    case EVENT_RENAME:
        take_life_event(tracker, handler, event);
        return true;
    case EVENT_FOUND:
        if (tasks_find(&tracker->tasks, event->tid))
            thread_track_start_unknown(&tracker->tracks, tasks_find(&tracker->tasks, event->tid),
                                       event->time);
        return event->call.leaving != LEAVING_DEAD;
    case EVENT_DETAIL:
    case EVENT_COUNTED:
    case EVENT_STATED:
    case EVENT_STATED_REQUEST:
    case EVENT_ENDING:
    case EVENT_THROTTLED:
    case EVENT_STEAL:
    case EVENT_AFFINITY:
    case EVENT_SAMPLE:
    case EVENT_THREAD:
    case EVENT_PROCESS:
    case EVENT_USAGE:
    case EVENT_DESCRIPTOR:
    case EVENT_SOCKET:
    case EVENT_CLOSED:
    case EVENT_LISTENER:
    case EVENT_DECLARE:
    case EVENT_INTENT_END:
    case EVENT_MANAGED:
    case EVENT_TASK:
    case EVENT_SPAN:
        return false;
    default:
        return true;
    }
}

static void begin(struct tracker *tracker, nanos time)
{
    tracker->begun = true;
    tracker->first = tracker->sched.now = time;
    /* A source that states facts may have said when its trace began. */
    if (!tracker->trace->counters[COUNTER_START])
        tracker->trace->counters[COUNTER_START] = time;
}

void handlers_take(struct tracker *tracker, const struct event *events, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const struct event *event = &events[i];
        INVARIANT(event->kind < EVENT_KIND_COUNT);
        const struct handler *handler = &HANDLERS[event->kind];
        if (!handler->undated) {
            if (!tracker->begun)
                begin(tracker, event->time);
            INVARIANT(event->time >= tracker->sched.now);
            tracker->sched.now = event->time;
        }
        if (tracker->sched.is_left_out && take_without_detail(tracker, handler, event))
            continue;
        switch (handler->subject) {
        case SUBJECT_CURRENT:
        case SUBJECT_RUNNING:
        case SUBJECT_CALLER:
            take_as_running(tracker, handler, event);
            break;
        case SUBJECT_NOTED:
        case SUBJECT_INTRODUCED:
            take_as_note(tracker, handler, event);
            break;
        default:
            INVARIANT(handler->subject != SUBJECT_UNLISTED);
            if (handler->take)
                handler->take(tracker, event);
            break;
        }
    }
}
