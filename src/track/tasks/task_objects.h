/* What tasks wait for, as the trace's objects. */
#ifndef WW_TRACK_TASKS_TASK_OBJECTS_H
#define WW_TRACK_TASKS_TASK_OBJECTS_H

#include "track/tasks/state.h"

/* Zeroed but for `trace`, it is ready. */
struct task_objects {
    struct trace *trace;
    struct map by_key;
    struct map calls; /* by name */
};

/* The object of a wait, which is made if it is new. `address` is that of a peer or a service. */
object_id task_objects_find(struct task_objects *objects, process_id process,
                            const struct stretch *wait, name_id address);
/* What the wait does with its object, where there is more than one thing to do; or 0. */
call_id task_objects_call(struct task_objects *objects, const struct stretch *wait);
void task_objects_free(struct task_objects *objects);

#endif
