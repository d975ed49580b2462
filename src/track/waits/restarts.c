#include "track/waits/restarts.h"

#include "track/waits/waiter.h"

/* ERESTART_RESTARTBLOCK, which no header outside the kernel has. */
#define RESULT_WILL_RESTART (-516)

const struct event *restarts_resolve(struct task *task, const struct event *event,
                                     struct event *room)
{
    /* A call's arguments stay with the task after its return. */
    const struct open_call *call = &task->call;
    const name_id name = event->kind == EVENT_CALL ? task->waiter->call_to_restart : call->name;
    const bool will_restart =
        event->kind == EVENT_RETURN && event->call.result == RESULT_WILL_RESTART;
    task->waiter->call_to_restart = will_restart && call->has_arguments ? call->name : 0;
    if (event->call.family != CALL_RESTART || !name)
        return event;
    *room = *event;
    room->call.name = name;
    room->call.family = call->family;
    room->call.action = call->action;
    room->call.first = call->first;
    room->call.value = call->value;
    room->call.futex_op = call->futex_op;
    room->call.timed = call->timed;
    return room;
}
