/* Call stacks, as a tree of frames that share their callers. A stack's id is its innermost frame's,
 * and a frame's caller always has a lower id. */
#ifndef WW_MODEL_STACKS_H
#define WW_MODEL_STACKS_H

#include <stdbool.h>

#include "base/label.h"
#include "model/names.h"

/* Frames beyond this many, counted from the innermost, are dropped. */
#define STACK_MAX_DEPTH 1024

struct frame {
    stack_id caller;
    name_id function; /* 0 if unknown */
    name_id module;
    name_id file;
    uint32_t line;
    bool in_kernel;
    name_id build_id; /* of the module's file, in hexadecimal; 0 if unknown */
    uint64_t address; /* in that file, kept only where it had no symbol, so that one can be added */
};

struct stacks {
    VEC(struct frame) frames;
    struct map by_hash;
};

stack_id stacks_add(struct stacks *stacks, const struct frame *frame);
/* A copy of the frames of `inner`, as if called from `outer`. */
stack_id stacks_graft(struct stacks *stacks, stack_id outer, stack_id inner);
/* The kernel's frames of `inner`, as if called from `user`. */
stack_id stacks_graft_kernel(struct stacks *stacks, stack_id user, stack_id inner);
/* `id` is not 0. Valid until the next stacks_add. */
const struct frame *stacks_frame(const struct stacks *stacks, stack_id id);
/* False where all that is known of it is an offset in its module, as in "postgres+0x45d95d". */
bool stacks_has_symbol(const struct stacks *stacks, const struct names *names, stack_id id);
/* Its name, or else its module's in brackets. `id` may be 0. */
struct label stacks_function(const struct stacks *stacks, const struct names *names, stack_id id);
/* "post_entry (bank.c:41)", or as much of that as is known. */
struct label stacks_describe(const struct stacks *stacks, const struct names *names, stack_id id);
void stacks_free(struct stacks *stacks);

#endif
