#include "track/order/switch_stacks.h"

#include <string.h>

/* The kernel takes the stack during the switch itself, so a later one belongs to another switch. */
#define STACK_DELAY_MAX (50 * MICROSECOND)

static bool lacks_stack(const struct event *event)
{
    return event->kind == EVENT_SWITCH && !event->stack &&
           event->sched_switch.prev.tid != TID_UNKNOWN;
}

/* Gives the switch its stack, if it has one. False if the events up to `end` do not yet tell. */
static bool attach_stack(struct event *event, const struct event *end)
{
    for (const struct event *next = event + 1; next < end; next++) {
        if (next->time - event->time >= STACK_DELAY_MAX)
            return true;
        if (next->cpu != event->cpu)
            continue;
        if (next->kind == EVENT_STACK && next->tid == event->sched_switch.prev.tid)
            event->stack = next->stack;
        return true;
    }
    return false;
}

static bool send_first(struct switch_stacks *stage, size_t count)
{
    struct events *held = &stage->held;
    if (count == 0)
        return true;
    const bool taken = stage->next.take(stage->next.receiver, held->items, count);
    held->count -= count;
    memmove(held->items, held->items + count, held->count * sizeof *held->items);
    return taken;
}

static bool take(void *receiver, const struct event *events, size_t count)
{
    struct switch_stacks *stage = receiver;
    struct events *held = &stage->held;
    if (!trace_saw(stage->trace, CAPABILITY_SWITCH_STACKS) || count == 0)
        return stage->next.take(stage->next.receiver, events, count);
    VEC_RESERVE(held, held->count + count);
    memcpy(held->items + held->count, events, count * sizeof *events);
    held->count += count;
    size_t settled = 0;
    for (; settled < held->count; settled++) {
        struct event *event = &held->items[settled];
        if (lacks_stack(event) && !attach_stack(event, held->items + held->count))
            break;
    }
    return send_first(stage, settled);
}

struct event_sink switch_stacks_sink(struct switch_stacks *stage)
{
    return (struct event_sink){take, stage};
}

bool switch_stacks_finish(struct switch_stacks *stage)
{
    struct events *held = &stage->held;
    VEC_EACH (event, held)
        if (lacks_stack(event))
            attach_stack(event, held->items + held->count);
    return send_first(stage, held->count);
}

void switch_stacks_free(struct switch_stacks *stage)
{
    VEC_FREE(&stage->held);
}
