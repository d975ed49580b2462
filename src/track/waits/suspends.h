/* While the machine is suspended nothing runs, and nobody waits for anything else. Slices pass
 * through here on their way to the store, and one that spans a suspend is split around it. */
#ifndef WW_TRACK_WAITS_SUSPENDS_H
#define WW_TRACK_WAITS_SUSPENDS_H

#include "track/waits/objects.h"

struct suspend {
    nanos start, end;
};

struct suspends {
    struct objects *objects;
    struct slice_sink next;
    nanos began; /* the suspend that is under way; or 0 */
    VEC(struct suspend) past;
    object_id object;
    reason_id reason;
};

/* For EVENT_SUSPEND and EVENT_RESUME. */
void suspends_take(struct suspends *suspends, const struct event *event);
struct slice_sink suspends_sink(struct suspends *suspends);
void suspends_free(struct suspends *suspends);

#endif
