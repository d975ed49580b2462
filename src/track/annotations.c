#include "track/annotations.h"

#include "track/threads/kernel_threads.h"

void annotations_init(struct annotations *annotations, struct waits *waits,
                      struct stack_hints *stack_hints)
{
    *annotations = (struct annotations){.waits = waits,
                                        .stack_hints = stack_hints,
                                        .managed = {waits->objects, stack_hints, {0}},
                                        .releases = {.waits = waits},
                                        .spans = {.trace = waits->objects->trace,
                                                  .sink = waits->tracks->sink,
                                                  .jobs = waits->tracks->jobs}};
}

void annotations_free(struct annotations *annotations)
{
    managed_free(&annotations->managed);
    releases_free(&annotations->releases);
    spans_free(&annotations->spans);
}

static struct tasks *tasks_of(const struct annotations *annotations)
{
    return annotations->waits->objects->tasks;
}

/* What is read from /proc may be about a thread that has just exited, and must not revive it. */
static struct task *subject_of(const struct annotations *annotations, const struct event *event)
{
    struct tasks *tasks = tasks_of(annotations);
    struct task *task = event->tid > TID_IDLE ? tasks_find_last(tasks, event->tid) : NULL;
    const bool introduces =
        event->kind == EVENT_THREAD || event->kind == EVENT_SAMPLE || event->kind == EVENT_SPAN;
    if (!task && introduces && event->tid > TID_IDLE)
        task = tasks_add(tasks, event->tid, event->time);
    if (task && introduces && event->pid > 0)
        tasks_note_pid(tasks, task, event->pid);
    if (task && !tasks_thread(tasks, task)->name)
        tasks_set_name(tasks, task, event->name);
    return task;
}

static void appear(const struct annotations *annotations, struct task *task, nanos time)
{
    if (!task->started && !tasks_thread(tasks_of(annotations), task)->exited)
        thread_track_change(annotations->waits->tracks, task, STATE_UNKNOWN, time);
}

static void on_sample(struct annotations *annotations, struct task *task, const struct event *event)
{
    struct trace *trace = tasks_of(annotations)->trace;
    appear(annotations, task, event->time);
    if (event->stack)
        kernel_threads_note_stack(
            trace, task, event->stack,
            stack_hints_of(annotations->stack_hints, trace, event->stack).site);
    struct event sample = *event;
    if (managed_take_sample(&annotations->managed, task, &sample))
        spans_take_sample(&annotations->spans, task->id, &sample, &task->sampled_until);
}

static void on_frames(struct annotations *annotations, struct task *task, const struct event *event)
{
    struct event sample;
    if (managed_take_read(&annotations->managed, task, event, &sample))
        spans_take_sample(&annotations->spans, task->id, &sample, &task->sampled_until);
}

static void on_thread(const struct annotations *annotations, struct task *task,
                      const struct event *event)
{
    struct tasks *tasks = tasks_of(annotations);
    struct thread *thread = tasks_thread(tasks, task);
    const struct task *creator =
        event->task.creator ? tasks_find_last(tasks, event->task.creator) : NULL;
    tasks_set_name(tasks, task, event->task.ref.name);
    task->neighbour = event->task.neighbour;
    if (event->task.ref.priority)
        thread->priority = event->task.ref.priority;
    if (event->stack)
        thread->creation_stack = event->stack;
    if (creator && !thread->creator && creator->id < task->id) {
        thread->creator = creator->id;
        thread->inherited = event->task.fork == FORK_UNKNOWN;
        kernel_threads_review(tasks->trace, task);
    }
}

/* A thread that no event has mentioned has been as it was found since the trace began. */
static void on_found(struct annotations *annotations, struct task *task, const struct event *event)
{
    struct trace *trace = tasks_of(annotations)->trace;
    const struct thread *thread = tasks_thread(tasks_of(annotations), task);
    const bool asleep = event->call.leaving != LEAVING_RUNNABLE;
    if (thread->exited || (!task->started && thread->creator && !thread->inherited))
        return;
    if (!task->started && asleep) {
        const nanos since =
            trace->counters[COUNTER_LOSSES] ? event->time : trace->counters[COUNTER_START];
        waits_on_call(annotations->waits, task, event);
        waits_begin(annotations->waits, task, event->call.leaving, event->stack,
                    stack_hints_of(annotations->stack_hints, trace, event->stack), since);
    }
    appear(annotations, task, event->time);
    if (task->open.state != STATE_WAITING || !asleep ||
        (task->call.name && task->call.has_arguments && task->call.first != event->call.first &&
         !task->intent.open))
        return;
    if (!managed_add_native(&annotations->managed, task, event->stack))
        objects_add_late_stack(annotations->waits->objects, annotations->stack_hints, task,
                               event->stack);
    if (event->call.holder) {
        task->holder = event->call.holder;
        task->holder_seen = event->time;
    }
}

static void on_process(const struct annotations *annotations, struct task *task,
                       const struct event *event)
{
    const process_id id = tasks_thread(tasks_of(annotations), task)->process;
    struct process *process = &tasks_of(annotations)->trace->processes.items[id];
    if (event->process.arguments)
        kernel_threads_rule_out(tasks_of(annotations)->trace, task);
    if (id && event->process.arguments) {
        process->arguments = event->process.arguments;
        titles_note(&tasks_of(annotations)->trace->titles, id, event->time, process->arguments);
    }
    if (id && event->process.cgroup)
        process->cgroup = event->process.cgroup;
    if (id && event->process.memory_limit.cgroup)
        process->memory_limit = event->process.memory_limit;
    if (id && event->process.cpus)
        process->cpus = event->process.cpus;
}

void annotations_take(struct annotations *annotations, const struct event *event)
{
    if (event->kind == EVENT_USAGE && event->tid == TID_UNKNOWN)
        annotations->command_times = (struct cpu_times){event->usage.user, event->usage.system};
    struct task *task = event->kind == EVENT_STACK ? NULL : subject_of(annotations, event);
    if (!task)
        return;
    switch (event->kind) {
    case EVENT_SAMPLE:
        task->call.stack = event->stack;
        on_sample(annotations, task, event);
        break;
    case EVENT_FRAMES:
        on_frames(annotations, task, event);
        break;
    case EVENT_THREAD:
        on_thread(annotations, task, event);
        break;
    case EVENT_FOUND:
        on_found(annotations, task, event);
        break;
    case EVENT_PROCESS:
        on_process(annotations, task, event);
        break;
    case EVENT_USAGE:
        cpu_times_take(tasks_of(annotations), task, event);
        break;
    case EVENT_DESCRIPTOR:
        objects_describe(annotations->waits->objects, task, event->descriptor.number,
                         event->descriptor.target, event->descriptor.kind);
        break;
    case EVENT_DECLARE:
        objects_declare(annotations->waits->objects, task, &event->sync);
        break;
    case EVENT_INTENT:
        waits_on_intent(annotations->waits, task, event);
        break;
    case EVENT_INTENT_END:
        waits_on_intent_end(annotations->waits, task, event->call.result);
        break;
    case EVENT_MANAGED:
        managed_take_note(&annotations->managed, task, event);
        break;
    case EVENT_RELEASE:
        releases_note(&annotations->releases, task, event);
        break;
    default:
        appear(annotations, task, event->time);
        spans_take(&annotations->spans, task->id, event);
        break;
    }
}
