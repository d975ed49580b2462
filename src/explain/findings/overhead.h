/* Overhead that has one mechanism is one finding. */
#ifndef WW_EXPLAIN_FINDINGS_OVERHEAD_H
#define WW_EXPLAIN_FINDINGS_OVERHEAD_H

#include "explain/findings/groups.h"

/* Groups that were absorbed are left empty. */
void overhead_merge(struct cause_groups *groups);
/* Its `time` is that of the budget's parts that pass, and `other_time` all that the program ran.
 * Its `party` is that of the largest part in the program's own code, unless that part is slight. */
struct fact overhead_fact(const struct cause_groups *groups, enum fact_kind kind,
                          bool (*passes)(enum reason_kind));

#endif
