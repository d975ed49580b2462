/* A thread's row of slices. Each begins where the last ended, and none is empty. */
#ifndef WW_TRACK_LIFE_H
#define WW_TRACK_LIFE_H

#include "track/tasks.h"

struct lives {
    struct tasks *tasks;
    struct slice_sink sink;
    struct job_sink jobs;
};

/* Ends the open slice at `time`, or starts the life there, and opens a blank one in `state`. */
void life_change(const struct lives *lives, struct task *task, enum state state, nanos time);
/* Relabels the open slice, which was not what it seemed, and forgets its details. */
void life_correct(struct task *task, enum state state);
/* Sends on the held slices, if nothing about them is still awaited. */
void life_release(const struct lives *lives, struct task *task);
/* The thread's running time up to `now`. */
nanos life_running(const struct lives *lives, const struct task *task, nanos now);

#endif
