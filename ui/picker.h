/* A list that narrows as the user types, and in which Tab ticks several. */
#ifndef WW_UI_PICKER_H
#define WW_UI_PICKER_H

#include "ui/draw.h"
#include "ui/scroll.h"

struct choice {
    uint32_t id;
    const char *name; /* borrowed */
    uint64_t number;  /* a tid or an address, which can be typed too; or 0 */
    nanos time;
    bool is_ticked;
    const char *detail; /* what tells it from others of its name; borrowed, or NULL */
};

enum pick {
    PICK_THREAD,
    PICK_PINS,
    PICK_OBJECT,
    PICK_PROGRAM,
};

struct picker {
    const char *noun;
    const char *time_title;
    enum pick pick;
    VEC(struct choice) choices;
    struct label query;
    VEC(struct choice *) matches;
    bool offers_all; /* a first row stands for all the matches */
    bool has_ticked; /* the user has, so the ticks and not the selected row are the answer */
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
/* Once accepted, where one alone can be chosen. */
const struct choice *picker_choice(const struct picker *picker);
/* Leaves it zeroed. */
void picker_free(struct picker *picker);

#endif
