/* What the user asked of a recording, and how a recorder's events become one of its stores. */
#ifndef WW_INGEST_SAVING_H
#define WW_INGEST_SAVING_H

#include "ingest/draft.h"
#include "ingest/replay.h"
#include "record/recorder.h"

struct recording {
    struct record_request request;
    const char *stem; /* stores are STEM.ww, or else STEM-2.ww and so on */
    const char *path; /* if set, the name of the first, whatever it is */
    bool replace;     /* `path` may exist */
    uid_t owner;      /* of the stores; with `group`, -1 to leave them ours */
    gid_t group;
    const char *thread; /* whose stalls count; NULL for all */
    uint32_t keep;      /* how many of the longest */
    /* A line for the user: progress, or a warning. */
    void (*say)(const char *text);
    /* A store is whole. `occasion` is the stall that it was saved for, or NULL. */
    void (*saved)(const char *path, const char *occasion);
};

struct recorded_facts recording_facts(struct recorder *recorder);
/* The first name that is free. The caller frees it. */
char *recording_next_path(const struct recording *recording);
struct draft_terms recording_terms(const struct recording *recording);
bool recording_save(const struct recording *recording, struct recorded *recorded, const char *path,
                    struct error *error);

#endif
