/* Time added up by stack. */
#ifndef WW_EXPLAIN_TOTALS_FLAME_H
#define WW_EXPLAIN_TOTALS_FLAME_H

#include "explain/totals/tally.h"

enum flame_kind {
    FLAME_CPU,
    FLAME_WAITS,
    FLAME_PATH,
    FLAME_KIND_COUNT,
};

/* A sum for each family and stack; for waits, and object. `about` is as for a table. */
void flame_gather(const struct analysis *analysis, enum flame_kind kind, struct link about,
                  struct tally *tally);
/* The same for everything, from probes, which takes about as long for any trace. True if the sums
 * are estimates. */
bool flame_gather_quickly(const struct analysis *analysis, enum flame_kind kind,
                          struct tally *tally);

#endif
