/* Whether processes are servers. */
#ifndef WW_RECORD_PROC_SERVERS_H
#define WW_RECORD_PROC_SERVERS_H

#include "record/proc/proc.h"

struct listening {
    bool on_tcp, on_unix;
};

/* On what any of them listens. */
struct listening servers_listening(const struct ids *pids);

#endif
