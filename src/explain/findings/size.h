/* Which groups are findings. */
#ifndef WW_EXPLAIN_FINDINGS_SIZE_H
#define WW_EXPLAIN_FINDINGS_SIZE_H

#include "explain/findings/delays.h"

/* The jobs that lost enough to the group to count. */
struct delayed size_of(const struct cause_groups *groups, const struct cause_group *group);
/* The one test of size. */
bool size_is_large(const struct cause_groups *groups, const struct cause_group *group);

#endif
