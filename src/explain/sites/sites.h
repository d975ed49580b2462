/* What is known about the places where threads wait: which are waits for work, which are locks in
 * disguise, and which functions are only wrappers that idle waits pass through too. */
#ifndef WW_EXPLAIN_SITES_SITES_H
#define WW_EXPLAIN_SITES_SITES_H

#include "explain/analysis.h"
#include "model/runtimes/running.h"

/* What a stack says, whoever has it. */
struct stack_info {
    stack_id user;  /* without the kernel's frames; 0 if it has no others */
    stack_id site;  /* its innermost frame in the program's own code; or 0 */
    stack_id users; /* likewise, outside installed packages */
    enum reason_kind reason;
    const char *subject;
    bool is_own_thread;            /* only a runtime's helper has such a stack */
    struct running_reason running; /* as a sample: what it does that is not the program's work */
};

/* A reason with its texts, which are NULL where it has none. */
struct wait_reason {
    enum reason_kind kind;
    bool inferred;
    const char *subject, *detail;
};

void sites_init(struct sites *sites, const struct trace *trace);
/* Call once `all` is filled. */
void sites_index(struct analysis *analysis);
void sites_free(struct sites *sites);

/* Any thread may call these. */
const struct stack_info *sites_stack_info(const struct analysis *analysis, stack_id stack);
/* From the slice's own reason, or else from its stack. */
struct wait_reason sites_reason(const struct analysis *analysis, const struct slice *slice);
/* Equal for waits at one place. */
uint64_t sites_place_key(stack_id user_stack, object_id object);
enum site_role sites_role(const struct analysis *analysis, thread_id thread,
                          const struct slice *wait);
/* A thread that waits for a client to take its answer is not waiting for work. */
bool sites_is_sending(const struct analysis *analysis, const struct slice *wait);
/* Whether --not-idle names a function of the wait. */
bool sites_is_ruled_busy(const struct analysis *analysis, thread_id thread,
                         const struct slice *wait);
/* Whether the thread had nothing else to do than this wait. */
bool sites_is_for_work(const struct analysis *analysis, thread_id thread, const struct slice *wait);
/* The same, on better evidence than the thread's habits. */
bool sites_is_surely_for_work(const struct analysis *analysis, thread_id thread,
                              const struct slice *wait);
/* Whether the thread that ended the wait had been holding what it was for. */
bool sites_is_lock(const struct analysis *analysis, thread_id thread, const struct slice *wait);
/* Whether idle waits pass through the frame's function too. */
bool sites_is_wrapper(const struct analysis *analysis, stack_id frame);
/* The innermost frame of the program's own that is no wrapper; 0 if it has none of its own. */
stack_id sites_place(const struct analysis *analysis, stack_id stack);

#endif
