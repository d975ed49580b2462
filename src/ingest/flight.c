/* The flight recorder. The last few seconds of rounds stay in memory. When a stall has ended, or
 * has gone on too long, a forked copy of us saves them, so that the recording never pauses. */
#include "ingest/flight.h"

#include <errno.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/progress.h"
#include "ingest/packing.h"
#include "ingest/watch.h"
#include "record/proc.h"

#define BEFORE (2 * SECOND)
#define AFTER SECOND
#define PATIENCE (3 * SECOND) /* for a stall to end, once it has become one */
#define BYTES_MAX ((size_t)64 << 20)
#define LASTING_MAX ((size_t)1 << 15)

struct round {
    nanos start;
    struct buffer packed;
};

struct capture {
    char *path;
    struct alarm alarm;
};

struct flight {
    const struct recording *recording;
    struct recorder *recorder;
    VEC(struct round) rounds;
    size_t bytes;
    struct buffer scratch;
    struct events lasting; /* still true after their round is dropped */
    nanos now;
    struct alarm pending;
    nanos first_start, last_end, noticed; /* of all the stalls that `pending` stands for */
    nanos saved_until;
    pid_t saver;
    struct capture saving;
    VEC(struct capture) kept;
    bool any;
};

static nanos length_of(const struct alarm *alarm)
{
    return alarm->end - alarm->start;
}

static bool lasts(const struct event *event)
{
    return event->kind == EVENT_DECLARE || (event->kind == EVENT_THREAD && event->stack);
}

static void prune_lasting(struct events *lasting)
{
    size_t kept = 0;
    VEC_EACH (event, lasting)
        if (lasting->items + lasting->count - event <= (ptrdiff_t)LASTING_MAX / 2 &&
            proc_is_alive(event->tid))
            lasting->items[kept++] = *event;
    lasting->count = kept;
}

static void drop_oldest(struct flight *flight)
{
    struct round *oldest = flight->rounds.items;
    flight->bytes -= oldest->packed.capacity;
    VEC_FREE(&oldest->packed);
    memmove(oldest, oldest + 1, --flight->rounds.count * sizeof *oldest);
}

static void keep_round(struct flight *flight, const struct events *events)
{
    struct round round = {.start = flight->now};
    events_pack(events, &flight->scratch);
    buffer_add(&round.packed, flight->scratch.items, flight->scratch.count);
    VEC_PUSH(&flight->rounds, round);
    flight->bytes += round.packed.capacity;
    VEC_EACH (event, events)
        if (lasts(event))
            VEC_PUSH(&flight->lasting, *event);
    if (flight->lasting.count > LASTING_MAX)
        prune_lasting(&flight->lasting);
    const nanos before = flight->now;
    flight->now = nanos_now();
    const nanos needed = flight->now - BEFORE - flight->recording->stall - PATIENCE - AFTER;
    while (flight->rounds.count > 1 &&
           (flight->bytes > BYTES_MAX || flight->rounds.items[1].start < needed))
        drop_oldest(flight);
    if (before / (10 * SECOND) != flight->now / (10 * SECOND))
        spaces_forget(&recorder_symbols(flight->recorder)->spaces, needed);
}

/* Runs in the forked copy, which may use up what it has. */
static bool send_rounds(void *context, struct event_sink sink, struct error *error)
{
    (void)error;
    struct flight *flight = context;
    while (flight->rounds.count > 1 && flight->rounds.items[1].start < flight->first_start - BEFORE)
        drop_oldest(flight);
    const nanos start = flight->rounds.items->start;
    struct events stock = {0};
    events_add(&stock, EVENT_FENCE, 0, TID_UNKNOWN);
    recorder_snapshot(flight->recorder, start, &stock);
    prune_lasting(&flight->lasting);
    VEC_EACH (event, &flight->lasting) {
        if (event->time >= start)
            continue;
        event->time = start;
        if (event->kind == EVENT_THREAD)
            event->task.creator = 0;
        VEC_PUSH(&stock, *event);
    }
    VEC_EACH (event, &stock)
        event->time = MIN(event->time, flight->now);
    bool going = sink.take(sink.receiver, stock.items, stock.count);
    VEC_EACH (round, &flight->rounds) {
        events_unpack(&round->packed, &stock);
        /* CPU times are known only now and then, and not at the window's edges. */
        VEC_EACH (event, &stock) {
            if (going && event->kind != EVENT_USAGE && event->time >= start)
                going = sink.take(sink.receiver, event, 1);
        }
    }
    VEC_FREE(&stock);
    return going;
}

