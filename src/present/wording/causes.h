/* Causes in plain English. These append to a buffer, so no name is ever cut. */
#ifndef WW_PRESENT_WORDING_CAUSES_H
#define WW_PRESENT_WORDING_CAUSES_H

#include "base/buffer.h"
#include "explain/analysis.h"
#include "explain/sites/sites.h"

/* "heap_update › XactLockTableWait › ProcSleep (proc.c:1300)". `place` is not 0. */
void words_add_trail(struct buffer *out, const struct analysis *analysis, stack_id place);
/* The same after ", at ", or nothing if `place` is 0. */
void words_add_at(struct buffer *out, const struct analysis *analysis, stack_id place);
/* The thread; and its process by its title at `time`, where the program has several. */
void words_add_thread(struct buffer *out, const struct analysis *analysis, thread_id thread,
                      nanos time);
/* Who did it: one thread, a family, or a family among others. */
void words_add_culprit(struct buffer *out, const struct analysis *analysis,
                       const struct cause *cause);
/* Who had the CPU: "sha256sum (outside the program, in cgroup /batch)". */
void words_add_rival(struct buffer *out, const struct analysis *analysis, thread_id rival);
/* As words_add_object, for an object that served as a lock whether or not it is known to be one. */
void words_add_lock(struct buffer *out, const struct analysis *analysis, object_id object);
/* What the culprit did, and where: "runs in keysCommand › dictNext". */
void words_add_doing(struct buffer *out, const struct analysis *analysis,
                     const struct cause *cause);
/* All of it: who did what where, and how that reached the job. The caller frees it. */
char *words_cause(const struct analysis *analysis, const struct cause *cause);

#endif
