#include "track/waits/schedulers.h"

void schedulers_note_stack(struct objects *objects, struct task *task, struct stack_hint hint)
{
    if (hint.scheduler && !task->scheduler_reason)
        task->scheduler_reason = reasons_add(
            &objects->trace->reasons,
            (struct reason){.kind = REASON_UNSEEN,
                            .subject = names_intern(&objects->trace->names, hint.scheduler)});
}

void schedulers_finish_wait(struct objects *objects, struct task *task)
{
    struct slice *wait = &task->open;
    const struct object *object = &objects->trace->objects.items[wait->object];
    if (!task->scheduler_reason || wait->stack || wait->reason ||
        !(object_is_futex(object) || object->kind == OBJECT_POLL || object->kind == OBJECT_SLEEP))
        return;
    wait->reason = task->scheduler_reason;
    objects->usage.items[wait->object].marks |= MARK_NOT_MUTEX;
}
