/* A thread that never named itself has its creator's name, so a whole process may read "ffmpeg".
 * Its role tells it apart: the function that it was started in, or failing that the library in
 * which it runs. A task has a role too: the function that it was started in. */
#ifndef WW_EXPLAIN_SITES_ROLES_H
#define WW_EXPLAIN_SITES_ROLES_H

#include "explain/analysis.h"

struct roles *roles_new(void);
/* Takes NULL too. */
void roles_free(struct roles *roles);
/* NULL where the thread's name says as much. Equal roles are equal pointers, to raw text that lives
 * as long as the analysis. Any thread may call this. */
const char *roles_of(const struct analysis *analysis, thread_id thread);

#endif
