#include "track/threads/thread_track.h"

#include "base/invariant.h"

/* A wait that is retried for ever must not hold slices for ever. */
#define HELD_MAX 512

static void send_held(const struct thread_tracks *tracks, struct task *task, size_t count)
{
    INVARIANT(count <= task->held.count);
    for (size_t i = 0; i < task->held.count; i++) {
        if (i < count)
            tracks->sink.take(tracks->sink.receiver, track_of_thread(task->id),
                              &task->held.items[i]);
        else
            task->held.items[i - count] = task->held.items[i];
    }
    task->held.count -= count;
    task->awaiting_return -= MIN(task->awaiting_return, count);
}

static bool is_awaiting(const struct task *task)
{
    const bool lacks_ending = task->awaiting_waker || task->awaiting_wake;
    return task->awaiting_return || lacks_ending || task->awaiting_reason;
}

void thread_track_send_held(const struct thread_tracks *tracks, struct task *task)
{
    if (task->held.count && !is_awaiting(task))
        send_held(tracks, task, task->held.count);
}

static void close_slice(const struct thread_tracks *tracks, struct task *task)
{
    INVARIANT(task->open.end > task->open.start);
    INVARIANT(task->awaiting_return <= task->held.count + 1);
    if (task->open.state == STATE_RUNNING)
        tasks_thread(tracks->tasks, task)->running += task->open.end - task->open.start;
    if (!is_awaiting(task) && !task->held.count) {
        tracks->sink.take(tracks->sink.receiver, track_of_thread(task->id), &task->open);
        return;
    }
    VEC_PUSH(&task->held, task->open);
    if (task->held.count >= HELD_MAX)
        send_held(tracks, task, HELD_MAX / 2);
}

void thread_track_change(const struct thread_tracks *tracks, struct task *task, enum state state,
                         nanos time)
{
    struct thread *thread = tasks_thread(tracks->tasks, task);
    INVARIANT(!task->started || time >= task->open.start);
    if (!task->started) {
        task->started = true;
        thread->start = time;
    } else if (time > task->open.start) {
        task->open.end = time;
        close_slice(tracks, task);
    }
    thread->end = time;
    task->open = (struct slice){.start = time, .since = time, .state = (uint8_t)state};
}

static void copy_ending(struct slice *woken, const struct slice *wait)
{
    woken->object = wait->object;
    woken->call = wait->call;
    woken->waker = wait->waker;
    woken->ended_by = wait->ended_by;
    woken->flags = wait->flags & (SLICE_INFERRED | SLICE_TIMED_OUT);
}

void thread_track_wake(const struct thread_tracks *tracks, struct task *task, nanos time)
{
    INVARIANT(task_is(task, STATE_WAITING));
    const struct slice wait = task->open;
    thread_track_change(tracks, task, STATE_WOKEN, time);
    copy_ending(&task->open, &wait);
}

void thread_track_update_woken(struct task *task, struct slice *wait)
{
    INVARIANT(wait >= task->held.items && wait <= VEC_LAST(&task->held));
    if (wait < VEC_LAST(&task->held) && wait[1].state == STATE_WOKEN)
        copy_ending(&wait[1], wait);
}

void thread_track_start_unknown(const struct thread_tracks *tracks, struct task *task, nanos time)
{
    if (!task->started && !tasks_thread(tracks->tasks, task)->exited)
        thread_track_change(tracks, task, STATE_UNKNOWN, time);
}

void thread_track_correct(struct task *task, enum state state)
{
    INVARIANT(task->started);
    const nanos start = task->open.start;
    task->open = (struct slice){.start = start, .since = start, .state = (uint8_t)state};
}

nanos thread_track_running_time(const struct thread_tracks *tracks, const struct task *task,
                                nanos now)
{
    const nanos open = task->open.state == STATE_RUNNING ? now - task->open.start : 0;
    return tasks_thread(tracks->tasks, task)->running + open;
}
