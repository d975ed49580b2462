#include <sys/ioctl.h>
#include <unistd.h>

#include "base/progress.h"
#include "base/text.h"
#include "cli/command.h"
#include "ingest/recovery.h"
#include "present/open.h"
#include "present/wording/clock.h"
#include "present/wording/warnings.h"
#include "report/report.h"

/* For a file or a pipe, unless $COLUMNS says otherwise: it still fits a ticket or a chat. */
#define PIPED_WIDTH 100
#define WIDTH_MIN 20
#define WIDTH_MAX 10000

static bool progress_showing;

static bool print_progress(const char *status)
{
    fprintf(stderr, "\r%-40s", status);
    progress_showing = true;
    return true;
}

void session_show_progress(bool show)
{
    progress_listen(show && isatty(STDERR_FILENO) ? print_progress : NULL);
    if (progress_showing)
        fprintf(stderr, "\r%40s\r", "");
    progress_showing = false;
}

static bool outside(const struct analysis *analysis, const char *what, struct error *error)
{
    const struct program *program = &analysis->program;
    const struct label date = clock_date(analysis, program->start);
    return FAIL(
        error,
        "%s is outside %s, which spans %s to %s s%s%s; a time such as +5ms counts from its start",
        what, program->name.text, nanos_moment(program->start, MICROSECOND).text,
        nanos_moment(program->end, MICROSECOND).text, *date.text ? ", from " : "", date.text);
}

bool session_moment(const struct analysis *analysis, const struct moment *moment, nanos *time,
                    struct error *error)
{
    return clock_read(analysis, moment->text, time, error) &&
           ((*time >= analysis->program.start && *time <= analysis->program.end) ||
            outside(analysis, moment->text, error));
}

static bool filter_times(struct analysis *analysis, const struct options *options,
                         struct error *error)
{
    struct filter *filter = &analysis->filter;
    if ((options->from.text && !clock_read(analysis, options->from.text, &filter->from, error)) ||
        (options->to.text && !clock_read(analysis, options->to.text, &filter->to, error)))
        return false;
    if (filter->from > analysis->program.end)
        return outside(analysis, options->from.text, error);
    if (filter->to < analysis->program.start)
        return outside(analysis, options->to.text, error);
    return filter->from < filter->to || FAIL(error, "--from must come before --to");
}

static bool filter_threads(struct analysis *analysis, const char *pattern, struct error *error)
{
    const size_t found = filter_add_threads(&analysis->filter, analysis->trace, pattern);
    VEC_EACH (thread, &analysis->program.threads)
        if (thread_matches(analysis->trace, *thread, pattern))
            return true;
    return FAIL(error, "no thread of %s matches '%s'; %s", analysis->program.name.text, pattern,
                found ? "one of another program does: add --all or --pid"
                      : "list them with: whywait report --view threads");
}

static bool filter_services(struct analysis *analysis, const char *pattern, struct error *error)
{
    filter_match_services(&analysis->filter, analysis->trace, pattern);
    VEC_EACH (total, &analysis->diagnosis.services)
        if (filter_has_service(&analysis->filter, total->service))
            return true;
    return FAIL(error, "no service matches '%s'; list them with: whywait report --view services",
                pattern);
}

static bool apply_filters(struct analysis *analysis, const struct options *options,
                          struct error *error)
{
    if (!filter_times(analysis, options, error))
        return false;
    for (size_t i = 0; i < options->threads.count; i++)
        if (!filter_threads(analysis, options->threads.items[i], error))
            return false;
    if (options->object &&
        !filter_match_objects(&analysis->filter, analysis->trace, options->object))
        return FAIL(error, "no object matches '%s'; list them with: whywait report --view objects",
                    options->object);
    if (options->service && !filter_services(analysis, options->service, error))
        return false;
    return filter_is_empty(&analysis->filter) || analysis_refilter(analysis, error);
}

bool session_open(struct analysis *analysis, const struct options *options, struct error *error)
{
    return session_open_path(analysis, options->operands[0], options, error);
}

char *session_recover(const char *path, struct error *error)
{
    struct error note = {0};
    session_show_progress(true);
    char *file = recovery_run(path, &note, error);
    session_show_progress(false);
    if (*note.text)
        text_line(stderr, "whywait: %s", note.text);
    return file;
}

bool session_open_path(struct analysis *analysis, const char *path, const struct options *options,
                       struct error *error)
{
    *analysis = (struct analysis){0};
    char *file = session_recover(path, error);
    session_show_progress(true);
    struct error warning = {0};
    struct store *store = file ? ingest_open(file, &options->choice, &warning, error) : NULL;
    free(file);
    const bool done = store && analysis_open(analysis, store, &options->choice, error) &&
                      apply_filters(analysis, options, error);
    analysis->source_folder = options->source_folder;
    session_show_progress(false);
    if (*warning.text)
        text_line(stderr, "whywait: warning: %s", warning.text);
    return done;
}

void session_close(struct analysis *analysis)
{
    analysis_close(analysis);
    store_close(analysis->store);
}

void session_warn(const struct warnings *warnings)
{
    fflush(stdout);
    for (size_t i = 0; i < warnings->count; i++)
        text_line(stderr, "whywait: warning: %s", warnings->items[i].text);
}

void session_print_warnings(const struct analysis *analysis)
{
    struct warnings warnings;
    warnings_gather(analysis, &warnings);
    session_warn(&warnings);
    warnings_free(&warnings);
}

int session_run(const struct options *options, session_work *work, struct error *error)
{
    struct analysis analysis;
    const bool done = session_open(&analysis, options, error) && work(options, &analysis, error);
    if (done)
        session_print_warnings(&analysis);
    session_close(&analysis);
    return done ? STATUS_DONE : STATUS_FAILED;
}

struct label session_describe(const struct analysis *analysis)
{
    const struct program *program = &analysis->program;
    return label("%s, %s, %s, from %s", program->name.text,
                 label_count(program->threads.count, "thread").text,
                 nanos_span(program->end - program->start).text,
                 label_count((uint64_t)analysis->trace->counters[COUNTER_EVENTS], "event").text);
}

struct page session_page(void)
{
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col >= WIDTH_MIN)
        return (struct page){.width = size.ws_col};
    const char *columns = getenv("COLUMNS");
    const long asked = columns ? strtol(columns, NULL, 10) : 0;
    return (struct page){.width = asked >= WIDTH_MIN ? (int)MIN(asked, WIDTH_MAX) : PIPED_WIDTH};
}

bool session_print_page(const struct analysis *analysis, struct page *page, struct error *error)
{
    const bool sound = store_check(analysis->store, error);
    if (sound)
        report_text(stdout, page);
    page_free(page);
    return sound;
}
