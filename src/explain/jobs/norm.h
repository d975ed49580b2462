/* Which jobs are slow. */
#ifndef WW_EXPLAIN_JOBS_NORM_H
#define WW_EXPLAIN_JOBS_NORM_H

#include "explain/thresholds.h"
#include "explain/totals/distribution.h"
#include "model/job.h"

/* How long the jobs of one service, of one span's name or of one thread's cycles take. */
struct job_norm {
    nanos median;
    nanos slow_from; /* the worst 1%, or ten times the median */
    double others;   /* that the job in hand stands for, since they were counted and not seen */
};

typedef void job_visitor(void *context, const struct job *job, struct job_norm norm);

static inline struct job_norm job_norm_of(const struct distribution *lengths)
{
    if (lengths->count < 2)
        return (struct job_norm){.median = lengths->median};
    const nanos unusual = MIN(lengths->median, NANOS_MAX / UNUSUAL_TIMES) * UNUSUAL_TIMES;
    /* Where nearly all take the same time, those that take it are not the slow ones. */
    return (struct job_norm){lengths->median,
                             .slow_from = MAX(MIN(lengths->p99, unusual), lengths->median + 1)};
}

/* The job's length, with that of the others that it stands for. */
static inline nanos job_weighted_time(const struct job *job, struct job_norm norm)
{
    const nanos length = job->end - job->start;
    return length + (nanos)MIN((double)length * norm.others, (double)(NANOS_MAX - length));
}

/* A job whose beginning or end was not seen has no known length, so it is slow only if what was
 * seen of it already is. The part of a cycle at a thread's first or last moment never is. */
static inline bool job_is_slow(const struct job *job, struct job_norm norm)
{
    return norm.slow_from && job->end - job->start >= norm.slow_from &&
           !(job->kind == JOB_CYCLE && job->flags & JOB_UNFINISHED);
}

#endif
