/* Where the replay is known not to hold. It takes each thread's running as a fixed amount of work,
 * which the cost of threads meeting each other is not. */
#ifndef WW_EXPLAIN_WHATIF_LIMITS_H
#define WW_EXPLAIN_WHATIF_LIMITS_H

#include "explain/whatif/changes.h"

/* Fails if the trace cannot support any prediction. */
bool limits_check_trace(const struct analysis *analysis, struct error *error);
/* Fails if it cannot support one for that number of CPUs. */
bool limits_check_cpus(const struct analysis *analysis, uint32_t cpus, struct error *error);
/* Fails if a change is to something that the replay does not have. */
bool limits_check_changes(const struct analysis *analysis, const struct changes *changes,
                          struct error *error);

#endif
