#include "ingest/recording.h"

#include "ingest/flight.h"
#include "ingest/spool.h"

static bool read_spool(void *spool, struct event_sink sink, struct error *error)
{
    return spool_read(spool, sink, error);
}

static bool keep_all(const struct recording *recording, struct recorder *recorder,
                     struct spool *spool, struct events *events, struct error *error)
{
    bool room = true;
    while (room && recorder_poll(recorder, events)) {
        room = spool_add(spool, events);
        events->count = 0;
    }
    recorder_stop(recorder, events);
    room = room && spool_add(spool, events);
    recorder_facts(recorder)->counters[COUNTER_CUT_SHORT] = !room;
    if (!room && !spool->size)
        return FAIL(error, "no room on the disk for a recording; choose another place with -o");

    char *path = recording->replace ? mem_strdup(recording->path) : recording_next_path(recording);
    const bool done = recording_save(recording, recorder, path, read_spool, spool, error);
    if (done)
        recording->saved(path, NULL);
    free(path);
    return done;
}

bool recording_run(const struct recording *recording, int *status, struct error *error)
{
    struct spool spool;
    *status = 0;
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
    *status = recorder_close(recorder);
    return done;
}