static struct capture *shortest_kept(struct flight *flight)
{
    struct capture *shortest = flight->kept.items;
    VEC_EACH (capture, &flight->kept)
        if (length_of(&capture->alarm) < length_of(&shortest->alarm))
            shortest = capture;
    return shortest;
}

static void begin_saving(struct flight *flight)
{
    const struct recording *recording = flight->recording;
    const struct alarm alarm = flight->pending;
    flight->pending = (struct alarm){0};
    flight->saved_until = flight->now - AFTER / 4;
    if (flight->kept.count == recording->keep &&
        length_of(&shortest_kept(flight)->alarm) >= length_of(&alarm))
        return;
    flight->saving =
        (struct capture){recording->replace && !flight->any ? mem_strdup(recording->path)
                                                            : recording_next_path(recording),
                         alarm};
    flight->any = true;
    flight->saver = fork();
    if (flight->saver != 0)
        return;
    struct error error = {0};
    progress_listen(NULL);

    const bool done = recording_save(recording, flight->recorder, flight->saving.path, send_rounds,
                                     flight, &error);
    if (done)
        recording->saved(flight->saving.path,
                         label("%s stalled for %s%s", alarm.thread.text,
                               nanos_span(length_of(&alarm)).text,
                               flight->now - alarm.end < AFTER / 4 ? " so far" : "")
                             .text);
    else
        recording->say(label("warning: %.300s", error.text).text);
    _exit(!done);
}

/* Returns false if a stall could not be saved. */
static bool finish_saving(struct flight *flight, bool wait)
{
    int status = 1;
    if (!flight->saver ||
        (flight->saver > 0 && waitpid(flight->saver, &status, wait ? 0 : WNOHANG) == 0))
        return true;
    flight->saver = 0;
    if (status != 0) {
        free(flight->saving.path);
        return false;
    }
    VEC_PUSH(&flight->kept, flight->saving);
    if (flight->kept.count > flight->recording->keep) {
        struct capture *shortest = shortest_kept(flight);
        flight->recording->say(label("removed %s, to keep only the %u longest", shortest->path,
                                     flight->recording->keep)
                                   .text);
        unlink(shortest->path);
        free(shortest->path);
        *shortest = flight->kept.items[--flight->kept.count];
    }
    return true;
}

static void take_round(struct flight *flight, struct watch *watch, struct events *events)
{
    if (events->count == 0)
        return;
    keep_round(flight, events);
    const struct alarm alarm = watch_round(watch, events, flight->saved_until);
    events->count = 0;
    if (!alarm.end)
        return;
    if (!flight->pending.end) {
        flight->noticed = flight->now;
        flight->first_start = alarm.start;
    }
    flight->first_start = MIN(flight->first_start, alarm.start);
    flight->last_end = MAX(flight->last_end, alarm.end);
    if (length_of(&alarm) > length_of(&flight->pending))
        flight->pending = alarm;
}

static bool is_due(const struct flight *flight)
{
    const bool crowded =
        flight->bytes > BYTES_MAX / 4 * 3 && flight->first_start - flight->rounds.items->start <
                                                 (flight->now - flight->rounds.items->start) / 4;
    return flight->now > flight->last_end + AFTER || flight->now > flight->noticed + PATIENCE ||
           crowded;
}

bool flight_record(const struct recording *recording, struct recorder *recorder,
                   struct events *events, struct error *error)
{
    struct flight flight = {
        .recording = recording, .recorder = recorder, .now = recorder_began(recorder)};
    struct watch *watch = watch_new(recorder_facts(recorder), recording->stall, recording->thread);
    bool all_saved = true;
    while (recorder_poll(recorder, events)) {
        take_round(&flight, watch, events);
        all_saved &= finish_saving(&flight, false);
        if (flight.pending.end && !flight.saver && is_due(&flight))
            begin_saving(&flight);
    }
    /* Until a saver has gone, it holds the instance's files open. */
    all_saved &= finish_saving(&flight, true);
    recorder_stop(recorder, events);
    take_round(&flight, watch, events);
    if (flight.pending.end)
        begin_saving(&flight);
    all_saved &= finish_saving(&flight, true);
    if (!flight.any)
        recording->say(
            label("no stall lasted %s, so nothing was saved", nanos_span(recording->stall).text)
                .text);

    watch_free(watch);
    VEC_EACH (round, &flight.rounds)
        VEC_FREE(&round->packed);
    VEC_EACH (capture, &flight.kept)
        free(capture->path);
    VEC_FREE(&flight.rounds);
    VEC_FREE(&flight.lasting);
    VEC_FREE(&flight.scratch);
    VEC_FREE(&flight.kept);
    return all_saved || FAIL(error, "not every stall could be saved");
}
