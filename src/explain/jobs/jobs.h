/* The jobs of a program: which kind leads the analysis, and which they are. */
#ifndef WW_EXPLAIN_JOBS_JOBS_H
#define WW_EXPLAIN_JOBS_JOBS_H

#include "explain/analysis.h"
#include "explain/jobs/norm.h"

/* What was asked for. Otherwise requests if the program served any, else the run if the program
 * ended by itself, else spans if it has any, else cycles. */
enum job_kind jobs_choose_lead(const struct analysis *analysis);
/* The program's jobs of that kind that touch the filter's time and are finished or begun by its
 * threads, in no order, less those that are set aside. The run is visited whatever the threads, and
 * is clipped to the time. */
void jobs_each(const struct analysis *analysis, const struct filter *filter, enum job_kind kind,
               job_visitor *visit, void *context);
/* Whether the job is the program's, and the filter lets it through whatever its time. */
bool jobs_passes(const struct analysis *analysis, const struct filter *filter,
                 const struct job *job);

struct stall job_as_stall(const struct job *job, struct job_norm norm);
/* The kind of job that a stretch of one thread's time is walked as, so that it gets the causes that
 * it has in the findings. */
enum job_kind job_kind_of_stretch(const struct analysis *analysis);
/* Keeps the request or span that the stall stands for, and returns true; or else the stall as a job
 * of its one thread. */
bool job_of_stall(const struct analysis *analysis, const struct stall *stall,
                  struct kept_job *kept);

#endif
