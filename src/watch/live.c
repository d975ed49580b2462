#include "watch/live.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "watch/watcher.h"

static struct label shown_path(const struct live *live)
{
    return label("%s/shown.ww", live->scratch.folder.text);
}

static void ask(const struct live *live, enum watcher_request request)
{
    send(live->channel, &request, sizeof request, MSG_NOSIGNAL);
}

/* One that was still going on is listed again in its place. */
static void list_stall(struct live *live, const struct live_stall *stall)
{
    if (!live->stall_count || live->stalls[0].start != stall->start) {
        memmove(live->stalls + 1, live->stalls, sizeof live->stalls - sizeof *live->stalls);
        live->stall_count = MIN(live->stall_count + 1, LIVE_STALLS_MAX);
    }
    live->stalls[0] = *stall;
}

/* Lists the stalls that come first. False if there is nothing else to hear yet. */
static bool hear(struct live *live, int flags, struct watcher_message *message)
{
    ssize_t count = 0;
    for (;;) {
        count = recv(live->channel, message, sizeof *message, flags);
        if (count == sizeof *message && message->kind == MESSAGE_STALL)
            list_stall(live, &message->stall);
        else if (count >= 0 || errno != EINTR)
            break;
    }
    if (count < 0 && errno == EAGAIN)
        return false;
    if (count != sizeof *message)
        *message = (struct watcher_message){MESSAGE_ENDED, .reason = {"the recorder was stopped"}};
    live->notice = label("%.300s", message->reason.text);
    live->ended = message->kind == MESSAGE_ENDED;
    return true;
}

bool live_open(struct live *live, const struct recording *recording,
               const struct program_choice *choice, struct error *error)
{
    *live = (struct live){0};
    int ends[2];
    if (!scratch_make(&live->scratch, error))
        return false;
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0) {
        error_format(error, "cannot start a recorder: %s", strerror(errno));
        scratch_remove(&live->scratch);
        return false;
    }
    live->watcher = fork();
    live->channel = ends[live->watcher == 0];
    close(ends[live->watcher != 0]);
    if (live->watcher == 0)
        watcher_run(live, recording, choice);
    struct watcher_message message;
    if (hear(live, 0, &message) && live->ended)
        *error = message.reason;
    if (!live->ended) {
        ask(live, REQUEST_WINDOW);
        return true;
    }
    live_close(live);
    return false;
}

static struct store *fetch(struct live *live, struct watcher_message *message)
{
    const struct label shown = shown_path(live);
    const bool arrived =
        message->kind == MESSAGE_WINDOW && rename(watcher_window_path(live).text, shown.text) == 0;
    struct store *store = arrived ? store_open(shown.text, &message->reason) : NULL;
    if (store)
        live->is_shortened = message->is_shortened;
    else
        live->notice = label("%.300s", message->reason.text);
    ask(live, REQUEST_WINDOW);
    return store;
}

struct store *live_next(struct live *live)
{
    struct watcher_message message;
    return !live->ended && hear(live, MSG_DONTWAIT, &message) && !live->ended
               ? fetch(live, &message)
               : NULL;
}

struct store *live_next_whole(struct live *live)
{
    struct watcher_message message;
    ask(live, REQUEST_WHOLE_WINDOW);
    while (!live->ended && hear(live, 0, &message))
        if (message.answers == REQUEST_WHOLE_WINDOW)
            return fetch(live, &message);
    return NULL;
}

char *live_keep(struct live *live, const struct recording *recording, struct error *error)
{
    char *path = recording_next_path(recording);
    const struct draft_terms terms = recording_terms(recording);
    if (draft_move(shown_path(live).text, path, &terms, error))
        return path;
    free(path);
    return NULL;
}

void live_close(struct live *live)
{
    close(live->channel);
    while (live->watcher > 0 && waitpid(live->watcher, NULL, 0) < 0 && errno == EINTR)
        continue;
    scratch_remove(&live->scratch);
}
