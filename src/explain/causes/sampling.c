#include "explain/causes/sampling.h"

#include "explain/thresholds.h"

nanos sampler_offer(struct job_sampler *sampler, const struct job *job, struct job_norm norm)
{
    const nanos length = job->end - job->start;
    /* Where each job is a little longer than the last, only some need be walked for that. */
    const bool is_longest = length - length / 8 > sampler->longest;
    const nanos time = job_weighted_time(job, norm);
    sampler->time = MIN(sampler->time + time, NANOS_MAX);
    sampler->longest = is_longest ? length : sampler->longest;
    /* Marks are at least this far apart, so no job that is sampled could hold two. */
    if (time >= sampler->spacing / 2 || is_longest)
        return time;
    if (!length)
        return 0;
    sampler->unwalked = MIN(sampler->unwalked + time, NANOS_MAX);
    job_keep(&sampler->last, job);
    sampler->last_norm = norm;
    /* The distances vary, or they could keep step with jobs that repeat themselves. */
    if (!sampler->next_mark)
        sampler->next_mark = sampler->spacing / 2 + (nanos)(map_scramble((uint64_t)sampler->time) %
                                                            (uint64_t)sampler->spacing);
    const nanos mark = sampler->next_mark;
    if (sampler->unwalked < mark)
        return 0;
    sampler->unwalked -= mark;
    sampler->next_mark = 0;
    return mark;
}

/* Into how many parts the time so far can be cut, if a stretch of each is to be walked. */
static int64_t affordable_parts(const struct analysis *analysis)
{
    const int64_t events = MAX(analysis->trace->counters[COUNTER_EVENTS], 0);
    const int64_t threads = (int64_t)analysis->program.threads.count;
    const int64_t steps = WALK_STEPS_FREE + events / EVENTS_EACH_STRETCH_STEP;
    const int64_t stretches = steps / (STRETCH_STEPS + threads * STRETCH_STEPS_EACH_THREAD);
    return MAX(stretches / STRETCHES_EACH_PART, SAMPLE_PARTS_MIN);
}

void sampler_adjust(struct job_sampler *sampler, const struct analysis *analysis, int64_t jobs,
                    double steps_each)
{
    const int64_t excess = sampler->steps - WALK_STEPS_FREE - (int64_t)((double)jobs * steps_each);
    if (excess <= 0) {
        sampler->spacing = 0;
        return;
    }
    const double share_to_pass = (double)excess / steps_each / (double)jobs;
    sampler->part_max = sampler->time / affordable_parts(analysis);
    sampler->spacing = (nanos)MIN((double)sampler->time * share_to_pass, (double)sampler->part_max);
}

/* A request is never cut, since its parts mean different things. */
struct job_plan sampler_plan(const struct job_sampler *sampler, const struct job *job,
                             nanos stands_for)
{
    if (!sampler->spacing || (job->kind != JOB_CYCLE && job->kind != JOB_SPAN) ||
        job->thread != job->first_thread)
        return (struct job_plan){0};
    const nanos length = job->end - job->start;
    const int64_t stretches = CLAMP(stands_for / sampler->part_max, 1, length);
    const double steps = (double)length * (double)sampler->steps / (double)sampler->walked;
    const double share = (double)stretches * STRETCH_STEPS / steps;
    return share < 0.5 ? (struct job_plan){stretches, share} : (struct job_plan){0};
}

struct job sampler_stretch(const struct job *job, nanos start, nanos end, double share)
{
    const nanos length = MAX((nanos)((double)(end - start) * share), 1);
    const uint64_t chance = map_scramble(map_scramble((uint64_t)(job->end - start)));
    const nanos from = start + (nanos)(chance % (uint64_t)(end - start - length + 1));
    struct job stretch = job_on_thread(job->kind, job->thread, from, from + length);
    stretch.flags = job->flags;
    return stretch;
}
