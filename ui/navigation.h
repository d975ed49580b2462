/* Where the user is and has been, and the ways of moving that every view shares. It opens and
 * closes the views, and knows them only by their ids. */
#ifndef WW_UI_NAVIGATION_H
#define WW_UI_NAVIGATION_H

#include "explain/why/playback.h"
#include "present/bookmarks.h"
#include "present/occurrences.h"
#include "ui/view.h"
#include "ui/view_list.h"

/* All that Esc brings back. */
struct location {
    struct view *view;  /* owned, if it has no tab */
    enum view_id tab;   /* the last one that was shown */
    thread_id thread;   /* selected on the timeline; 0 until one is */
    nanos from, length; /* of the time that is on the screen */
    nanos cursor;
    struct stall stall; /* being stepped through, if it has a thread */
    struct link phase;  /* of one level, that was gone to; if it has a target */
};

struct ruler {
    enum {
        RULER_NONE,
        RULER_FOLLOWS_CURSOR,
        RULER_FIXED,
    } state;
    nanos start, end; /* in either order; it has an end of its own only when it is fixed */
};

/* How far a search of the whole trace has come. */
struct search {
    enum {
        SEARCH_NEW,
        SEARCH_IN_THREADS,
        SEARCH_IN_MOMENTS,
    } phase;
    size_t thread_number;            /* among those that match */
    struct occurrences *occurrences; /* of the query; NULL until they are needed */
};

struct navigation {
    struct analysis *analysis;
    const struct view_type *const *types; /* by id */
    struct view *tabs[VIEW_TABS];         /* NULL until opened */
    struct location at;
    VEC(struct location) history;
    struct label message; /* shown until the next key */
    struct label query;   /* of the last search */
    size_t stall_rank;    /* of the last stall that was visited, from 1 */
    nanos mark;           /* where a range began; 0 if none has */
    struct search search;
    struct selection selection;
    uint32_t selection_placed; /* its `changes` when the location last caught up with it */
    struct ruler ruler;
    struct bookmarks bookmarks;
    struct thread_set pinned; /* in the order in which they were pinned */
    uint32_t pin_changes;     /* goes up with each change of those */
};

void navigation_init(struct navigation *nav, struct analysis *analysis,
                     const struct view_type *const *types);
void navigation_free(struct navigation *nav);
/* After the filter has changed. */
void navigation_refresh(struct navigation *nav);
/* After the clock has changed. */
void navigation_reword(struct navigation *nav);
/* After work was cancelled: drops what was cut short, and leaves the view that asked for it. */
void navigation_retreat(struct navigation *nav);

/* Whether the tab is worth showing for this trace. */
bool navigation_offers(const struct navigation *nav, enum view_id tab);
/* Begins a new search. */
void navigation_set_query(struct navigation *nav, struct label query);
/* Shows a tab, with the same selection if it can, and forgets the history. */
void navigation_show_tab(struct navigation *nav, enum view_id tab);
/* Remembers the location for Esc, and shows a view. One with a tab ignores `about`. */
void navigation_drill(struct navigation *nav, enum view_id id, struct link about);
/* False if there was nothing to come back from. */
bool navigation_back(struct navigation *nav);
/* Drills to wherever a row leads. */
void navigation_follow(struct navigation *nav, struct link link);
/* Goes to the link's lines of source. False if it has no stack. */
bool navigation_show_source(struct navigation *nav, struct link link);
void navigation_show_moment(struct navigation *nav, struct link link);
/* Shows a phase of a level on the timeline, as a link TO_LEVEL says which. */
void navigation_show_phase(struct navigation *nav, struct link link);
/* Puts the cursor there: in this view if it has an axis, and else on the timeline. */
void navigation_show_time(struct navigation *nav, nanos time);
void navigation_show_details(struct navigation *nav, struct link link);
/* Of the request or span that is selected or followed, or else of the slowest one. */
void navigation_show_waterfall(struct navigation *nav);
void navigation_show_help(struct navigation *nav);
/* Goes to the start of the next of the ranked stalls, or of the one before. */
void navigation_next_stall(struct navigation *nav, bool forward);
/* The stall's place among the ranked, from 1; 0 if it is not among them. */
size_t navigation_rank_of(const struct navigation *nav, const struct stall *stall);
bool navigation_in_stall(const struct navigation *nav);

bool navigation_is_pinned(const struct navigation *nav, thread_id thread);
void navigation_pin(struct navigation *nav, thread_id thread, bool is_pinned);

/* Shows `length` from `from`, as nearly as the trace's ends allow. */
void navigation_show(struct navigation *nav, nanos from, nanos length);
/* Shows the range with a margin. */
void navigation_fit(struct navigation *nav, nanos from, nanos to);
/* Moves the cursor, and the screen if it must. */
void navigation_set_cursor(struct navigation *nav, nanos time);
/* Zooms, pans or moves the cursor. False for any other action. */
bool navigation_travel(struct navigation *nav, enum action action);
/* Moves the cursor to a column of the screen, if that lies on the view's axis. */
void navigation_click(struct navigation *nav, int x);

#endif
