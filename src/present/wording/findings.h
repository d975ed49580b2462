/* Findings in plain English: a short headline, then labelled facts, then help. */
#ifndef WW_PRESENT_WORDING_FINDINGS_H
#define WW_PRESENT_WORDING_FINDINGS_H

#include "present/wording/causes.h"

/* The texts are raw, and belong to it. */
struct finding_words {
    struct buffer headline; /* "Requests wait for a lock" */
    struct buffer size;     /* "4 waited 600 ms each: 88% of all request time" */
    VEC(struct worded_fact {
        const char *label; /* "held by"; no longer than FACT_LABEL_CELLS */
        struct buffer text;
        stack_id stack; /* that it speaks of; or 0 */
    })
    facts;
    const char *advice; /* "" where none follows from the evidence */
};

#define FACT_LABEL_CELLS 8
/* A finding's smaller causes are told if they are this percentage of it. */
#define PART_SHARE_MIN 15

/* `number` is a place in `analysis->diagnosis.findings`. */
void finding_words_make(const struct analysis *analysis, size_t number,
                        struct finding_words *words);
void finding_words_free(struct finding_words *words);
/* All of it but the advice, as one string, which the caller frees. */
char *finding_text(const struct analysis *analysis, size_t number);
/* What to say where there is no finding. "Nothing stands out" is a claim, which needs a walk that
 * was complete. The caller frees it. */
char *finding_none_text(const struct analysis *analysis);
/* What to add to findings where much of the jobs' time is unknown; "" if little is. */
struct label finding_unknown_text(const struct analysis *analysis);

/* In cause_facts.c. */
void finding_words_add_causes(const struct analysis *analysis, const struct finding *finding,
                              bool has_own_headline, struct finding_words *words);

/* In facts.c. Adds what a label found. The first fact of a finding's kind gives its headline. */
void finding_words_add_fact(const struct analysis *analysis, const struct fact *fact,
                            bool is_headline, struct finding_words *words);
struct buffer *finding_words_begin_fact(struct finding_words *words, const char *label,
                                        stack_id stack);

#endif
