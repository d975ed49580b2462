/* What a stack says, worked out once for each stack. The rules are in model/runtimes/. */
#ifndef WW_TRACK_THREADS_STACK_HINTS_H
#define WW_TRACK_THREADS_STACK_HINTS_H

#include "model/event.h"
#include "model/runtimes/kernel.h"
#include "model/trace.h"

struct stack_hint {
    bool known;
    bool page_fault;
    bool on_socket;
    bool in_musl;
    bool in_resolver;
    bool borrows_futex; /* the thread waits for `object` on a futex that has other uses too */
    enum context context;
    enum wake_source source;     /* in an interrupt: whose, or WAKE_UNKNOWN */
    enum object_kind futex_kind; /* OBJECT_FUTEX if the stack does not say */
    enum call_family family;
    enum call_action action;
    enum reason_kind kernel_reason;
    enum kernel_lock lock;
    name_id kernel_function;
    const char *kernel_subject;
    name_id call;
    name_id object; /* that the frames name, where the futex does not tell; or 0 */
    stack_id site;
    const char *scheduler; /* that has nothing to run, and whose tasks wait unseen; or NULL */
};

struct stack_hints {
    VEC(struct stack_hint) by_stack;
};

/* Stack 0 gives a blank hint. */
struct stack_hint stack_hints_of(struct stack_hints *stack_hints, struct trace *trace,
                                 stack_id stack);

#endif
