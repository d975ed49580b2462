/* A live recording: the best sources that we are allowed, read in rounds. Each round's events come
 * in no order but end with a fence, and their stacks are raw.
 *
 * From recorder_start to recorder_close the signals that end a process only end the recording. */
#ifndef WW_RECORD_RECORDER_H
#define WW_RECORD_RECORDER_H

#include "base/error.h"
#include "record/request.h"
#include "symbols/symbols.h"

struct record_end {
    int status;            /* the command's; 0 if there is none, or if time ran out on it */
    int stop_signal;       /* the one that ended the recording, or 0 */
    bool interrupted;      /* by a Ctrl-C that the command, if any, did not survive */
    bool target_ended;     /* the process that was attached to is gone */
    bool suspects_library; /* the command died or failed to load with the preload library in it */
};

struct recorder;

/* The first events go in `out`. Close the result whether or not `error` was filled. */
bool recorder_start(struct recorder **result, const struct record_request *request,
                    struct events *out, struct error *error);
/* Sleeps until a round is due, and appends it. False once the recording should end. */
bool recorder_poll(struct recorder *recorder, struct events *out);
/* Appends the last round, and releases the sources. */
void recorder_stop(struct recorder *recorder, struct events *out);
/* For a recording that begins afresh at `since`: who is alive now, and what they wait in. */
void recorder_snapshot(struct recorder *recorder, nanos since, struct events *out);
/* Waits for the command. */
struct record_end recorder_close(struct recorder *recorder);

/* Holds the names that the events use, and the counters. */
struct trace *recorder_facts(struct recorder *recorder);
struct symbols *recorder_symbols(struct recorder *recorder);
/* Why a source that should have worked is missing; "" if none is. */
struct error recorder_warning(const struct recorder *recorder);
/* Which source is in use and why, as in "tracefs (BPF needs root)"; "" if there was no choice. */
struct label recorder_source(const struct recorder *recorder);
/* From when on a source is holding its events back; NANOS_MAX if none is. */
nanos recorder_held_from(const struct recorder *recorder);
/* When a source that counts requests last found one to have stalled; or 0. */
nanos recorder_stalled_at(const struct recorder *recorder);
nanos recorder_began(const struct recorder *recorder);

#endif
