/* What to try next. Advice must follow from the evidence, or be left out. */
#ifndef WW_PRESENT_WORDING_ADVICE_H
#define WW_PRESENT_WORDING_ADVICE_H

#include "explain/analysis.h"

/* "" if there is none. `has_own_headline` says that one of the finding's facts heads it. */
const char *advice_for(const struct analysis *analysis, const struct finding *finding,
                       bool has_own_headline);

#endif
