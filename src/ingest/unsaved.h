/* The file that holds a recording's journal until its store is whole. For the store X.ww it is
 * X.ww.unsaved. Whoever writes or saves one holds a lock on it, which ends with that process. So a
 * file that nobody has locked was abandoned, and can be recovered. */
#ifndef WW_INGEST_UNSAVED_H
#define WW_INGEST_UNSAVED_H

#include "ingest/draft.h"

#define UNSAVED_SUFFIX ".unsaved"

enum unsaved_state {
    UNSAVED_NONE,      /* there is no such file, or nothing in it */
    UNSAVED_IN_USE,    /* by another process, or else we cannot tell */
    UNSAVED_FOREIGN,   /* it is another user's, or no plain file */
    UNSAVED_ABANDONED, /* it is now open and locked by us */
    UNSAVED_CREATED,   /* likewise, and we made it */
};

struct unsaved {
    enum unsaved_state state;
    char *path;
    int fd; /* -1 unless the file is ours */
};

/* Only names the store's journal. Always close the result. */
struct unsaved unsaved_name(const char *store);
/* Also looks for it, and takes it if it was abandoned. */
struct unsaved unsaved_find(const char *store);
/* Makes an empty one, in place of one that we have taken. If it fails because any other is there,
 * the state becomes UNSAVED_IN_USE. */
bool unsaved_create(struct unsaved *unsaved, const struct draft_terms *terms, struct error *error);
/* Only for a file that is ours. */
void unsaved_remove(struct unsaved *unsaved);
void unsaved_close(struct unsaved *unsaved);
/* Whether there is a file of that store's, whatever its state. */
bool unsaved_exists(const char *store);
/* The store that a file of this name is the journal of, which the caller frees; or NULL. */
char *unsaved_store_of(const char *path);

#endif
