/* The waits for an object, each with who ended it and whether the critical path crosses it. */
#ifndef WW_EXPLAIN_WALK_HANDOFFS_H
#define WW_EXPLAIN_WALK_HANDOFFS_H

#include "explain/analysis.h"

struct handoff {
    struct slice wait; /* with `thread` set */
    nanos delay;       /* from its end until the waiter ran */
    nanos held_up;     /* of the critical path; 0 if that does not cross it */
    nanos at_work;     /* in a server, its length unless it is a wait for work; and otherwise 0 */
};

struct handoffs {
    VEC(struct handoff) ranked; /* the costliest; `found` may be more */
    int64_t found;
};

/* Within the filter. With `object` 0, those of all objects. */
void handoffs_find(const struct analysis *analysis, object_id object, struct handoffs *handoffs);

#endif
