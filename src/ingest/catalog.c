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
#include "present/open.h"
#include "present/tables/cells.h"
#include "present/wording/findings.h"

/* A smaller trace is imported just to describe it. */
#define QUICK_BYTES (4 << 20)

static struct label command_of(const struct trace *trace, const struct program *program)
{
    const name_id arguments = trace_process(trace, program->key.process)->arguments;
    return arguments ? label("%s", names_text(&trace->names, arguments)) : program->name;
}

static void describe(struct catalog_entry *entry)
{
    struct error error;
    struct program program = {0};
    const struct program_choice usual = {0};
    struct store *store = ingest_open(entry->path, &usual, &(struct error){0}, &error);
    const bool sound = store && program_choose(&program, store_trace(store), &usual, &error);
    entry->command = sound ? command_of(store_trace(store), &program) : label("(cannot be read)");
    entry->length = sound ? program.end - program.start : 0;
    entry->lacks_finding = sound;
    /* A file's own time changes when it is copied, or is given names. */
    const nanos wall_clock = sound ? store_trace(store)->counters[COUNTER_WALL_CLOCK] : 0;
    if (wall_clock)
        entry->made = (struct timespec){(program.start + wall_clock) / SECOND,
                                        (program.start + wall_clock) % SECOND};
    if (!sound)
        entry->finding = label("%.300s", error.text);
    program_free(&program);
    store_close(store);
}

static struct label first_finding(const struct analysis *analysis)
{
    const size_t faults = diagnosis_faults(&analysis->diagnosis);
    if (!trace_has_states(analysis->trace))
        return label(analysis->trace->counters[COUNTER_SWITCH_SAMPLES] ? "Only samples."
                                                                       : "Only CPU samples.");
    if (!faults) {
        char *none = finding_none_text(analysis);
        const struct label text = label("%s", none);
        free(none);
        return text;
    }
    struct finding_words words;
    finding_words_make(analysis, 0, &words);
    const struct label text =
        label("%.150s: %.140s%s", buffer_text(&words.headline), buffer_text(&words.size),
              faults > 1 ? label("; and %zu more", faults - 1).text : "");
    finding_words_free(&words);
    return text;
}

bool catalog_add_finding(struct catalog *catalog, size_t number)
{
    struct catalog_entry *entry = &catalog->entries.items[number];
    if (!entry->lacks_finding)
        return false;
    struct error error;
    struct analysis analysis = {0};
    struct names viewer_names = {0};
    const struct program_choice usual = {0};
    struct store *store = ingest_open(entry->path, &usual, &(struct error){0}, &error);
    const bool is_open = store && analysis_open(&analysis, store, &usual, &error);
    analysis.viewer_names = &viewer_names;
    const struct label finding = is_open ? first_finding(&analysis) : label("%.300s", error.text);
    entry->lacks_finding = !progress_check(&error);
    if (!entry->lacks_finding)
        entry->finding = finding;
    analysis_close(&analysis);
    names_free(&viewer_names);
    store_close(store);
    return true;
}

static bool examine(struct catalog_entry *entry)
{
    struct stat status;
    if (stat(entry->path, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    entry->made = status.st_mtim;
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
        entry->command = label("(%lld MB, not yet imported)", (long long)status.st_size >> 20);
    free(cached);
    return is_trace;
}

void catalog_refresh(struct catalog *catalog, size_t number)
{
    examine(&catalog->entries.items[number]);
}

static int newest_first(const void *left, const void *right)
{
    const struct catalog_entry *a = left;
    const struct catalog_entry *b = right;
    if (a->made.tv_sec != b->made.tv_sec)
        return COMPARE(b->made.tv_sec, a->made.tv_sec);
    return a->made.tv_nsec != b->made.tv_nsec ? COMPARE(b->made.tv_nsec, a->made.tv_nsec)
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
    {"command", "command", CELL_TEXT, 0},
    {"length_ns", "length", CELL_SPAN, 0},
    {"date", "date", CELL_TEXT, 0},
    {"finding", "first finding", CELL_SENTENCE, 0},
};

static void fill(const struct table *table, size_t index, struct row *row)
{
    const struct catalog_entry *entry = (const struct catalog_entry *)table->source + index;
    struct label date = {0};
    struct tm parts;
    if (localtime_r(&entry->made.tv_sec, &parts))
        strftime(date.text, sizeof date.text, "%Y-%m-%d %H:%M", &parts);
    row->cells[0] = text(basename(entry->path));
    row->cells[1] = text(entry->command.text);
    row->cells[2] = optional(entry->length);
    row->cells[3] = kept(row, date);
    row->cells[4] = text(entry->finding.text);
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
