/* What the user is looking at, and the ways of moving it that every view shares. */
#ifndef WW_UI_SCENE_H
#define WW_UI_SCENE_H

#include "analysis/totals/flame.h"
#include "analysis/walk/playback.h"
#include "ui/lane.h"
#include "ui/rows.h"
#include "ui/scroll.h"

enum view_id {
    VIEW_SUMMARY,
    VIEW_TIMELINE,
    VIEW_THREADS,
    VIEW_OBJECTS,
    VIEW_STALLS,
    VIEW_PATH,
    VIEW_CPUS,
    VIEW_STACKS,
    VIEW_TABS, /* those after this have no tab */
    VIEW_TRANSITIONS = VIEW_TABS,
    VIEW_DETAILS,
    VIEW_SOURCE,
    VIEW_HELP,
    VIEW_COUNT,
};

/* All that Esc brings back. */
struct place {
    enum view_id view;
    enum view_id tab;  /* the last one that was shown */
    struct link about; /* the subject of a view with no tab */
    struct scroll scroll;
    thread_id thread; /* selected on the timeline */
    nanos from, span; /* on the timeline's screen */
    nanos cursor;
    struct stall stall; /* being stepped through, if it has a thread */
};

/* Each of these is kept between drawings, since making it may read the whole trace. */
struct sheet {
    const struct topic *topic; /* NULL while there is none */
    struct link about;
    struct table table;
    size_t *order; /* NULL for the table's own */
    size_t column; /* 1 + the one that it is sorted by, or 0 */
    bool reversed;
};

struct kept_page {
    bool valid;
    enum view_id view;
    struct link about;
    struct page page;
};

struct kept_flame {
    struct flame flame;
    enum flame_kind kind;
    uint32_t zoomed, selected;
};

struct scene {
    struct analysis *analysis;
    struct place place;
    VEC(struct place) history;
    struct scroll scrolls[VIEW_COUNT];
    size_t variants[VIEW_COUNT];
    struct label message; /* shown until the next key */
    struct label query;   /* of the last search */
    size_t rank;          /* of the last stall that was visited, from 1 */
    nanos mark;           /* where a range began; 0 if none has */
    stack_id source_frames[2];
    size_t source_pane;

    /* Derived from `place` and the filter. */
    struct why why;
    struct thread_set involved, in_sight;
    struct playback_moments frames;
    struct rows rows;   /* of the timeline */
    struct scale scale; /* as last drawn */
    struct sheet sheet;
    struct kept_page kept;
    struct kept_flame flame;
};

void scene_init(struct scene *scene, struct analysis *analysis);
void scene_free(struct scene *scene);
/* Drops what is kept between drawings. */
void scene_forget(struct scene *scene);
/* After the filter has changed. */
void scene_refresh(struct scene *scene);
/* After the timeline's order or folds have changed. */
void scene_arrange(struct scene *scene);

/* Remembers the place for Esc, and turns to a view. */
void scene_drill(struct scene *scene, enum view_id view);
void scene_open(struct scene *scene, enum view_id view, struct link about);
void scene_back(struct scene *scene);
/* Drills to wherever a row leads. */
void scene_follow(struct scene *scene, struct link link);
/* Goes to the link's lines of source. False if it has no stack. */
bool scene_show_source(struct scene *scene, struct link link);
void scene_show_moment(struct scene *scene, struct link link);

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
/* Zooms, pans or moves the cursor. False for any other action. */
bool scene_travel(struct scene *scene, enum action action);
bool scene_in_stall(const struct scene *scene);

static inline struct scroll *scene_scroll(struct scene *scene)
{
    return &scene->scrolls[scene->place.view];
}

#endif
