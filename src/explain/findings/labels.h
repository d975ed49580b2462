/* Labellers. Each adds a label, and a fact, to a group that its own evidence is about. None makes a
 * group, changes its causes or looks at another's labels, so their order does not matter. */
#ifndef WW_EXPLAIN_FINDINGS_LABELS_H
#define WW_EXPLAIN_FINDINGS_LABELS_H

#include "explain/findings/groups.h"

typedef void labeller(struct cause_groups *groups);

enum finding_kind label_of_cause(const struct analysis *analysis, const struct cause *cause);

labeller label_by_causes, label_limits, label_series, label_runtime_pools;     /* in by_causes.c */
labeller label_pool_queues;                                                    /* in crowding.c */
labeller label_launchers;                                                      /* in launchers.c */
labeller label_spinning;                                                       /* in spinning.c */
labeller label_imbalance, label_serial, label_awaited_futures, label_overhead; /* in scaling.c */

labeller label_stages;     /* in stages.c */
labeller label_lock_calls; /* in overhead.c */
/* Likewise. Returns whether samples or a herd showed what the hand-over costs. */
bool label_hand_over(struct cause_groups *groups, struct cause_group *group);
/* These only add facts, and to the groups that are findings. */
labeller note_demand, note_busy_pools; /* in crowding.c */
labeller note_handlers;                /* in handlers.c */
labeller note_network;                 /* in network.c */

/* Adds a finding for each listener that dropped connections. It is in network.c too. */
void find_overflows(struct cause_groups *groups);

#endif
