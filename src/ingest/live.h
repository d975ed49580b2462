/* A running process, watched for the live view. A watcher process records it and saves its last
 * seconds as a store whenever asked, so the screen may be busy or stopped without losing events.
 * The watcher cleans up after itself when its asker goes, however that happens. */
#ifndef WW_INGEST_LIVE_H
#define WW_INGEST_LIVE_H

#include "db/store.h"
#include "ingest/saving.h"

struct live {
    pid_t watcher;
    int channel;
    struct label folder;
    struct label notice; /* the last that went wrong; or "" */
    bool ended;          /* no more windows will come */
};

/* Fails if the process cannot be recorded. Close it only if this succeeds. */
bool live_open(struct live *live, const struct record_request *request, struct error *error);
/* A newer window than the last, which the caller closes; or NULL. It does not wait. */
struct store *live_next(struct live *live);
/* Keeps the window that live_next gave last, under the recording's next free name. The caller frees
 * that; it is NULL after a failure. */
char *live_keep(struct live *live, const struct recording *recording, struct error *error);
void live_close(struct live *live);

#endif
