#include "ui/top.h"

#include <string.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/store_names.h"
#include "present/open.h"
#include "record/selection/selection.h"
#include "report/report.h"
#include "ui/viewer.h"
#include "watch/live.h"
#include "watch/process_table.h"

#define LIST_PERIOD SECOND
#define KEY_PATIENCE (100 * MILLISECOND)
#define STALL_BY_DEFAULT (50 * MILLISECOND)
#define PRINTED_PROCESSES 20

struct watching {
    const struct options *options;
    struct recording recording;
    struct live live;
    struct analysis analysis;
    struct top_live shown;
    bool is_kept;        /* the window on the screen has been saved */
    struct label answer; /* to the last key; it stays until the next */
};

/* Takes NULL too. Returns whether there is something new to draw. */
static bool take_window(struct watching *watching, struct store *store)
{
    struct top_live *shown = &watching->shown;
    struct error error = {0};
    if (store) {
        session_close(&watching->analysis);
        const bool usable =
            analysis_open(&watching->analysis, store, &watching->options->choice, &error);
        watching->analysis.clock = CLOCK_OF_DAY;
        watching->analysis.source_folder = watching->options->source_folder;
        shown->analysis = usable ? &watching->analysis : NULL;
        shown->is_shortened = watching->live.is_shortened;
        watching->is_kept = false;
        if (!usable)
            watching->live.notice = label("%.300s", error.text);
    }
    shown->stall_count = MIN(watching->live.stall_count, TOP_STALLS_MAX);
    for (size_t i = 0; i < shown->stall_count; i++)
        shown->stalls[i] = watching->live.stalls[i].text.text;
    const struct label *notice =
        *watching->live.notice.text ? &watching->live.notice : &watching->answer;
    const bool changed = store || strcmp(notice->text, shown->notice.text) != 0;
    shown->notice = *notice;
    return changed;
}

/* What is saved or explored is all of the last seconds. */
static void complete_window(struct watching *watching)
{
    if (!watching->shown.is_shortened)
        return;
    watching->shown.notice = label("Analysing the last seconds...");
    top_draw_live(&watching->shown);
    take_window(watching, live_next_whole(&watching->live));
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
                                       .mouse = options->mouse};
    top_close();
    const bool done = viewer_run(&watching->analysis, &start, error);
    watching->analysis.clock = CLOCK_OF_DAY;
    return done && top_open(error);
}

/* A service's pid may change while it is watched, and several processes have no one pid. */
static struct label title_of(const struct selectors *selectors, const char *name, int32_t leader)
{
    if (selectors->count > 1)
        return label("%s and others", name);
    return selectors->items[0].kind == SELECT_PID ? label("%s (%d)", name, leader)
                                                  : label("%s", name);
}

/* Returns how the user left, which is TOP_NOTHING if `error` was filled. */
static enum top_wish watch(const struct options *options, const struct selectors *selectors,
                           struct error *error)
{
    struct watching watching = {
        options, {.request = options->record}, .shown.has_list = !options->record.selectors.count};
    int32_t leader = 0;
    if (!selection_find_leader(selectors, &leader, error))
        return TOP_NOTHING;
    watching.recording.request.selectors = *selectors;
    watching.recording.stall = options->on_stall ? options->on_stall : STALL_BY_DEFAULT;
    watching.shown.stall_length = watching.recording.request.stall = watching.recording.stall;
    if (!live_open(&watching.live, &watching.recording, &options->choice, error))
        return TOP_NOTHING;
    char *stem = store_names_stem(options, leader);
    watching.recording.stem = stem;
    store_names_choose_owner(&watching.recording);
    watching.shown.title = title_of(selectors, basename(stem), leader);
    enum top_wish wish = TOP_WATCH;
    while (wish != TOP_QUIT && wish != TOP_BACK) {
        if (take_window(&watching, live_next(&watching.live)) || wish != TOP_NOTHING)
            top_draw_live(&watching.shown);
        wish = top_await_wish(&watching.shown, KEY_PATIENCE);
        if (wish == TOP_SAVE || wish == TOP_FREEZE)
            complete_window(&watching);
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
    struct process_waits waits = {.keeps_arguments = options->record.keeps_arguments};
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
            const struct selector chosen = {SELECT_PID, .number = waits.ranked.items[selected].pid};
            wish = watch(options, &(struct selectors){{chosen}, 1}, &notice);
        }
    }
    process_waits_free(&waits);
}

static void print_processes(const struct options *options)
{
    struct process_waits waits = {.keeps_arguments = options->record.keeps_arguments};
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
    const struct selectors *selectors = &options->record.selectors;
    if (!isatty(STDOUT_FILENO) && selectors->count) {
        error_format(error, "the live view needs a terminal; without one, use whywait record with "
                            "--on-stall 100ms");
        return STATUS_USAGE;
    }
    if (!isatty(STDOUT_FILENO)) {
        print_processes(options);
        return STATUS_DONE;
    }
    if (!top_open(error))
        return STATUS_FAILED;
    bool done = true;
    if (selectors->count)
        done = watch(options, selectors, error) != TOP_NOTHING;
    else
        choose_and_watch(options);
    top_close();
    return done ? STATUS_DONE : STATUS_FAILED;
}

const struct command TOP_COMMAND = {
    .name = "top",
    .bit = FOR_TOP,
    .usage = "top [-p PID | --name GLOB | --port N]",
    .purpose = "list the processes that wait, and watch one live",
    .examples = "  sudo whywait top\n"
                "  sudo whywait top --unit postgresql@15-main\n",
    .run = run,
};
