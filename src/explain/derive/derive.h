/* Runs the steps of the analysis in their order, or loads what they gave before. */
#ifndef WW_EXPLAIN_DERIVE_DERIVE_H
#define WW_EXPLAIN_DERIVE_DERIVE_H

#include "explain/analysis.h"

/* The store keeps the words of findings and causes too, for those who read it with SQL. The
 * analysis has no words, so it is given a way to make them. The caller frees each text. */
struct diagnosis_wording {
    char *(*finding)(const struct analysis *analysis, size_t number);
    char *(*cause)(const struct analysis *analysis, const struct cause *cause);
};

/* Loads the program's results, or derives them. Close it whether or not this succeeds. */
bool analysis_derive(struct analysis *analysis, struct store *store,
                     const struct program_choice *choice, struct diagnosis_wording wording,
                     struct error *error);
/* Call after changing `filter`. It is quick, and may leave some things lacking. */
bool analysis_refilter(struct analysis *analysis, struct error *error);
/* These take time in proportion to the trace. If cancelled, they change nothing. */
void analysis_complete_stalls(struct analysis *analysis);
void analysis_complete(struct analysis *analysis);
void analysis_close(struct analysis *analysis);

#endif
