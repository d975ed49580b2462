#include "ingest/ingest.h"

#include <string.h>

#include "analysis/warnings.h"
#include "importers/importer.h"
#include "ingest/cache.h"
#include "ingest/draft.h"
#include "track/sorter.h"
#include "track/tracker.h"

struct pipeline {
    struct store *store;
    struct event_sink tracker;
    struct error *error;
};

/* Stops the reading as soon as the store cannot be written. */
static bool take(void *receiver, const struct event *events, size_t count)
{
    const struct pipeline *pipeline = receiver;
    return pipeline->tracker.take(pipeline->tracker.receiver, events, count) &&
           store_check(pipeline->store, pipeline->error);
}

static bool read_facts(struct store *store, const struct importer *importer, struct input *input,
                       struct error *error)
{
    struct trace *trace = store_trace(store);
    struct tracker *tracker = tracker_new(trace, store_sink(store));
    struct pipeline pipeline = {store, tracker_sink(tracker), error};
    struct sorter *sorter = sorter_new(trace, (struct event_sink){take, &pipeline});
    const bool done =
        importer->read(input, trace, sorter_sink(sorter), error) && sorter_finish(sorter);
    sorter_free(sorter);
    if (done)
        tracker_finish(tracker);
    tracker_free(tracker);
    return done && warnings_check_usable(trace, error);
}

static bool finish_store(struct store *store, const struct program_choice *choice,
                         struct error *error)
{
    struct analysis analysis;
    store_save_trace(store);
    const bool done = analysis_open(&analysis, store, choice, error);
    analysis_close(&analysis);
    return done && store_commit(store, error);
}

static const char *shown_name(const char *path)
{
    return strcmp(path, "-") == 0 ? "standard input" : path;
}

/* Returns the name of a whole store that is still a draft of `target`. */
static const char *import_draft(const char *path, const char *target,
                                const struct program_choice *choice, struct error *error)
{
    struct input input;
    const struct importer *importer =
        input_open(&input, path, error) ? importer_for(&input, error) : NULL;
    const char *draft = importer ? draft_begin(target, error) : NULL;
    struct store *store = draft ? store_create(draft, error) : NULL;
    if (store) {
        struct trace *trace = store_trace(store);
        trace->source = names_intern(&trace->names, basename(shown_name(path)));
    }
    const bool done =
        store && read_facts(store, importer, &input, error) && finish_store(store, choice, error);
    store_close(store);
    input_close(&input);
    return done ? draft : NULL;
}

bool ingest_import(const char *path, const char *target, const struct program_choice *choice,
                   struct error *error)
{
    const bool done = import_draft(path, target, choice, error) && draft_publish(target, error);
    draft_discard();
    if (!done)
        error_blame(error, shown_name(path));
    return done;
}

static struct store *open_raw(const char *path, const struct program_choice *choice,
                              struct error *error)
{
    char *entry = cache_entry_for(path);
    /* A damaged entry is simply made again. */
    struct store *store = entry && store_recognise(entry) ? store_open(entry, error) : NULL;
    if (!store) {
        const char *folder = getenv("TMPDIR");
        const struct label scratch = label("%s/whywait.ww", folder && *folder ? folder : "/tmp");
        const char *draft = import_draft(path, entry ? entry : scratch.text, choice, error);
        /* Once open, a store needs no name. */
        store = draft ? store_open(draft, error) : NULL;
        if (store && entry)
            draft_publish(entry, &(struct error){0});
        draft_discard();
    }
    if (store && entry)
        cache_touch(entry);
    free(entry);
    return store;
}

struct store *ingest_open(const char *path, const struct program_choice *choice,
                          struct error *error)
{
    struct store *store = strcmp(path, "-") != 0 && store_recognise(path)
                              ? store_open(path, error)
                              : open_raw(path, choice, error);
    if (!store)
        error_blame(error, shown_name(path));
    return store;
}
