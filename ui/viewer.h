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

/* A folder's traces. It lasts from one showing to the next. */
struct viewer_folder {
    const char *name;
    struct table table; /* it owns nothing; its last column goes on a line of its own */
    /* Fills in more of a row, and is cancelled by any key. False if there is no more. */
    bool (*complete)(void *context, size_t row);
    void *context;
    size_t selected;
    struct label message; /* shown until the first key */
};

/* Lets the user choose a trace, and sets `is_chosen` unless they quit. */
bool viewer_browse(struct viewer_folder *folder, bool *is_chosen, struct error *error);
/* Shows the first run beside each of the others, and lets the user explore any of them. */
bool viewer_compare(char *const *titles, struct analysis *analyses, size_t runs,
                    struct error *error);
/* Whether there is a terminal that the viewer can use. */
bool viewer_has_terminal(void);
/* The key table, as the help shows it. */
void viewer_add_keys(struct page *page);

#endif
