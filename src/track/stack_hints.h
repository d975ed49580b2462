/* What the function names in a stack give away. */
#ifndef WW_TRACK_STACK_HINTS_H
#define WW_TRACK_STACK_HINTS_H

#include "model/event.h"
#include "model/trace.h"

struct stack_hint {
    bool known;
    bool page_fault;
    enum context context;
    enum wake_source source;     /* in an interrupt: whose, or WAKE_UNKNOWN */
    enum object_kind futex_kind; /* OBJECT_FUTEX if the stack does not say */
    enum call_family family;
    name_id call;
    stack_id site;
};

struct stack_hints {
    VEC(struct stack_hint) by_stack;
};

/* Stack 0 gives no stack hint. */
struct stack_hint stack_hints_of(struct stack_hints *stack_hints, struct trace *trace,
                                 stack_id stack);

#endif
