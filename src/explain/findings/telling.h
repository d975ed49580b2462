/* What a finding keeps of its group: its worst case, and the few causes that it tells. */
#ifndef WW_EXPLAIN_FINDINGS_TELLING_H
#define WW_EXPLAIN_FINDINGS_TELLING_H

#include "explain/findings/groups.h"

void telling_settle(const struct cause_groups *groups, struct cause_group *group);

#endif
