/* What sets the slow stretches of a thread apart from its usual ones. A frame that always takes 12
 * ms to draw is late because of the 7 ms that were added to it, though drawing is most of its time.
 */
#ifndef WW_EXPLAIN_FINDINGS_CONTRAST_H
#define WW_EXPLAIN_FINDINGS_CONTRAST_H

#include "explain/findings/groups.h"

struct stall_list {
    struct stall *items;
    size_t count, capacity;
};

/* `causes` are those of `slow`, the largest first. If one has grown against `usual`, it is the only
 * one that is left. */
void contrast_keep_growth(const struct cause_groups *groups, const struct stall_list *slow,
                          const struct stall_list *usual, struct causes *causes);

#endif
