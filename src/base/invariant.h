/* Checks of what the code holds to be always true. They cost time in the hottest loops, so only a
 * build with -DWHYWAIT_DEBUG makes them, as both builds of `make test` do. */
#ifndef WW_BASE_INVARIANT_H
#define WW_BASE_INVARIANT_H

#include <assert.h>

#ifdef WHYWAIT_DEBUG
#define INVARIANT(condition) assert(condition)
#else
#define INVARIANT(condition) ((void)(0 && (condition)))
#endif

#endif
