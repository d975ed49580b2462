#include "track/threads/cpu_times.h"

void cpu_times_take(struct tasks *tasks, struct task *task, const struct event *event)
{
    struct thread *thread = tasks_thread(tasks, task);
    if (!task->has_baseline && !tasks_was_born_in_trace(tasks, task)) {
        task->user_before = event->usage.user;
        task->system_before = event->usage.system;
    }
    task->has_baseline = true;
    thread->user = MAX(thread->user, event->usage.user - task->user_before);
    thread->system = MAX(thread->system, event->usage.system - task->system_before);
}

static nanos unread_time(const struct thread *thread)
{
    if (!thread->exited || thread->outside_filter)
        return 0;
    return MAX(thread->running - thread->user - thread->system, 0);
}

void cpu_times_share_rest(const struct tasks *tasks, struct cpu_times total)
{
    double unread = 0;
    for (thread_id id = 1; id < tasks->all.count; id++) {
        const struct thread *thread = trace_thread(tasks->trace, id);
        if (tasks->all.items[id]->stated)
            continue;
        total.user = MAX(total.user - thread->user, 0);
        total.system = MAX(total.system - thread->system, 0);
        unread += (double)unread_time(thread);
    }
    /* No thread gets more than it ran. */
    const double whole = MAX(unread, (double)(total.user + total.system));
    for (thread_id id = 1; unread > 0 && id < tasks->all.count; id++) {
        struct thread *thread = &tasks->trace->threads.items[id];
        if (tasks->all.items[id]->stated)
            continue;
        const double share = (double)unread_time(thread) / whole;
        thread->user += (nanos)(share * (double)total.user);
        thread->system += (nanos)(share * (double)total.system);
    }
}
