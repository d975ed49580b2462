/* Causes in few words, for a row of a table. What tells most comes first, since a row loses its
 * end. */
#ifndef WW_PRESENT_WORDING_BRIEF_H
#define WW_PRESENT_WORDING_BRIEF_H

#include "explain/why/why.h"

/* "lock in ProcSleep; its holder waits for its client" */
struct label brief_cause(const struct analysis *analysis, const struct cause *cause);
/* "99% lock in ProcSleep; ...": the largest cause of a stall, or "" if it has none. */
struct label brief_top_cause(const struct analysis *analysis, const struct why *why);
/* That cause in a sentence: "98% of it: serial waits in poll, timed out (2 times)". For a request
 * or a span it also says how the cause reached it. */
struct label brief_verdict(const struct analysis *analysis, const struct why *why);

#endif
