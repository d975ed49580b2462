/* Only requests that can be timed make figures and findings. Two sorts of connection have others:
 *
 *     standing   it waits by design, as a long poll or BRPOP does
 *     unframed   its asks and answers do not pair, as over HTTP/2 */
#ifndef WW_EXPLAIN_JOBS_SET_ASIDE_H
#define WW_EXPLAIN_JOBS_SET_ASIDE_H

#include "explain/analysis.h"

/* Fills in `analysis->set_aside`. It needs the sites. */
void set_aside_find(struct analysis *analysis);
/* Call once `set_aside.all` is filled. */
void set_aside_index(struct analysis *analysis);
void set_aside_free(struct analysis *analysis);

/* FRAMING_TIMED for a job that counts. A standing connection's quick requests do. */
enum framing set_aside_framing(const struct analysis *analysis, const struct job *job);
/* Whether only its task times the request, which then shows only if it is slow. It is explained
 * like any other, but makes no percentile. */
bool set_aside_is_uncounted(const struct analysis *analysis, const struct job *job);

#endif
