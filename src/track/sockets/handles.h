/* Follows sockets by their handles, where no system call gives their descriptors. A handle leads to
 * its connection as a descriptor does, but from one table for all processes. */
#ifndef WW_TRACK_SOCKETS_HANDLES_H
#define WW_TRACK_SOCKETS_HANDLES_H

#include "track/threads/task.h"

struct sockets;

/* Takes the EVENT_RECEIVED of an inferred read, and
 * returns its length, or 0 if that is unknown. */
uint64_t handles_take_bare_read(struct sockets *sockets, const struct task *task,
                                const struct event *event);
void handles_on_bare_send(struct sockets *sockets);
/* The task is in a traced send. Its descriptor may have come to lead to that socket while calls
 * were not traced. Returns true if so, since the send then went unnoticed. */
bool handles_mend_descriptor(struct sockets *sockets, const struct task *task,
                             const struct socket_facts *sent);
bool handles_saw_bare_sends(const struct sockets *sockets);
/* The task's socket that sent what arrives, if it is followed by its handle; or 0. */
uint32_t handles_of_sender(struct sockets *sockets, const struct task *task,
                           const struct socket_facts *arrival);
/* The socket that had the event's handle is closed. `task` may be NULL. */
void handles_forget(struct sockets *sockets, const struct task *task, const struct event *event);
/* Whether no system calls are traced from now on. */
void handles_lack_calls(struct sockets *sockets, bool lacks_calls);

#endif
