#include "track/threads/cpu_times.h"

void cpu_times_take(struct tasks *tasks, struct task *task, const struct event *event)
{
    struct thread *thread = tasks_thread(tasks, task);
    if (!task->has_baseline && (!thread->creator || thread->inherited)) {
        task->user_before = event->usage.user;
        task->system_before = event->usage.system;
    }
    task->has_baseline = true;
    thread->user = MAX(thread->user, event->usage.user - task->user_before);
    thread->system = MAX(thread->system, event->usage.system - task->system_before);
}

static nanos unread_time(const struct thread *thread)
{
    return thread->exited && !thread->outside_filter
               ? MAX(thread->running - thread->user - thread->system, 0)
               : 0;
}

void cpu_times_share_rest(struct trace *trace, struct cpu_times total)
{
    double unread = 0;
    VEC_EACH (thread, &trace->threads) {
        total.user = MAX(total.user - thread->user, 0);
        total.system = MAX(total.system - thread->system, 0);
        unread += (double)unread_time(thread);
    }
    /* No thread gets more than it ran. */
    const double whole = MAX(unread, (double)(total.user + total.system));
    VEC_EACH (thread, &trace->threads) {
        const double share = unread > 0 ? (double)unread_time(thread) / whole : 0;
        thread->user += (nanos)(share * (double)total.user);
        thread->system += (nanos)(share * (double)total.system);
    }
}
