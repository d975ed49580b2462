/* A view is one file and one of these. */
#ifndef WW_UI_VIEW_H
#define WW_UI_VIEW_H

#include "ui/draw.h"
#include "ui/scene.h"

struct view {
    const char *name;
    void (*draw)(struct scene *scene, struct area area);
    /* Gets the actions that the viewer itself does not take. */
    void (*act)(struct scene *scene, enum action action);
    const enum action *hints;
};

extern const struct view SUMMARY_VIEW, TIMELINE_VIEW, THREADS_VIEW, OBJECTS_VIEW, STALLS_VIEW,
    TRANSITIONS_VIEW, HELP_VIEW;

/* For views that are a table or a page, in list.c. They use the current view's scroll. */
extern const enum action LIST_HINTS[];
/* `note` goes under the table and says how to read it. */
void list_draw(struct scene *scene, struct area area, struct table table, const char *note);
void list_act(struct scene *scene, struct table table, enum action action);
/* These free the page. Only lines that lead somewhere are selected. */
void pager_draw(struct scene *scene, struct area area, struct page page);
void pager_act(struct scene *scene, struct page page, enum action action);

/* An empty page as wide as the screen. */
static inline struct page view_page(void)
{
    return (struct page){.width = COLS - 2};
}

#endif
