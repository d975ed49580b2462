/* Writes each thread's track of slices. Each begins where the last ended, and none is empty. */
#ifndef WW_TRACK_THREADS_THREAD_TRACK_H
#define WW_TRACK_THREADS_THREAD_TRACK_H

#include "track/threads/tasks.h"

struct thread_tracks {
    struct tasks *tasks;
    struct slice_sink sink;
    struct job_sink jobs;
};

/* Ends the open slice at `time`, or starts the track there, and opens a blank one in `state`. */
void thread_track_change(const struct thread_tracks *tracks, struct task *task, enum state state,
                         nanos time);
/* Ends the open wait, and opens a woken slice that repeats how it ended. */
void thread_track_wake(const struct thread_tracks *tracks, struct task *task, nanos time);
/* Call after a change to how a held wait ended. */
void thread_track_update_woken(struct task *task, struct slice *wait);
/* The task exists at `time`, whatever it does. This starts its track, if nothing else has. */
void thread_track_start_unknown(const struct thread_tracks *tracks, struct task *task, nanos time);
/* Relabels the open slice, which was not what it seemed, and forgets its details. */
void thread_track_correct(struct task *task, enum state state);
/* Sends on the held slices, if nothing about them is still awaited. */
void thread_track_send_held(const struct thread_tracks *tracks, struct task *task);
/* The thread's running time up to `now`. */
nanos thread_track_running_time(const struct thread_tracks *tracks, const struct task *task,
                                nanos now);

#endif
