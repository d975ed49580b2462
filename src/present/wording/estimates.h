/* What is said of a recording that left stretches out to keep within its budget. */
#ifndef WW_PRESENT_WORDING_ESTIMATES_H
#define WW_PRESENT_WORDING_ESTIMATES_H

#include "explain/analysis.h"

/* Which figures are exact and which are not; "" if nothing in view was left out. */
struct label estimates_note(const struct analysis *analysis);
/* The same in one short line, if some was. */
struct label estimates_brief_note(const struct analysis *analysis);

#endif
