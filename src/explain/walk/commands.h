/* The critical path of a build or a script, as the processes that it runs through. */
#ifndef WW_EXPLAIN_WALK_COMMANDS_H
#define WW_EXPLAIN_WALK_COMMANDS_H

#include "explain/analysis.h"

struct path_command {
    process_id process;
    nanos first, last; /* moments on the path */
    nanos time;        /* on the path */
    nanos alone;       /* the part of that in which no other thread ran or wanted to */
};

struct path_commands {
    struct path_command *items;
    size_t count, capacity;
};

/* Those within the filter's time, in the order in which the path first reaches them. There are none
 * unless it runs through a command that another started. The caller frees them. */
struct path_commands path_commands_find(const struct analysis *analysis);

#endif
