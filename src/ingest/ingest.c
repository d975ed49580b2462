#include "ingest/ingest.h"

#include <string.h>

#include "db/jobs.h"
#include "db/writer.h"
#include "importers/importer.h"
#include "ingest/cache.h"
#include "ingest/reader_process.h"
#include "ingest/replay.h"
#include "ingest/scratch.h"
#include "present/open.h"
#include "present/wording/warnings.h"
#include "track/order/sorter.h"
#include "track/order/switch_stacks.h"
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
           store_check(pipeline->store, pipeline->error) &&
           trace_check_limits(store_trace(pipeline->store), pipeline->error);
}

static bool track_events(struct store *store, struct slice_sink sink, struct job_sink jobs,
                         const struct ingest_source *source, struct error *error)
{
    struct trace *trace = store_trace(store);
    struct tracker *tracker = tracker_new(trace, sink, jobs);
    struct pipeline pipeline = {store, tracker_sink(tracker), error};
    struct switch_stacks stacks = {.trace = trace, .next = {take, &pipeline}};
    const bool done = source->read(source->context, trace, switch_stacks_sink(&stacks), error) &&
                      switch_stacks_finish(&stacks);
    if (done)
        tracker_finish(tracker);
    switch_stacks_free(&stacks);
    tracker_free(tracker);
    return done;
}

static bool read_facts(struct store *store, const struct ingest_source *source, struct error *error)
{
    struct track_writer *writer = writer_open(store, false);
    struct job_writer *jobs = job_writer_open(store);
    const bool done =
        track_events(store, writer_sink(writer), job_writer_sink(jobs), source, error);
    job_writer_close(jobs);
    writer_close(writer);
    return done && warnings_check_usable(store_trace(store), error);
}

bool ingest_finish_store(struct store *store, const struct program_choice *choice,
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
static const char *write_draft(const struct ingest_source *source, const char *target,
                               const struct program_choice *choice, struct error *error)
{
    const char *draft = draft_begin(target, error);
    struct store *store = draft ? store_create(draft, error) : NULL;
    if (store && source->spares_disk)
        store_limit_size(store, draft_room());
    const bool done =
        store && read_facts(store, source, error) && ingest_finish_store(store, choice, error);
    if (!done && (!store || !store_check(store, &(struct error){0})))
        draft_mark_unwritable();
    store_close(store);
    return done ? draft : NULL;
}

struct store *ingest_open_draft(const struct ingest_source *source, const char *target,
                                const struct program_choice *choice, struct error *error)
{
    const char *draft = write_draft(source, target, choice, error);
    return draft ? store_open(draft, error) : NULL;
}

bool ingest_save(const struct ingest_source *source, const char *target,
                 const struct draft_terms *terms, struct error *error)
{
    struct store *store = ingest_open_draft(source, target, &(struct program_choice){0}, error);
    const bool opens = store != NULL;
    store_close(store);
    const bool done = opens && draft_publish(target, terms, error);
    draft_discard();
    return done;
}

struct file {
    const char *path;
    struct input input;
    const struct importer *importer;
};

static bool read_file(void *context, struct trace *trace, struct event_sink sink,
                      struct error *error)
{
    struct file *file = context;
    trace->source = names_intern(&trace->names, basename(shown_name(file->path)));
    if (!file->importer->states_facts)
        return reader_process_read(file->importer, &file->input, trace, sink, error);
    struct sorter *sorter = sorter_new(trace, sink);
    const bool done = file->importer->read(&file->input, trace, sorter_sink(sorter), error) &&
                      sorter_finish(sorter);
    sorter_free(sorter);
    trace->counters[COUNTER_CUT_SHORT] |= file->input.cut;
    return done;
}

/* The trace must be empty at first, so it gets its source's name last. */
static bool read_journal(void *context, struct trace *trace, struct event_sink sink,
                         struct error *error)
{
    struct file *file = context;
    const bool done = replay_input(&file->input, trace, sink, error);
    trace->source = names_intern(&trace->names, basename(shown_name(file->path)));
    return done;
}

/* Chooses how to read a file that is open. */
static bool choose_source(struct file *file, struct ingest_source *source, struct error *error)
{
    if (journal_recognise(&file->input.head)) {
        *source = (struct ingest_source){.read = read_journal, .context = file};
        return true;
    }
    file->importer = importer_for(&file->input, error);
    if (file->importer)
        *source = (struct ingest_source){.read = read_file, .context = file};
    return file->importer != NULL;
}

static const char *import_draft(const char *path, const char *target,
                                const struct program_choice *choice, struct error *error)
{
    struct file file = {.path = path};
    struct ingest_source source;
    const bool is_readable =
        input_open(&file.input, path, error) && choose_source(&file, &source, error);
    const char *draft = is_readable ? write_draft(&source, target, choice, error) : NULL;
    input_close(&file.input);
    return draft;
}

bool ingest_import(const char *path, const char *target, const struct program_choice *choice,
                   struct error *error)
{
    const bool done =
        import_draft(path, target, choice, error) && draft_publish(target, DRAFT_REPLACING, error);
    draft_discard();
    if (!done)
        error_blame(error, shown_name(path));
    return done;
}

/* Imports a trace into a draft of `target`, and opens that. Once open, a store needs no name. */
static struct store *open_draft(const char *path, const char *target,
                                const struct program_choice *choice, struct error *error)
{
    const char *draft = import_draft(path, target, choice, error);
    return draft ? store_open(draft, error) : NULL;
}

static struct store *open_uncached(const char *path, const struct program_choice *choice,
                                   struct error *error)
{
    const struct label scratch = label("%s/whywait.ww", scratch_parent());
    struct store *store = open_draft(path, scratch.text, choice, error);
    if (!store && draft_is_unwritable())
        error_blame(error, label("in %s", scratch_parent()).text);
    draft_discard();
    return store;
}

static struct store *open_cached(const char *path, const char *entry,
                                 const struct program_choice *choice, struct error *warning,
                                 struct error *error)
{
    /* A damaged entry is simply made again. */
    struct store *store = store_recognise(entry) ? store_open(entry, error) : NULL;
    if (!store && (store = open_draft(path, entry, choice, error)))
        draft_publish(entry, DRAFT_REPLACING, &(struct error){0});
    const bool unwritable = !store && draft_is_unwritable();
    draft_discard();
    if (store)
        cache_touch(entry);
    if (!unwritable)
        return store;
    error_format(warning,
                 "the cache in %.*s is full or cannot be written, so the trace is read without it; "
                 "make room there, or set XDG_CACHE_HOME",
                 (int)(basename(entry) - 1 - entry), entry);
    return open_uncached(path, choice, error);
}

struct store *ingest_open(const char *path, const struct program_choice *choice,
                          struct error *warning, struct error *error)
{
    const bool is_store = strcmp(path, "-") != 0 && store_recognise(path);
    char *entry = is_store ? NULL : cache_entry_for(path);
    struct store *store = is_store ? store_open(path, error)
                          : entry  ? open_cached(path, entry, choice, warning, error)
                                   : open_uncached(path, choice, error);
    free(entry);
    if (!store)
        error_blame(error, shown_name(path));
    return store;
}
