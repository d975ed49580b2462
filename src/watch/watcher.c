/* The client of the window loop that hands windows and stalls to the live view. */
#include "watch/watcher.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#include "present/wording/clock.h"
#include "watch/window_loop.h"

static const struct window_terms TERMS = {
    .period = SECOND, .lead_up = SECOND / 5, .patience = 4 * SECOND, .shown = 5 * SECOND};

struct watcher {
    struct live *live;
    enum watcher_request asked;     /* and not yet given to a worker */
    enum watcher_request answering; /* by the worker */
};

struct label watcher_window_path(const struct live *live)
{
    return label("%s/next.ww", live->scratch.folder.text);
}

/* A view that is stopped for long misses some stalls, and holds nobody up. */
static void tell(const struct watcher *watcher, const struct watcher_message *message)
{
    send(watcher->live->channel, message, sizeof *message,
         MSG_NOSIGNAL | (message->kind == MESSAGE_STALL ? MSG_DONTWAIT : 0));
}

static enum window_wish hear_wish(void *context)
{
    struct watcher *watcher = context;
    enum watcher_request request = REQUEST_NOTHING;
    const ssize_t count = recv(watcher->live->channel, &request, sizeof request, MSG_DONTWAIT);
    const bool has_failed = count < 0 && errno != EAGAIN && errno != EINTR;
    watcher->asked = MAX(watcher->asked, request);
    if (count == 0 || has_failed)
        return WISH_STOP;
    return watcher->asked == REQUEST_WHOLE_WINDOW ? WISH_WHOLE : WISH_USUAL;
}

static void begin_window(void *context, nanos unseen)
{
    struct watcher *watcher = context;
    (void)unseen;
    watcher->answering = watcher->asked;
    watcher->asked = REQUEST_NOTHING;
}

/* A stall that is open is told again by each window, and the view lists it once. */
static void tell_stall(const struct watcher *watcher, struct analysis *analysis,
                       const struct stall *stall)
{
    analysis->clock = CLOCK_OF_DAY;
    const struct label text = label("%s  %s", clock_digits(analysis, stall->start, SECOND).text,
                                    trigger_describe_briefly(analysis, stall).text);
    tell(watcher, &(struct watcher_message){MESSAGE_STALL, .stall = {stall->start, text}});
}

static bool hand_over(void *context, const struct window *window, struct error *error)
{
    const struct watcher *watcher = context;
    if (window->trigger.longest.thread)
        tell_stall(watcher, window->analysis, &window->trigger.longest);
    /* One that was not asked for must not take the place of one that the view has yet to fetch. */
    if (!watcher->answering)
        return true;
    if (!draft_publish(watcher_window_path(watcher->live).text, DRAFT_REPLACING, error))
        return false;
    tell(watcher, &(struct watcher_message){MESSAGE_WINDOW, watcher->answering,
                                            .is_shortened = window->is_shortened});
    return true;
}

static void end_window(void *context, const struct error *failure)
{
    const struct watcher *watcher = context;
    if (failure && watcher->answering)
        tell(watcher,
             &(struct watcher_message){MESSAGE_NO_WINDOW, watcher->answering, .reason = *failure});
}

_Noreturn void watcher_run(struct live *live, const struct recording *recording,
                           const struct program_choice *choice)
{
    /* Keys that signal are for the screen, and a hang-up reaches us as the channel's end. */
    setsid();
    struct watcher watcher = {.live = live};
    const struct window_client client = {TERMS,     &watcher,   hear_wish,       begin_window,
                                         hand_over, end_window, .choice = choice};
    struct recorder *recorder = NULL;
    struct events events = {0};
    struct watcher_message last = {.kind = MESSAGE_ENDED};
    if (recorder_start(&recorder, &recording->request, &events, &last.reason)) {
        struct watcher_message began = {.kind = MESSAGE_BEGAN};
        began.reason = recorder_warning(recorder);
        tell(&watcher, &began);
        window_loop_run(&client, recording, recorder, &live->scratch, &events);
        error_format(&last.reason, "the recording has ended");
    }
    recorder_close(recorder);
    tell(&watcher, &last);
    /* To close with a request unread would reset the channel, and the view would miss our last
     * words. */
    enum watcher_request request = REQUEST_NOTHING;
    while (TEMP_FAILURE_RETRY(recv(live->channel, &request, sizeof request, 0)) > 0)
        continue;
    _exit(0);
}
