/* The first screen of `whywait top`: the machine's services above its processes. One selection goes
 * through both lists. */
#ifndef WW_UI_TOP_LIST_H
#define WW_UI_TOP_LIST_H

#include "ui/top.h"

struct top_list {
    struct table services, processes;
    struct label services_heading, notice;
    struct label source; /* which counts the requests, and why; or "" */
    bool is_measuring;   /* there are no processes' figures yet */
    /* The screen keeps these. Zero them at first. */
    size_t selected; /* the processes follow the services */
    size_t first_service, first_process;
    struct label search;
    bool is_typing;
};

/* Draws, and then waits for a key for at most `patience`. TOP_REDRAW says that the search changed.
 */
enum top_wish top_list_show(struct top_list *list, nanos patience);

#endif
