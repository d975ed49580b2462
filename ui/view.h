/* A view is one of these. Scrolling, sorting and searching are written once, for all of them. */
#ifndef WW_UI_VIEW_H
#define WW_UI_VIEW_H

#include "ui/draw.h"
#include "ui/scene.h"

struct view {
    const char *name;
    void (*draw)(struct scene *scene, struct area area);
    /* Gets an action first. False leaves it to the viewer. */
    bool (*act)(struct scene *scene, enum action action);
    /* What the selection is about. */
    struct link (*selected)(struct scene *scene);
    /* Selects the next match of the scene's query. False if there is none. */
    bool (*find)(struct scene *scene, bool forward);
    void (*click)(struct scene *scene, int y, int x); /* NULL to select the row */
    const enum action *hints;
    /* The topics that `v` goes through, ending at NULL. "" is a variant that is no table. */
    const char *const *variants;
    /* For a pager: what it shows. */
    void (*fill)(struct page *page, const struct scene *scene);
};

extern const struct view SUMMARY_VIEW, TIMELINE_VIEW, THREADS_VIEW, OBJECTS_VIEW, STALLS_VIEW,
    PATH_VIEW, CPUS_VIEW, STACKS_VIEW, TRANSITIONS_VIEW, DETAILS_VIEW, SOURCE_VIEW, HELP_VIEW;
extern const struct view *const VIEWS[VIEW_COUNT];

/* The chosen variant's; NULL if it is no table. */
const struct topic *view_topic(const struct scene *scene);
/* One row that lists the variants. Returns what is left of the area. */
struct area view_draw_variants(const struct scene *scene, struct area area, const char *untabled);

/* For a view that is a table, in sheet.c. */
extern const enum action SHEET_HINTS[];
void sheet_draw(struct scene *scene, struct area area);
bool sheet_act(struct scene *scene, enum action action);
struct link sheet_selected(struct scene *scene);
bool sheet_find(struct scene *scene, bool forward);

/* For a view that is a page, in pager.c. Only lines that lead somewhere are selected. */
void pager_draw(struct scene *scene, struct area area);
bool pager_act(struct scene *scene, enum action action);
struct link pager_selected(struct scene *scene);
bool pager_find(struct scene *scene, bool forward);
/* The page that `fill` gives for `about`, made anew only when need be. */
const struct page *pager_page(struct scene *scene, struct link about,
                              void (*fill)(struct page *, const struct scene *));
/* Fills the details of the kept page's subject. */
void pager_fill_details(struct page *page, const struct scene *scene);

/* An empty page as wide as the screen. */
static inline struct page view_page(void)
{
    return (struct page){.width = COLS - 2};
}

#endif
