/* Causes that a reader would call one, and what is known of them. */
#ifndef WW_EXPLAIN_FINDINGS_GROUPS_H
#define WW_EXPLAIN_FINDINGS_GROUPS_H

#include "explain/causes/causes.h"
#include "explain/thresholds.h"

struct cause_group {
    struct finding finding;
    struct causes causes; /* the largest first */
    VEC(struct fact) facts;
    /* How much it delayed each job that was walked, in ascending order. */
    VEC(struct job_delay {
        nanos time;
        double jobs; /* that it stands for */
        stack_id handler;
        bool was_queued;
    })
    delays;
    bool lacks_small_delays;
    bool is_hand_over;      /* its locks are only part of what handing tasks over costs */
    bool is_lateness;       /* of a loop that is there to keep time, so it ranks first */
    struct stall worst_job; /* that it delayed most */
};

struct cause_groups {
    const struct analysis *analysis;
    const struct diagnosis *diagnosis;
    const struct stalls *long_waits;
    nanos window;
    VEC(struct cause_group) all;
    struct fact herd; /* its `time` is 0 unless the hand-over is one */
};

/* Groups that are there already are deadlocks, which get the causes that come through their locks.
 * The others follow them, the largest first. `merge_more` comes after the groups of one lock are
 * merged. */
void groups_gather(struct cause_groups *groups, const struct causes *placed,
                   void (*merge_more)(struct cause_groups *groups));
/* Adds one with no time. Pointers to the others do not survive this. */
struct cause_group *groups_add(struct cause_groups *groups);
void group_label(struct cause_group *group, enum finding_kind label, struct fact fact);
/* Leaves `part` empty. */
void group_absorb(struct cause_group *whole, struct cause_group *part);
bool group_has_fact(const struct cause_group *group, enum fact_kind kind);
void group_free(struct cause_group *group);
/* Equal for causes that have one culprit, as coarsely as a reader would tell them apart. */
uint64_t groups_culprit_key(const struct analysis *analysis, const struct cause *cause);

bool cause_is_of_full_pool(const struct cause *cause);

typedef bool cause_test(const struct cause *cause);
/* The time of those of its causes that pass. */
nanos group_time(const struct cause_group *group, cause_test *test);
/* The group with the most such time, among those that are mostly that; or NULL. */
struct cause_group *groups_largest(struct cause_groups *groups, cause_test *test);

/* Whether the time is worth a finding at all, and is that percentage of the window. */
static inline bool groups_matters(const struct cause_groups *groups, nanos time, int percent)
{
    return time >= DELAY_MIN && time >= groups->window / 100 * percent;
}

#endif
