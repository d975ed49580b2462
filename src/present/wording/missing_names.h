/* Where a report shows addresses for want of symbols, what would give the names. */
#ifndef WW_PRESENT_WORDING_MISSING_NAMES_H
#define WW_PRESENT_WORDING_MISSING_NAMES_H

#include "present/wording/warning_list.h"

void missing_names_warn(const struct analysis *analysis, struct warnings *warnings);

#endif
