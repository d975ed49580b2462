/* A finding is a large cause, with labels. The causes are first gathered into groups, one for
 * each thing that a reader would call one cause (groups.c). Labellers then refine them, each
 * from evidence of its own, and what is large or labelled is ranked (findings.c). */
#ifndef WW_EXPLAIN_FINDINGS_FINDINGS_H
#define WW_EXPLAIN_FINDINGS_FINDINGS_H

#include "explain/causes/causes.h"
#include "explain/thresholds.h"

/* `placed` are the causes of the diagnosis's jobs, before any grouping. `long_waits` are those of
 * stalls_scan. */
void findings_find(const struct analysis *analysis, const struct causes *placed,
                   const struct losses *losses, const struct stalls *long_waits,
                   struct diagnosis *diagnosis);

static inline bool cause_is_recorder(const struct analysis *analysis, const struct cause *cause)
{
    return cause->rival && trace_pid(analysis->trace, cause->rival) &&
           trace_pid(analysis->trace, cause->rival) ==
               analysis->trace->counters[COUNTER_RECORDER_PID];
}

/* Whether so little of the jobs' time is unknown that a finding would have shown. */
static inline bool diagnosis_is_complete(const struct diagnosis *diagnosis)
{
    return diagnosis->unknown_time <= diagnosis->time / 100 * COMPLETE_UNKNOWN_SHARE;
}

/* The rest is for the files of this folder. */

struct cause_group {
    struct finding finding;
    struct causes causes; /* the largest first */
    VEC(struct fact) facts;
    bool is_labelled; /* by a labeller, which has judged for itself that it matters */
    /* What each job that was walked lost to it, in ascending order. */
    VEC(struct job_loss {
        nanos time;
        double jobs; /* that it stands for */
    })
    losses;
    bool lacks_small_losses;
    nanos least_loss;       /* that counts as harm, for a cause of its kind */
    struct stall worst_job; /* that lost most to it */
    double score;
};

struct cause_groups {
    const struct analysis *analysis;
    const struct diagnosis *diagnosis;
    const struct stalls *long_waits;
    nanos window;
    VEC(struct cause_group) all; /* the largest first, but for those that labellers add */
};

void groups_gather(struct cause_groups *groups, const struct causes *placed);
struct hurt {
    int64_t jobs;
    nanos time;
};

/* The jobs that lost `least` or more to the group, and not far less than is usual. */
struct hurt group_hurt(const struct cause_group *group, nanos least);
/* Fills in each group's losses. These two are in losses.c. */
void groups_count_losses(struct cause_groups *groups, const struct causes *placed,
                         const struct losses *losses);
/* Adds one with no time. Pointers to the others do not survive this. */
struct cause_group *groups_add(struct cause_groups *groups);
/* Moves all the causes of `part` to `whole`. */
void group_absorb(struct cause_group *whole, struct cause_group *part);
void group_add_cause(struct cause_group *group, const struct cause *cause);
void group_label(struct cause_group *group, enum finding_kind label, struct fact fact);

/* Equal for causes that have one culprit, as coarsely as a reader would tell them apart. */
uint64_t groups_culprit_key(const struct analysis *analysis, const struct cause *cause);
/* Appends the causes of one stretch of a thread's time, whether or not a job waited for it. */
void groups_explain(const struct cause_groups *groups, const struct stall *stall,
                    struct causes *causes);
/* The group that has such a cause, at its worst during the stall; or NULL. */
struct cause_group *groups_find_during(struct cause_groups *groups, const struct cause *like,
                                       const struct stall *stall);

typedef bool cause_test(const struct cause *cause);
/* The time of those of its causes that pass. */
nanos group_time(const struct cause_group *group, cause_test *test);
/* The group with the most such time, among those that are mostly that; or else a new one. */
struct cause_group *groups_largest(struct cause_groups *groups, cause_test *test);

static inline bool cause_is_through_lock(const struct cause *cause)
{
    return cause->through == THROUGH_LOCK;
}

static inline bool cause_is_plain_running(const struct cause *cause)
{
    return cause->what == WHAT_RUNNING && !cause->reason && cause->through != THROUGH_LOCK;
}

static inline bool cause_is_wait_for_cpu(const struct cause *cause)
{
    return cause->what == WHAT_CPU && !cause->reason;
}

/* Whether the time is worth a finding at all, and is that percentage of the window. */
static inline bool groups_matters(const struct cause_groups *groups, nanos time, int percent)
{
    return time >= STAKE_MIN && time >= groups->window / 100 * percent;
}

typedef void labeller(struct cause_groups *groups);

labeller label_deadlocks, label_inversions, note_harmless_locks; /* in locks.c */
labeller label_spinning, label_imbalance, label_overhead, label_demand,
    label_busy_pools;           /* in scaling.c */
labeller label_awaited_futures; /* in futures.c */
labeller label_full_pools;      /* in full_pools.c */
labeller label_unseen_tasks;    /* in unseen.c */
labeller label_loops;           /* in timing.c */

#endif
