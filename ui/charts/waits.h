/* How waits look on a thread's row, and what is written on them. */
#ifndef WW_UI_CHARTS_WAITS_H
#define WW_UI_CHARTS_WAITS_H

#include "ui/charts/cells.h"

struct wait_look {
    enum role role;
    struct label name, handle; /* "" for an idle wait */
};

/* Of a slice or a step that wants a CPU. It is `usual` unless that has a reason. */
enum role waits_role_of_runnable(const struct analysis *analysis, const struct slice *slice,
                                 enum role usual);
enum role waits_role(const struct analysis *analysis, thread_id thread, const struct slice *wait);
struct wait_look waits_look(const struct analysis *analysis, thread_id thread,
                            const struct slice *wait);
/* Draws the thread's waits where the cells hold nothing else. Those may be of a whole group. */
void waits_draw(const struct analysis *analysis, const struct axis *axis, int y, thread_id thread,
                const struct state_times *cells);

#endif
