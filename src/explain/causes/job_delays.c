/* Keeps what each job lost to each sum, from which a finding learns how many jobs it delayed.
 *
 * Running in steps too short to have a sample each lies in a pool, which no finding names. What a
 * job lost there is shared among the samples that fell in those steps. If none did, it goes with
 * the sample that has most of the job's long steps. */
#include "explain/causes/causes.h"

#include "explain/jobs/handlers.h"
#include "explain/jobs/jobs.h"
#include "explain/thresholds.h"

#define DELAY_KEPT_MIN (STALL_MIN / 16)
#define DELAYS_KEPT_MAX ((size_t)1 << 18)

static void drop_small_delays(struct delays *delays)
{
    size_t parts = 0;
    size_t jobs = 0;
    uint32_t last_job = UINT32_MAX;
    delays->least *= 2;
    VEC_EACH (part, &delays->parts) {
        if (part->time < delays->least)
            continue;
        if (part->job != last_job)
            delays->jobs.items[jobs++] = delays->jobs.items[part->job];
        last_job = part->job;
        delays->parts.items[parts++] = (struct delay){part->time, (uint32_t)jobs - 1, part->sum};
    }
    delays->parts.count = parts;
    delays->jobs.count = jobs;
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

static void keep_part(struct delays *delays, uint32_t place, nanos time)
{
    VEC_PUSH(&delays->parts, (struct delay){time, (uint32_t)delays->jobs.count, place + 1});
}

static void keep_job(struct cause_gatherer *gatherer, struct job_norm norm)
{
    const struct job *job = gatherer->job;
    const bool was_queued = gatherer->behind > (job->end - job->start) / 2;
    const stack_id handler = was_queued ? 0 : handlers_behind(gatherer->analysis, job);
    VEC_PUSH(&gatherer->delays.jobs,
             (struct delayed_job){job_as_stall(job, norm), handler, was_queued, gatherer->count});
}

void job_delays_note(struct cause_gatherer *gatherer, struct job_norm norm)
{
    const struct cause_sum *sums = gatherer->sums.all.items;
    struct delays *delays = &gatherer->delays;
    const size_t before = delays->parts.count;
    delays->least = MAX(delays->least, DELAY_KEPT_MIN);
    if (gatherer->job->end - gatherer->job->start < STALL_MIN)
        return;
    VEC_EACH (place, &gatherer->touched) {
        const struct cause_sum *sum = &sums[*place];
        if (sum->in_job >= delays->least && (sum->pool || !sum->samples_in_job))
            keep_part(delays, sum_to_blame(gatherer, *place), sum->in_job);
    }
    VEC_EACH (place, &gatherer->sampled) {
        const struct cause_sum *pool = &sums[sums[*place].pool - 1];
        const nanos time =
            pool->in_job / MAX(pool->samples_in_job, 1) * sums[*place].samples_in_job;
        if (time >= delays->least)
            keep_part(delays, *place, time);
    }
    if (delays->parts.count > before)
        keep_job(gatherer, norm);
    while (delays->parts.count > DELAYS_KEPT_MAX)
        drop_small_delays(delays);
}
