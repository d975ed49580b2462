/* The words for a program that did not end well. */
#ifndef WW_PRESENT_WORDING_ENDING_H
#define WW_PRESENT_WORDING_ENDING_H

#include "explain/analysis.h"

/* "app crashed with SIGSEGV after 1.2 s"; "" if nothing is amiss. */
struct label ending_words(const struct analysis *analysis);
/* The same as a sentence, with what it means for the figures. */
struct label ending_describe(const struct analysis *analysis);
/* "CRASHED", "KILLED" or "FAILED", for a heading; or "". */
const char *ending_mark(const struct analysis *analysis);

#endif
