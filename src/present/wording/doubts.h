/* Why a prediction may be wrong, in words. */
#ifndef WW_PRESENT_WORDING_DOUBTS_H
#define WW_PRESENT_WORDING_DOUBTS_H

#include "explain/whatif/whatif.h"
#include "present/wording/warnings.h"

/* Makes a new list, which the caller frees. */
void doubts_gather(const struct prediction *prediction, struct warnings *warnings);
/* "1.2 s", or "800 ms to 1.2 s". */
struct label doubts_range(const struct point *point);

#endif
