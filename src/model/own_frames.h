/* Tells the frames of the program's own code from those of the runtimes that it stands on. */
#ifndef WW_MODEL_OWN_FRAMES_H
#define WW_MODEL_OWN_FRAMES_H

#include "model/stacks.h"

/* Whether the frame is in the program's own code, outside the kernel and the language's library. */
bool stacks_is_own(const struct stacks *stacks, const struct names *names, stack_id id);
/* The same, and outside installed packages too. It must have a source file to show that. */
bool stacks_is_users(const struct stacks *stacks, const struct names *names, stack_id id);
/* Whether the frame is a package's, or that of a runtime in which servers are written. */
bool stacks_may_call_handlers(const struct stacks *stacks, const struct names *names, stack_id id);
/* Whether it is the user's, and was called by such a frame. */
bool stacks_is_entry(const struct stacks *stacks, const struct names *names, stack_id id);
/* The innermost frame of the program's own; or 0. */
stack_id stacks_site(const struct stacks *stacks, const struct names *names, stack_id id);
/* Equal for stacks whose sites are one line, however it was reached; 0 if there is none. */
uint64_t stacks_site_key(const struct stacks *stacks, const struct names *names, stack_id id);

#endif
