/* The lines of source around a frame, if the file is at hand. */
#ifndef WW_PRESENT_WORDING_SOURCE_H
#define WW_PRESENT_WORDING_SOURCE_H

#include "explain/analysis.h"

struct excerpt {
    char *path; /* absolute; NULL if the file was not found */
    uint32_t first;
    VEC(struct label) lines; /* raw, with tabs expanded */
};

/* `stack` may be 0. The file is sought under the analysis's source folder, by ever shorter tails of
 * its path, and then where it was compiled. */
void source_read(const struct analysis *analysis, stack_id stack, uint32_t around,
                 struct excerpt *excerpt);
void source_free(struct excerpt *excerpt);

#endif
