/* Unwinding takes microseconds, enough to change the contention on a hot lock. So each thread keeps
 * its recent stacks with the places of their return addresses, and only checks that they are
 * still there. */
#include <unwind.h>

#include "record/preload/log.h"

/* How far below a frame's top its return address may be kept. */
#define SEARCH_WORDS 64
#define NOT_ON_STACK UINT32_MAX

static THREAD_LOCAL struct known_stack stacks[STACK_SLOTS];
static THREAD_LOCAL uint8_t next_slot;

static uint32_t offset_of(const struct known_stack *stack, uintptr_t address, uintptr_t top)
{
    const uintptr_t frame = stack->caller.frame;
    for (uintptr_t at = top - sizeof at;
         at >= frame && at - frame < NOT_ON_STACK && top - at <= SEARCH_WORDS * sizeof at;
         at -= sizeof at)
        if (*(const uintptr_t *)at == address)
            return (uint32_t)(at - frame);
    return NOT_ON_STACK;
}

static _Unwind_Reason_Code add_frame(struct _Unwind_Context *context, void *argument)
{
    struct known_stack *stack = argument;
    const uintptr_t address = _Unwind_GetIP(context);
    if (!address || (stack->depth == 0 && address != stack->caller.address))
        return _URC_NO_REASON;
    stack->addresses[stack->depth] = address;
    stack->offsets[stack->depth] = offset_of(stack, address, _Unwind_GetCFA(context));
    return ++stack->depth < NOTE_FRAMES ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static bool still_holds(const struct known_stack *stack, struct caller caller)
{
    if (stack->caller.address != caller.address || stack->caller.frame != caller.frame)
        return false;
    for (uint32_t i = 1; i < stack->depth; i++)
        if (stack->offsets[i] == NOT_ON_STACK ||
            *(const uintptr_t *)(caller.frame + stack->offsets[i]) != stack->addresses[i])
            return false;
    return true;
}

struct known_stack *stack_of(struct caller caller, uint8_t *slot)
{
    for (*slot = 0; *slot < STACK_SLOTS; ++*slot)
        if (still_holds(&stacks[*slot], caller))
            return &stacks[*slot];
    *slot = next_slot;
    next_slot = (next_slot + 1) % STACK_SLOTS;
    struct known_stack *stack = &stacks[*slot];
    *stack = (struct known_stack){.caller = caller, .addresses = {caller.address}};
    _Unwind_Backtrace(add_frame, stack);
    stack->depth += stack->depth == 0;
    return stack;
}
