/* Which object a futex's word belongs to, and what its waits and wakes show of that object. */
#ifndef WW_TRACK_WAITS_FUTEXES_H
#define WW_TRACK_WAITS_FUTEXES_H

#include "track/threads/stack_hints.h"
#include "track/waits/objects.h"

/* What a waiter for one of glibc's mutexes expects its word to hold. */
#define MUTEX_CONTENDED 2

/* The object of the futex call that `task` waits in. It is added if it is new. */
object_id futexes_choose_object(struct objects *objects, const struct task *task);
/* The object that a runtime's agent or frames name, in the task's process. */
object_id futexes_named_object(struct objects *objects, const struct task *task,
                               struct named_object named);
/* Notes what the stack of `task`'s open wait says of that object. */
void futexes_note_waiter(struct objects *objects, struct task *task, struct stack_hint stack_hint);
/* Notes a futex call that wakes. Returns its object, or 0 if nobody has waited on that word. */
object_id futexes_note_wake(struct objects *objects, const struct task *task,
                            const struct open_call *call, nanos time);
/* Notes that `task` was seen with `site` as its innermost frame. */
void futexes_note_site(struct objects *objects, struct task *task, stack_id site, nanos time);
/* Notes that `holder` ended `wait`, so that where it was meanwhile can name the lock. */
void futexes_note_holder(struct objects *objects, struct task *holder, const struct slice *wait);

#endif
