/* Why a stall happened. Its causes are gathered just as those of the findings are, so the two
 * cannot name different culprits. */
#ifndef WW_EXPLAIN_WHY_WHY_H
#define WW_EXPLAIN_WHY_WHY_H

#include "explain/analysis.h"
#include "model/link.h"

struct why_total {
    struct cause cause;
    struct slice step;     /* its longest, with the cause's culprit, stack, reason and rival */
    stack_id waiter_stack; /* whole, where the cause has only a place */
};

struct why {
    struct stall stall;
    struct job job;               /* the request or span that the stall is, if it is one */
    struct segments segments;     /* of that job */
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
void why_free(struct why *why);

#endif
