/* Wakers for a recording that sees no wake-ups. The kernel wakes sleepers in the order that they
 * came, so each release is given to the longest sleeper; whoever next runs settles the matter. */
#ifndef WW_TRACK_WAITS_RELEASES_H
#define WW_TRACK_WAITS_RELEASES_H

#include "track/waits/waits.h"

struct releases {
    struct waits *waits;
    VEC(struct queue) queues;
    struct map by_address;
};

void releases_note(struct releases *releases, struct task *task, const struct event *event);
/* Call before waits_begin. */
void releases_before_sleep(struct releases *releases, struct task *task);
/* Ends the open wait of a task that runs at `now` with no wake-up seen. */
void releases_end_wait(struct releases *releases, struct task *task, nanos now);
void releases_free(struct releases *releases);

#endif
