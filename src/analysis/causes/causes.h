/* Causes added up over many jobs.
 *
 * While jobs are walked, the sums are kept as fine as they come: by stack, object and family. They
 * are then given places (places.c), and grouped as coarsely as their use asks for. */
#ifndef WW_ANALYSIS_CAUSES_CAUSES_H
#define WW_ANALYSIS_CAUSES_CAUSES_H

#include "analysis/jobs/jobs.h"

/* What makes two causes one. It has no padding, so it is hashed and compared as bytes. */
struct cause_key {
    const char *subject, *detail, *peer;
    uint64_t place, waiter_place;
    thread_id family, waiter_family, rival_family;
    name_id object, waiter_object;
    uint32_t classes; /* of the two waits' lengths */
    uint32_t is_main; /* without samples, this tells a program's own phases from its workers' */
    uint8_t what, reason, through, flags;
};

/* How fine the sums are. */
enum cause_grain {
    BY_STACK,  /* and object, and family */
    BY_FAMILY, /* and place; the object counts only where there is no place */
    BY_PLACE,  /* so it does not depend on what threads are called */
};

struct cause_sum {
    struct cause_key key;
    struct cause cause;
    /* Of running code. A long step is shared among its samples at once. The time of short steps is
     * pooled, in the sum that has no stack, and the few samples in them vote on its place. */
    int64_t samples, votes, slow_votes;
    uint32_t pool; /* for a sum of samples, 1 + the place of that one */
    /* Of the job in hand: its time here, and its longest step. */
    nanos in_job;
    struct cause longest;
};

/* Causes that are added up by their keys. A zeroed one is empty. */
struct cause_sums {
    VEC(struct cause_sum) all;
    struct map by_key;
};

struct cause_key cause_key_of(const struct analysis *analysis, const struct cause *cause,
                              enum cause_grain grain);
/* The sum with the cause's key, which starts with no time. Valid until the next call. */
struct cause_sum *cause_sums_find(struct cause_sums *sums, const struct analysis *analysis,
                                  const struct cause *cause, enum cause_grain grain);
/* Adds `part` to `sum`. They are of different jobs, or of different parts of the same. */
void cause_add(const struct analysis *analysis, struct cause *sum, const struct cause *part);
/* Names the threads of `part` as those that stand for all of `sum`. */
void cause_take_threads(struct cause *sum, const struct cause *part);
void cause_sums_free(struct cause_sums *sums);

/* What each job lost to each sum, in the order of the jobs. Parts below `least` are left out, and
 * that rises as need be to bound the memory. */
struct losses {
    VEC(struct loss {
        nanos time;
        uint32_t job; /* its place in `jobs` */
        uint32_t sum;
    })
    parts;
    VEC(struct stall) jobs;
    nanos least;
};

/* Walks jobs, and adds up their causes. Set the first three members, and zero the rest. */
struct cause_gatherer {
    const struct analysis *analysis;
    const struct filter *filter;
    struct stalls *on_walk; /* gets the waits and slow jobs that are stalls; or NULL */

    struct cause_sums sums;
    struct losses losses;
    int64_t jobs, slow_jobs;
    nanos time, slow_time;
    /* Of the job in hand. */
    const struct job *job;
    bool is_slow;
    VEC(uint32_t) touched;
    nanos longest_stall;
};

/* A job_visitor. */
void causes_add_job(void *gatherer, const struct job *job, struct job_norm norm);
/* Gives the causes their places, and appends them to `placed`. */
void causes_finish(struct cause_gatherer *gatherer, struct causes *placed);
void causes_free_gatherer(struct cause_gatherer *gatherer);
/* Appends them to `grouped`, the largest first. */
void causes_add_up(const struct analysis *analysis, const struct causes *placed,
                   enum cause_grain grain, struct causes *grouped);

/* In places.c. Both keep the sum of all the times. */
void places_of_running(const struct analysis *analysis, struct cause_sums *sums);
void places_of_waits(const struct analysis *analysis, struct causes *causes);

/* The frames of a trail, innermost first, beginning at the place `stack`. Returns how many. */
size_t trail_frames(const struct analysis *analysis, stack_id stack, stack_id *frames);

#endif
