/* Collects the lines of a call chain, innermost first, into a stack. */
#ifndef WW_IMPORTERS_TEXT_CHAIN_H
#define WW_IMPORTERS_TEXT_CHAIN_H

#include "model/trace.h"

struct chain {
    VEC(struct frame) frames;
};

/* Reads "ADDRESS SYMBOL+0x1f (OBJECT)" from perf or "=> SYMBOL" from tracefs. False if neither. */
bool chain_add_line(struct chain *chain, struct names *names, const char *line, const char *end);
/* Returns the stack of `inner`'s frames called from those collected, and empties the chain. */
stack_id chain_finish(struct chain *chain, struct stacks *stacks, stack_id inner);

#endif
