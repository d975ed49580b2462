/* The state of the Timeline view, which the files of this folder share. */
#ifndef WW_UI_TIMELINE_STATE_H
#define WW_UI_TIMELINE_STATE_H

#include "explain/jobs/latencies.h"
#include "ui/charts/functions.h"
#include "ui/charts/probes.h"
#include "ui/charts/stretches.h"
#include "ui/navigation.h"
#include "ui/timeline/rows.h"

struct timeline {
    struct rows rows;
    bool arranged;
    thread_id selected;   /* the thread for which the selected row was chosen */
    nanos selected_at;    /* and the cursor then */
    uint32_t pin_changes; /* as of the last arranging */
    int legend_rows;      /* that the last drawing needed */
    struct async_cells async;
    struct calls_cache calls;
    nanos charted_from, charted_length; /* the time for which the flame charts got their depths */
    struct link phase;                  /* that `phase_table` is of */
    struct table phase_table;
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

/* Until the cursor moves, the pane tells of the phase that was gone to. */
static inline bool timeline_is_at_phase(const struct view *view)
{
    const struct location *at = &view->nav->at;
    return at->phase.target && !at->stall.thread &&
           at->cursor == at->phase.from + (at->phase.to - at->phase.from) / 2;
}

/* The lines of the screen that show rows. */
static inline int timeline_lines(const struct view *view)
{
    return (int)(scroll_end(&view->scroll) - view->scroll.top);
}

/* The first lines hold the pinned rows, however far the others have scrolled. */
static inline size_t timeline_fixed_lines(const struct view *view)
{
    return MIN(timeline_of(view)->rows.pinned_rows, view->scroll.height / 2);
}

static inline const struct timeline_row *timeline_row_in_line(const struct view *view, int line)
{
    const size_t top = (size_t)line < timeline_fixed_lines(view) ? 0 : view->scroll.top;
    return &timeline_of(view)->rows.items[top + (size_t)line];
}

static inline struct code_painter timeline_painter(const struct view *view)
{
    const int blocks = view_is_slow(view) ? PROBED_BLOCKS_OF_LARGE : PROBED_BLOCKS;
    return (struct code_painter){view->analysis, &view->axis, &timeline_of(view)->calls,
                                 view->query->text, 1 + blocks / MAX(timeline_lines(view), 1)};
}

#endif
