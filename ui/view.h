/* A view is one constant `struct view_type` and a row in view_list.h. It shows a table, a page, or
 * what it draws for itself. Scrolling, sorting and searching the first two are written once.
 *
 * A view with a tab is opened when it is first shown, and stays open. One without is opened on a
 * subject, and closed when the user comes back from it. */
#ifndef WW_UI_VIEW_H
#define WW_UI_VIEW_H

#include "ui/charts/axis.h"
#include "ui/pager.h"
#include "ui/table_pane.h"

struct navigation;
struct view;

/* One of the things that `v` goes through. */
struct variant {
    const char *topic; /* of a table */
    const char *title; /* of one that the view draws for itself */
};

#define VARIANTS(...) ((const struct variant[]){__VA_ARGS__, {0}})
#define TOPIC(name)                                                                                \
    {                                                                                              \
        name, NULL                                                                                 \
    }
#define DRAWN(title)                                                                               \
    {                                                                                              \
        NULL, title                                                                                \
    }
#define HINTS(...) ((const enum action[]){__VA_ARGS__, ACTION_NONE})

/* Any function may be NULL. */
struct view_type {
    const char *name;
    /* For a name that depends on the trace. */
    const char *(*name_for)(const struct analysis *analysis);
    /* Where it is not, the tab is hidden until its key is pressed. */
    bool (*is_worth_offering)(const struct analysis *analysis);
    const struct variant *variants;
    const enum action *hints; /* for all but its tables */
    size_t state_size;

    void (*open)(struct view *view);
    /* Drops what it has derived, since the filter has changed or the work was cancelled. */
    void (*refresh)(struct view *view);
    /* Frees what refresh, which has just been called, leaves. */
    void (*close)(struct view *view);
    /* Catches up with what happened in other views. It comes before any of those below. */
    void (*update)(struct view *view);

    /* On a large trace, a view may first show an estimate, or leave out what is slow. Once the keys
     * pause, it gets to finish that. If it is cancelled then, it must stay as it was. */
    bool (*is_provisional)(const struct view *view);
    void (*finish)(struct view *view);

    /* Makes it a page. */
    page_filler *fill;
    /* Draws what stands above a table, and returns what is left of the area. */
    struct area (*draw_above)(struct view *view, struct area area);

    /* The rest are never called while it shows a table. */
    void (*draw)(struct view *view, struct area area);
    /* Gets an action first. False leaves it to the viewer. */
    bool (*act)(struct view *view, enum action action);
    /* What the selection is about. */
    struct link (*selected)(struct view *view);
    /* Selects the next match of the query. False if there is none. */
    bool (*find)(struct view *view, bool forward);
    void (*click)(struct view *view, int y, int x);
    /* Adds what `y` copies. False leaves that to the details of the selection. */
    bool (*explain)(struct view *view, struct page *page);
    bool has_axis;    /* it draws along `axis` */
    bool has_changes; /* `.` steps through them */
};

/* What the user chose last, in whichever view. Each view catches up with it when it is shown. */
struct selection {
    struct link link;
    uint32_t changes; /* 0 until there is one */
};

struct view {
    const struct view_type *type;
    struct navigation *nav;
    struct analysis *analysis;
    const struct label *query; /* of the last search */
    struct selection *selection;
    struct link about; /* its subject, or EVERYTHING */
    size_t variant;
    uint32_t selection_seen; /* its `changes` when the view last caught up with it */
    bool has_moved;          /* the user has chosen something here since then */
    struct scroll scroll;
    struct axis axis; /* as last drawn */
    struct table_pane table;
    struct pager pager;
    void *state; /* its own, which begins zeroed */
};

/* `start` has the members up to `about`. */
struct view *view_open(struct view start);
void view_refresh(struct view *view);
/* Drops only the text that it has made. */
void view_reword(struct view *view);
/* Takes NULL too. */
void view_close(struct view *view);

/* Whether the trace is so large that reading it all would keep a first screen waiting. */
bool view_is_slow(const struct view *view);
/* As pager_load with the view's own pager. The page is hurried if the view is slow and can finish.
 */
const struct page *view_load_page(struct view *view, page_filler *fill, struct link about);
bool view_page_is_provisional(const struct view *view);
bool view_needs_finishing(const struct view *view);

void view_draw(struct view *view, struct area area);
bool view_act(struct view *view, enum action action);
struct link view_selected(struct view *view);
/* Makes the view's selection that of all views. False if the user has chosen nothing in it. */
bool view_share_selection(struct view *view);
/* Selects the pane's row that is most like what the user chose elsewhere, if that is news. */
void view_follow_selection(struct view *view, const struct table_pane *pane);
bool view_find(struct view *view, bool forward);
void view_click(struct view *view, int y, int x);
/* Adds the selection's explanation to a page. */
void view_explain(struct view *view, struct page *page);
const enum action *view_hints(const struct view *view);
bool view_shows_table(const struct view *view);
bool view_has_axis(const struct view *view);

#endif
