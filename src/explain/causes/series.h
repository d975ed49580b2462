/* A series is many calls that a request makes one after another, to one peer and from one place. It
 * is slow for their number, whatever each round trip spends its time on. */
#ifndef WW_EXPLAIN_CAUSES_SERIES_H
#define WW_EXPLAIN_CAUSES_SERIES_H

#include "explain/analysis.h"

/* The request's longest. Its `calls` is 0 if it has none. */
struct series series_find(const struct analysis *analysis, const struct job *request);

/* Whether the step is part of the series. One that is long by itself has a cause of its own. */
static inline bool series_has(const struct series *series, const struct slice *step)
{
    const bool lies_within = series->start <= step->start && step->end <= series->end;
    return lies_within && step->end - step->start <= (series->end - series->start) / 10;
}

#endif
