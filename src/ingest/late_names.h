/* Gives names to what a store knows only by a build id and an address. */
#ifndef WW_INGEST_LATE_NAMES_H
#define WW_INGEST_LATE_NAMES_H

#include "db/store.h"
#include "symbols/builds.h"

struct late_names {
    struct store *store;  /* borrowed */
    struct builds builds; /* those that lack the most names first */
    struct stacks stacks; /* with the new names */
    stack_id *new_ids;    /* by the store's own */
};

void late_names_begin(struct late_names *late, struct store *store);
/* Looks the addresses up in the files that were found for the builds. Returns how many got names.
 */
size_t late_names_look_up(struct late_names *late);
/* Writes the store anew, with those names, to a file that is empty. The old one can then only be
 * closed. */
bool late_names_write(struct late_names *late, const char *path, struct error *error);
void late_names_free(struct late_names *late);

#endif
