/* The loop of both `top` and the flight recorder. It keeps a recorder's last seconds in a ring, and
 * every so often has a worker put a window of them through the analysis, and look for stalls there.
 * What is done with a window is up to the loop's client. */
#ifndef WW_WATCH_WINDOW_LOOP_H
#define WW_WATCH_WINDOW_LOOP_H

#include "ingest/scratch.h"
#include "watch/ring.h"
#include "watch/trigger.h"

struct window_terms {
    nanos period;    /* between windows; twice this while the program is busy */
    nanos lead_up;   /* a window holds this much of the time before a stall */
    nanos follow_up; /* a stall stays open for this long after its end */
    nanos patience;  /* and for no longer than this, after it has become a stall */
    /* A window also holds this much of the last time, stall or not; or only the last few events,
     * while the program is busy. If it is 0, a window in which no stall can be is not analysed. */
    nanos shown;
};

struct window {
    struct ring_window events;
    struct analysis *analysis; /* its store is the current draft, which the client may publish */
    struct trigger trigger;    /* the stalls that are new, or were open in the window before */
    bool is_open;              /* those will be in the next window again */
    bool is_shortened;         /* it holds less than `shown` */
};

enum window_wish {
    WISH_USUAL, /* a window, whenever one is due */
    WISH_WHOLE, /* one at once, which is not shortened */
    WISH_STOP,
};

struct window_client {
    struct window_terms terms;
    void *context;
    /* After each round. If it is NULL, the usual is wished. */
    enum window_wish (*wish)(void *context);
    /* Just before a worker starts. `unseen` is how much the ring had to drop before it was judged.
     */
    void (*begin)(void *context, nanos unseen);
    /* In the worker, unless the window is passed over or cannot be analysed. */
    bool (*take)(void *context, const struct window *window, struct error *error);
    /* Once the worker has gone. `failure` is NULL if all went well. */
    void (*end)(void *context, const struct error *failure);
    /* Whether the last moments are judged too, once the recording has ended. */
    bool wants_last_window;
    const struct program_choice *choice;
};

/* Begins with `events`, runs until the recording ends, and stops the recorder. The stalls to look
 * for are those that `recording` asks for. */
void window_loop_run(const struct window_client *client, const struct recording *recording,
                     struct recorder *recorder, struct scratch *scratch, struct events *events);

#endif
