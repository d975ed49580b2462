/* The client of the window loop that saves a window for the user when it closes a stall. */
#include "watch/flight.h"

#include <unistd.h>

#include "watch/window_loop.h"
#include "watch/worker.h"

static const struct window_terms TERMS = {
    .period = 2 * SECOND, .lead_up = 2 * SECOND, .follow_up = SECOND / 2, .patience = 3 * SECOND};

struct capture {
    char *path;
    nanos length;
};

struct flight {
    const struct recording *recording;
    char *path;          /* for the worker's store, if it saves one */
    nanos *saved_length; /* of the stall that it saved, or 0; shared with the worker */
    VEC(struct capture) kept;
    bool any_saved, any_failed;
};

static struct capture *shortest_kept(struct flight *flight)
{
    struct capture *shortest = flight->kept.items;
    VEC_EACH (capture, &flight->kept)
        if (capture->length < shortest->length)
            shortest = capture;
    return shortest;
}

static void begin_window(void *context, nanos unseen)
{
    struct flight *flight = context;
    const struct recording *recording = flight->recording;
    if (unseen)
        recording->say(label("warning: events come faster than they can be judged; %s went unseen",
                             nanos_span(unseen).text)
                           .text);
    *flight->saved_length = 0;
    const bool replaces = recording->replace && !flight->any_saved;
    flight->path = replaces ? mem_strdup(recording->path) : recording_next_path(recording);
}

static bool save_if_worth_keeping(void *context, const struct window *window, struct error *error)
{
    struct flight *flight = context;
    const struct recording *recording = flight->recording;
    const struct stall *stall = &window->trigger.longest;
    const nanos length = stall->end - stall->start;
    if (!stall->thread || window->is_open)
        return true;
    if (flight->kept.count == recording->keep && shortest_kept(flight)->length >= length)
        return true;
    struct ring_window events = window->events;
    struct recorded recorded = recorded_in_window(&events);
    trigger_note(window->analysis, stall, recorded.facts.trace);
    const struct label occasion = trigger_describe(window->analysis, stall);
    if (!recording_save(recording, &recorded, flight->path, error)) {
        error_blame(error, occasion.text);
        return false;
    }
    *flight->saved_length = length;
    recording->saved(flight->path, occasion.text);
    return true;
}

static void keep(struct flight *flight)
{
    flight->any_saved = true;
    VEC_PUSH(&flight->kept, (struct capture){mem_strdup(flight->path), *flight->saved_length});
    if (flight->kept.count <= flight->recording->keep)
        return;
    struct capture *shortest = shortest_kept(flight);
    flight->recording->say(
        label("removed %s, to keep only the %u longest", shortest->path, flight->recording->keep)
            .text);
    unlink(shortest->path);
    free(shortest->path);
    *shortest = flight->kept.items[--flight->kept.count];
}

static void end_window(void *context, const struct error *failure)
{
    struct flight *flight = context;
    if (failure) {
        struct error warning = *failure;
        error_blame(&warning, "warning: a window is lost");
        flight->recording->say(warning.text);
        flight->any_failed = true;
    }
    if (*flight->saved_length)
        keep(flight);
    free(flight->path);
}

static bool watch(const struct recording *recording, struct recorder *recorder,
                  struct scratch *scratch, struct events *events, struct error *error)
{
    struct flight flight = {recording, .saved_length = worker_share(sizeof(nanos))};
    const struct window_client client = {TERMS,
                                         &flight,
                                         .begin = begin_window,
                                         .take = save_if_worth_keeping,
                                         .end = end_window,
                                         .wants_last_window = true,
                                         .choice = &(struct program_choice){0}};
    window_loop_run(&client, recording, recorder, scratch, events);
    if (!flight.any_saved && !flight.any_failed)
        recording->say(label("no stall lasted %s, so nothing was saved",
                             nanos_span(recording->request.stall).text)
                           .text);
    worker_unshare(flight.saved_length, sizeof(nanos));
    VEC_EACH (capture, &flight.kept)
        free(capture->path);
    VEC_FREE(&flight.kept);
    return !flight.any_failed || FAIL(error, "windows were lost, so a stall may not be saved");
}

bool flight_run(const struct recording *recording, struct record_end *end, struct error *error)
{
    struct scratch scratch;
    *end = (struct record_end){0};
    if (!recording_check_output(recording, error) || !scratch_make(&scratch, error))
        return false;
    struct recorder *recorder = NULL;
    struct events events = {0};
    const bool done = recording_begin(recording, &recorder, &events, error) &&
                      watch(recording, recorder, &scratch, &events, error);
    VEC_FREE(&events);
    scratch_remove(&scratch);
    *end = recorder_close(recorder);
    return done;
}
