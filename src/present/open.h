/* Where every command and view starts. */
#ifndef WW_PRESENT_OPEN_H
#define WW_PRESENT_OPEN_H

#include "explain/derive/derive.h"

/* As analysis_derive, in whywait's own words. */
bool analysis_open(struct analysis *analysis, struct store *store,
                   const struct program_choice *choice, struct error *error);

#endif
