#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "base/text.h"
#include "cli/command.h"
#include "ingest/draft.h"
#include "ingest/late_names.h"

static void print_builds(const struct builds *builds)
{
    printf("%7s %7s  %-40s  %s\n", "named", "unnamed", "build id", "file");
    VEC_EACH (build, builds)
        if (build->unnamed)
            text_line(stdout, "%7zu %7zu  %-40s  %s", build->named, build->unnamed - build->named,
                      build->id, build->path);
}

/* A store that is replaced keeps its owner and its mode, and a link to it stays a link. */
static bool save(struct late_names *late, const char *path, const char *output, struct error *error)
{
    struct stat status;
    char *real = realpath(path, NULL);
    if (!real || stat(real, &status) != 0) {
        free(real);
        return FAIL(error, "%s: %s", path, strerror(errno));
    }
    const struct draft_terms terms = output
                                         ? (struct draft_terms){false, (uid_t)-1, (gid_t)-1}
                                         : (struct draft_terms){true, status.st_uid, status.st_gid};
    const char *target = output ? output : real;
    const char *draft = draft_begin(target, error);
    bool done = draft && late_names_write(late, draft, error);
    if (done)
        chmod(draft, status.st_mode & ACCESSPERMS);
    done = done && draft_publish(target, &terms, error);
    draft_discard();
    free(real);
    return done;
}

static bool add_names(const struct options *options, const char *path, struct late_names *late,
                      struct error *error)
{
    if (!late->builds.count)
        return FAIL(
            error,
            "%s has no build ids: it is from an older whywait or from text, or has no stacks",
            path);
    if (!late->builds.items->unnamed) {
        text_line(stdout, "Nothing in %s lacks a name that could be added.", path);
        return true;
    }
    session_show_progress(true);
    bool done = true;
    for (int i = 1; done && i < options->operand_count; i++)
        done = builds_search(&late->builds, options->operands[i], error);
    if (done)
        builds_search_system(&late->builds);
    const size_t named = done ? late_names_look_up(late) : 0;
    session_show_progress(false);
    if (!done || !store_check(late->store, error))
        return false;
    print_builds(&late->builds);
    fflush(stdout);
    if (!named)
        return FAIL(error, "found no symbols for those; install their debug packages, set "
                           "DEBUGINFOD_URLS, or name files or folders that have them");
    session_show_progress(true);
    done = save(late, path, options->output, error);
    session_show_progress(false);
    if (done)
        text_line(stdout, "Added %s to %s", label_count(named, "name").text,
                  options->output ? options->output : path);
    return done;
}

static struct store *open_store(const struct options *options, const char *path,
                                struct error *error)
{
    struct stat status;
    struct store *store = NULL;
    if (stat(path, &status) != 0)
        error_format(error, "%s: cannot open it: %s", path, strerror(errno));
    else if (!store_recognise(path))
        error_format(error, "%s is not a store; make one with: whywait import %s", path, path);
    else if (options->output && lstat(options->output, &status) == 0)
        error_format(error, "%s exists; name another with -o", options->output);
    else if (!(store = store_open(path, error)))
        error_blame(error, path);
    return store;
}

static int run(const struct options *options, struct error *error)
{
    char *path = session_recover(options->operands[0], error);
    struct store *store = path ? open_store(options, path, error) : NULL;
    bool done = false;
    if (store) {
        struct late_names late;
        late_names_begin(&late, store);
        done = add_names(options, path, &late, error);
        late_names_free(&late);
    }
    store_close(store);
    free(path);
    return done ? STATUS_DONE : STATUS_FAILED;
}

const struct command SYMBOLS_COMMAND = {
    .name = "symbols",
    .bit = FOR_SYMBOLS,
    .usage = "symbols X.ww [FILE | DIR]... [-o Y.ww]",
    .purpose = "add the names that a recording lacks, from files with the same build ids",
    .examples = "  whywait symbols run.ww build/app.debug\n",
    .least_operands = 1,
    .most_operands = INT32_MAX,
    .run = run,
};
