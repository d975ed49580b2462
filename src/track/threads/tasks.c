#include "track/threads/tasks.h"

#include "track/threads/kernel_threads.h"

void tasks_init(struct tasks *tasks, struct trace *trace)
{
    *tasks = (struct tasks){.trace = trace};
    VEC_PUSH(&tasks->all, NULL);
    VEC_PUSH(&tasks->certain, false);
}

void tasks_free(struct tasks *tasks)
{
    for (size_t id = 1; id < tasks->all.count; id++) {
        VEC_FREE(&tasks->all.items[id]->held);
        free(tasks->all.items[id]);
    }
    VEC_FREE(&tasks->all);
    VEC_FREE(&tasks->certain);
    map_free(&tasks->by_tid);
    map_free(&tasks->by_pid);
    map_free(&tasks->execs);
}

struct task *tasks_find_last(const struct tasks *tasks, int32_t tid)
{
    return tasks->all.items[map_get(&tasks->by_tid, 0, (uint64_t)tid)];
}

struct task *tasks_add(struct tasks *tasks, int32_t tid, nanos time)
{
    struct task *task = mem_alloc(1, sizeof *task);
    task->id = (thread_id)tasks->all.count;
    task->last_seen = time;
    VEC_PUSH(&tasks->all, task);
    VEC_PUSH(&tasks->trace->threads, (struct thread){.start = time, .end = time});
    tasks_change_tid(tasks, task, tid);
    return task;
}

void tasks_change_tid(struct tasks *tasks, const struct task *task, int32_t tid)
{
    tasks_thread(tasks, task)->tid = tid;
    map_put(&tasks->by_tid, 0, (uint64_t)tid, task->id);
}

void tasks_set_name(struct tasks *tasks, struct task *task, name_id name)
{
    struct thread *thread = tasks_thread(tasks, task);
    if (!name || name == thread->name || task->managed.has_name)
        return;
    thread->name = name;
    kernel_threads_review(tasks->trace, task);
}

static process_id add_process(struct tasks *tasks, int32_t pid, bool certain)
{
    const process_id id = (process_id)tasks->trace->processes.count;
    VEC_PUSH(&tasks->trace->processes, (struct process){.pid = pid});
    VEC_PUSH(&tasks->certain, certain);
    map_put(&tasks->by_pid, 0, (uint64_t)pid, id);
    return id;
}

static void start_process(struct tasks *tasks, struct task *task, bool certain)
{
    struct thread *thread = tasks_thread(tasks, task);
    thread->process = add_process(tasks, thread->tid, certain);
    tasks->trace->processes.items[thread->process].main = task->id;
    task->process_presumed = false;
}

static bool leads_process(const struct tasks *tasks, const struct task *task)
{
    return trace_pid(tasks->trace, task->id) == tasks_thread(tasks, task)->tid;
}

void tasks_note_pid(struct tasks *tasks, struct task *task, int32_t pid)
{
    struct thread *thread = tasks_thread(tasks, task);
    if (pid != thread->tid) /* each kernel thread is a process of its own */
        kernel_threads_rule_out(tasks->trace, task);
    if (trace_pid(tasks->trace, task->id) != pid) {
        /* tracefs looks tgids up as it prints, so a reused tid shows its last owner's. */
        if (tasks->certain.items[thread->process] && !task->process_presumed)
            return;
        thread->process = map_get(&tasks->by_pid, 0, (uint64_t)pid);
        if (!thread->process || (pid == thread->tid && thread->creator))
            thread->process = add_process(tasks, pid, true);
        if (pid == thread->tid)
            tasks->trace->processes.items[thread->process].main = task->id;
    }
    tasks->certain.items[thread->process] = true;
    task->process_presumed = false;
}

static void inherit_cgroup(struct trace *trace, const struct task *child)
{
    const struct thread *thread = trace_thread(trace, child->id);
    const struct process *parent =
        trace_process(trace, trace_thread(trace, thread->creator)->process);
    trace->processes.items[thread->process].cgroup = parent->cgroup;
    trace->processes.items[thread->process].memory_limit = parent->memory_limit;
}

void tasks_note_fork(struct tasks *tasks, struct task *parent, struct task *child,
                     enum fork_kind kind)
{
    if (parent) {
        tasks_thread(tasks, child)->creator = parent->id;
        tasks_thread(tasks, child)->inherited = false;
        if (!tasks_thread(tasks, child)->name)
            tasks_set_name(tasks, child, tasks_thread(tasks, parent)->name);
        if (!tasks_thread(tasks, parent)->process)
            start_process(tasks, parent, false);
        kernel_threads_review(tasks->trace, child);
    }
    if (kind == FORK_THREAD) {
        kernel_threads_rule_out(tasks->trace, child);
        if (parent)
            kernel_threads_rule_out(tasks->trace, parent);
    }
    if (kind == FORK_PROCESS && !leads_process(tasks, child)) {
        start_process(tasks, child, true);
        inherit_cgroup(tasks->trace, child);
    } else if (parent && !tasks_thread(tasks, child)->process) {
        tasks_thread(tasks, child)->process = tasks_thread(tasks, parent)->process;
        child->process_presumed = true;
    }
}

void tasks_note_leader(struct tasks *tasks, struct task *task, bool by_exec)
{
    if (!leads_process(tasks, task) && (by_exec || task->process_presumed))
        start_process(tasks, task, true);
    if (by_exec) {
        kernel_threads_rule_out(tasks->trace, task);
        const process_id process = tasks_thread(tasks, task)->process;
        map_put(&tasks->execs, process, 0, map_get(&tasks->execs, process, 0) % UINT16_MAX + 1);
        tasks->trace->processes.items[process].born = true;
        tasks->trace->processes.items[process].main = task->id;
        tasks->certain.items[process] = true;
    }
}

void tasks_note_same_process(struct tasks *tasks, const struct task *a, const struct task *b)
{
    process_id *first = &tasks_thread(tasks, a)->process;
    process_id *second = &tasks_thread(tasks, b)->process;
    if (!*first)
        *first = *second;
    else if (!*second)
        *second = *first;
}

void tasks_finish(struct tasks *tasks)
{
    struct trace *trace = tasks->trace;
    for (thread_id id = 1; id < trace->threads.count; id++) {
        struct thread *thread = &trace->threads.items[id];
        const process_id creators = trace->threads.items[thread->creator].process;
        if (tasks->all.items[id]->process_presumed)
            thread->process = creators;
        struct process *process = &trace->processes.items[thread->process];
        if (process->main && process->main != id && !tasks->all.items[id]->process_presumed)
            kernel_threads_rule_out(trace, tasks->all.items[process->main]);
        if (process->main == id && thread->creator && creators != thread->process) {
            process->parent = creators;
            process->born |= !thread->inherited;
        }
        if (!thread->name)
            thread->name = names_intern(&trace->names, label("tid %d", thread->tid).text);
    }
}
