/* Opens what a user names. If that is the output of a recorder that died, or that could not save,
 * the recording is first saved from its journal. */
#ifndef WW_INGEST_RECOVERY_H
#define WW_INGEST_RECOVERY_H

#include "ingest/ingest.h"

/* Returns the name of the file to open for `path`, which the caller frees. That is `path` itself,
 * unless its store cannot be written by us and its journal must do. `note` says what was recovered,
 * or left alone. It fails only if there is a journal and nothing that could be opened. */
char *recovery_run(const char *path, struct error *note, struct error *error);

#endif
