/* Finds the socket that a task serves, or that it waits on, from the objects in its frames. */
#ifndef WW_RECORD_PYTHON_ASYNCIO_SOCKETS_H
#define WW_RECORD_PYTHON_ASYNCIO_SOCKETS_H

#include "model/task_note.h"
#include "record/python/asyncio_chain.h"

struct found_socket {
    struct task_socket socket;
    bool is_found;
    bool is_served, is_calling; /* neither, where its transport does not say */
    uint64_t peer;              /* the string of the remote host, if it is calling; or 0 */
};

/* That which a library's frame waits on, if it waits for a future or an event of its own. */
struct found_socket sockets_of_wait(struct chain_reader *reader, const struct chain *chain,
                                    const struct chain_frame *frame);
/* As "127.0.0.1:5432"; or 0. */
name_id sockets_peer_name(struct chain_reader *reader, const struct found_socket *found);
/* That whose requests the task was made to serve. */
struct found_socket sockets_of_task(struct chain_reader *reader, const struct chain *chain);

#endif
