/* A few slices from each cell of a row. Zoomed far out each cell would cost a block, so then only
 * some cells are read, evenly spaced. */
#ifndef WW_UI_CHARTS_PROBES_H
#define WW_UI_CHARTS_PROBES_H

#include "ui/charts/axis.h"

/* About so many blocks may be read for one screen's worth of a kind of track. A large trace gets
 * fewer, since its bars take most of the time that a pan has. */
#define PROBED_BLOCKS 480
#define PROBED_BLOCKS_OF_LARGE 64

struct probe {
    struct track track;
    int first, end; /* cells */
    int slices;     /* of each cell, at most */
    int blocks;     /* of the whole row, roughly */
};

typedef void probe_visitor(void *context, int cell, const struct slice *slice);

/* Visits in order of time. Any thread may call this. */
void probes_read(const struct analysis *analysis, const struct axis *axis, struct probe probe,
                 probe_visitor *visit, void *context);

#endif
