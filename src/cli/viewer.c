#include "ui/viewer.h"

#include <dirent.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/command.h"
#include "importers/input.h"
#include "ingest/catalog.h"
#include "ingest/unsaved.h"
#include "report/report.h"

static int view(const struct options *given, char *path, struct error *error)
{
    struct options options = *given;
    options.operands = &path;
    if (!isatty(STDOUT_FILENO))
        return REPORT_COMMAND.run(&options, error);
    struct analysis analysis;
    const struct viewer_start start = {strcmp(path, "-") == 0 ? "stdin" : basename(path),
                                       options.choice, options.stall, .mouse = options.mouse};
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

static int browse(const struct options *options, const char *folder, struct error *error)
{
    struct catalog catalog;
    struct page page = session_page();
    size_t chosen = 0;
    recover_all(folder);
    bool done = catalog_read(&catalog, folder, error);
    const struct table table = catalog_table(&catalog);
    if (done && table.count > 1 && isatty(STDOUT_FILENO)) {
        done = viewer_browse(folder, &table, &chosen, error);
    } else if (done && table.count > 1) {
        page_add_table(&page, table, SIZE_MAX, 0);
        print_page(&page);
        chosen = table.count;
    }
    const int status = !done ? STATUS_FAILED
                       : chosen < table.count
                           ? view(options, catalog.entries.items[chosen].path, error)
                           : STATUS_DONE;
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
               : view(options, path, error);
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
