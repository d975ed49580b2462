/* Infers who held up a virtual thread, where Java keeps no owner: a semaphore, a pool, a read lock,
 * a CompletableFuture.
 *
 * Whoever ends a wait has just stopped doing something else. So the candidates are the threads
 * whose own state ended at the same moment. One is named only if something else speaks for it too,
 * and for no other. */
#ifndef WW_RECORD_JVM_HOLDERS_H
#define WW_RECORD_JVM_HOLDERS_H

#include "symbols/symbols.h"

/* Zeroed but for its first two fields, it is ready. */
struct jvm_holders {
    const struct trace *trace;
    const struct symbols *symbols;
    VEC(struct ended_state) ended;
    VEC(struct occasions) occasions;
    struct map occasions_by_places; /* by the stack that ended, and the frame that waited */
    struct map first_lines; /* by a wait's frame: the nearest later line that any was found at */
};

/* The frame of a raw stack that the agent gave. Moves `stack` on to its caller. */
const struct frame *jvm_frame_of(const struct trace *trace, const struct symbols *symbols,
                                 stack_id *stack);

/* A task's `state` has given way to `next`. `last_awaited` is the address of the last object that
 * it waited for, and `has_holder` says that the state had one that was seen. */
void jvm_holders_note_end(struct jvm_holders *holders, const struct event *state,
                          const struct event *next, uint64_t last_awaited, bool has_holder);
/* Adds a TASK_HOLDER for each wait that it can, of those that ended long enough ago for all
 * candidates to be known; or of all, if this is the last call. */
void jvm_holders_infer(struct jvm_holders *holders, int32_t pid, nanos now, bool is_last,
                       struct events *out);
void jvm_holders_free(struct jvm_holders *holders);

#endif
