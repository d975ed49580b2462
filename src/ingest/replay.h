/* Turns a recorder's rounds into events for the tracker: in order of time, with their stacks named.
 * The rounds come from a journal, or from its tail in memory. */
#ifndef WW_INGEST_REPLAY_H
#define WW_INGEST_REPLAY_H

#include "importers/importer.h"
#include "journal/reader.h"

struct recorded {
    struct recorded_facts facts;
    /* Sends the rounds as they came, under the same contract as an importer's `read`. */
    bool (*send_rounds)(void *context, struct trace *trace, struct event_sink sink,
                        struct error *error);
    void *context;
};

/* The journal must outlive the result. */
struct recorded recorded_in_journal(struct journal *journal);
/* Gives an empty trace the names, the frames and the counters that the rounds rest on. */
void replay_begin_trace(struct recorded_facts facts, struct trace *trace);
/* The `read` of an ingest_source whose context is a struct recorded. */
bool replay_read(void *recorded, struct trace *trace, struct event_sink sink, struct error *error);

/* A journal whose recorder has gone, with the facts that were read from it. It must not be moved.
 */
struct loaded_journal {
    struct journal journal;
    struct trace trace;
    struct symbols symbols;
};

/* `fd` stays the caller's. Free the result whether or not this succeeds. */
bool loaded_journal_read(struct loaded_journal *loaded, int fd, struct error *error);
void loaded_journal_free(struct loaded_journal *loaded);
/* Does for a journal what an importer's `read` does, and sends the events in order of time. */
bool replay_input(struct input *input, struct trace *trace, struct event_sink sink,
                  struct error *error);

#endif
