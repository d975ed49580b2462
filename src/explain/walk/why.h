/* Why a stall happened: the path's walk, clipped to the stall and crossing into any process. */
#ifndef WW_EXPLAIN_WALK_WHY_H
#define WW_EXPLAIN_WALK_WHY_H

#include "explain/analysis.h"
#include "model/link.h"

/* All the steps in which one family of threads did one thing. */
struct why_total {
    struct slice step;  /* the longest */
    struct cause cause; /* of that step, for how it reached the stall */
    nanos time;
    int64_t count;
    bool of_many;          /* threads of one family */
    uint32_t site_samples; /* of a running step: those at the site of `step.stack` */
};

struct why {
    struct stall stall;
    struct job job;               /* the request or span that the stall is, if it is one */
    nanos time;                   /* all that the totals add up to */
    VEC(struct why_total) totals; /* largest first */
    VEC(struct slice) steps;      /* oldest first; only the newest, if `omitted` */
    int64_t omitted;
    int64_t inferred; /* wakers on the way that were not seen directly */
};

/* The worst stall that the filter lets through, or with `at` the one then. Where the filter names
 * a thread that had none, its longest wait or the one at `at` will do. False if nothing will. */
bool why_choose(const struct analysis *analysis, const nanos *at, struct stall *stall);
void why_explain(const struct analysis *analysis, const struct stall *stall, struct why *why);
/* Totals alone, over the costliest waits for `object`, or with 0 for any lock. */
void why_explain_waits(const struct analysis *analysis, object_id object, struct why *why);
/* The stall, wait or other stretch of time that a link to a moment covers. */
struct stall why_stall_of(const struct analysis *analysis, struct link link);
/* One of the same sort and of the usual length. False if the stall is itself much like that. */
bool why_typical(const struct analysis *analysis, const struct stall *stall, struct stall *typical);
/* Where the stalled thread or request waited most, or 0. */
stack_id why_waiter_stack(const struct analysis *analysis, const struct why *why);
/* The largest total in a sentence: "98% of it: serial waits in poll, timed out (2 times)". */
struct label why_verdict(const struct analysis *analysis, const struct why *why);
void why_free(struct why *why);

#endif
