/* What matters though no job may have waited for it, such as a deadlock or a loop that is late.
 * Each finder has evidence of its own. If a finding is about the same cause, that gets its label.
 * Otherwise it adds one, which has a cost but none of the jobs' time. */
#ifndef WW_EXPLAIN_FINDINGS_APART_H
#define WW_EXPLAIN_FINDINGS_APART_H

#include "explain/findings/groups.h"

/* Comes before the causes are gathered. In deadlocks.c. */
void find_deadlocks(struct cause_groups *groups);

/* These come once only findings are left among the groups. */
void find_inversion(struct cause_groups *groups);      /* in locks.c */
void find_harmless_locks(struct cause_groups *groups); /* in locks.c */
void find_polling(struct cause_groups *groups);        /* in loops.c */
void find_lateness(struct cause_groups *groups);       /* in lateness.c */
void find_blocked_tasks(struct cause_groups *groups);  /* in blocked_tasks.c */

/* The causes of one stretch of a thread's time, the largest first. The caller frees them. */
struct causes apart_explain(const struct cause_groups *groups, const struct stall *stall);
/* The same for several together. */
struct causes apart_explain_all(const struct cause_groups *groups, const struct stall *stalls,
                                size_t count);
/* The finding that is mostly about such a cause, and has it during the stall; or else a new one
 * that has only this cause, and the stall as its worst case. */
struct cause_group *apart_finding_for(struct cause_groups *groups, const struct cause *cause,
                                      const struct stall *stall);

#endif
