#include "ui/top.h"

#include <string.h>
#include <unistd.h>

#include "analysis/jobs/trigger.h"
#include "analysis/wording/clock.h"
#include "cli/command.h"
#include "cli/store_names.h"
#include "ingest/live.h"
#include "ingest/process_table.h"
#include "report/report.h"
#include "ui/viewer.h"

#define LIST_PERIOD SECOND
#define KEY_PATIENCE (50 * MILLISECOND)
#define STALL_BY_DEFAULT (50 * MILLISECOND)
#define PRINTED_PROCESSES 20

struct watching {
    const struct options *options;
    struct recording recording;
    struct live live;
    struct analysis analysis;
    struct top_live shown;
    nanos judged_until;
    nanos open_since;    /* of the newest stall listed, if it was still going on; or 0 */
    bool is_kept;        /* the window on the screen has been saved */
    struct label answer; /* to the last key; it stays until the next */
};

/* A window lists its longest new stall. One that was still going on is listed again in its place.
 */
static void list_stall(struct watching *watching)
{
    const struct analysis *analysis = &watching->analysis;
    const struct options *options = watching->options;
    struct top_live *shown = &watching->shown;
    const nanos start = analysis->totals.start;
    const nanos least = options->on_stall ? options->on_stall : STALL_BY_DEFAULT;

    const struct trigger_terms terms = {least, options->thread, watching->judged_until,
                                        start < watching->judged_until ? start : 0};
    const struct stall stall = trigger_find(analysis, &terms).longest;
    watching->judged_until = analysis->totals.end;
    if (stall.thread && stall.start != watching->open_since) {
        memmove(shown->stalls + 1, shown->stalls, sizeof shown->stalls - sizeof *shown->stalls);
        shown->stall_count = MIN(shown->stall_count + 1, TOP_STALLS_MAX);
    }
    if (stall.thread)
        shown->stalls[0] = label("%s %s", clock_digits(analysis, stall.start, SECOND).text,
                                 trigger_describe(analysis, &stall).text);
    watching->open_since = trigger_goes_on(analysis, &stall) ? stall.start : 0;
}

/* Returns whether there is something new to draw. */
static bool take_window(struct watching *watching)
{
    struct store *store = live_next(&watching->live);
    struct error error = {0};
    if (store) {
        session_close(&watching->analysis);
        const bool usable =
            analysis_open(&watching->analysis, store, &watching->options->choice, &error);
        watching->analysis.clock = CLOCK_OF_DAY;
        watching->analysis.source_folder = watching->options->source_folder;
        watching->shown.analysis = usable ? &watching->analysis : NULL;
        watching->is_kept = false;
        if (usable)
            list_stall(watching);
        else
            watching->live.notice = label("%.300s", error.text);
    }
    const struct label *notice =
        *watching->live.notice.text ? &watching->live.notice : &watching->answer;
    const bool changed = store || strcmp(notice->text, watching->shown.notice.text) != 0;
    watching->shown.notice = *notice;
    return changed;
}

static void keep_window(struct watching *watching)
{
    struct error error;
    if (watching->is_kept)
        return;
    char *path = live_keep(&watching->live, &watching->recording, &error);
    watching->is_kept = path != NULL;
    watching->answer = path ? label("Saved as %s", path) : label("%.300s", error.text);
    watching->live.notice = (struct label){0};
    free(path);
}

static bool explore_window(struct watching *watching, struct error *error)
{
    const struct options *options = watching->options;
    const struct viewer_start start = {"frozen; q goes back", options->choice, false,
                                       options->mouse};
    top_close();
    const bool done = viewer_run(&watching->analysis, &start, error);
    watching->analysis.clock = CLOCK_OF_DAY;
    return done && top_open(error);
}

/* Returns how the user left, which is TOP_NOTHING if `error` was filled. */
static enum top_wish watch(const struct options *options, int32_t pid, struct error *error)
{
    struct watching watching = {
        options, {.request = options->record}, .shown.has_list = !options->record.pid};
    watching.recording.request.pid = pid;
    if (!live_open(&watching.live, &watching.recording.request, error))
        return TOP_NOTHING;
    char *stem = store_names_stem(options, pid);
    watching.recording.stem = stem;
    store_names_choose_owner(&watching.recording);
    watching.shown.title = label("%s (%d)", basename(stem), pid);
    enum top_wish wish = TOP_WATCH;
    while (wish != TOP_QUIT && wish != TOP_BACK) {
        const bool changed = take_window(&watching) || wish != TOP_NOTHING;
        wish = top_show_live(&watching.shown, changed, KEY_PATIENCE);
        if (wish == TOP_SAVE && watching.shown.analysis)
            keep_window(&watching);
        if (wish == TOP_FREEZE && watching.shown.analysis && !explore_window(&watching, error)) {
            wish = TOP_NOTHING;
            break;
        }
    }
    session_close(&watching.analysis);
    live_close(&watching.live);
    free(stem);
    return wish;
}

/* The selection stays with its process as the order changes, unless it is on the first row. */
static void reread(struct process_waits *waits, size_t *selected)
{
    const int32_t pid =
        *selected && *selected < waits->ranked.count ? waits->ranked.items[*selected].pid : 0;
    process_waits_read(waits);
    VEC_EACH (wait, &waits->ranked)
        if (wait->pid == pid)
            *selected = (size_t)(wait - waits->ranked.items);
}

static void choose_and_watch(const struct options *options)
{
    struct process_waits waits = {0};
    struct error notice = {0};
    size_t selected = 0;
    if (geteuid() != 0)
        error_format(&notice, "To watch a process, and not only list it, run: sudo whywait top");
    for (enum top_wish wish = TOP_NOTHING; wish != TOP_QUIT;) {
        if (nanos_now() >= waits.read_at + LIST_PERIOD)
            reread(&waits, &selected);
        const struct table table = process_table(&waits);
        wish = top_show_processes(&table, notice.text, &selected,
                                  MAX(waits.read_at + LIST_PERIOD - nanos_now(), 1));
        if (wish == TOP_WATCH && selected < waits.ranked.count) {
            notice = (struct error){0};
            wish = watch(options, waits.ranked.items[selected].pid, &notice);
        }
    }
    process_waits_free(&waits);
}

static void print_processes(void)
{
    struct process_waits waits = {0};
    struct page page = session_page();
    process_waits_read(&waits);
    sleep(LIST_PERIOD / SECOND);
    process_waits_read(&waits);
    page_add_section(&page, "What each process's threads wait for in a second",
                     process_table(&waits), PRINTED_PROCESSES);
    report_text(stdout, &page);
    page_free(&page);
    process_waits_free(&waits);
}

static int run(const struct options *options, struct error *error)
{
    if (!isatty(STDOUT_FILENO) && options->record.pid) {
        error_format(error,
                     "the live view needs a terminal; try: whywait record -p %d --on-stall 100ms",
                     options->record.pid);
        return STATUS_USAGE;
    }
    if (!isatty(STDOUT_FILENO)) {
        print_processes();
        return STATUS_DONE;
    }
    if (!top_open(error))
        return STATUS_FAILED;
    bool done = true;
    if (options->record.pid)
        done = watch(options, options->record.pid, error) != TOP_NOTHING;
    else
        choose_and_watch(options);
    top_close();
    return done ? STATUS_DONE : STATUS_FAILED;
}

const struct command TOP_COMMAND = {
    .name = "top",
    .bit = FOR_TOP,
    .usage = "top [-p PID]",
    .purpose = "list the processes that wait, and watch one live",
    .examples = "  sudo whywait top\n",
    .run = run,
};
