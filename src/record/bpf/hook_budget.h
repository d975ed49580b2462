/* Chooses the hooks that the recorded program can afford, and whether the recorder can afford to
 * keep every record. It only decides: the caller talks to the kernel. */
#ifndef WW_RECORD_BPF_HOOK_BUDGET_H
#define WW_RECORD_BPF_HOOK_BUDGET_H

#include "base/nanos.h"
#include "record/bpf/hooks.h"

/* Each has the hooks of those before it, and every request is counted and timed with any of them.
 * Without the calls, one is seen only if it sleeps, wakes a thread or uses a socket. Without the
 * arrivals, and then the sends, their times are read from the socket. That last step is only for a
 * server whose habits allow it. */
enum coverage {
    COVERAGE_READS,
    COVERAGE_SENDS,
    COVERAGE_ARRIVALS,
    COVERAGE_CALLS,
    COVERAGE_COUNT,
};

/* What one round of the recorder saw. */
struct budget_round {
    nanos length;
    nanos cpu_time;   /* of the recorded program */
    uint64_t records; /* in all */
    /* Those that the program paid for, by the least coverage that has their hooks. */
    uint64_t added[COVERAGE_COUNT];
    uint64_t foreign_calls; /* of other programs, on the CPU that had most */
    enum coverage least;    /* below which requests would be misread */
};

/* Set `coverage` and `keeps_all`, and zero the rest. */
struct hook_budget {
    enum coverage coverage;
    bool keeps_all;
    bool is_fixed;   /* nothing changes those two */
    bool is_watched; /* what is kept is analysed at once; set this too */
    bool has_stepped_down;
    nanos time;                    /* that the rounds have covered */
    double hook_debt, keep_debt;   /* nanoseconds that were spent beyond the budget */
    double shares[COVERAGE_COUNT]; /* each coverage's own records, for each of the lowest; 0 if
                                      unknown */
    nanos tight_at, heavy_at;      /* when the next coverage, and keeping all, were last too dear */
    nanos calls_barred_until, bar_length;
};

void hook_budget_update(struct hook_budget *budget, const struct budget_round *round);
/* The set of enum hook that a coverage adds to HOOK_TCP. */
uint32_t coverage_hooks(enum coverage coverage);

#endif
