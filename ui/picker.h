/* A list that narrows as the user types. */
#ifndef WW_UI_PICKER_H
#define WW_UI_PICKER_H

#include "ui/draw.h"
#include "ui/scroll.h"

struct choice {
    uint32_t id;
    const char *name; /* borrowed */
    uint64_t number;  /* a tid or an address, which can be typed too; or 0 */
    nanos time;
};

struct picker {
    const char *noun;
    const char *time_title;
    bool of_objects;
    VEC(struct choice) choices;
    struct buffer query;
    VEC(const struct choice *) matches;
    bool offers_all; /* a first row stands for all the matches */
    struct scroll scroll;
};

enum picking {
    PICKING_GOES_ON,
    PICKING_ACCEPTED,
    PICKING_CANCELLED,
};

/* Call once `choices` is filled. */
void picker_start(struct picker *picker);
void picker_draw(struct picker *picker, struct area area);
enum picking picker_key(struct picker *picker, int key);
/* Once accepted: marks the chosen ids in `set`, and returns what to call them. */
struct label picker_result(const struct picker *picker, bool *set);
/* Leaves it zeroed. */
void picker_free(struct picker *picker);

#endif
