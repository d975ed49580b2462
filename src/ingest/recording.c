#include "ingest/recording.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "ingest/flight.h"
#include "ingest/spool.h"

static bool read_spool(void *spool, struct event_sink sink, struct error *error)
{
    return spool_read(spool, sink, error);
}

/* Returns the path of a whole store in a temporary folder, or NULL. The caller frees it. */
static char *save_elsewhere(const struct recording *recording, struct recorder *recorder,
                            struct spool *spool)
{
    const char *const folders[] = {getenv("TMPDIR"), "/tmp", "/var/tmp", "/dev/shm"};
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        if (!folders[i] || !*folders[i] || !spool_leaves_room(spool, folders[i]))
            continue;
        struct buffer stem = {0};
        buffer_printf(&stem, "%s/%s", folders[i], basename(recording->stem));
        struct recording moved = *recording;
        moved.stem = stem.items;
        moved.path = NULL;
        moved.replace = false;
        char *path = recording_next_path(&moved);
        const bool done =
            recording_save(&moved, recorder, path, read_spool, spool, &(struct error){0});
        VEC_FREE(&stem);
        if (done)
            return path;
        free(path);
    }
    return NULL;
}

/* Brings a store from its temporary folder, now that the spool's space is free. */
static void bring_back(const struct recording *recording, const char *from, const char *path)
{
    struct error error;
    const struct draft_terms terms = recording_terms(recording);
    const bool moved = draft_move(from, path, &terms, &error);
    if (!moved)
        recording->say(label("warning: %.200s; the recording is kept elsewhere", error.text).text);
    recording->saved(moved ? path : from, NULL);
}

/* While its own disk is short of room, the store is made on another, so that a failure loses
 * nothing. Only as a last resort does it take the spool's place as that is read. */
static bool save(const struct recording *recording, struct recorder *recorder, struct spool *spool,
                 const char *path, struct error *error)
{
    if (spool_leaves_room(spool, NULL)) {
        if (recording_save(recording, recorder, path, read_spool, spool, error)) {
            recording->saved(path, NULL);
            return true;
        }
        if (!draft_is_unwritable())
            return false;
    }
    char *elsewhere = save_elsewhere(recording, recorder, spool);
    if (elsewhere) {
        spool_close(spool);
        bring_back(recording, elsewhere, path);
        free(elsewhere);
        return true;
    }
    spool->consumed = true;
    const bool done = recording_save(recording, recorder, path, read_spool, spool, error);
    if (done)
        recording->saved(path, NULL);
    return done;
}

static uint64_t count_births(const struct events *events)
{
    uint64_t count = 0;
    VEC_EACH (event, events)
        count += event->kind == EVENT_FORK;
    return count;
}

static bool keep_round(const struct recording *recording, struct spool *spool,
                       struct events *events)
{
    const bool kept = spool_add(spool, events);
    if (!kept && errno != ENOSPC)
        recording->say(label("warning: cannot write the recording: %s", strerror(errno)).text);
    events->count = 0;
    return kept;
}

static bool keep_all(const struct recording *recording, struct recorder *recorder,
                     struct spool *spool, struct events *events, struct error *error)
{
    bool room = true;
    for (uint64_t births = 0; room && births < THREADS_MAX && recorder_poll(recorder, events);) {
        births += count_births(events);
        room = keep_round(recording, spool, events);
    }
    recorder_stop(recorder, events);
    room = room && keep_round(recording, spool, events);
    recorder_facts(recorder)->counters[COUNTER_CUT_SHORT] = room ? CUT_NOT : CUT_BY_FAULT;
    if (!room && !spool->size)
        return FAIL(error, "no room on the disk for a recording; choose another place with -o");

    char *path = recording->replace ? mem_strdup(recording->path) : recording_next_path(recording);
    const bool done = save(recording, recorder, spool, path, error);
    free(path);
    return done;
}

bool recording_run(const struct recording *recording, struct record_end *end, struct error *error)
{
    struct spool spool;
    *end = (struct record_end){0};
    if (!spool_open(&spool, recording->stem, error))
        return false;
    struct recorder *recorder = NULL;
    struct events events = {0};
    bool done = recorder_start(&recorder, &recording->request, &events, error);
    if (done && *recorder_warning(recorder))
        recording->say(label("warning: %.300s", recorder_warning(recorder)).text);
    if (done && !recording->request.command)
        recording->say(
            recording->request.duration
                ? label("recording for %s", nanos_span(recording->request.duration).text).text
                : "recording; Ctrl-C stops");
    done = done && (recording->stall ? flight_record(recording, recorder, &events, error)
                                     : keep_all(recording, recorder, &spool, &events, error));
    VEC_FREE(&events);
    spool_close(&spool);
    *end = recorder_close(recorder);
    return done;
}
