/* Turns what is seen of tasks into EVENT_TASKs. A change is dated half-way between the last look
 * that saw the old state and the first that did not. */
#ifndef WW_RECORD_PYTHON_ASYNCIO_NOTES_H
#define WW_RECORD_PYTHON_ASYNCIO_NOTES_H

#include "record/python/asyncio_state.h"

/* The task has changed since `last_seen`, which is 0 if it has never been seen. It becomes unread.
 */
void notes_of_move(const struct poll *poll, struct watched_task *task, nanos last_seen);
/* The task that had this address has ended, at the move that was noted last. */
void notes_of_end(const struct poll *poll, struct watched_task *task);
/* Tells the state that it has been read in, unless that is told already. One that is idle is left
 * out, unless it `is_needed`. */
void notes_of_state(const struct poll *poll, struct watched_task *task, bool is_needed);
/* `holder` holds up the task's present wait. */
void notes_of_holder(const struct poll *poll, struct watched_task *task,
                     struct watched_task *holder, bool is_inferred);
/* Likewise its `worker`, at that time. */
void notes_of_worker(const struct poll *poll, struct watched_task *task, nanos at);
/* Gives it an id, if it has none yet. */
uint64_t notes_id_of(struct asyncio_watch *watch, struct watched_task *task);
/* Tells all again, for a recording that begins afresh. */
void notes_restate(const struct poll *poll);

#endif
