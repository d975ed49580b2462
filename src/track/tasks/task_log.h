/* Makes timelines of a runtime's tasks, and puts requests on them.
 *
 * Which tasks matter is known only afterwards: a request turns out to be slow when it ends, and who
 * held it up may be told later still. So the notes are logged as they come, and so are the slow
 * requests of their processes. At the end of the trace,
 *
 *     histories.c   puts each task's notes in order, as stretches of one state
 *     requests.c    ties the requests to their tasks, and makes those that only a task shows
 *     holders.c     says who held up each part of a wait, with the help of finishes.c
 *     keeping.c     follows that from the slow jobs, to find the tasks that are kept
 *     writing.c     gives those their rows, tracks and objects */
#ifndef WW_TRACK_TASKS_TASK_LOG_H
#define WW_TRACK_TASKS_TASK_LOG_H

#include "track/sockets/sockets.h"

struct task_log;

struct task_log *task_log_new(struct tasks *threads, struct slice_sink slices,
                              struct job_sink jobs);
/* All requests must go by way of this sink, which passes on those that it has no use for. */
struct job_sink task_log_job_sink(struct task_log *log);
/* Takes an EVENT_TASK. */
void task_log_take(struct task_log *log, struct sockets *sockets, const struct event *event);
void task_log_take_sample(struct task_log *log, thread_id thread, const struct event *sample);
/* Call when the threads and their objects are final. */
void task_log_finish(struct task_log *log, struct sockets *sockets);
void task_log_free(struct task_log *log);

#endif
