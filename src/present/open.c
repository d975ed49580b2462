#include "present/open.h"

#include "present/wording/findings.h"

bool analysis_open(struct analysis *analysis, struct store *store,
                   const struct program_choice *choice, struct error *error)
{
    const struct diagnosis_wording wording = {finding_text, words_cause};
    return analysis_derive(analysis, store, choice, wording, error);
}
