#ifndef WW_EXPLAIN_SITES_OWN_THREADS_H
#define WW_EXPLAIN_SITES_OWN_THREADS_H

#include "explain/analysis.h"

/* Whether to look for cycles and stalls in the thread. The helpers of V8 and of the JVM have none,
 * and matter only where another thread waits for them. */
bool own_threads_is_examined(const struct analysis *analysis, const struct filter *filter,
                             thread_id id);
/* Whether its first waits show that it is such a helper. This may be asked before the sites are
 * known. */
bool own_threads_begins_as_helper(const struct analysis *analysis, thread_id thread);

#endif
