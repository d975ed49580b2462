/* The jobs of a program: which kind leads the analysis, which they are, and which are slow. */
#ifndef WW_ANALYSIS_JOBS_JOBS_H
#define WW_ANALYSIS_JOBS_JOBS_H

#include "analysis/analysis.h"

/* How long the jobs of one service, of one span's name or of one thread's cycles take. */
struct job_norm {
    nanos median;
    nanos slow_from; /* the worst 1%, or ten times the median */
};

typedef void job_visitor(void *context, const struct job *job, struct job_norm norm);

/* What was asked for. Otherwise requests if the program served any, else the run if the program
 * ended by itself, else spans if it has any, else cycles. */
enum job_kind jobs_choose_lead(const struct analysis *analysis);
/* The program's jobs of that kind that touch the filter's time and are finished or begun by its
 * threads, in no order. The run is visited whatever the threads, and is clipped to the time. */
void jobs_each(const struct analysis *analysis, const struct filter *filter, enum job_kind kind,
               job_visitor *visit, void *context);
/* Fills in `diagnosis->services`. */
void jobs_sum_services(const struct analysis *analysis, const struct filter *filter,
                       struct diagnosis *diagnosis);

/* A job whose beginning or end was not seen has no known length, so it is slow only if what was
 * seen of it already is. The part of a cycle at a thread's first or last moment never is. */
static inline bool job_is_slow(const struct job *job, struct job_norm norm)
{
    return norm.slow_from && job->end - job->start >= norm.slow_from &&
           !(job->kind == JOB_CYCLE && job->flags & JOB_UNFINISHED);
}

struct stall job_as_stall(const struct job *job, struct job_norm norm);
/* The request or span that the stall stands for; or else the stall as a job of its one thread. */
struct job job_of_stall(const struct analysis *analysis, const struct stall *stall);

#endif
