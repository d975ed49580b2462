/* Which of a server's TCP connections have been read and not answered, as far as a recorder can
 * tell from rounds whose events are in no order. */
#ifndef WW_RECORD_TRACEFS_OPEN_REQUESTS_H
#define WW_RECORD_TRACEFS_OPEN_REQUESTS_H

#include "model/event.h"

struct connection_times {
    nanos read, answered; /* the latest of each */
    nanos established;    /* 0 once it has been read */
};

/* A zeroed one is empty. */
struct open_requests {
    struct map ports; /* that the program listens on */
    VEC(struct connection_times) connections;
    struct map by_handle;
    nanos late_first_read; /* the last of a connection that may have waited to be accepted */
};

void open_requests_note(struct open_requests *open, const struct event *event);
/* Whether one was read before that time. */
bool open_requests_any_before(const struct open_requests *open, nanos time);
/* For when answers may go unseen. The ports are kept. */
void open_requests_forget(struct open_requests *open);
void open_requests_free(struct open_requests *open);

#endif
