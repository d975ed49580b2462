#ifndef WW_PRESENT_WORDING_RECORDING_COST_H
#define WW_PRESENT_WORDING_RECORDING_COST_H

#include "explain/analysis.h"

/* "" unless the recording itself took a notable part of the run. */
struct label recording_cost_note(const struct analysis *analysis);

#endif
