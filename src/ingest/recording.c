#include "ingest/recording.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ingest/scratch.h"
#include "ingest/unsaved.h"
#include "journal/writer.h"

/* Where a whole recording goes. */
struct output {
    char *path; /* of its store */
    struct unsaved unsaved;
};

/* Recordings that begin together may each find the same name free, and only one gets it. */
static bool open_free_output(struct output *output, const struct recording *recording,
                             struct error *error)
{
    const struct draft_terms terms = recording_terms(recording);
    for (;;) {
        output->path = recording_next_path(recording);
        output->unsaved = unsaved_name(output->path);
        const bool created = unsaved_create(&output->unsaved, &terms, error);
        if (output->unsaved.state != UNSAVED_IN_USE)
            return created;
        unsaved_close(&output->unsaved);
        free(output->path);
    }
}

/* Makes the journal's file, unless that would remove an earlier recording's. Such a one is removed
 * only once this recording has begun. */
static bool open_output(struct output *output, const struct recording *recording,
                        struct error *error)
{
    const struct draft_terms terms = recording_terms(recording);
    if (!recording->path)
        return open_free_output(output, recording, error);
    output->path = mem_strdup(recording->path);
    output->unsaved = unsaved_find(output->path);
    switch (output->unsaved.state) {
    case UNSAVED_IN_USE:
        return FAIL(error, "%s is in use by another recording; name another with -o",
                    output->unsaved.path);
    case UNSAVED_FOREIGN:
        return FAIL(error, "%s exists and is not yours; name another with -o",
                    output->unsaved.path);
    case UNSAVED_ABANDONED:
        return recording->replace ||
               FAIL(error,
                    "%s is a recording that was not saved; open it to recover it, name another, "
                    "or replace it with --force",
                    output->path);
    default:
        return unsaved_create(&output->unsaved, &terms, error);
    }
}

static void close_output(struct output *output)
{
    const struct unsaved *unsaved = &output->unsaved;
    if (unsaved->state == UNSAVED_CREATED && lseek(unsaved->fd, 0, SEEK_END) == 0)
        unsaved_remove(&output->unsaved);
    unsaved_close(&output->unsaved);
    free(output->path);
}

static uint64_t count_births(const struct events *events)
{
    uint64_t count = 0;
    VEC_EACH (event, events)
        count += event->kind == EVENT_FORK;
    return count;
}

static bool write_frame(const struct recording *recording, struct journal_writer *writer,
                        enum cut_short cut)
{
    const bool written = journal_write_frame(writer, cut);
    if (!written && errno != ENOSPC)
        recording->say(label("warning: cannot write the recording: %s", strerror(errno)).text);
    return written;
}

/* Records until the end. False if the disk made it stop sooner. */
static bool write_journal(const struct recording *recording, struct recorder *recorder,
                          struct journal_writer *writer, struct events *events)
{
    bool has_room = true;
    uint64_t births = 0;
    while (has_room && births < THREADS_MAX && recorder_poll(recorder, events)) {
        births += count_births(events);
        journal_add(writer, events);
        events->count = 0;
        if (journal_frame_is_due(writer))
            has_room = write_frame(recording, writer, CUT_UNFINISHED);
    }
    recorder_stop(recorder, events);
    journal_add(writer, events);
    return has_room && write_frame(recording, writer, CUT_NOT);
}

/* After a failure the journal stays, so nothing is lost. */
static bool save(const struct recording *recording, struct journal *journal, struct output *output,
                 struct error *error)
{
    /* Another file may have taken the name while we recorded. */
    struct stat status;
    const bool is_taken = !recording->replace && lstat(output->path, &status) == 0;
    char *path = is_taken ? recording_next_path(recording) : mem_strdup(output->path);
    struct recorded recorded = recorded_in_journal(journal);
    struct error failure;
    const bool done = recording_save(recording, &recorded, path, &failure);
    if (done) {
        unsaved_remove(&output->unsaved);
        recording->saved(path, NULL);
    } else {
        error_format(error, "%s; the recording is kept in %s, and is saved when %s is next opened",
                     failure.text, output->unsaved.path, output->path);
    }
    free(path);
    return done;
}

static bool keep_all(const struct recording *recording, struct recorder *recorder,
                     struct output *output, struct events *events, struct error *error)
{
    const struct draft_terms terms = recording_terms(recording);
    if (output->unsaved.state != UNSAVED_CREATED &&
        !unsaved_create(&output->unsaved, &terms, error))
        return false;
    struct journal journal = {output->unsaved.fd, .facts = recording_facts(recorder)};
    struct journal_writer writer;
    journal_writer_open(&writer, journal.fd, journal.facts, PART_LEVEL_QUICK);
    if (!write_journal(recording, recorder, &writer, events))
        journal_write_cut(&writer, CUT_BY_FAULT);
    journal.end = writer.size;
    journal_writer_close(&writer);
    if (journal.end == 0)
        return FAIL(error, "no room on the disk for a recording; choose another place with -o");
    return save(recording, &journal, output, error);
}

bool recording_check_output(const struct recording *recording, struct error *error)
{
    struct output output;
    const bool can_write = open_output(&output, recording, error);
    close_output(&output);
    return can_write;
}

bool recording_begin(const struct recording *recording, struct recorder **recorder,
                     struct events *events, struct error *error)
{
    const struct record_request *request = &recording->request;
    if (!recorder_start(recorder, request, events, error))
        return false;
    struct error warning = recorder_warning(*recorder);
    if (*warning.text) {
        error_blame(&warning, "warning");
        recording->say(warning.text);
    }
    if (*recorder_source(*recorder).text && (!request->command || request->whole_machine))
        recording->say(label("source: %.300s", recorder_source(*recorder).text).text);
    if (!request->command && request->duration)
        recording->say(label("recording for %s", nanos_span(request->duration).text).text);
    else if (!request->command)
        recording->say("recording; Ctrl-C stops");
    return true;
}

bool recording_run(const struct recording *recording, struct record_end *end, struct error *error)
{
    struct output output;
    *end = (struct record_end){0};
    if (!open_output(&output, recording, error)) {
        close_output(&output);
        return false;
    }
    scratch_remove_abandoned();
    struct recorder *recorder = NULL;
    struct events events = {0};
    const bool done = recording_begin(recording, &recorder, &events, error) &&
                      keep_all(recording, recorder, &output, &events, error);
    VEC_FREE(&events);
    close_output(&output);
    *end = recorder_close(recorder);
    return done;
}
