/* What the files of the preload library share. Nothing here allocates, locks or changes errno, so
 * wrappers work inside malloc and signal handlers. Before the constructor they only pass calls on.
 */
#ifndef WW_RECORD_PRELOAD_LOG_H
#define WW_RECORD_PRELOAD_LOG_H

#include <stdbool.h>
#include <stddef.h>

#include "record/preload/shared.h"

#define EXPORT __attribute__((visibility("default")))
#define THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))

/* Where a wrapper was called from. Take it in the wrapper itself. */
struct caller {
    uintptr_t address, frame;
};
#define CALLER                                                                                     \
    ((struct caller){(uintptr_t)__builtin_return_address(0),                                       \
                     (uintptr_t)__builtin_dwarf_cfa() - sizeof(void *)})
#define NO_CALLER ((struct caller){0})

/* The function that a wrapper hides. The constructor finds them all, since dlsym takes a lock. */
struct real {
    const char *name;
    void *function;
};
void *real_find(struct real *real) __attribute__((cold));
#define REAL(name)                                                                                 \
    __extension__({                                                                                \
        static struct real real __attribute__((section("ww_real"), used)) = {#name, NULL};         \
        (__typeof__(&(name)))(__builtin_expect(real.function != NULL, 1) ? real.function           \
                                                                         : real_find(&real));      \
    })

extern struct shared *log_shared;
/* Counts the chunks that this thread has had. What it noted in an earlier one is forgotten. */
extern THREAD_LOCAL uint32_t log_chunk_serial;

static inline bool log_is_on(void)
{
    return log_shared && atomic_load_explicit(&log_shared->recording, memory_order_relaxed);
}

int64_t log_now(void);
/* Adds the caller's stack, and the time unless it is set. False if the note was dropped. */
bool log_note(struct note note, struct caller caller, const void *extra);
bool log_text(struct note note, const char *text);
/* Ends a NOTE_WAIT or NOTE_CALL. */
void log_done(enum wrapped call, int64_t result);
void log_thread_start(int32_t creator, const uint64_t *stack, size_t depth);

/* In stack.c. */
struct known_stack {
    struct caller caller;
    uint32_t chunk; /* the serial of the last one that it was noted in */
    uint32_t depth;
    uint64_t addresses[NOTE_FRAMES];
    uint32_t offsets[NOTE_FRAMES]; /* where each lies, from `caller.frame` */
};
/* One of this thread's STACK_SLOTS, valid until the next call. */
struct known_stack *stack_of(struct caller caller, uint8_t *slot);

#endif
