/* Tells of the program's sockets what no tracepoint does: those that are older than the recording,
 * and the paths of Unix sockets. */
#ifndef WW_RECORD_OPEN_SOCKETS_H
#define WW_RECORD_OPEN_SOCKETS_H

#include "model/event.h"
#include "record/allowance.h"
#include "record/proc/proc.h"
#include "record/proc/socket_tables.h"

/* Zeroed but for `names`, it is ready. */
struct open_sockets {
    struct names *names;
    struct socket_table table; /* as it was last read */
    nanos table_due;           /* it is not read again before this */
    struct allowance reading;
    struct map asked;      /* in this round, by tid and descriptor */
    struct events unnamed; /* connects whose peers are to be looked up again */
    struct map listeners;  /* the inodes already told of, by tid and descriptor */
};

/* Adds an EVENT_SOCKET, dated `time`, for each socket of these processes that listens, is served or
 * is calling. */
void open_sockets_list(struct open_sockets *sockets, const struct ids *pids, nanos time,
                       struct events *out);
/* Looks up the sockets that these events listen on, accept on or connect, and appends the answers.
 */
void open_sockets_look_up(struct open_sockets *sockets, struct events *events);
/* From the table, which is read again if it lacks the socket and that is due. NULL if not found. */
const struct socket_row *open_sockets_find(struct open_sockets *sockets, int32_t tid,
                                           uint64_t inode);
void open_sockets_free(struct open_sockets *sockets);

#endif
