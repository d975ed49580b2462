#include "track/waits/schedulers.h"

#include "track/waits/waiter.h"

void schedulers_note_stack(struct objects *objects, struct task *task, struct stack_hint hint)
{
    if (hint.scheduler && !task->waiter->scheduler_reason)
        task->waiter->scheduler_reason = reasons_add(
            &objects->trace->reasons,
            (struct reason){.kind = REASON_UNSEEN,
                            .subject = names_intern(&objects->trace->names, hint.scheduler)});
}

static inline bool is_slept_on_by_schedulers(const struct object *object)
{
    return object_is_futex(object) || object->kind == OBJECT_POLL || object->kind == OBJECT_SLEEP;
}

/* Without this, gofmt, the go command and a Go server all get wrong causes. */
void schedulers_finish_wait(struct objects *objects, struct task *task)
{
    struct slice *wait = &task->open;
    const struct object *object = objects_at(objects, wait->object);
    const bool is_unexplained = !wait->stack && !wait->reason;
    if (!task->waiter->scheduler_reason || !is_unexplained || !is_slept_on_by_schedulers(object))
        return;
    wait->reason = task->waiter->scheduler_reason;
    objects_usage(objects, wait->object)->marks |= MARK_NOT_MUTEX;
}
