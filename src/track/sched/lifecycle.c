#include "track/sched/lifecycle.h"

#include "track/sched/runnable.h"
#include "track/sched/running.h"

void lifecycle_end(struct tracker *tracker, struct task *task, nanos time)
{
    task->confirmed_tid = 0;
    waits_abandon(&tracker->waits, task);
    if (task->started)
        thread_track_change(&tracker->tracks, task, STATE_UNKNOWN, time);
    VEC_FREE(&task->held);
}

/* Its tid has a new owner, so it died unseen. */
static void end_unseen(struct tracker *tracker, struct task *task)
{
    if (task->started)
        running_mark_unknown_since_seen(tracker, task);
    lifecycle_end(tracker, task, task->open.start);
    tasks_thread(&tracker->tasks, task)->exited = true;
}

void lifecycle_on_exit(struct tracker *tracker, const struct event *event, struct task *task)
{
    const struct thread *thread = tasks_thread(&tracker->tasks, task);
    task->exiting = true;
    tasks_set_name(&tracker->tasks, task, event->task.ref.name);
    if (thread->creator && trace_pid(tracker->trace, task->id) == thread->tid)
        tracker->tasks.all.items[thread->creator]->last_exited_child = task->id;
}

void lifecycle_on_vanished(struct tracker *tracker, const struct event *event)
{
    struct task *task = tasks_find(&tracker->tasks, event->tid);
    if (!task)
        return;
    if (task->open.state == STATE_WAITING) {
        waits_leave_unfinished(&tracker->waits, task);
        task->open.ended_by = WAKE_UNRESOLVED;
    }
    lifecycle_end(tracker, task, tracker->now);
    tasks_thread(&tracker->tasks, task)->exited = true;
}

void lifecycle_at_trace_end(struct tracker *tracker, struct task *task)
{
    running_apply_losses(tracker, task);
    if (task->open.state == STATE_WAITING)
        waits_leave_unfinished(&tracker->waits, task);
    if (task->open.state == STATE_PREEMPTED)
        runnable_before_end(tracker, task, task->open.cpu, NULL);
    /* A filter may hide an exiting thread's last switch. */
    const bool gone =
        task->exiting && (task->open.state == STATE_RUNNING || task->open.state == STATE_UNKNOWN);
    lifecycle_end(tracker, task, gone ? MAX(task->last_seen, task->open.start) : tracker->now);
    tasks_thread(&tracker->tasks, task)->exited = gone;
}

void lifecycle_start_created(struct tracker *tracker, struct task *task, nanos time)
{
    thread_track_change(&tracker->tracks, task, STATE_WOKEN, time);
    task->open.waker = tasks_thread(&tracker->tasks, task)->creator;
    task->open.ended_by = WAKE_CREATED;
}

void lifecycle_on_wakeup_new(struct tracker *tracker, const struct event *event,
                             struct task *current)
{
    struct task *task = running_mention(tracker, event->task.ref.tid, event->task.ref.name);
    if (!task || task->started)
        return;
    if (!tasks_thread(&tracker->tasks, task)->creator)
        tasks_note_fork(&tracker->tasks, current, task, FORK_UNKNOWN);
    lifecycle_start_created(tracker, task, tracker->now);
    if (tracker->now < tracker->blind_until)
        thread_track_correct(task, STATE_UNKNOWN);
}

void lifecycle_on_fork(struct tracker *tracker, const struct event *event, struct task *parent)
{
    struct task *child = tasks_find(&tracker->tasks, event->task.ref.tid);
    if (child && child == parent)
        return;
    if (child && child->started)
        end_unseen(tracker, child);
    child = running_mention(tracker, event->task.ref.tid, event->task.ref.name);
    if (!child)
        return;
    tasks_note_fork(&tracker->tasks, parent, child, event->task.fork);
    if (event->stack)
        tasks_thread(&tracker->tasks, child)->creation_stack = event->stack;
}

void lifecycle_before_exec(struct tracker *tracker, const struct event *event)
{
    struct task *caller = tasks_find(&tracker->tasks, event->task.old_tid);
    struct task *leader = tasks_find(&tracker->tasks, event->task.ref.tid);
    if (!caller || caller == leader || event->task.ref.tid <= TID_IDLE)
        return;
    if (leader)
        end_unseen(tracker, leader);
    caller->confirmed_tid = 0;
    tasks_change_tid(&tracker->tasks, caller, event->task.ref.tid);
}
