/* Who held up a task's wait. */
#ifndef WW_TRACK_TASKS_HOLDERS_H
#define WW_TRACK_TASKS_HOLDERS_H

#include "track/tasks/finishes.h"

struct holders;

struct holders *holders_find(const struct task_log *log);
/* Replaces `parts` by those of one of the task's waits, the latest first. They cover all of it. */
void holders_divide(const struct holders *holders, history_id task, const struct stretch *wait,
                    struct wait_parts *parts);
void holders_free(struct holders *holders);

#endif
