/* The two screens of `whywait top`: the machine's processes, and one of them live. */
#ifndef WW_UI_TOP_H
#define WW_UI_TOP_H

#include "present/pages/page.h"

enum top_wish {
    TOP_NOTHING,
    TOP_REDRAW,
    TOP_WATCH,
    TOP_BACK,
    TOP_FREEZE,
    TOP_SAVE,
    TOP_QUIT,
};

#define TOP_STALLS_MAX 16

struct top_live {
    const struct analysis *analysis; /* of the last seconds; NULL until there is one */
    struct label title;
    struct label notice;
    bool is_shortened;  /* to a part of the last seconds, because events come so fast */
    nanos stall_length; /* the least that is listed */
    size_t stall_count;
    const char *stalls[TOP_STALLS_MAX]; /* the newest first */
    bool has_list;                      /* to go back to */
};

bool top_open(struct error *error);
void top_close(void);
/* Draws, and then waits for a key for at most `patience`. */
enum top_wish top_show_processes(const struct table *table, const char *notice, size_t *selected,
                                 nanos patience);
void top_draw_live(const struct top_live *live);
enum top_wish top_await_wish(const struct top_live *live, nanos patience);

#endif
