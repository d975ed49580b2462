/* A store seen as one program: where every view and report starts. */
#ifndef WW_EXPLAIN_ANALYSIS_H
#define WW_EXPLAIN_ANALYSIS_H

#include "db/cursor.h"
#include "explain/jobs/sites.h"
#include "explain/program/program.h"
#include "model/filter.h"

#define CONCURRENCY_TRACK ((struct track){TRACK_CONCURRENCY, 0})
#define PATH_TRACK ((struct track){TRACK_PATH, 0})
#define CROSSINGS_TRACK ((struct track){TRACK_CROSSINGS, 0})

/* Threads whose names differ only by a number at the end. */
struct family {
    thread_id first;
    bool varied; /* on the first: their names do differ */
};

/* How moments are shown to people. */
enum clock_kind {
    CLOCK_OF_TRACE,
    CLOCK_FROM_START,
    CLOCK_OF_DAY,
};

struct analysis {
    struct store *store; /* borrowed */
    const struct trace *trace;
    struct program program;
    bool *namesakes;           /* by name id: more than one thread has it */
    struct family *families;   /* by thread id */
    const char *source_folder; /* borrowed; or NULL */
    struct rollups rollups;
    struct sites sites;
    struct tiers *tiers;
    struct stalls all_stalls;
    /* These follow the filter, which starts empty. */
    struct filter filter;
    struct totals totals;
    struct stalls stalls;
    struct diagnosis diagnosis;
    /* Until analysis_complete: the diagnosis is empty, and there are perhaps only the worst stalls.
     */
    bool lacks_diagnosis, lacks_stalls;
    enum clock_kind clock;
};

/* Loads the program's results, or derives them. Close it whether or not this succeeds. */
bool analysis_open(struct analysis *analysis, struct store *store,
                   const struct program_choice *choice, struct error *error);
/* Call after changing `filter`. It is quick, and may leave some things lacking. */
bool analysis_refilter(struct analysis *analysis, struct error *error);
/* These take time in proportion to the trace. If cancelled, they change nothing. */
void analysis_complete_stalls(struct analysis *analysis);
void analysis_complete(struct analysis *analysis);
void analysis_close(struct analysis *analysis);
/* The bytes of a name that its family shares. */
size_t analysis_family_stem(const char *name);

/* The steps of analysis_open, each in the file of its name. */
void concurrency_derive(const struct analysis *analysis);
/* `epoch_slices` is 0 but in tests. */
void rollups_make(const struct analysis *analysis, uint64_t epoch_slices, struct rollups *rollups);
void totals_compute(const struct analysis *analysis, struct totals *totals);

#endif
