/* The state of the Timeline view, which the files of this folder share. */
#ifndef WW_UI_TIMELINE_STATE_H
#define WW_UI_TIMELINE_STATE_H

#include "explain/jobs/latencies.h"
#include "ui/charts/stretches.h"
#include "ui/navigation.h"
#include "ui/timeline/rows.h"

struct timeline {
    struct rows rows;
    bool arranged;
    thread_id selected; /* the thread for which the selected row was chosen */
    struct async_cells async;
    struct latency_grid latencies; /* of a server, for the axis as last drawn */
    /* Of the stall that is being stepped through. */
    struct why why;
    struct thread_set involved;
    struct playback_moments changes;
    struct thread_set in_sight;
};

static inline struct timeline *timeline_of(const struct view *view)
{
    return view->state;
}

#endif
