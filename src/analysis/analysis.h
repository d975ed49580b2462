/* A store seen as one program: where every view and report starts. */
#ifndef WW_ANALYSIS_ANALYSIS_H
#define WW_ANALYSIS_ANALYSIS_H

#include "analysis/program.h"
#include "db/cursor.h"
#include "model/filter.h"

#define CONCURRENCY_TRACK ((struct track){TRACK_CONCURRENCY, 0})
#define PATH_TRACK ((struct track){TRACK_PATH, 0})
#define CROSSINGS_TRACK ((struct track){TRACK_CROSSINGS, 0})

struct analysis {
    struct store *store; /* borrowed */
    const struct trace *trace;
    struct program program;
    bool *namesakes; /* by name id: more than one thread has it */
    /* Both follow the filter, which starts empty. */
    struct filter filter;
    struct totals totals;
    struct stalls stalls;
};

/* Loads the program's results, or derives them. Close it whether or not this succeeds. */
bool analysis_open(struct analysis *analysis, struct store *store,
                   const struct program_choice *choice, struct error *error);
/* Call after changing `filter`. */
bool analysis_refilter(struct analysis *analysis, struct error *error);
void analysis_close(struct analysis *analysis);

/* The steps of analysis_open, each in the file of its name. */
void concurrency_derive(const struct analysis *analysis);
void totals_compute(const struct analysis *analysis, struct totals *totals);
void stalls_find(const struct analysis *analysis, const struct filter *filter,
                 struct stalls *stalls);

#endif
