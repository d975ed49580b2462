#include "track/stack_hints.h"

#include <string.h>

#include "model/runtimes/runtimes.h"

struct sign {
    const char *part;
    uint8_t meaning;
};

static const struct sign CONTEXTS[] = {
    {"do_softirq", CONTEXT_SOFTIRQ},       {"handle_softirqs", CONTEXT_SOFTIRQ},
    {"sysvec_", CONTEXT_HARDIRQ},          {"common_interrupt", CONTEXT_HARDIRQ},
    {"handle_irq_event", CONTEXT_HARDIRQ}, {"hrtimer_interrupt", CONTEXT_HARDIRQ},
    {"do_IRQ", CONTEXT_HARDIRQ},           {"gic_handle_irq", CONTEXT_HARDIRQ},
    {"apic_timer_inter", CONTEXT_HARDIRQ}, {NULL, CONTEXT_TASK},
};

static const struct sign SOURCES[] = {
    {"hrtimer_", WAKE_TIMER}, {"call_timer_fn", WAKE_TIMER},   {"blk_", WAKE_DISK},
    {"bio_endio", WAKE_DISK}, {"net_rx_action", WAKE_NETWORK}, {"sock_def_", WAKE_NETWORK},
    {NULL, WAKE_UNKNOWN},
};

static uint8_t meaning_of(const struct sign *signs, const char *function)
{
    while (signs->part && !strstr(function, signs->part))
        signs++;
    return signs->meaning;
}

static void read_call(struct stack_hint *stack_hint, struct trace *trace, const char *function)
{
    const char *name = strstr(function, "_sys_");
    if (!name || strncmp(function, "__", 2) != 0)
        return;
    name += strlen("_sys_");
    const struct call *call = call_by_name(name);
    stack_hint->call = names_intern(&trace->names, name);
    stack_hint->family = call ? call->family : CALL_OTHER;
}

/* Frames come innermost first, and the innermost sign of each sort wins. */
static void read_kernel_frame(struct stack_hint *stack_hint, struct trace *trace,
                              const char *function)
{
    if (stack_hint->context <= CONTEXT_TASK) {
        stack_hint->context = meaning_of(CONTEXTS, function);
        if (stack_hint->source == WAKE_UNKNOWN)
            stack_hint->source = meaning_of(SOURCES, function);
    }
    stack_hint->page_fault |= strstr(function, "page_fault") || strstr(function, "handle_mm_fault");
    read_call(stack_hint, trace, function);
}

static struct stack_hint read_stack(struct trace *trace, stack_id stack)
{
    struct stack_hint stack_hint = {
        .known = true,
        .futex_kind = runtime_traits(&trace->stacks, &trace->names, stack).futex_kind,
        .site = stacks_site(&trace->stacks, &trace->names, stack)};
    while (stack && stack != stack_hint.site) {
        const struct frame *frame = stacks_frame(&trace->stacks, stack);
        const char *function = names_text(&trace->names, frame->function);
        if (frame->in_kernel && frame->function)
            read_kernel_frame(&stack_hint, trace, function);
        stack = frame->caller;
    }
    return stack_hint;
}

struct stack_hint stack_hints_of(struct stack_hints *stack_hints, struct trace *trace,
                                 stack_id stack)
{
    if (!stack)
        return (struct stack_hint){0};
    while (stack_hints->by_stack.count <= stack)
        VEC_PUSH(&stack_hints->by_stack, (struct stack_hint){0});
    if (!stack_hints->by_stack.items[stack].known)
        stack_hints->by_stack.items[stack] = read_stack(trace, stack);
    return stack_hints->by_stack.items[stack];
}
