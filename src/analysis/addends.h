/* Turns a stretch of the tracks into addends. Those of stretches that tile a window add up to the
 * window's totals. */
#ifndef WW_ANALYSIS_ADDENDS_H
#define WW_ANALYSIS_ADDENDS_H

#include "analysis/analysis.h"

struct piece {
    const struct analysis *analysis;
    const struct filter *filter; /* what it stops may be left out */
    nanos from, to;
    bool first, last; /* of the window, so it counts what lies on that edge */
    void (*take)(void *receiver, const struct addend *addend);
    void *receiver;
};

void addends_of_threads(const struct piece *piece);
void addends_of_path(const struct piece *piece);
/* `open` holds the ADDEND_OPEN of the moment `edge`, which is no earlier than the piece's end. Also
 * gives those of the piece's start. */
void addends_of_crossings(const struct piece *piece, nanos edge, const struct addends *open);

#endif
