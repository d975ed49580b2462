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
        process->arguments = event->process.arguments;
        titles_note(&tasks->trace->titles, id, event->time, process->arguments);
    }
    if (event->process.cgroup)
        process->cgroup = event->process.cgroup;
    if (event->process.memory_limit.cgroup)
        process->memory_limit = event->process.memory_limit;
    if (event->process.cpus)
        process->cpus = event->process.cpus;
}
