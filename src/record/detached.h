/* For a process that outlives the recorder, to clean up after it. */
#ifndef WW_RECORD_DETACHED_H
#define WW_RECORD_DETACHED_H

#include <stdbool.h>

/* Call in a child of fork, which then forks that process and exits. It takes the name and a session
 * of its own, and closes all descriptors but these two, either of which may be -1. */
bool detached_prepare(const char *name, int first, int second);

#endif
