/* A trace's file has a line for each bookmark: its four numbers, and its note, with tabs between.
 */
#include "present/bookmarks.h"

#include <errno.h>
#include <inttypes.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "present/tables/cells.h"

static uint64_t identity_of(const struct trace *trace)
{
    uint64_t tids = 0;
    for (thread_id id = 1; id < trace_thread_limit(trace); id++)
        tids += map_scramble((uint64_t)trace_thread(trace, id)->tid);
    const uint64_t parts[] = {(uint64_t)trace->counters[COUNTER_START],
                              (uint64_t)trace->counters[COUNTER_END], tids};
    return map_hash(parts, sizeof parts);
}

/* Under sudo, HOME may still be the user's, and root must not leave its files there. */
static const char *own_home(void)
{
    const char *home = getenv("HOME");
    struct stat status;
    if (home && stat(home, &status) == 0 && status.st_uid == geteuid())
        return home;
    const struct passwd *user = getpwuid(geteuid());
    return user ? user->pw_dir : "/nonexistent";
}

/* The caller frees it. */
static char *path_for(const struct trace *trace)
{
    const char *state = getenv("XDG_STATE_HOME");
    struct buffer path = {0};
    if (state && *state == '/')
        buffer_printf(&path, "%s", state);
    else
        buffer_printf(&path, "%s/.local/state", own_home());
    buffer_printf(&path, "/whywait/%016" PRIx64 ".bookmarks", identity_of(trace));
    return buffer_take(&path);
}

static bool read_number(char **at, int64_t most, int64_t *number)
{
    const char *start = *at;
    *number = strtoll(start, at, 10);
    return *at != start && *number >= 0 && *number <= most && *(*at)++ == '\t';
}

static bool read_line(char *line, struct bookmark *bookmark)
{
    int64_t tid = 0;
    if (!read_number(&line, NANOS_MAX, &bookmark->time) ||
        !read_number(&line, NANOS_MAX, &bookmark->from) ||
        !read_number(&line, NANOS_MAX, &bookmark->length) || !read_number(&line, INT32_MAX, &tid))
        return false;
    bookmark->tid = (int32_t)tid;
    bookmark->note = label("%.*s", (int)strcspn(line, "\n"), line);
    return true;
}

static int by_time(const void *left, const void *right)
{
    return COMPARE(((const struct bookmark *)left)->time, ((const struct bookmark *)right)->time);
}

static bool read_file(struct bookmarks *bookmarks, const char *path, struct error *error)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return errno == ENOENT || errno == ENOTDIR ||
               FAIL(error, "cannot read the bookmarks in %s: %s", path, strerror(errno));
    char *line = NULL;
    size_t room = 0;
    size_t damaged = 0;
    bookmarks->count = 0;
    for (size_t number = 1; getline(&line, &room, file) > 0; number++) {
        struct bookmark bookmark;
        if (read_line(line, &bookmark))
            VEC_PUSH(bookmarks, bookmark);
        else if (!damaged)
            damaged = number;
    }
    free(line);
    fclose(file);
    VEC_SORT(bookmarks, by_time);
    return !damaged ||
           FAIL(error, "line %zu of %s is no bookmark; mend or remove it", damaged, path);
}

bool bookmarks_load(struct bookmarks *bookmarks, const struct trace *trace, struct error *error)
{
    char *path = path_for(trace);
    const bool done = read_file(bookmarks, path, error);
    free(path);
    return done;
}

static void make_folders_of(char *path)
{
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
}

/* The file is replaced only by one that is whole. */
static bool save(const struct bookmarks *bookmarks, const struct trace *trace, struct error *error)
{
    char *path = path_for(trace);
    struct buffer draft = {0};
    make_folders_of(path);
    buffer_printf(&draft, "%s.XXXXXX", path);
    const int fd = mkstemp(draft.items);
    bool done = fd >= 0;
    VEC_EACH (mark, bookmarks)
        done =
            done && dprintf(fd, "%" PRId64 "\t%" PRId64 "\t%" PRId64 "\t%" PRId32 "\t%s\n",
                            mark->time, mark->from, mark->length, mark->tid, mark->note.text) > 0;
    done = (done && fsync(fd) == 0 && rename(draft.items, path) == 0) ||
           FAIL(error, "cannot write %s: %s; XDG_STATE_HOME chooses another folder", path,
                strerror(errno));
    if (fd >= 0)
        close(fd);
    if (fd >= 0 && !done)
        unlink(draft.items);
    VEC_FREE(&draft);
    free(path);
    return done;
}

static void drop(struct bookmarks *bookmarks, nanos time)
{
    size_t kept = 0;
    VEC_EACH (bookmark, bookmarks)
        if (bookmark->time != time)
            bookmarks->items[kept++] = *bookmark;
    bookmarks->count = kept;
}

bool bookmarks_set(struct bookmarks *bookmarks, const struct trace *trace,
                   const struct bookmark *bookmark, struct error *error)
{
    const bool is_sound = bookmarks_load(bookmarks, trace, error);
    drop(bookmarks, bookmark->time);
    VEC_PUSH(bookmarks, *bookmark);
    VEC_SORT(bookmarks, by_time);
    return is_sound && save(bookmarks, trace, error);
}

bool bookmarks_remove(struct bookmarks *bookmarks, const struct trace *trace, nanos time,
                      struct error *error)
{
    const bool is_sound = bookmarks_load(bookmarks, trace, error);
    drop(bookmarks, time);
    return is_sound && save(bookmarks, trace, error);
}

const struct bookmark *bookmarks_at(const struct bookmarks *bookmarks, nanos time)
{
    VEC_EACH (bookmark, bookmarks)
        if (bookmark->time == time)
            return bookmark;
    return NULL;
}

thread_id bookmark_thread(const struct bookmark *bookmark, const struct trace *trace)
{
    thread_id found = 0;
    for (thread_id id = 1; bookmark->tid && id < trace_thread_limit(trace); id++) {
        const struct thread *thread = trace_thread(trace, id);
        if (thread->tid == bookmark->tid && (!found || thread->start <= bookmark->time))
            found = id;
    }
    return found;
}

static const struct column COLUMNS[] = {
    {NULL, "mark", CELL_NUMBER, 0},
    {NULL, "at", CELL_MOMENT, 0},
    {NULL, "thread", CELL_TEXT, 0},
    {NULL, "note", CELL_SENTENCE, 0},
};

static void fill(const struct table *table, size_t index, struct row *row)
{
    const struct bookmark *bookmark = (const struct bookmark *)table->source + index;
    const thread_id thread = bookmark_thread(bookmark, table->analysis->trace);
    row->cells[0] = number((int64_t)index + 1);
    row->cells[1] = number(bookmark->time);
    row->cells[2] = thread ? kept(row, words_thread(table->analysis, thread)) : text("");
    row->cells[3] = text(bookmark->note.text);
    row->link = (struct link){.target = thread ? TO_THREAD : TO_NOTHING, .thread = thread};
}

struct table bookmarks_table(const struct analysis *analysis, const struct bookmarks *bookmarks)
{
    TABLE_TYPE(TYPE, COLUMNS, fill, "No bookmarks yet. b sets one at the cursor, with a note.");
    return (struct table){&TYPE, analysis, bookmarks->items, .count = bookmarks->count};
}
