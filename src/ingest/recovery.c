#include "ingest/recovery.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ingest/replay.h"
#include "ingest/unsaved.h"

/* A recorder begins beside a file only if it was told to replace that. So an older file may go,
 * and a newer one must stay: it is this recording, saved already, or somebody else's work. */
static bool was_to_be_replaced(const struct stat *file, int journal_fd)
{
    struct statx journal;
    if (statx(journal_fd, "", AT_EMPTY_PATH, STATX_BTIME | STATX_UID, &journal) != 0)
        return false;
    const nanos changed = file->st_ctim.tv_sec * SECOND + file->st_ctim.tv_nsec;
    const nanos begun = journal.stx_btime.tv_sec * SECOND + journal.stx_btime.tv_nsec;
    const bool is_older = journal.stx_mask & STATX_BTIME && changed <= begun;
    return is_older && S_ISREG(file->st_mode) && file->st_uid == journal.stx_uid;
}

/* The kernel shows its addresses only to root. */
static bool lacked_kernel_names(const struct symbols *symbols)
{
    return symbols->kallsyms.loaded && !symbols->kallsyms.symbols.count && geteuid() != 0;
}

static bool save(struct unsaved *unsaved, const char *path, bool replace, struct error *note,
                 struct error *error)
{
    struct stat status = {.st_uid = (uid_t)-1, .st_gid = (gid_t)-1};
    fstat(unsaved->fd, &status);
    struct loaded_journal loaded;
    bool done = loaded_journal_read(&loaded, unsaved->fd, error);
    struct recorded recorded = recorded_in_journal(&loaded.journal);
    const struct ingest_source source = {replay_read, &recorded, .spares_disk = true};
    done = done && ingest_save(&source, path,
                               &(struct draft_terms){replace, status.st_uid, status.st_gid}, error);
    if (done && lacked_kernel_names(&loaded.symbols)) {
        error_format(note,
                     "recovered %s, but without the names of the kernel's functions; to get those, "
                     "remove it and open it again with sudo; if not, remove %s",
                     path, unsaved->path);
    } else if (done) {
        error_format(note, "recovered %s, which its recorder had not saved", path);
        unsaved_remove(unsaved);
    }
    loaded_journal_free(&loaded);
    return done;
}

/* Returns the name of the file to open, or NULL. */
static const char *recover(struct unsaved *unsaved, const char *path, struct error *note,
                           struct error *error)
{
    struct stat file;
    const bool exists = lstat(path, &file) == 0;
    if (unsaved->state == UNSAVED_NONE)
        return path;
    if (unsaved->state == UNSAVED_IN_USE && !exists) {
        error_format(error, "%s: it is not saved yet; wait for its recorder, or open %s", path,
                     unsaved->path);
        return NULL;
    }
    if (unsaved->state == UNSAVED_FOREIGN && !exists) {
        error_format(note, "%s is read from %s, which only its owner can save", path,
                     unsaved->path);
        return unsaved->path;
    }
    if (unsaved->state != UNSAVED_ABANDONED)
        return path;
    if (exists && !was_to_be_replaced(&file, unsaved->fd)) {
        error_format(note, "%s is the journal of a recording; open it, or remove it",
                     unsaved->path);
        return path;
    }
    struct error failure;
    if (save(unsaved, path, exists, note, &failure))
        return path;
    if (draft_is_unwritable()) {
        error_format(note, "%s is read from %s, and is still not saved: %s", path, unsaved->path,
                     failure.text);
        return unsaved->path;
    }
    error_format(exists ? note : error, "cannot recover %s: %s", unsaved->path, failure.text);
    return exists ? path : NULL;
}

char *recovery_run(const char *path, struct error *note, struct error *error)
{
    struct unsaved unsaved = unsaved_find(path);
    const char *chosen = recover(&unsaved, path, note, error);
    char *copy = chosen ? mem_strdup(chosen) : NULL;
    unsaved_close(&unsaved);
    return copy;
}
