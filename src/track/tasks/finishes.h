/* Infers who ended a wait that is for no lock, where its source has not said. */
#ifndef WW_TRACK_TASKS_FINISHES_H
#define WW_TRACK_TASKS_FINISHES_H

#include "track/tasks/state.h"

/* A stretch of a wait for which one holder answers. */
struct wait_part {
    nanos start, end;
    struct actor holder; /* neither task nor thread if it is not known */
    stack_id stack;      /* the holder's, where it held or released the object; or 0 */
    bool is_inferred;
};

struct wait_parts {
    struct wait_part *items;
    size_t count, capacity;
};

/* The moments at which tasks finished something. A zeroed one is empty. */
struct finishes {
    struct map usual_wakers; /* by the stack of a wait: the one task that was seen to end those */
    struct finish {
        nanos time;
        nanos since; /* when it had begun */
        history_id task;
        bool is_end; /* of the task itself */
    } * items;
    size_t count, capacity;
};

void finishes_list(const struct task_log *log, struct finishes *finishes);
/* The source has seen `waker` end a wait at this place. */
void finishes_note_waker(struct finishes *finishes, stack_id place, history_id waker);
void finishes_free(struct finishes *finishes);
/* The last part of the task's wait, as far as that lies before `end`. */
struct wait_part finishes_infer_waker(const struct task_log *log, const struct finishes *finishes,
                                      history_id task, const struct stretch *wait, nanos end);

#endif
