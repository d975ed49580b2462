/* Which processes are named by what they work on, as in "cc1plus parser.cc". */
#ifndef WW_EXPLAIN_PROGRAM_SUBJECTS_H
#define WW_EXPLAIN_PROGRAM_SUBJECTS_H

#include "explain/analysis.h"

/* Whether the process was given a command line of its own, and is not only a fork. */
bool process_is_command(const struct trace *trace, process_id process);
/* By process id. The caller frees it. */
enum subject_use *subjects_find(const struct trace *trace, const struct program *program);

#endif
