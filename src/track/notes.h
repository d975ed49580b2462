/* Events that tell something about a thread without saying that it runs or stops. */
#ifndef WW_TRACK_NOTES_H
#define WW_TRACK_NOTES_H

#include "track/releases.h"
#include "track/spans.h"

struct notes {
    struct waits *waits;
    struct clues *clues;
    struct releases releases;
    struct spans spans;
};

void notes_init(struct notes *notes, struct waits *waits, struct clues *clues);
/* Takes the kinds from EVENT_SAMPLE on. */
void notes_take(struct notes *notes, const struct event *event);
void notes_free(struct notes *notes);

#endif
