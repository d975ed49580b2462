/* Keeps what each job lost to each sum, from which a finding learns how many jobs it hurt.
 *
 * Running in steps too short to have a sample each lies in a pool, which no finding names. What a
 * job lost there is shared among the samples that fell in those steps. If none did, it goes with
 * the sample that has most of the job's long steps. */
#include "explain/causes/causes.h"

#include "explain/jobs/jobs.h"
#include "explain/thresholds.h"

#define LOSS_KEPT_MIN (LARGE_EACH_JOB / 16)
#define LOSSES_KEPT_MAX ((size_t)1 << 18)

static void drop_small_losses(struct losses *losses)
{
    size_t parts = 0;
    size_t jobs = 0;
    uint32_t last_job = UINT32_MAX;
    losses->least *= 2;
    VEC_EACH (part, &losses->parts) {
        if (part->time < losses->least)
            continue;
        if (part->job != last_job)
            losses->jobs.items[jobs++] = losses->jobs.items[part->job];
        last_job = part->job;
        losses->parts.items[parts++] = (struct loss){part->time, (uint32_t)jobs - 1, part->sum};
    }
    losses->parts.count = parts;
    losses->jobs.count = jobs;
}

static uint32_t sum_to_blame(const struct cause_gatherer *gatherer, uint32_t place)
{
    const struct cause_sum *sums = gatherer->sums.all.items;
    uint32_t best = place;
    if (!sums[place].pool && sums[place].cause.what == WHAT_RUNNING)
        VEC_EACH (other, &gatherer->touched)
            if (sums[*other].pool == place + 1 &&
                (best == place || sums[*other].in_job > sums[best].in_job))
                best = *other;
    return best;
}

static void keep_part(struct losses *losses, uint32_t place, nanos time)
{
    VEC_PUSH(&losses->parts, (struct loss){time, (uint32_t)losses->jobs.count, place + 1});
}

void job_losses_note(struct cause_gatherer *gatherer, struct job_norm norm)
{
    const struct cause_sum *sums = gatherer->sums.all.items;
    struct losses *losses = &gatherer->losses;
    const size_t before = losses->parts.count;
    losses->least = MAX(losses->least, LOSS_KEPT_MIN);
    if (gatherer->job->end - gatherer->job->start < LARGE_EACH_JOB)
        return;
    VEC_EACH (place, &gatherer->touched) {
        const struct cause_sum *sum = &sums[*place];
        if (sum->in_job >= losses->least && (sum->pool || !sum->samples_in_job))
            keep_part(losses, sum_to_blame(gatherer, *place), sum->in_job);
    }
    VEC_EACH (place, &gatherer->sampled) {
        const struct cause_sum *pool = &sums[sums[*place].pool - 1];
        const nanos time =
            pool->in_job / MAX(pool->samples_in_job, 1) * sums[*place].samples_in_job;
        if (time >= losses->least)
            keep_part(losses, *place, time);
    }
    if (losses->parts.count > before)
        VEC_PUSH(&losses->jobs,
                 (struct losing_job){job_as_stall(gatherer->job, norm), gatherer->count});
    while (losses->parts.count > LOSSES_KEPT_MAX)
        drop_small_losses(losses);
}
