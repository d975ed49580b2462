/* One pass over each thread's waits, to learn what it does at each place where it waits. */
#ifndef WW_EXPLAIN_SITES_PROFILE_H
#define WW_EXPLAIN_SITES_PROFILE_H

#include "explain/analysis.h"

/* Fills in and indexes `analysis->sites`. */
void profile_find_sites(struct analysis *analysis);

#endif
