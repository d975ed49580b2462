/* What the trace lacks or lost, and how to get it. */
#ifndef WW_ANALYSIS_WORDING_WARNINGS_H
#define WW_ANALYSIS_WORDING_WARNINGS_H

#include "analysis/analysis.h"

struct warnings {
    struct label items[12];
    size_t count;
};

void warnings_add(struct warnings *warnings, struct label text);
void warnings_gather(const struct analysis *analysis, struct warnings *warnings);
/* Fails, saying what to record, if the trace holds nothing that can be analysed. */
bool warnings_check_usable(const struct trace *trace, struct error *error);

#endif
