/* Finds the connection that a task names. */
#ifndef WW_TRACK_SOCKETS_LOOK_UP_H
#define WW_TRACK_SOCKETS_LOOK_UP_H

#include "track/sockets/ledger.h"

/* What the socket of that process is now. A connection that has not been read yet may be unknown.
 */
struct known_connection look_up_socket(const struct sockets *sockets, process_id process,
                                       struct task_socket socket);

#endif
