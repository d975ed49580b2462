#include "ui/viewer.h"

#include <dirent.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/progress.h"
#include "cli/command.h"
#include "importers/input.h"
#include "ingest/catalog.h"
#include "ingest/unsaved.h"
#include "report/report.h"

/* `goes_back` is as in struct viewer_start. */
static int view(const struct options *given, char *path, bool *goes_back, struct error *error)
{
    struct options options = *given;
    options.operands = &path;
    if (!isatty(STDOUT_FILENO))
        return REPORT_COMMAND.run(&options, error);
    struct analysis analysis;
    const struct viewer_start start = {strcmp(path, "-") == 0 ? "stdin" : basename(path),
                                       options.choice, options.stall, options.mouse, goes_back};
    const bool done =
        session_open(&analysis, &options, error) && viewer_run(&analysis, &start, error);
    session_close(&analysis);
    return done ? STATUS_DONE : STATUS_FAILED;
}

static void print_page(struct page *page)
{
    report_text(stdout, page);
    page_free(page);
}

/* A recording that cannot be recovered is still listed, under its journal's name. */
static void recover_all(const char *folder)
{
    DIR *files = opendir(folder);
    for (const struct dirent *file; files && (file = readdir(files));) {
        struct buffer path = {0};
        buffer_printf(&path, "%s/%s", folder, file->d_name);
        char *store = unsaved_store_of(path.items);
        if (store)
            free(session_recover(store, &(struct error){0}));
        free(store);
        VEC_FREE(&path);
    }
    if (files)
        closedir(files);
}

static bool add_finding(void *catalog, size_t number)
{
    return catalog_add_finding(catalog, number);
}

/* A trace that cannot be opened leads back to the list too, which then says why. */
static int choose_and_view(const struct options *options, struct catalog *catalog, const char *name,
                           struct error *error)
{
    struct viewer_folder folder = {name, catalog_table(catalog), add_finding, .context = catalog};
    for (bool goes_back = true, is_chosen = false; goes_back && !progress_signal();) {
        if (!viewer_browse(&folder, &is_chosen, error))
            return STATUS_FAILED;
        goes_back = false;
        if (is_chosen && view(options, catalog->entries.items[folder.selected].path, &goes_back,
                              error) != STATUS_DONE) {
            folder.message = label("%.300s", error->text);
            goes_back = true;
        }
        if (goes_back)
            catalog_refresh(catalog, folder.selected);
    }
    return STATUS_DONE;
}

static int list(struct catalog *catalog)
{
    struct page page = session_page();
    for (size_t number = 0; number < catalog->entries.count; number++)
        catalog_add_finding(catalog, number);
    page_add_table(&page, catalog_table(catalog), SIZE_MAX, 0);
    print_page(&page);
    return STATUS_DONE;
}

static int browse(const struct options *options, const char *folder, struct error *error)
{
    struct catalog catalog;
    recover_all(folder);
    int status = STATUS_FAILED;
    if (catalog_read(&catalog, folder, error))
        status = catalog.entries.count == 1
                     ? view(options, catalog.entries.items->path, NULL, error)
                 : isatty(STDOUT_FILENO) ? choose_and_view(options, &catalog, folder, error)
                                         : list(&catalog);
    catalog_free(&catalog);
    return status;
}

static int run(const struct options *options, struct error *error)
{
    struct stat status;
    if (options->keys) {
        struct page page = session_page();
        viewer_add_keys(&page);
        print_page(&page);
        return STATUS_DONE;
    }
    if (!options->operand_count)
        return browse(options, ".", error);
    char *path = options->operands[0];
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode) && !input_is_perf_folder(path)
               ? browse(options, path, error)
               : view(options, path, NULL, error);
}

const struct command VIEWER_COMMAND = {
    .name = "",
    .bit = FOR_VIEWER,
    .usage = "[TRACE | DIR]",
    .purpose = "explore a trace in the terminal, or choose among a folder's",
    .examples = "  whywait trace.txt\n"
                "  perf script | whywait - --stall\n",
    .most_operands = 1,
    .run = run,
};
