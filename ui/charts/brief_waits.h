/* Contention, or a stream of calls to a peer, is many brief waits of which none fills a cell. They
 * are found from a few slices of each cell. */
#ifndef WW_UI_CHARTS_BRIEF_WAITS_H
#define WW_UI_CHARTS_BRIEF_WAITS_H

#include "ui/charts/cells.h"

struct brief_waits {
    enum role role;       /* ROLE_PLAIN unless waits that are not idle take a third of the cell */
    bool hides_bar;       /* the thread ran too little to show beside them */
    struct slice longest; /* of those that were read */
    nanos longest_time, busy_time, all_time;
};

/* One for each cell. The caller frees them. */
struct brief_waits *brief_waits_find(const struct analysis *analysis, const struct axis *axis,
                                     thread_id thread, const struct state_times *cells, int blocks);
/* Names the object on each long run of them. */
void brief_waits_label(const struct analysis *analysis, const struct axis *axis, int y,
                       thread_id thread, const struct state_times *cells,
                       const struct brief_waits *brief);

#endif
