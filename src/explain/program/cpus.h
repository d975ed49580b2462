/* How many CPUs a program may use. */
#ifndef WW_EXPLAIN_PROGRAM_CPUS_H
#define WW_EXPLAIN_PROGRAM_CPUS_H

#include "model/trace.h"

/* A process that ran less than this part of what another ran is not what the trace is of. */
#define BYSTANDER_PART 10

/* `members` says by thread id which threads are the program's. */
uint32_t cpus_count(const struct trace *trace, const bool *members);

#endif
