/* A file written under a temporary name, which takes its real one only when it is whole. A draft
 * that is still open when the process exits is removed; after a kill, by the next for that target.
 * There is one at a time. */
#ifndef WW_INGEST_DRAFT_H
#define WW_INGEST_DRAFT_H

#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"

/* Creates an empty file of mode 0600 beside `target`. Returns its name, valid until the end. */
const char *draft_begin(const char *target, struct error *error);
struct draft_terms {
    bool replace; /* `target` may exist */
    uid_t owner;  /* with `group`, -1 to leave it ours */
    gid_t group;
};

#define DRAFT_REPLACING (&(const struct draft_terms){true, (uid_t)-1, (gid_t)-1})

/* The bytes reach the disk before the name does. */
bool draft_publish(const char *target, const struct draft_terms *terms, struct error *error);
/* How many bytes the draft can take and still leave room on its disk for others. */
uint64_t draft_room(void);
/* Does nothing after draft_publish. */
void draft_discard(void);
/* Whether the last draft failed because of its disk, and so might succeed on another. */
void draft_mark_unwritable(void);
bool draft_is_unwritable(void);
/* Moves a file to any disk, by way of a draft. After a failure it is where it was. */
bool draft_move(const char *from, const char *target, const struct draft_terms *terms,
                struct error *error);

#endif
