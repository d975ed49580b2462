/* How the program ended. */
#ifndef WW_EXPLAIN_PROGRAM_ENDING_H
#define WW_EXPLAIN_PROGRAM_ENDING_H

#include "explain/program/program.h"

struct program_ending {
    struct process_end own; /* of the process that the others descend from */
    uint32_t crashes;       /* among the others */
    process_id first_crashed;
};

struct program_ending program_ending_of(const struct program *program, const struct trace *trace);
/* Whether any of its processes died of a fault of its own. */
bool program_has_crashed(struct program_ending ending, const struct trace *trace);

#endif
