/* A share of the time for one kind of work, so that the recorder's cost has a bound however busy
 * the program is. Time that was not used is saved up, to a limit, for a burst of such work. */
#ifndef WW_RECORD_ALLOWANCE_H
#define WW_RECORD_ALLOWANCE_H

#include <stdbool.h>

#include "base/mem.h"
#include "base/nanos.h"

struct allowance_terms {
    int32_t share; /* the work gets one part in this many of the time */
    nanos burst;   /* the most work that can be saved up for */
};

/* A zeroed one has saved all that it can. */
struct allowance {
    nanos paid_until; /* when the work so far will be within its share */
};

static inline bool allowance_is_spent(struct allowance allowance, nanos now)
{
    return now < allowance.paid_until;
}

static inline void allowance_charge(struct allowance *allowance, struct allowance_terms terms,
                                    nanos now, nanos cost)
{
    allowance->paid_until =
        MAX(allowance->paid_until, now - terms.burst * terms.share) + cost * terms.share;
}

#endif
