/* The viewer: all that the rest of the program knows of it. */
#ifndef WW_UI_VIEWER_H
#define WW_UI_VIEWER_H

#include "analysis/analysis.h"

/* Runs until the user quits or a signal comes, and leaves the terminal as it was. It may change
 * the analysis's filter. */
bool viewer_run(struct analysis *analysis, const char *title, bool at_stall, struct error *error);

#endif
