/* A private folder for the stores of a watcher's windows, which nobody keeps.
 *
 * It does not outlast its users, however they die. A small process waits until its maker and all
 * the maker's forked copies have gone, and then removes it. If that process is killed with them,
 * the next recording removes the folder, which it knows for abandoned because nobody has it locked.
 */
#ifndef WW_INGEST_SCRATCH_H
#define WW_INGEST_SCRATCH_H

#include <sys/types.h>

#include "base/error.h"
#include "base/label.h"

struct scratch {
    struct label folder;
    int folder_fd; /* holds the lock; -1 while the folder is missing */
    pid_t remover;
    int remover_pipe; /* it waits for every copy of this to be closed */
};

/* Where temporary files go. */
const char *scratch_parent(void);
/* Call it before opening what must close when we die, since the remover inherits our files. */
bool scratch_make(struct scratch *scratch, struct error *error);
/* Makes the folder again, if a cleaner of old files has removed it. */
bool scratch_restore(struct scratch *scratch, struct error *error);
/* With all that is in it. Only for the process that made it. */
void scratch_remove(struct scratch *scratch);
void scratch_remove_abandoned(void);

#endif
