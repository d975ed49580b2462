/* Once every event has passed: each object's kind, and the best name that the trace allows. */
#ifndef WW_TRACK_WAITS_NAMING_H
#define WW_TRACK_WAITS_NAMING_H

#include "track/waits/objects.h"

/* Settles kinds, names and which objects are one. Those that a source stated stay as they are. */
void naming_finish(struct objects *objects);

#endif
