/* Switches tracepoints on and off while a recording runs, as the budget, the thinning of calls and
 * the filter of arrivals decide. */
#ifndef WW_RECORD_TRACEFS_ADJUSTING_H
#define WW_RECORD_TRACEFS_ADJUSTING_H

#include "record/tracefs/tracefs_state.h"

/* Enables the tracepoints that stand in for system calls, for the rest of the recording. */
void adjusting_add_stand_ins(struct tracefs *tracefs);
/* The source's `adjust`. */
void adjusting_after_round(void *state, struct round *round);

#endif
