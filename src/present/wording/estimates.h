/* What is said of a recording that left stretches out to keep within its budget. */
#ifndef WW_PRESENT_WORDING_ESTIMATES_H
#define WW_PRESENT_WORDING_ESTIMATES_H

#include "explain/analysis.h"

/* Whether the requests in detail stand for all, in findings and causes. */
bool estimates_are_weighted(const struct analysis *analysis);
/* Which figures are exact and which are not; "" if nothing in view was left out. */
struct label estimates_note(const struct analysis *analysis);
/* The same in one short line, if some was. */
struct label estimates_brief_note(const struct analysis *analysis);

#endif
