#include "track/sched/lifecycle.h"

#include "track/sched/runnable.h"
#include "track/sched/running.h"

static void end_track(struct sched *sched, struct task *task, nanos time)
{
    task->sched->confirmed_tid = 0;
    waits_abandon(sched->sleeps->waits, task);
    if (task->started)
        thread_track_change(sched->tracks, task, STATE_UNKNOWN, time);
    VEC_FREE(&task->held);
}

void lifecycle_exit(struct sched *sched, struct task *task, nanos time)
{
    end_track(sched, task, time);
    tasks_thread(sched->tasks, task)->exited = true;
}

/* Its tid has a new owner, so it died unseen. */
static void end_unseen(struct sched *sched, struct task *task)
{
    if (task->started)
        running_mark_unknown_since_seen(sched, task);
    lifecycle_exit(sched, task, task->open.start);
}

void lifecycle_on_exit(struct sched *sched, const struct event *event, struct task *task)
{
    const struct thread *thread = tasks_thread(sched->tasks, task);
    task->exiting = true;
    tasks_set_name(sched->tasks, task, event->task.ref.name);
    if (thread->creator && tasks_leads_process(sched->tasks, task))
        sched->tasks->all.items[thread->creator]->last_exited_child = task->id;
}

void lifecycle_on_vanished(struct sched *sched, struct task *task)
{
    if (tasks_thread(sched->tasks, task)->exited)
        return;
    if (task->open.state == STATE_WAITING) {
        waits_leave_unfinished(sched->sleeps->waits, task);
        task->open.ended_by = WAKE_UNRESOLVED;
    }
    running_vacate_cpu(sched, task, sched->now);
    lifecycle_exit(sched, task, sched->now);
}

void lifecycle_at_trace_end(struct sched *sched, struct task *task)
{
    running_apply_losses(sched, task);
    if (task->open.state == STATE_WAITING)
        waits_leave_unfinished(sched->sleeps->waits, task);
    if (task->open.state == STATE_PREEMPTED)
        runnable_before_end(sched, task, task->open.cpu, NULL);
    /* A filter may hide an exiting thread's last switch. So it is with pigz and PostgreSQL. */
    const bool may_have_left =
        task->open.state == STATE_RUNNING || task->open.state == STATE_UNKNOWN;
    if (task->exiting && may_have_left)
        lifecycle_exit(sched, task, MAX(task->last_seen, task->open.start));
    else
        end_track(sched, task, sched->now);
}

void lifecycle_start_created(struct sched *sched, struct task *task, nanos time)
{
    thread_track_change(sched->tracks, task, STATE_WOKEN, time);
    task->open.waker = tasks_thread(sched->tasks, task)->creator;
    task->open.ended_by = WAKE_CREATED;
}

void lifecycle_on_wakeup_new(struct sched *sched, const struct event *event, struct task *current)
{
    struct task *task = running_mention(sched, event->task.ref.tid, event->task.ref.name);
    if (!task || task->started)
        return;
    if (!tasks_thread(sched->tasks, task)->creator)
        tasks_note_fork(sched->tasks, current, task, FORK_UNKNOWN);
    lifecycle_start_created(sched, task, sched->now);
    if (sched_is_losing_events(sched))
        thread_track_correct(task, STATE_UNKNOWN);
}

void lifecycle_on_fork(struct sched *sched, const struct event *event, struct task *parent)
{
    struct task *child = tasks_find(sched->tasks, event->task.ref.tid);
    if (child && child == parent)
        return;
    if (child && child->started)
        end_unseen(sched, child);
    child = running_mention(sched, event->task.ref.tid, event->task.ref.name);
    if (!child)
        return;
    tasks_note_fork(sched->tasks, parent, child, event->task.fork);
    if (event->stack)
        tasks_thread(sched->tasks, child)->creation_stack = event->stack;
}

void lifecycle_before_exec(struct sched *sched, const struct event *event)
{
    struct task *caller = tasks_find(sched->tasks, event->task.old_tid);
    struct task *leader = tasks_find(sched->tasks, event->task.ref.tid);
    if (!caller || caller == leader || event->task.ref.tid <= TID_IDLE)
        return;
    if (leader)
        end_unseen(sched, leader);
    caller->sched->confirmed_tid = 0;
    tasks_change_tid(sched->tasks, caller, event->task.ref.tid);
}
