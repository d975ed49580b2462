#include "ingest/live.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ingest/ring.h"
#include "ingest/scratch.h"

#define PERIOD SECOND
#define WINDOW (5 * SECOND)

/* From the watcher. The other way, any byte asks for a window. */
struct message {
    enum {
        MESSAGE_BEGAN,
        MESSAGE_WINDOW,
        MESSAGE_NO_WINDOW,
        MESSAGE_ENDED
    } kind;
    struct error reason;
};

struct watcher {
    const struct live *live;
    struct ring ring;
    bool asked, deserted;
};

static struct label path_of(const struct live *live, const char *name)
{
    return label("%s/%s.ww", live->folder.text, name);
}

static void tell(const struct live *live, const struct message *message)
{
    send(live->channel, message, sizeof *message, MSG_NOSIGNAL);
}

/* Runs in the ring's worker. */
static bool make_window(void *context)
{
    struct watcher *watcher = context;
    struct message message = {MESSAGE_WINDOW, {{0}}};
    if (!ring_save(&watcher->ring, SCRATCH_RECORDING, watcher->ring.now - WINDOW,
                   path_of(watcher->live, "next").text, &message.reason))
        message.kind = MESSAGE_NO_WINDOW;
    tell(watcher->live, &message);
    return true;
}

static void listen_to_asker(struct watcher *watcher, int flags)
{
    char byte = 0;
    const ssize_t count = recv(watcher->live->channel, &byte, 1, flags);
    watcher->asked |= count > 0;
    watcher->deserted = count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR);
}

static void watch(struct watcher *watcher, struct events *events)
{
    struct ring *ring = &watcher->ring;
    bool succeeded = true;
    while (!watcher->deserted && recorder_poll(ring->recorder, events)) {
        ring_add(ring, events, ring->now - WINDOW);
        listen_to_asker(watcher, MSG_DONTWAIT);
        if (ring_reap(ring, false, &succeeded) && !succeeded)
            tell(watcher->live, &(struct message){MESSAGE_NO_WINDOW, {"the analysis failed"}});
        if (watcher->asked && ring_is_due(ring, PERIOD, NANOS_MAX)) {
            watcher->asked = false;
            ring_fork(ring, make_window, watcher);
        }
    }
    if (watcher->deserted && ring->worker > 0)
        kill(ring->worker, SIGKILL);
    /* Until a worker has gone, it holds the instance's files open. */
    ring_reap(ring, true, &succeeded);
    recorder_stop(ring->recorder, events);
}

static _Noreturn void run_watcher(const struct live *live, const struct record_request *request)
{
    /* Keys that signal are for the screen, and a hang-up reaches us as the channel's end. */
    setsid();
    struct watcher watcher = {.live = live};
    struct events events = {0};
    struct message last = {MESSAGE_ENDED, {{0}}};
    if (recorder_start(&watcher.ring.recorder, request, &events, &last.reason)) {
        struct message began = {MESSAGE_BEGAN, {{0}}};
        error_format(&began.reason, "%s", recorder_warning(watcher.ring.recorder));
        tell(live, &began);
        watch(&watcher, &events);
        error_format(&last.reason, "the recording has ended");
    }
    recorder_close(watcher.ring.recorder);
    tell(live, &last);
    /* The last window may still be wanted. */
    while (!watcher.deserted)
        listen_to_asker(&watcher, 0);
    scratch_remove(&live->folder);
    _exit(0);
}

static void ask(const struct live *live)
{
    send(live->channel, "", 1, MSG_NOSIGNAL);
}

/* False if there is nothing to hear yet. */
static bool hear(struct live *live, int flags, struct message *message)
{
    const ssize_t count = recv(live->channel, message, sizeof *message, flags);
    if (count < 0 && errno == EAGAIN)
        return false;
    if (count != sizeof *message)
        *message = (struct message){MESSAGE_ENDED, {"the recorder was stopped"}};
    live->notice = label("%.300s", message->reason.text);
    live->ended = message->kind == MESSAGE_ENDED;
    return true;
}

bool live_open(struct live *live, const struct record_request *request, struct error *error)
{
    *live = (struct live){0};
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return FAIL(error, "cannot start a recorder: %s", strerror(errno));
    const bool has_folder = scratch_make(&live->folder, error);
    live->watcher = has_folder ? fork() : -1;
    live->channel = ends[live->watcher == 0];
    close(ends[live->watcher != 0]);
    if (live->watcher == 0)
        run_watcher(live, request);
    struct message message;
    if (has_folder && hear(live, 0, &message) && live->ended)
        *error = message.reason;
    if (has_folder && !live->ended) {
        ask(live);
        return true;
    }
    live_close(live);
    return false;
}

struct store *live_next(struct live *live)
{
    struct message message;
    if (live->ended || !hear(live, MSG_DONTWAIT, &message) || live->ended)
        return NULL;
    const struct label shown = path_of(live, "shown");
    const bool arrived =
        message.kind == MESSAGE_WINDOW && rename(path_of(live, "next").text, shown.text) == 0;
    struct store *store = arrived ? store_open(shown.text, &message.reason) : NULL;
    if (!store)
        live->notice = label("%.300s", message.reason.text);
    ask(live);
    return store;
}

char *live_keep(struct live *live, const struct recording *recording, struct error *error)
{
    char *path = recording_next_path(recording);
    const struct draft_terms terms = recording_terms(recording);
    if (draft_move(path_of(live, "shown").text, path, &terms, error))
        return path;
    free(path);
    return NULL;
}

void live_close(struct live *live)
{
    close(live->channel);
    while (live->watcher > 0 && waitpid(live->watcher, NULL, 0) < 0 && errno == EINTR)
        continue;
    scratch_remove(&live->folder);
}
