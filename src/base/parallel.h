/* Work shared among the CPUs. */
#ifndef WW_BASE_PARALLEL_H
#define WW_BASE_PARALLEL_H

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

#define PARALLEL_MAX 8

/* The CPUs that we may use, or $WHYWAIT_THREADS; from 1 to PARALLEL_MAX. */
size_t parallel_width(void);
/* The thread takes no signals. False if it could not be made, which callers must survive. */
bool parallel_start(pthread_t *thread, void *(*routine)(void *), void *argument);

/* No two jobs with one `worker` number run at once. */
typedef void parallel_worker(void *context, size_t item, size_t worker);
/* Starts the jobs in order, and returns when all are done or the work is cancelled. With no
 * `stage`, they are one step of the stage that was last reported. */
void parallel_run(const char *stage, size_t items, parallel_worker *run, void *context);

#endif
