/* What the user is looking at, and the ways of moving it that every view shares. */
#ifndef WW_UI_SCENE_H
#define WW_UI_SCENE_H

#include "analysis/frames.h"
#include "analysis/table.h"
#include "ui/scroll.h"

enum view_id {
    VIEW_SUMMARY,
    VIEW_TIMELINE,
    VIEW_THREADS,
    VIEW_OBJECTS,
    VIEW_STALLS,
    VIEW_TABS, /* those after this have no tab */
    VIEW_TRANSITIONS = VIEW_TABS,
    VIEW_HELP,
    VIEW_COUNT,
};

/* All that Esc brings back. */
struct place {
    enum view_id view;
    object_id object; /* whose transitions are listed */
    thread_id thread; /* selected on the timeline */
    nanos from, span; /* on the timeline's screen */
    nanos cursor;
    struct stall stall; /* being stepped through, if it has a thread */
};

struct scene {
    struct analysis *analysis;
    struct place place;
    VEC(struct place) history;
    struct scroll scrolls[VIEW_COUNT];
    struct label message; /* shown until the next key */
    size_t rank;          /* of the last stall that was visited, from 1 */

    /* Derived from `place` and the filter. */
    struct why why;
    struct cast cast;
    struct frames frames;
    struct cast rows; /* of the timeline */
    struct handoffs handoffs;
    object_id handoffs_of; /* 0 if they are stale */
};

void scene_init(struct scene *scene, struct analysis *analysis);
void scene_free(struct scene *scene);
/* After the filter has changed. */
void scene_refresh(struct scene *scene);

/* Remembers the place for Esc, and turns to a view. */
void scene_drill(struct scene *scene, enum view_id view);
void scene_back(struct scene *scene);
/* Drills to wherever a row leads. */
void scene_follow(struct scene *scene, struct link link);

/* Begins stepping through a stall, at its first frame; with NULL, ends it. */
void scene_set_stall(struct scene *scene, const struct stall *stall);
/* The stall's place among the ranked, from 1; 0 if it is not among them. */
size_t scene_rank_of(const struct scene *scene, const struct stall *stall);
/* Selects the thread, and gives it a row if it has none. */
void scene_select(struct scene *scene, thread_id thread);
/* Shows `span` from `from`, as nearly as the trace's ends allow. */
void scene_show(struct scene *scene, nanos from, nanos span);
/* Shows the range with a margin. */
void scene_fit(struct scene *scene, nanos from, nanos to);
/* Moves the cursor, and the screen if it must. */
void scene_set_cursor(struct scene *scene, nanos time);
bool scene_in_stall(const struct scene *scene);

#endif
