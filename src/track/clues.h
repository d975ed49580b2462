/* What the function names in a stack give away. */
#ifndef WW_TRACK_CLUES_H
#define WW_TRACK_CLUES_H

#include "model/event.h"
#include "model/trace.h"

struct clue {
    bool known;
    bool page_fault;
    enum context context;
    enum cause source;           /* in an interrupt: whose, or CAUSE_UNKNOWN */
    enum object_kind futex_kind; /* OBJECT_FUTEX if the stack does not say */
    enum call_family family;
    name_id call;
    stack_id site;
};

struct clues {
    VEC(struct clue) by_stack;
};

/* Stack 0 gives no clue. */
struct clue clues_of(struct clues *clues, struct trace *trace, stack_id stack);

#endif
