/* How much longer a run took for being recorded. It is an estimate. */
#ifndef WW_EXPLAIN_FINDINGS_RECORDING_COST_H
#define WW_EXPLAIN_FINDINGS_RECORDING_COST_H

#include "explain/analysis.h"

struct recording_cost {
    nanos calls, switches, starts; /* paid by the threads of the critical path, for each of those */
    nanos recorder;                /* for which they waited while the recorder had their CPU */
    nanos all;
};

/* Zeroed for a server, under a filter, and for a trace that another tool made. */
struct recording_cost recording_cost_of(const struct analysis *analysis);
bool recording_cost_is_notable(const struct analysis *analysis, struct recording_cost cost);

#endif
