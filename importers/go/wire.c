#include "importers/go/wire.h"

#include "base/varint.h"

/* GODEBUG=traceallocfree=1 adds these, of which none is used. */
#define HEAP_EVENT 128

/* `stack` counts the arguments from 1. */
#define EVENT(count, stack_place)                                                                  \
    {                                                                                              \
        true, count, stack_place                                                                   \
    }

static const struct {
    bool exists;
    uint8_t count, stack;
} TYPES[UINT8_MAX + 1] = {
    [GO_PROCS_CHANGE] = EVENT(2, 2),   [GO_PROC_START] = EVENT(2, 0),
    [GO_PROC_STOP] = EVENT(0, 0),      [GO_PROC_STEAL] = EVENT(3, 0),
    [GO_PROC_STATUS] = EVENT(2, 0),    [GO_CREATE] = EVENT(3, 3),
    [GO_CREATE_SYSCALL] = EVENT(1, 0), [GO_START] = EVENT(2, 0),
    [GO_DESTROY] = EVENT(0, 0),        [GO_DESTROY_SYSCALL] = EVENT(0, 0),
    [GO_STOP] = EVENT(2, 2),           [GO_BLOCK] = EVENT(2, 2),
    [GO_UNBLOCK] = EVENT(3, 3),        [GO_SYSCALL_BEGIN] = EVENT(2, 2),
    [GO_SYSCALL_END] = EVENT(0, 0),    [GO_SYSCALL_END_BLOCKED] = EVENT(0, 0),
    [GO_STATUS] = EVENT(3, 0),         [GO_WORLD_STOP] = EVENT(2, 2),
    [GO_WORLD_START] = EVENT(0, 0),    [GO_GC_ACTIVE] = EVENT(1, 0),
    [GO_GC_BEGIN] = EVENT(2, 2),       [GO_GC_END] = EVENT(1, 0),
    [GO_SWEEP_ACTIVE] = EVENT(1, 0),   [GO_SWEEP_BEGIN] = EVENT(1, 1),
    [GO_SWEEP_END] = EVENT(2, 0),      [GO_ASSIST_ACTIVE] = EVENT(1, 0),
    [GO_ASSIST_BEGIN] = EVENT(1, 1),   [GO_ASSIST_END] = EVENT(0, 0),
    [GO_HEAP_SIZE] = EVENT(1, 0),      [GO_HEAP_GOAL] = EVENT(1, 0),
    [GO_LABEL] = EVENT(1, 0),          [GO_TASK_BEGIN] = EVENT(4, 4),
    [GO_TASK_END] = EVENT(2, 2),       [GO_REGION_BEGIN] = EVENT(3, 3),
    [GO_REGION_END] = EVENT(3, 3),     [GO_LOG] = EVENT(4, 4),
    [GO_SWITCH] = EVENT(2, 0),         [GO_SWITCH_DESTROY] = EVENT(2, 0),
    [GO_CREATE_BLOCKED] = EVENT(3, 3), [GO_STATUS_STACK] = EVENT(4, 4),
    [HEAP_EVENT] = EVENT(3, 0),        [HEAP_EVENT + 1] = EVENT(3, 0),
    [HEAP_EVENT + 2] = EVENT(1, 0),    [HEAP_EVENT + 3] = EVENT(2, 0),
    [HEAP_EVENT + 4] = EVENT(2, 0),    [HEAP_EVENT + 5] = EVENT(1, 0),
    [HEAP_EVENT + 6] = EVENT(2, 0),    [HEAP_EVENT + 7] = EVENT(2, 0),
    [HEAP_EVENT + 8] = EVENT(1, 0),
};

bool go_event_take(const uint8_t **at, const uint8_t *end, struct go_event *event)
{
    event->type = *(*at)++;
    event->ticks += varint_get(at);
    for (size_t i = 0; i < TYPES[event->type].count; i++)
        event->arguments[i] = varint_get(at);
    return TYPES[event->type].exists && *at <= end;
}

uint64_t go_event_stack(const struct go_event *event)
{
    return TYPES[event->type].stack ? event->arguments[TYPES[event->type].stack - 1] : 0;
}
