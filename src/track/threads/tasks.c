#include "track/threads/tasks.h"

#include "base/invariant.h"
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
        free(tasks->all.items[id]->waiter);
        free(tasks->all.items[id]->sched);
        free(tasks->all.items[id]);
    }
    VEC_FREE(&tasks->all);
    VEC_FREE(&tasks->certain);
    map_free(&tasks->by_tid);
    map_free(&tasks->stated);
    map_free(&tasks->by_pid);
    map_free(&tasks->execs);
}

struct task *tasks_find_last(const struct tasks *tasks, int32_t tid)
{
    return tasks->all.items[map_get(&tasks->by_tid, 0, (uint64_t)tid)];
}

struct task *tasks_find_stated(const struct tasks *tasks, int32_t tid)
{
    INVARIANT(tid_is_stated(tid));
    const uint32_t number = stated_number(tid);
    if (number < tasks->all.count && tasks->all.items[number]->declared)
        return tasks->all.items[number];
    return tasks->all.items[map_get(&tasks->stated, 0, (uint64_t)tid)];
}

/* For the first of the trace's threads that has no task yet. */
static struct task *add_task(struct tasks *tasks)
{
    INVARIANT(tasks->all.count < tasks->trace->threads.count);
    struct task *task = mem_alloc(1, sizeof *task);
    task->id = (thread_id)tasks->all.count;
    VEC_PUSH(&tasks->all, task);
    return task;
}

void tasks_adopt_declared(struct tasks *tasks)
{
    while (tasks->all.count < tasks->trace->threads.count) {
        struct task *task = add_task(tasks);
        task->stated = task->declared = true;
    }
    for (process_id id = (process_id)tasks->certain.count; id < tasks->trace->processes.count;
         id++) {
        VEC_PUSH(&tasks->certain, true);
        map_put(&tasks->by_pid, 0, (uint64_t)trace_process(tasks->trace, id)->pid, id);
    }
}

struct task *tasks_add(struct tasks *tasks, int32_t tid, nanos time)
{
    INVARIANT(tasks->all.count == tasks->trace->threads.count);
    VEC_PUSH(&tasks->trace->threads, (struct thread){.start = time, .end = time});
    struct task *task = add_task(tasks);
    task->last_seen = time;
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
    if (!name || name == thread->name || task->name_is_fixed)
        return;
    thread->name = name;
    kernel_threads_review(tasks->trace, task);
}

static process_id add_process(struct tasks *tasks, int32_t pid, bool certain)
{
    const process_id id = (process_id)tasks->trace->processes.count;
    INVARIANT(id == tasks->certain.count);
    VEC_PUSH(&tasks->trace->processes, (struct process){.pid = pid});
    VEC_PUSH(&tasks->certain, certain);
    map_put(&tasks->by_pid, 0, (uint64_t)pid, id);
    return id;
}

process_id tasks_process_with_pid(struct tasks *tasks, int32_t pid)
{
    const process_id process = pid > 0 ? map_get(&tasks->by_pid, 0, (uint64_t)pid) : 0;
    return pid > 0 && !process ? add_process(tasks, pid, false) : process;
}

struct task *tasks_add_stated(struct tasks *tasks, int32_t tid, int32_t pid, name_id name)
{
    const process_id process = tasks_process_with_pid(tasks, pid);
    if (!name)
        name = names_intern(&tasks->trace->names, label("task %u", stated_number(tid)).text);
    VEC_PUSH(&tasks->trace->threads,
             (struct thread){.tid = (int32_t)stated_number(tid), .process = process, .name = name});
    struct task *task = add_task(tasks);
    task->stated = true;
    map_put(&tasks->stated, 0, (uint64_t)tid, task->id);
    return task;
}

static void start_process(struct tasks *tasks, struct task *task, bool certain)
{
    struct thread *thread = tasks_thread(tasks, task);
    thread->process = add_process(tasks, thread->tid, certain);
    tasks->trace->processes.items[thread->process].main = task->id;
    task->process_presumed = false;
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
        const bool reuses_pid = pid == thread->tid && thread->creator;
        if (!thread->process || reuses_pid)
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
    if (kind == FORK_PROCESS && !tasks_leads_process(tasks, child)) {
        start_process(tasks, child, true);
        inherit_cgroup(tasks->trace, child);
    } else if (parent && !tasks_thread(tasks, child)->process) {
        tasks_thread(tasks, child)->process = tasks_thread(tasks, parent)->process;
        child->process_presumed = true;
    }
}

void tasks_note_zombie(struct tasks *tasks, struct task *task)
{
    if (task->process_presumed && !tasks_leads_process(tasks, task))
        start_process(tasks, task, true);
}

void tasks_note_exec(struct tasks *tasks, struct task *task)
{
    if (!tasks_leads_process(tasks, task))
        start_process(tasks, task, true);
    kernel_threads_rule_out(tasks->trace, task);
    const process_id process = tasks_thread(tasks, task)->process;
    map_put(&tasks->execs, process, 0, map_get(&tasks->execs, process, 0) % UINT16_MAX + 1);
    tasks->trace->processes.items[process].born = true;
    tasks->trace->processes.items[process].main = task->id;
    tasks->certain.items[process] = true;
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

static void settle(struct tasks *tasks, const struct task *task)
{
    struct trace *trace = tasks->trace;
    struct thread *thread = tasks_thread(tasks, task);
    const process_id creators = trace->threads.items[thread->creator].process;
    if (task->process_presumed)
        thread->process = creators;
    struct process *process = &trace->processes.items[thread->process];
    const bool is_main = process->main == task->id;
    const bool proves_second_thread = !is_main && !task->process_presumed;
    if (process->main && proves_second_thread)
        kernel_threads_rule_out(trace, tasks->all.items[process->main]);
    const bool was_forked = thread->creator && creators != thread->process;
    if (is_main && was_forked) {
        process->parent = creators;
        process->born |= !thread->inherited;
    }
    if (!thread->name)
        thread->name = names_intern(&trace->names, label("tid %d", thread->tid).text);
}

void tasks_finish(struct tasks *tasks)
{
    for (thread_id id = 1; id < tasks->all.count; id++)
        if (!tasks->all.items[id]->stated)
            settle(tasks, tasks->all.items[id]);
}
