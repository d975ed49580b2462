/* Gives the tasks that are kept their rows among the threads, their tracks and their objects. */
#ifndef WW_TRACK_TASKS_WRITING_H
#define WW_TRACK_TASKS_WRITING_H

#include "track/tasks/holders.h"

void writing_add_tasks(struct task_log *log, const struct holders *holders);

#endif
