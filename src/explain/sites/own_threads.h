#ifndef WW_EXPLAIN_SITES_OWN_THREADS_H
#define WW_EXPLAIN_SITES_OWN_THREADS_H

#include "explain/analysis.h"

/* Whether the thread is a runtime's own, such as a compiler's. Such a thread has no cycles and no
 * stalls, and matters only where another thread waits for it. */
bool own_threads_has(const struct analysis *analysis, thread_id thread);

#endif
