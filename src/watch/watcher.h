/* The process that records for the live view, and what it and the view say to each other. */
#ifndef WW_WATCH_WATCHER_H
#define WW_WATCH_WATCHER_H

#include "explain/program/program.h"
#include "ingest/saving.h"
#include "watch/live_state.h"

/* The view sends one of these, and then nothing until it is answered, unless it is the greater. */
enum __attribute__((packed)) watcher_request {
    REQUEST_NOTHING,
    REQUEST_WINDOW,
    REQUEST_WHOLE_WINDOW,
};

struct watcher_message {
    enum {
        MESSAGE_BEGAN,
        MESSAGE_STALL,
        MESSAGE_WINDOW, /* it is at watcher_window_path */
        MESSAGE_NO_WINDOW,
        MESSAGE_ENDED
    } kind;
    enum watcher_request answers;
    bool is_shortened;
    struct live_stall stall;
    struct error reason;
};

struct label watcher_window_path(const struct live *live);
/* For the forked process. It exits when the other end of `live->channel` is
 * closed. */
_Noreturn void watcher_run(struct live *live, const struct recording *recording,
                           const struct program_choice *choice);

#endif
