/* The command lines that processes had over time. A server may rewrite its own to say what it is
 * doing, as in "idle in transaction". The recorder looks a few times a second. */
#ifndef WW_MODEL_TITLES_H
#define WW_MODEL_TITLES_H

#include "base/map.h"
#include "base/mem.h"
#include "base/nanos.h"
#include "model/ids.h"

/* A process had this title each time that it was looked at, from `first_seen` to `last_seen`. */
struct title {
    nanos first_seen, last_seen;
    process_id process;
    name_id text;
};

/* A zeroed list is empty. */
struct titles {
    VEC(struct title) all;
    struct map latest; /* from a process to 1 + the place of its last title, while they are noted */
};

/* Call it in order of time. When the list is full, the titles that lasted least make room. */
void titles_note(struct titles *titles, process_id process, nanos time, name_id text);
/* The one that was seen nearest to that time; 0 if the process has none. */
name_id titles_find(const struct titles *titles, process_id process, nanos time);
void titles_free(struct titles *titles);

#endif
