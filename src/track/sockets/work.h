/* Which request a thread is working for. It becomes the work segments of those requests. */
#ifndef WW_TRACK_SOCKETS_WORK_H
#define WW_TRACK_SOCKETS_WORK_H

#include "track/sockets/state.h"

/* From the start of its call on, the task is working for this request, which it has read. */
void work_turn_to(struct sockets *sockets, const struct task *task, struct request_ref ref);
/* The task is answering the request, and has worked for it since it was last free. */
void work_turn_to_answer(struct sockets *sockets, const struct task *task, struct request_ref ref);
/* The task acts on the answer to a call. That was made for `made_for`, surely or only perhaps. */
void work_turn_to_call(struct sockets *sockets, const struct task *task,
                       struct request_ref made_for, bool is_sure);
/* Since when the thread has not been working for any request that is known. */
nanos work_free_since(const struct socket_thread *thread);
/* Adds the work that is still going on to a request that is about to be emitted. */
void work_finish(struct sockets *sockets, struct request *request);

#endif
