/* A table on the screen, in the order that the user chose, above the details of its selected row.
 */
#ifndef WW_UI_TABLE_PANE_H
#define WW_UI_TABLE_PANE_H

#include "ui/pager.h"

/* In a larger trace, what reads whole tracks waits until it is asked for. */
#define TABLE_PANE_QUICK_EVENTS 300000

/* The table is kept between drawings, since making it may read the whole trace. */
struct table_pane {
    const struct analysis *analysis;
    const struct topic *topic; /* NULL while there is no table */
    struct table table;
    size_t *order; /* NULL for the table's own */
    size_t column; /* 1 + the one that it is sorted by, or 0 */
    bool reversed;
    struct pager preview;
};

extern const enum action TABLE_PANE_HINTS[];

/* Makes the table, unless the pane has one. The functions after the next need it. */
void table_pane_load(struct table_pane *pane, const struct analysis *analysis,
                     const struct topic *topic, struct link about, struct scroll *scroll);
void table_pane_forget(struct table_pane *pane);

void table_pane_draw(struct table_pane *pane, struct scroll *scroll, struct area area);
/* Only the titles, on the row above `scroll->y`, and the rows in sight. */
void table_pane_draw_rows(const struct table_pane *pane, const struct scroll *scroll);
bool table_pane_act(struct table_pane *pane, struct scroll *scroll, enum action action);
struct link table_pane_selected(const struct table_pane *pane, const struct scroll *scroll);
/* Selects the row that is most like the link, if any is more so than the selected one. */
void table_pane_select(const struct table_pane *pane, struct scroll *scroll, struct link link);
bool table_pane_find(const struct table_pane *pane, struct scroll *scroll, const char *query,
                     bool forward);

#endif
