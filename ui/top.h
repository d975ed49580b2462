/* The two screens of `whywait top`: the machine's processes, and one of them live. */
#ifndef WW_UI_TOP_H
#define WW_UI_TOP_H

#include "analysis/wording/page.h"

enum top_wish {
    TOP_NOTHING,
    TOP_WATCH,
    TOP_BACK,
    TOP_FREEZE,
    TOP_SAVE,
    TOP_QUIT,
};

#define TOP_STALLS_MAX 8

struct top_live {
    const struct analysis *analysis; /* of the last seconds; NULL until there is one */
    struct label title;
    struct label notice;
    size_t stall_count;
    struct label stalls[TOP_STALLS_MAX]; /* the newest first */
    bool has_list;                       /* to go back to */
};

bool top_open(struct error *error);
void top_close(void);
/* These draw, and then wait for a key for at most `patience`. */
enum top_wish top_show_processes(const struct table *table, const char *notice, size_t *selected,
                                 nanos patience);
enum top_wish top_show_live(const struct top_live *live, bool changed, nanos patience);

#endif
