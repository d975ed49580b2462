/* One import from end to end: read, track, write, summarise, rename. */
#ifndef WW_INGEST_INGEST_H
#define WW_INGEST_INGEST_H

#include "explain/analysis.h"
#include "ingest/draft.h"
#include "model/event.h"

struct ingest_source {
    /* Sends events to `sink` in order of time, and is otherwise as the `read` of a struct importer.
     */
    bool (*read)(void *context, struct trace *trace, struct event_sink sink, struct error *error);
    void *context;
    bool spares_disk; /* its program may still run, so its store must not fill the disk */
};

/* Makes a store of any events, and checks that it opens. After a failure `target` is as it was. */
bool ingest_save(const struct ingest_source *source, const char *target,
                 const struct draft_terms *terms, struct error *error);
/* The same, but the store is opened and left as the current draft, to be published or discarded. */
struct store *ingest_open_draft(const struct ingest_source *source, const char *target,
                                const struct program_choice *choice, struct error *error);

/* Saves a new store's trace, derives the results for the chosen program, and commits it. */
bool ingest_finish_store(struct store *store, const struct program_choice *choice,
                         struct error *error);

/* Imports the trace at `path` ("-" is stdin) into a store at `target`, with the results for the
 * chosen program. After a failure `target` is as it was. */
bool ingest_import(const char *path, const char *target, const struct program_choice *choice,
                   struct error *error);
/* Opens a store, or a raw trace by way of the cache. If the cache fails, `warning` says so. */
struct store *ingest_open(const char *path, const struct program_choice *choice,
                          struct error *warning, struct error *error);

#endif
