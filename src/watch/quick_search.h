/* A quick search of a busy server's latest events for anything that could be a stall, which spares
 * most windows their analysis. It runs the tracker, but names no stacks and writes no store.
 *
 * It never decides that there was a stall, nor that a wait was idle. It only rules a stall out by
 * lengths. Where requests lead the analysis, a stall is a request, a wait for a lock or a CPU, or a
 * wait of a thread that the user named; trigger.c has that rule. */
#ifndef WW_WATCH_QUICK_SEARCH_H
#define WW_WATCH_QUICK_SEARCH_H

#include "watch/ring.h"
#include "watch/trigger.h"

/* For a worker. Sets `first_start` to where the first of those begins that is long enough and new,
 * or to NANOS_MAX. False if it cannot tell, because requests would not lead the analysis. */
bool quick_search(struct ring *ring, const struct trigger_terms *terms, nanos *first_start);

#endif
