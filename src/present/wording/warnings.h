/* What the trace lacks or lost, and how to get it. */
#ifndef WW_PRESENT_WORDING_WARNINGS_H
#define WW_PRESENT_WORDING_WARNINGS_H

#include "present/wording/warning_list.h"

/* Makes a new list, which the caller frees. */
void warnings_gather(const struct analysis *analysis, struct warnings *warnings);
/* Fails, saying what to record, if the trace holds nothing that can be analysed. */
bool warnings_check_usable(const struct trace *trace, struct error *error);

#endif
