/* How many jobs a group of causes delayed, and by how much. */
#ifndef WW_EXPLAIN_FINDINGS_DELAYS_H
#define WW_EXPLAIN_FINDINGS_DELAYS_H

#include "explain/findings/groups.h"

struct delayed {
    int64_t jobs;
    nanos time;
};

/* Fills in each group's `delays`. */
void groups_count_delays(struct cause_groups *groups, const struct causes *placed,
                         const struct delays *delays);
/* The jobs that lost `least` or more to the group, and not far less than is usual. */
struct delayed group_delayed(const struct cause_group *group, nanos least);

#endif
