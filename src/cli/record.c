#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/command.h"
#include "cli/store_names.h"
#include "model/endings.h"
#include "record/selection/selection.h"
#include "record/signals.h"
#include "watch/flight.h"

#define KEEP_BY_DEFAULT 10

static void say(const char *text)
{
    text_line(stderr, "whywait: %s", text);
}

/* On stderr, since stdout is the command's. */
static void saved(const char *path, const char *occasion)
{
    struct analysis analysis;
    struct error error;
    session_show_progress(false);
    if (session_open_path(&analysis, path, &(struct options){0}, &error)) {
        text_line(stderr, "whywait: wrote %s: %s", path,
                  occasion ? occasion : session_describe(&analysis).text);
        session_print_warnings(&analysis);
    } else {
        text_line(stderr, "whywait: wrote %s, but cannot open it: %s", path, error.text);
    }
    session_close(&analysis);
}

static bool check_usage(const struct options *options, struct error *error)
{
    const struct record_request *request = &options->record;
    const bool attaches = request->selectors.count > 0;
    if (attaches && (request->whole_machine || options->operand_count))
        return FAIL(error, "-p, --name, --port, --unit, --cgroup and --container record running "
                           "processes, so they take neither -a nor a command");
    if (!attaches && !request->whole_machine && !options->operand_count)
        return FAIL(error, "name what to record: a command after --, or -p PID, --name, --port, "
                           "--unit, --cgroup or --container, or -a");
    if (request->agent && !attaches)
        return FAIL(
            error, "--agent needs -p or its like; a JVM that whywait starts gets the agent anyway");
    if ((options->stalled_thread || options->keep) && !options->on_stall)
        return FAIL(error, "--thread and --keep choose among stalls, so they need --on-stall");
    return !options->force || options->output || FAIL(error, "--force needs -o");
}

/* Under sudo the command runs as the invoking user, unless --user says. */
static bool choose_user(const struct options *options, struct recording *recording,
                        struct error *error)
{
    store_names_choose_owner(recording);
    if (!options->operand_count || (!options->user && recording->owner == (uid_t)-1))
        return true;
    const struct passwd *user =
        options->user ? getpwnam(options->user) : getpwuid(recording->owner);
    if (!user)
        return FAIL(error, "no user %s; name one with --user",
                    options->user ? options->user : label("%u", recording->owner).text);
    recording->request.user = user->pw_uid == geteuid() ? NULL : user;
    return true;
}

static bool check_output(const struct options *options, struct error *error)
{
    struct stat status;
    if (!options->output || lstat(options->output, &status) != 0)
        return true;
    if (!S_ISREG(status.st_mode))
        return FAIL(error, "%s exists and is not a file; name another with -o", options->output);
    return options->force ||
           FAIL(error, "%s exists; name another, or replace it with --force", options->output);
}

static void explain_end(const struct record_end *end)
{
    if (end->stop_signal && end->stop_signal != SIGINT)
        say(label("the recording was stopped by %s", signal_name(end->stop_signal).text).text);
    if (end->target_ended && !end->stop_signal)
        say("the recording stopped because the process has ended");
    if (end->suspects_library)
        say(label("the command %s; if it does not do so alone, record it with --no-preload",
                  end->status > STATUS_SIGNALLED
                      ? label("died of %s", signal_name(end->status - STATUS_SIGNALLED).text).text
                      : "failed to load")
                .text);
}

static int run(const struct options *options, struct error *error)
{
    struct recording recording = {.request = options->record,
                                  .path = options->output,
                                  .replace = options->force,
                                  .thread = options->stalled_thread,
                                  .keep = options->keep ? options->keep : KEEP_BY_DEFAULT,
                                  .say = say,
                                  .saved = saved};
    recording.request.stall = options->on_stall;
    recording.request.only_stalls = options->on_stall != 0;
    recording.request.command = options->operand_count ? options->operands : NULL;
    if (!check_usage(options, error))
        return STATUS_USAGE;
    if (!choose_user(options, &recording, error) || !check_output(options, error))
        return STATUS_FAILED;
    int32_t leader = 0;
    if (!selection_find_leader(&options->record.selectors, &leader, error))
        return STATUS_FAILED;
    char *stem = store_names_stem(options, leader);
    recording.stem = stem;
    struct record_end end;
    session_show_progress(true);
    const bool done =
        (recording.request.stall ? flight_run : recording_run)(&recording, &end, error);
    session_show_progress(false);
    free(stem);
    explain_end(&end);
    if (done)
        *error->text = '\0';
    /* main then dies of it, which is what makes a shell leave its loop. */
    if (done && end.interrupted)
        raise(SIGINT);
    return done || end.status ? end.status : STATUS_FAILED;
}

const struct command RECORD_COMMAND = {
    .name = "record",
    .bit = FOR_RECORD,
    .usage =
        "record [-o X.ww] [-p PID | --port N | -a] [--duration T] [--on-stall T] [-- COMMAND...]",
    .purpose = "record a command, running processes or the whole machine",
    .examples = "  whywait record -- ./app --threads 8\n"
                "  sudo whywait record -p 4242 --duration 10s\n"
                "  sudo whywait record --unit nginx --port 5432\n"
                "  sudo whywait record -p 4242 --on-stall 100ms --thread 'worker-*'\n",
    .most_operands = INT_MAX,
    .run = run,
};
