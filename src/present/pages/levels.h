/* The five levels of concurrency: their shares of the run, and what lies behind a phase at one. */
#ifndef WW_PRESENT_PAGES_LEVELS_H
#define WW_PRESENT_PAGES_LEVELS_H

#include "present/pages/page.h"

/* One bar, and under it a key that leads to a level's longest phase: the level of `chosen` if that
 * is TO_LEVEL, or else levels_first_choice. */
void levels_add_bar(struct page *page, const struct analysis *analysis, struct link chosen);
/* The level that has most time, of those at which CPUs are idle or too few. */
enum level levels_first_choice(const struct analysis *analysis);

/* "Serial for 500 ms from +1.400s" */
struct label levels_phase_title(const struct analysis *analysis, struct link phase);
/* What the threads did in a phase, with the waits that kept them from running first. */
table_maker table_of_phase;
void levels_add_phase(struct page *page, const struct analysis *analysis, struct link phase);

#endif
