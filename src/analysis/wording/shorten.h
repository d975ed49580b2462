/* Makes names fit, by leaving out what tells least. */
#ifndef WW_ANALYSIS_WORDING_SHORTEN_H
#define WW_ANALYSIS_WORDING_SHORTEN_H

#include "analysis/analysis.h"

/* First the arguments of templates go, outer namespaces and the high digits of an address. Then the
 * middle does, since a name's kind comes first, and its number or its line comes last. The result
 * is still to be made safe. */
struct label shorten_name(const char *name, int cells);

/* The same for a sentence, which next loses its asides, the outer functions of its trails, and its
 * last words. */
struct label shorten_sentence(const char *sentence, int cells);

/* How often each word occurs in the titles of processes that share a name. A zeroed one is empty.
 */
struct title_words {
    struct map counts;
};

void title_words_count(struct title_words *words, const struct analysis *analysis);
/* The thread's name. Where several processes have that name, it is instead what sets this one's
 * title apart, as "checkpointer" does in "postgres: checkpointer". */
struct label shorten_title(const struct title_words *words, const struct analysis *analysis,
                           thread_id thread, int cells);
void title_words_free(struct title_words *words);

#endif
