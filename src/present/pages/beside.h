/* Pages that show two runs of a comparison, the one before on the left and the one after on the
 * right. */
#ifndef WW_PRESENT_PAGES_BESIDE_H
#define WW_PRESENT_PAGES_BESIDE_H

#include "present/pages/compare.h"

struct run_pair {
    const struct comparison *comparison;
    const struct analysis *analyses;
    size_t runs[2]; /* their places among those */
};

typedef void pair_filler(struct page *page, const struct run_pair *pair);

/* The findings of each, and then every measure as two bars. */
pair_filler beside_add_changes;
pair_filler beside_add_summaries, beside_add_functions;

#endif
