/* What the recorder says of a thread and its process, mostly from /proc. */
#ifndef WW_TRACK_THREADS_NOTES_H
#define WW_TRACK_THREADS_NOTES_H

#include "track/threads/tasks.h"

/* Takes an EVENT_THREAD. */
void notes_on_thread(struct tasks *tasks, struct task *task, const struct event *event);
/* Takes an EVENT_PROCESS. */
void notes_on_process(struct tasks *tasks, struct task *task, const struct event *event);
void notes_on_ending(struct tasks *tasks, struct task *task, const struct event *event);

#endif
