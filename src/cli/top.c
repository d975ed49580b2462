#include "ui/top.h"

#include <string.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/store_names.h"
#include "present/open.h"
#include "record/selection/selection.h"
#include "report/report.h"
#include "ui/top_list.h"
#include "ui/viewer.h"
#include "watch/live.h"
#include "watch/machine/overview.h"

#define LIST_PERIOD SECOND
#define KEY_PATIENCE (100 * MILLISECOND)
#define STALL_BY_DEFAULT (50 * MILLISECOND)
#define PRINTED_PROCESSES 20
#define PRINTED_READINGS_MAX 4

/* `service` is the one in the list that is being watched; NULL for anything else. */
struct origin {
    struct overview *overview;
    const struct machine_service *service;
};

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
                           struct origin origin, struct error *error)
{
    struct watching watching = {
        options, {.request = options->record}, .shown.has_list = !options->record.selectors.count};
    int32_t leader = 0;
    if (!selection_find_leader(selectors, &leader, error))
        return TOP_NOTHING;
    watching.recording.request.selectors = *selectors;
    watching.recording.request.stall = options->on_stall ? options->on_stall : STALL_BY_DEFAULT;
    watching.shown.stall_length = watching.recording.request.stall;
    if (!live_open(&watching.live, &watching.recording, &options->choice, error))
        return TOP_NOTHING;
    const nanos began = nanos_now();
    char *stem = store_names_stem(options, leader);
    watching.recording.stem = stem;
    store_names_choose_owner(&watching.recording);
    watching.shown.title = origin.service && selectors->count > origin.service->roots.count
                               ? label("%s (%d) and what it calls", basename(stem), leader)
                               : title_of(selectors, basename(stem), leader);
    enum top_wish wish = TOP_WATCH;
    while (wish != TOP_QUIT && wish != TOP_BACK) {
        const bool is_new = take_window(&watching, live_next(&watching.live));
        if (is_new && watching.shown.analysis)
            watching.shown.older_requests =
                overview_older_requests(origin.overview, watching.shown.analysis, began);
        if (is_new || wish != TOP_NOTHING)
            top_draw_live(&watching.shown);
        if (is_new && origin.service && watching.shown.analysis &&
            overview_learn_calls(origin.overview, origin.service, watching.shown.analysis)) {
            wish = TOP_WIDEN;
            break;
        }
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

static enum top_wish watch_row(const struct options *options, struct overview *overview, size_t row,
                               struct error *error)
{
    enum top_wish wish = TOP_WIDEN;
    overview_count(overview, false);
    if (row >= overview->services.count) {
        const int32_t pid = overview->processes.items[row - overview->services.count].pid;
        wish = watch(options, &(struct selectors){{{SELECT_PID, .number = pid}}, 1},
                     (struct origin){overview, NULL}, error);
    }
    while (wish == TOP_WIDEN) {
        const struct origin origin = {overview, overview->services.items[row].service};
        const struct selectors selectors = overview_select(overview, origin.service);
        wish = watch(options, &selectors, origin, error);
    }
    overview_count(overview, wish != TOP_QUIT);
    return wish;
}

/* A service has the negative of its pid, since its first process has a row too. */
static int32_t key_of_row(const struct overview *overview, size_t row)
{
    if (row < overview->services.count)
        return -overview->services.items[row].waits.pid;
    row -= overview->services.count;
    return row < overview->processes.count ? overview->processes.items[row].pid : 0;
}

/* The selection stays with its row as the order changes, unless it is on the first. */
static void reread(struct overview *overview, struct top_list *list)
{
    const int32_t key = list->selected ? key_of_row(overview, list->selected) : 0;
    overview_read(overview);
    overview_search(overview, list->search.text);
    for (size_t row = 0; key && key_of_row(overview, row); row++)
        if (key_of_row(overview, row) == key)
            list->selected = row;
}

static void open_overview(struct overview *overview, const struct options *options)
{
    struct record_request request = options->record;
    request.stall = options->on_stall ? options->on_stall : STALL_BY_DEFAULT;
    overview_open(overview, &request);
    overview_count(overview, !request.selectors.count);
}

static struct label services_heading(const struct overview *overview)
{
    return label("Services: requests of the last %lld s; slow ones take %g ms or more",
                 (long long)(OVERVIEW_SPAN / SECOND),
                 (double)overview->request.stall / MILLISECOND);
}

static bool watch_named(const struct options *options, struct error *error)
{
    struct overview overview;
    open_overview(&overview, options);
    const enum top_wish wish =
        watch(options, &options->record.selectors, (struct origin){&overview, NULL}, error);
    overview_close(&overview);
    return wish != TOP_NOTHING;
}

static void choose_and_watch(const struct options *options)
{
    struct overview overview;
    struct top_list list = {0};
    struct error failure = {0};
    open_overview(&overview, options);
    list.services_heading = services_heading(&overview);
    for (enum top_wish wish = TOP_NOTHING; wish != TOP_QUIT;) {
        if (nanos_now() >= overview.machine.waits.read_at + LIST_PERIOD)
            reread(&overview, &list);
        if (wish == TOP_REDRAW)
            overview_search(&overview, list.search.text);
        list.services = overview_services(&overview);
        list.processes = overview_processes(&overview);
        list.is_measuring = !overview.machine.waits.ranked.count;
        list.source = overview.machine.census.source;
        list.notice = *failure.text ? label("%.300s", failure.text) : overview_notice(&overview);
        const nanos due = overview.machine.waits.read_at + LIST_PERIOD;
        wish = top_list_show(&list, MAX(due - nanos_now(), 1));
        if (wish == TOP_WATCH) {
            failure = (struct error){0};
            wish = watch_row(options, &overview, list.selected, &failure);
        }
    }
    overview_close(&overview);
}

/* Counting takes a moment to begin, so it waits for a second of that. */
static void print_lists(const struct options *options)
{
    struct overview overview;
    struct page page = session_page();
    open_overview(&overview, options);
    overview_read(&overview);
    int readings = 0;
    do {
        sleep(LIST_PERIOD / SECOND);
        overview_read(&overview);
    } while (++readings < PRINTED_READINGS_MAX && overview.machine.census.periods.count < 2 &&
             !*overview_notice(&overview).text);
    overview_search(&overview, "");
    page_add_section(&page, "Services", overview_services(&overview), SIZE_MAX);
    page_add_text(&page, LINE_NOTE, PAGE_INDENT, overview_notice(&overview).text);
    page_add_section(&page, "What each process's threads wait for in a second",
                     overview_processes(&overview), PRINTED_PROCESSES);
    report_text(stdout, &page);
    page_free(&page);
    overview_close(&overview);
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
        print_lists(options);
        return STATUS_DONE;
    }
    if (!top_open(error))
        return STATUS_FAILED;
    bool done = true;
    if (selectors->count)
        done = watch_named(options, error);
    else
        choose_and_watch(options);
    top_close();
    return done ? STATUS_DONE : STATUS_FAILED;
}

const struct command TOP_COMMAND = {
    .name = "top",
    .bit = FOR_TOP,
    .usage = "top [-p PID | --name GLOB | --port N]",
    .purpose = "list the machine's services and waits, and watch one live",
    .examples = "  sudo whywait top\n"
                "  sudo whywait top --unit postgresql@15-main\n",
    .run = run,
};
