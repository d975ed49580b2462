/* Where a recording left detail out, its counts still have the name of every request. So the
 * figures for a name come from those, and not from the few requests that were seen. */
#ifndef WW_EXPLAIN_JOBS_COUNTED_NAMES_H
#define WW_EXPLAIN_JOBS_COUNTED_NAMES_H

#include "explain/analysis.h"

/* Takes so many requests of one row. */
typedef void counted_name_taker(void *receiver, const struct request_count *row, double requests);

/* Goes through the rows of each service that has counts with names, and puts those services in the
 * set `services`. It leaves out what the filter and the standing connections do. */
void counted_names_each(const struct analysis *analysis, const struct filter *filter,
                        struct map *services, counted_name_taker *take, void *receiver);

#endif
