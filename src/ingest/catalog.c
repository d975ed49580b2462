#include "ingest/catalog.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "base/progress.h"
#include "importers/importer.h"
#include "ingest/cache.h"
#include "ingest/ingest.h"
#include "journal/reader.h"
#include "present/tables/cells.h"

/* A smaller trace is imported just to describe it. */
#define QUICK_BYTES (4 << 20)

static void describe(struct catalog_entry *entry)
{
    struct error error;
    struct program program = {0};
    const struct program_choice usual = {0};
    struct store *store = ingest_open(entry->path, &usual, &(struct error){0}, &error);
    const bool sound = store && program_choose(&program, store_trace(store), &usual, &error);
    entry->program = sound ? program.name : label("(cannot be read)");
    entry->length = sound ? program.end - program.start : 0;
    program_free(&program);
    store_close(store);
}

static bool examine(struct catalog_entry *entry)
{
    struct stat status;
    if (stat(entry->path, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    entry->changed = status.st_mtim;
    if (store_recognise(entry->path)) {
        describe(entry);
        return true;
    }
    struct input input;
    struct error error;
    const bool is_trace = input_open(&input, entry->path, &error) &&
                          (journal_recognise(&input.head) || importer_for(&input, &error));
    input_close(&input);
    char *cached = is_trace ? cache_entry_for(entry->path) : NULL;
    if (is_trace && (status.st_size < QUICK_BYTES || (cached && store_recognise(cached))))
        describe(entry);
    else
        entry->program = label("(%lld MB, not yet imported)", (long long)status.st_size >> 20);
    free(cached);
    return is_trace;
}

static int newest_first(const void *left, const void *right)
{
    const struct catalog_entry *a = left;
    const struct catalog_entry *b = right;
    if (a->changed.tv_sec != b->changed.tv_sec)
        return COMPARE(b->changed.tv_sec, a->changed.tv_sec);
    return a->changed.tv_nsec != b->changed.tv_nsec
               ? COMPARE(b->changed.tv_nsec, a->changed.tv_nsec)
               : strcmp(a->path, b->path);
}

bool catalog_read(struct catalog *catalog, const char *folder, struct error *error)
{
    *catalog = (struct catalog){0};
    DIR *files = opendir(folder);
    if (!files)
        return FAIL(error, "%s: cannot list it: %s", folder, strerror(errno));
    for (const struct dirent *file; !progress_signal() && (file = readdir(files));) {
        struct buffer path = {0};
        buffer_printf(&path, "%s/%s", folder, file->d_name);
        struct catalog_entry entry = {.path = buffer_take(&path)};
        if (file->d_name[0] != '.' && examine(&entry))
            VEC_PUSH(&catalog->entries, entry);
        else
            free(entry.path);
    }
    closedir(files);
    VEC_SORT(&catalog->entries, newest_first);
    return catalog->entries.count ||
           FAIL(error, "no traces in %s; make one with: whywait record -- COMMAND",
                strcmp(folder, ".") ? folder : "this folder");
}

static const struct column COLUMNS[] = {
    {"file", "file", CELL_TEXT, 0},
    {"program", "program", CELL_TEXT, 0},
    {"length_ns", "length", CELL_SPAN, 0},
    {"date", "date", CELL_TEXT, 0},
};

static void fill(const struct table *table, size_t index, struct row *row)
{
    const struct catalog_entry *entry = (const struct catalog_entry *)table->source + index;
    struct label date = {0};
    struct tm parts;
    if (localtime_r(&entry->changed.tv_sec, &parts))
        strftime(date.text, sizeof date.text, "%Y-%m-%d %H:%M", &parts);
    row->cells[0] = text(basename(entry->path));
    row->cells[1] = text(entry->program.text);
    row->cells[2] = optional(entry->length);
    row->cells[3] = kept(row, date);
}

struct table catalog_table(const struct catalog *catalog)
{
    TABLE_TYPE(TYPE, COLUMNS, fill, "");
    return (struct table){&TYPE, .source = catalog->entries.items, .count = catalog->entries.count};
}

void catalog_free(struct catalog *catalog)
{
    VEC_EACH (entry, &catalog->entries)
        free(entry->path);
    VEC_FREE(&catalog->entries);
}
