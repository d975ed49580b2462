/* Puts the slow requests on their tasks, and makes the requests that only a task shows. */
#ifndef WW_TRACK_TASKS_REQUESTS_H
#define WW_TRACK_TASKS_REQUESTS_H

#include "track/tasks/holders.h"

/* Gives each of `log->requests` its task, if that tells anything of it, and adds to them. */
void requests_put_on_tasks(struct task_log *log);
/* Sends them all on to the store, once the tasks that are kept have their rows. */
void requests_send(struct task_log *log, const struct holders *holders);

#endif
