#include "ingest/saving.h"

#include <sys/stat.h>

#include "base/buffer.h"
#include "ingest/ingest.h"
#include "ingest/unsaved.h"

static bool is_taken(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 || unsaved_exists(path);
}

struct recorded_facts recording_facts(struct recorder *recorder)
{
    return (struct recorded_facts){recorder_facts(recorder), recorder_symbols(recorder)};
}

char *recording_next_path(const struct recording *recording)
{
    struct buffer path = {0};
    buffer_printf(&path, recording->path ? "%s" : "%s.ww",
                  recording->path ? recording->path : recording->stem);
    for (unsigned number = 2; is_taken(path.items); number++) {
        path.count = 0;
        buffer_printf(&path, "%s-%u.ww", recording->stem, number);
    }
    return buffer_take(&path);
}

struct draft_terms recording_terms(const struct recording *recording)
{
    return (struct draft_terms){recording->replace, recording->owner, recording->group};
}

bool recording_save(const struct recording *recording, struct recorded *recorded, const char *path,
                    struct error *error)
{
    const struct ingest_source source = {replay_read, recorded, .spares_disk = true};
    const struct draft_terms terms = recording_terms(recording);
    return ingest_save(&source, path, &terms, error);
}
