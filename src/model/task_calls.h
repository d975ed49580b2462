/* The calls that a task's waits have, where their object does not say enough. */
#ifndef WW_MODEL_TASK_CALLS_H
#define WW_MODEL_TASK_CALLS_H

#define TASK_SEND_CALL "channel send"
#define TASK_RECEIVE_CALL "channel receive"
#define TASK_TIMED_CALL "timed wait" /* for another task, or else for a timer */

#endif
