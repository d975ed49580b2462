#include "track/threads/notes.h"

#include "track/threads/kernel_threads.h"

void notes_on_thread(struct tasks *tasks, struct task *task, const struct event *event)
{
    struct thread *thread = tasks_thread(tasks, task);
    tasks_set_name(tasks, task, event->task.ref.name);
    task->neighbour = event->task.neighbour;
    if (event->task.ref.priority)
        thread->priority = event->task.ref.priority;
    if (event->stack)
        thread->creation_stack = event->stack;
    if (thread->creator || !event->task.creator)
        return;
    const struct task *creator = tasks_find_last(tasks, event->task.creator);
    if (creator && creator->id < task->id) {
        thread->creator = creator->id;
        thread->inherited = event->task.fork == FORK_UNKNOWN;
        kernel_threads_review(tasks->trace, task);
    }
}

void notes_on_process(struct tasks *tasks, struct task *task, const struct event *event)
{
    const process_id id = tasks_thread(tasks, task)->process;
    struct process *process = &tasks->trace->processes.items[id];
    if (event->process.arguments)
        kernel_threads_rule_out(tasks->trace, task);
    if (!id)
        return;
    if (event->process.arguments) {
        process->works_on = event->process.works_on;
        process->arguments = event->process.arguments;
        titles_note(&tasks->trace->titles, id, event->time, process->arguments);
    }
    if (event->process.cgroup)
        process->cgroup = event->process.cgroup;
    if (event->process.memory_limit.cgroup)
        process->memory_limit = event->process.memory_limit;
    if (event->process.cpus)
        process->cpus = event->process.cpus;
    if (event->process.quota_cpus)
        process->quota_cpus = event->process.quota_cpus;
}

void notes_on_ending(struct tasks *tasks, struct task *task, const struct event *event)
{
    const process_id id = tasks_thread(tasks, task)->process;
    struct process_end *ending = &tasks->trace->processes.items[id].ending;
    /* A process that is dumping its core may be killed before it has finished. */
    if (id && !ending->signal)
        *ending = event->ending;
}
