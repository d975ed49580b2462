/* A quick search of a busy server's latest events for anything that could be a stall, which spares
 * most windows their analysis. It runs the tracker, but names no stacks and writes no store.
 *
 * It never decides that there was a stall. It only rules one out: where requests lead the analysis,
 * a stall is a request, a wait for a CPU or a wait of at least its length. Idle threads have long
 * waits all the time, so it remembers the places where the analysis found those harmless. */
#ifndef WW_WATCH_QUICK_SEARCH_H
#define WW_WATCH_QUICK_SEARCH_H

#include "watch/ring.h"
#include "watch/trigger.h"

#define HARMLESS_PLACES_MAX 4096

/* What earlier analyses have shown. It lies in memory that the workers share, and begins zeroed. */
struct suspects_memory {
    bool serves_requests;
    uint64_t harmless_places[HARMLESS_PLACES_MAX];
};

/* A zeroed one says that nothing was searched, so a stall may be anywhere. It lives as long as its
 * worker. */
struct suspects {
    bool was_searched;
    nanos first_start;    /* NANOS_MAX if there are none */
    VEC(uint64_t) places; /* of those that are waits which may prove idle */
};

static inline bool suspects_rule_out_a_stall(const struct suspects *suspects)
{
    return suspects->was_searched && suspects->first_start == NANOS_MAX;
}

/* Where a window must begin, to hold the start of every stall that was none by `terms->since`. */
nanos suspects_window_start(const struct trigger_terms *terms);
/* For a worker. It searches only if the ring is busy, and the program was last seen to serve. */
void suspects_find(struct ring *ring, const struct trigger_terms *terms,
                   const struct suspects_memory *memory, struct suspects *suspects);
/* Call it with the analysis of a window that held the suspects, and what was found there. */
void suspects_learn(struct suspects_memory *memory, const struct suspects *suspects,
                    const struct analysis *analysis, const struct trigger *found);

#endif
