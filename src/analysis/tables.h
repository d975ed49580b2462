/* The tables. Each borrows its arguments, and is stale once the filter changes. */
#ifndef WW_ANALYSIS_TABLES_H
#define WW_ANALYSIS_TABLES_H

#include "analysis/handoffs.h"
#include "analysis/table.h"
#include "analysis/why.h"

struct table table_of_levels(const struct analysis *analysis);
struct table table_of_path(const struct analysis *analysis);
struct table table_of_threads(const struct analysis *analysis);
struct table table_of_objects(const struct analysis *analysis);
struct table table_of_stalls(const struct analysis *analysis);
struct table table_of_handoffs(const struct analysis *analysis, const struct handoffs *handoffs);
struct table table_of_why(const struct analysis *analysis, const struct why *why);
struct table table_of_steps(const struct analysis *analysis, const struct slice *steps,
                            size_t count);

#endif
