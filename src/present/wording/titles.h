/* Tells processes of one name apart by their titles, as "checkpointer" does in
 * "postgres: checkpointer". */
#ifndef WW_PRESENT_WORDING_TITLES_H
#define WW_PRESENT_WORDING_TITLES_H

#include "explain/analysis.h"

/* A zeroed one is empty. */
struct title_words {
    struct map by_name;    /* how many processes of a name have a word in their title */
    struct map by_process; /* how many of the titles that a process had over time have a word */
    bool tells_any_apart;  /* there are processes of one name that have titles */
};

void title_words_count(struct title_words *words, const struct analysis *analysis);
/* The thread's name. Where several processes have that name, it is instead the lasting words that
 * set this one's title apart. */
struct label title_words_name(const struct title_words *words, const struct analysis *analysis,
                              thread_id thread, int cells);
void title_words_free(struct title_words *words);

#endif
