#include "track/clues.h"

#include <string.h>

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
    {"hrtimer_", CAUSE_TIMER}, {"call_timer_fn", CAUSE_TIMER},   {"blk_", CAUSE_DISK},
    {"bio_endio", CAUSE_DISK}, {"net_rx_action", CAUSE_NETWORK}, {"sock_def_", CAUSE_NETWORK},
    {NULL, CAUSE_UNKNOWN},
};

static const struct sign FUTEX_KINDS[] = {
    {"lll_lock_wait", OBJECT_MUTEX},
    {"pthread_mutex_", OBJECT_MUTEX},
    {"pthread_rwlock_", OBJECT_RWLOCK},
    {"pthread_cond_", OBJECT_CONDITION},
    {"barrier_wait", OBJECT_BARRIER},
    {"sem_wait", OBJECT_SEMAPHORE},
    {"sem_timedwait", OBJECT_SEMAPHORE},
    {"sem_clockwait", OBJECT_SEMAPHORE},
    {"pthread_join", OBJECT_JOIN},
    {"pthread_clockjoin", OBJECT_JOIN},
    {NULL, OBJECT_FUTEX},
};

static uint8_t meaning_of(const struct sign *signs, const char *function)
{
    while (signs->part && !strstr(function, signs->part))
        signs++;
    return signs->meaning;
}

static void read_call(struct clue *clue, struct trace *trace, const char *function)
{
    const char *name = strstr(function, "_sys_");
    if (!name || strncmp(function, "__", 2) != 0)
        return;
    name += strlen("_sys_");
    const struct call *call = call_by_name(name);
    clue->call = names_intern(&trace->names, name);
    clue->family = call ? call->family : CALL_OTHER;
}

/* Frames come innermost first, and the innermost sign of each sort wins. */
static void read_kernel_frame(struct clue *clue, struct trace *trace, const char *function)
{
    if (clue->context <= CONTEXT_TASK) {
        clue->context = meaning_of(CONTEXTS, function);
        if (clue->source == CAUSE_UNKNOWN)
            clue->source = meaning_of(SOURCES, function);
    }
    clue->page_fault |= strstr(function, "page_fault") || strstr(function, "handle_mm_fault");
    read_call(clue, trace, function);
}

static struct clue read_stack(struct trace *trace, stack_id stack)
{
    struct clue clue = {.known = true, .site = stacks_site(&trace->stacks, &trace->names, stack)};
    while (stack && stack != clue.site) {
        const struct frame *frame = stacks_frame(&trace->stacks, stack);
        const char *function = names_text(&trace->names, frame->function);
        if (frame->in_kernel && frame->function)
            read_kernel_frame(&clue, trace, function);
        else if (clue.futex_kind == OBJECT_FUTEX)
            clue.futex_kind = meaning_of(FUTEX_KINDS, function);
        stack = frame->caller;
    }
    return clue;
}

struct clue clues_of(struct clues *clues, struct trace *trace, stack_id stack)
{
    if (!stack)
        return (struct clue){0};
    while (clues->by_stack.count <= stack)
        VEC_PUSH(&clues->by_stack, (struct clue){0});
    if (!clues->by_stack.items[stack].known)
        clues->by_stack.items[stack] = read_stack(trace, stack);
    return clues->by_stack.items[stack];
}
