/* The viewer: all that the rest of the program knows of it. */
#ifndef WW_UI_VIEWER_H
#define WW_UI_VIEWER_H

#include "present/pages/page.h"

struct viewer_start {
    const char *title;
    struct program_choice choice; /* that the analysis was opened with */
    bool at_stall;
    bool mouse;
    /* If this is not NULL, Esc leaves the viewer where there is nothing else to come back from, and
     * sets it. */
    bool *goes_back;
};

/* Runs until the user quits or a signal comes, and leaves the terminal as it was. It may change
 * the analysis's filter and program. */
bool viewer_run(struct analysis *analysis, const struct viewer_start *start, struct error *error);
/* Lets the user choose a row of a table that owns nothing; `chosen` is its count for none. */
bool viewer_browse(const char *folder, const struct table *table, size_t *chosen,
                   struct error *error);
/* The key table, as the help shows it. */
void viewer_add_keys(struct page *page);

#endif
