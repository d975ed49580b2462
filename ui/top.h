/* The frame of the screens of `whywait top`, and the one that shows a service live. */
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
    TOP_WIDEN, /* to watch a further service too, which this one calls */
    TOP_QUIT,
};

#define TOP_STALLS_MAX 16

struct top_live {
    const struct analysis *analysis; /* of the last seconds; NULL until there is one */
    struct label title;
    struct label notice;
    struct label older_requests; /* that the analysis cannot see; or "" */
    bool is_shortened;           /* to a part of the last seconds, because events come so fast */
    nanos stall_length;          /* the least that is listed */
    size_t stall_count;
    const char *stalls[TOP_STALLS_MAX]; /* the newest first */
    bool has_list;                      /* to go back to */
};

/* A list of them ends with one that has no key. */
struct top_hint {
    const char *key, *meaning;
};

bool top_open(struct error *error);
void top_close(void);
/* Returns the row after the last that is left for the screen's body. */
int top_draw_frame(const char *title, const char *notice, const struct top_hint *hints);
bool top_is_quit(int key);
void top_draw_live(const struct top_live *live);
enum top_wish top_await_wish(const struct top_live *live, nanos patience);

#endif
