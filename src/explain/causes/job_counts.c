/* A listed cause is made of several sums, as of the waits with a stack and of those without. A job
 * that met three of them has been counted three times. What each job lost shows such repeats, but
 * only for the losses that were kept. So a cause has no more jobs than this:
 *
 *     the jobs with a kept loss to any of its sums, each once + its sums' other jobs */
#include "explain/causes/causes.h"

/* The largest causes are corrected, each by one bit of a mask. */
#define CAUSES_CORRECTED 64

struct source_sum {
    uint64_t causes; /* the mask of those that it has a part in */
    double unkept_jobs;
};

static uint64_t hash_of(const struct analysis *analysis, const struct cause *cause)
{
    const struct cause_key key = cause_key_of(analysis, cause, BY_FAMILY);
    return map_hash(&key, sizeof key);
}

static void add_to_each(double *bounds, uint64_t causes, double jobs)
{
    for (; causes; causes &= causes - 1)
        bounds[__builtin_ctzll(causes)] += jobs;
}

void job_counts_correct(const struct cause_gatherer *gatherer, const struct causes *placed,
                        struct causes *listed)
{
    const size_t count = MIN(listed->count, CAUSES_CORRECTED);
    const size_t sum_limit = gatherer->sums.all.count + 1;
    struct source_sum *sums = mem_alloc(sum_limit, sizeof *sums);
    struct map numbers = {0};
    /* A job is shared out among its running code, and so has been counted once there already. */
    for (size_t i = 0; i < count; i++)
        if (listed->items[i].what != WHAT_RUNNING)
            map_put(&numbers, 0, hash_of(gatherer->analysis, &listed->items[i]), (uint32_t)i + 1);
    VEC_EACH (part, placed) {
        const uint32_t number = map_get(&numbers, 0, hash_of(gatherer->analysis, part));
        sums[part->sum].causes |= number ? UINT64_C(1) << (number - 1) : 0;
        sums[part->sum].unkept_jobs += part->jobs;
    }

    double bounds[CAUSES_CORRECTED] = {0};
    uint64_t met = 0; /* by the job in hand */
    uint32_t job = 0;
    VEC_EACH (loss, &gatherer->delays.parts) {
        const double jobs = gatherer->delays.jobs.items[loss->job].count;
        met = loss->job == job ? met : 0;
        job = loss->job;
        add_to_each(bounds, sums[loss->sum].causes & ~met, jobs);
        met |= sums[loss->sum].causes;
        sums[loss->sum].unkept_jobs -= jobs;
    }
    for (size_t i = 0; i < sum_limit; i++)
        add_to_each(bounds, sums[i].causes, MAX(sums[i].unkept_jobs, 0));
    for (size_t i = 0; i < count; i++) {
        struct cause *cause = &listed->items[i];
        cause->jobs = bounds[i] > 0 ? MIN(cause->jobs, bounds[i]) : cause->jobs;
        cause->slow_jobs = MIN(cause->slow_jobs, cause->jobs);
    }
    map_free(&numbers);
    free(sums);
}
