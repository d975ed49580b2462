/* Makes partial totals of a stretch of the tracks. Those of stretches that tile a window add up
 * to the window's totals. */
#ifndef WW_EXPLAIN_TOTALS_PARTIAL_TOTALS_H
#define WW_EXPLAIN_TOTALS_PARTIAL_TOTALS_H

#include "explain/analysis.h"

struct time_range {
    const struct analysis *analysis;
    const struct filter *filter; /* what it rejects may be left out */
    nanos from, to;
    bool first, last; /* range of the window: only these count a slice that lies across its edge */
    void (*take)(void *receiver, const struct partial_total *partial_total);
    void *receiver;
};

void partial_totals_of_threads(const struct time_range *range);
void partial_totals_of_path(const struct time_range *range);
/* `open` holds the PARTIAL_TOTAL_OPEN of the moment `edge`, which is no earlier than the range's
 * end. Also gives those of the range's start. */
void partial_totals_of_crossings(const struct time_range *range, nanos edge,
                                 const struct partial_totals *open);

#endif
