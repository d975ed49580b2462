/* A running process, watched for the live view. A watcher process records it, and has workers save
 * its last seconds as a store and look for stalls there. So the screen may be busy or stopped
 * without losing any. The watcher cleans up after itself when its asker goes, however that happens.
 */
#ifndef WW_WATCH_LIVE_H
#define WW_WATCH_LIVE_H

#include "db/store.h"
#include "explain/program/program.h"
#include "ingest/saving.h"
#include "watch/live_state.h"

/* It lists the stalls that `recording` asks for. Fails if the process cannot be recorded. Close it
 * only if this succeeds. */
bool live_open(struct live *live, const struct recording *recording,
               const struct program_choice *choice, struct error *error);
/* A newer window than the last, which the caller closes; or NULL. It does not wait. */
struct store *live_next(struct live *live);
/* The same, but it waits for a window that is not shortened. */
struct store *live_next_whole(struct live *live);
/* Keeps the window that was given last, under the recording's next free name. The caller frees
 * that; it is NULL after a failure. */
char *live_keep(struct live *live, const struct recording *recording, struct error *error);
void live_close(struct live *live);

#endif
