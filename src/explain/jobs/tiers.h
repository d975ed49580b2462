/* Where one recorded service calls another, the call becomes a request there. That inner request is
 * part of the outer one, whose walk follows the call, and so it is not explained a second time. */
#ifndef WW_EXPLAIN_JOBS_TIERS_H
#define WW_EXPLAIN_JOBS_TIERS_H

#include "explain/analysis.h"

/* Calls that seem to lead round in a circle are followed no deeper than this. */
#define TIERS_MAX 8

/* It reads the store's requests only when it is first asked. Any thread may ask. */
struct tiers *tiers_new(void);
/* Takes NULL too. */
void tiers_free(struct tiers *tiers);

/* The request that the call became, which lasts as long as the analysis; or NULL. Only requests
 * that are long enough to be stalls are kept. */
const struct job *tiers_request_of(const struct analysis *analysis, const struct segment *call);
/* The same for a call of any length, by reading the store. False if there is none. */
bool tiers_find_request(const struct analysis *analysis, const struct segment *call,
                        struct kept_job *request);
/* Whether the request answers a call of another, which is the program's and passes the filter. */
bool tiers_is_inner(const struct analysis *analysis, const struct filter *filter,
                    const struct job *request);

#endif
