/* Joins what a task shows of its waits for the network with what the sockets show of calls. The
 * task tells whose call it was, and where it was made. The sockets tell the peer and the times. */
#ifndef WW_TRACK_TASKS_CALLS_H
#define WW_TRACK_TASKS_CALLS_H

#include "track/tasks/holders.h"

/* The last call on the wait's connection that was open during it; or NULL. */
const struct past_call *calls_of_wait(const struct task_log *log, const struct history *history,
                                      const struct stretch *wait);
/* The peer, or the service, of a wait for the network; 0 if that is not known. */
name_id calls_address_of_wait(const struct task_log *log, const struct history *history,
                              const struct stretch *wait);
/* Gives a request the calls that its task waited for. Those that it was given for the order of its
 * threads' events are taken away where the task was seen to do something else. */
void calls_correct(const struct task_log *log, const struct holders *holders,
                   struct task_request *request);

#endif
