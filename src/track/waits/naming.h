/* Once every event has passed: each object's kind, and the best name that the trace allows. */
#ifndef WW_TRACK_WAITS_NAMING_H
#define WW_TRACK_WAITS_NAMING_H

#include "track/waits/objects.h"

/* Settles kinds, names and which objects are one. Those that a source stated stay as they are. */
void naming_finish(struct objects *objects);
/* The name of a lock or a condition: by its variable, or if that is 0 by its stacks. */
name_id naming_of_futex(struct trace *trace, const struct object *object, name_id variable,
                        bool is_by_offset);

#endif
