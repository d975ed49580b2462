/* Causes added up over many jobs.
 *
 * While jobs are walked, the sums are kept as fine as they come: by stack, object and family. They
 * are then given places (places.c), and grouped as coarsely as their use asks for. */
#ifndef WW_EXPLAIN_CAUSES_CAUSES_H
#define WW_EXPLAIN_CAUSES_CAUSES_H

#include "explain/causes/job_walk.h"
#include "explain/causes/sampling.h"
#include "explain/causes/trails.h"
#include "explain/thresholds.h"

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

/* What makes two causes one. It has no padding, so it is hashed and compared as bytes. */
struct cause_key {
    const char *subject, *detail, *peer;
    uint64_t place, waiter_place, series;
    thread_id family, waiter_family, rival_family;
    name_id object, waiter_object;
    uint32_t classes; /* of the two waits' lengths */
    uint32_t is_main; /* without samples, this tells a program's own phases from its workers' */
    uint8_t what, reason, through, flags;
};

/* How fine the sums are. */
enum cause_grain {
    BY_STACK,       /* and object, and family */
    BY_STACK_ALONE, /* and family */
    BY_FAMILY,      /* and place; the object counts only where there is no place */
    BY_PLACE,       /* so it does not depend on what threads are called */
};

struct cause_sum {
    struct cause_key key;
    struct cause cause;
    /* Of running code. A long step is shared among its samples at once. The time of short steps is
     * pooled, in the sum that has no stack, and the few samples in them vote on its place. */
    int64_t samples, votes, slow_votes;
    uint32_t pool; /* for a sum of samples, 1 + the place of that one */
    /* Of the job in hand: its time here, the samples in its short steps, and its longest step. */
    nanos in_job;
    int64_t samples_in_job;
    struct cause longest;
    /* The longest step of any job, and its waiter's stack. Both stacks are whole, and no places. */
    struct slice step;
    stack_id waiter_stack;
    nanos last_start; /* of the step that was last added */
};

/* Causes that are added up by their keys. A zeroed one is empty. */
struct cause_sums {
    VEC(struct cause_sum) all;
    struct map by_key;
    nanos time;        /* that cause_sums_choose has been asked about */
    nanos turned_away; /* the part of it that got a coarser sum, since a new one was last earned */
};

/* Equal for series from one function to one peer, and 0 for a cause that is in none. */
uint64_t cause_series_key(const struct analysis *analysis, const struct cause *cause);
struct cause_key cause_key_of(const struct analysis *analysis, const struct cause *cause,
                              enum cause_grain grain);
/* The sum with the cause's key, which starts with no time. Valid until the next call. */
struct cause_sum *cause_sums_find(struct cause_sums *sums, const struct analysis *analysis,
                                  const struct cause *cause, enum cause_grain grain);
/* The same by stack, for a step of that much time. A trace may have millions of objects and pairs
 * of stacks, so once there are many sums, a cause that has little time may get a coarser one. */
struct cause_sum *cause_sums_choose(struct cause_sums *sums, const struct analysis *analysis,
                                    const struct cause *cause, nanos time);
/* Adds `part` to `sum`. They are of different jobs, or of different parts of the same. */
void cause_add(const struct analysis *analysis, struct cause *sum, const struct cause *part);
/* Names the threads of `part` as those that stand for all of `sum`. */
void cause_take_threads(struct cause *sum, const struct cause *part);
void cause_sums_free(struct cause_sums *sums);

/* What each job lost to each sum, in the order of the jobs. Parts below `least` are left out, and
 * that rises as need be to bound the memory. */
struct delays {
    VEC(struct delay {
        nanos time;
        uint32_t job; /* its place in `jobs` */
        uint32_t sum;
    })
    parts;
    VEC(struct delayed_job {
        struct stall stall;
        stack_id handler;
        bool was_queued; /* mostly, so its handler had no part in it */
        double count;    /* of the jobs that it stands for */
    })
    jobs;
    nanos least;
};

/* Turns times that add up to `part` into times that add up to exactly `whole`. */
struct scale {
    nanos part, whole;
    nanos taken, given;
};

/* Walks jobs, and adds up their causes. Set the first four members, and zero the rest. */
struct cause_gatherer {
    const struct analysis *analysis;
    const struct filter *filter;
    struct stalls *on_walk; /* gets the waits and slow jobs that are stalls; or NULL */
    const struct job_walk_sink *observer; /* sees each step and wait too; or NULL */

    struct cause_sums sums;
    struct delays delays;
    struct job_sampler typical, slow;
    int64_t jobs, slow_jobs, walked_jobs;
    double unseen_jobs, unseen_slow_jobs; /* that were only counted, and that those stand for */
    nanos time, slow_time, longest_unwalked;
    /* Of the job in hand. */
    const struct job *job;
    const struct slice *step;
    bool is_slow, has_serial_phases;
    struct job_sampler *sampler;
    struct scale to_job;            /* from the stretch that is being walked */
    double count;                   /* of the jobs like it that it stands for */
    VEC(uint32_t) touched, sampled; /* the sums that have its time, and its short steps' samples */
    nanos longest_stall;
    nanos behind; /* its time in a queue */
};

/* A job_visitor. */
void causes_add_job(void *gatherer, const struct job *job, struct job_norm norm);
/* Gives the causes their places, and appends them to `placed`. The sums are not whole before. */
void causes_finish(struct cause_gatherer *gatherer, struct causes *placed);
void causes_free_gatherer(struct cause_gatherer *gatherer);
/* Appends them to `grouped`, the largest first. */
void causes_add_up(const struct analysis *analysis, const struct causes *placed,
                   enum cause_grain grain, struct causes *grouped);

/* In job_delays.c. Adds the job in hand to the gatherer's delays. */
void job_delays_note(struct cause_gatherer *gatherer, struct job_norm norm);

/* In job_counts.c. `listed` are the `placed` causes added up BY_FAMILY, the largest first. */
void job_counts_correct(const struct cause_gatherer *gatherer, const struct causes *placed,
                        struct causes *listed);

/* In overhead.c. Takes their reasons from the samples of which there are too few. */
void overhead_keep_large(struct cause_sums *sums);

/* In places.c. Both keep the sum of all the times. */
void places_of_running(const struct analysis *analysis, struct cause_sums *sums);
void places_of_waits(const struct analysis *analysis, struct causes *causes);

#endif
