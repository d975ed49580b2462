/* Chooses the tasks that the store keeps: those of slow jobs, and those that held them up. */
#ifndef WW_TRACK_TASKS_KEEPING_H
#define WW_TRACK_TASKS_KEEPING_H

#include "track/tasks/holders.h"

/* Lists them in `log->kept`, and gives each the id that its row among the threads will have. */
void keeping_choose(struct task_log *log, const struct holders *holders);

#endif
