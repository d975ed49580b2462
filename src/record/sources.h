/* The table of sources, and each step of a recording as a loop over those that are open. source.h
 * says what the steps are. */
#ifndef WW_RECORD_SOURCES_H
#define WW_RECORD_SOURCES_H

#include "record/source.h"

#define SOURCES_MAX 12

/* A zeroed one has none open. */
struct sources {
    struct open_source {
        const struct source *row;
        void *state;
    } open[SOURCES_MAX]; /* in the table's order, with NULL states for the others */
    struct source_opening openings[SOURCES_MAX];
    bool are_detached;
};

/* Opens those whose `opens_early` is as given, and adds what they give to the trace. */
void sources_open(struct sources *sources, const struct source_context *context, bool early);
/* Why no source gives any of these capabilities. */
struct error sources_explain_lack(const struct sources *sources, uint32_t capabilities);
/* Which source gives the switches and why, as in "tracefs (BPF needs root)"; or "". */
struct label sources_explain_choice(const struct sources *sources);
/* Appends the problems that deserve a warning. */
void sources_add_warnings(const struct sources *sources, struct error *all);
void sources_enter_command(const struct sources *sources, char **argv, struct error *warning);
void sources_list_buffers(const struct sources *sources, struct ids *descriptors);
void sources_start(const struct sources *sources, struct round *first);
nanos sources_sample_due(const struct sources *sources);
/* Has those sample that are due by `time`. */
void sources_sample(const struct sources *sources, nanos time, struct events *out);
void sources_add_processes(const struct sources *sources, const struct ids *pids,
                           struct events *out);
void sources_read(const struct sources *sources, struct round *round);
void sources_restate(const struct sources *sources, nanos since, struct events *out);
void sources_finish(const struct sources *sources, struct events *out);
void sources_stop(const struct sources *sources);
/* It may be called again. */
void sources_detach(struct sources *sources);
void sources_close(struct sources *sources);

#endif
