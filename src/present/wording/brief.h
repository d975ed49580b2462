/* Causes in few words, for a row of a table. What tells most comes first, since a row loses its
 * end. */
#ifndef WW_PRESENT_WORDING_BRIEF_H
#define WW_PRESENT_WORDING_BRIEF_H

#include "explain/walk/why.h"

/* "lock in ProcSleep; its holder waits for its client" */
struct label brief_cause(const struct analysis *analysis, const struct cause *cause);
/* The largest cause of a stall, with its places. There is one if `why` has any totals. */
struct cause brief_top_cause(const struct analysis *analysis, const struct why *why);
/* As why_verdict, but for a request or a span it also says how the cause reached it. */
struct label brief_verdict(const struct analysis *analysis, const struct why *why);

#endif
