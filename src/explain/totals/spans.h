/* A program's spans and counters as one stream, whether they are kept in lanes or as jobs. */
#ifndef WW_EXPLAIN_TOTALS_SPANS_H
#define WW_EXPLAIN_TOTALS_SPANS_H

#include "db/jobs.h"
#include "explain/analysis.h"

struct span {
    nanos start, end;
    int64_t value; /* a counter's, or an asynchronous span's number */
    stack_id name;
    thread_id thread, ender;
    enum lane_kind kind;
    uint32_t depth; /* none overlap that have the same thread, kind and depth */
    bool unfinished;
};

typedef void span_visitor(void *context, const struct span *span);

/* Visits those of the program's threads that touch [from, to). */
void spans_scan(const struct analysis *analysis, nanos from, nanos to, span_visitor *visit,
                void *context);
/* The same, of the asynchronous ones alone. Their depths depend on the range. */
void spans_scan_async(const struct analysis *analysis, nanos from, nanos to, span_visitor *visit,
                      void *context);
/* The first span that ends after `time`, in a lane that is not asynchronous. */
bool spans_next_in_lane(const struct analysis *analysis, uint32_t lane, nanos time,
                        struct span *span);

#endif
