/* Chooses which jobs are walked. Each request in a queue of fifty waits for the other forty-nine,
 * so to walk them all would take fifty times as long as to read the trace.
 *
 * Every job is walked until the steps exceed an allowance that grows with the number of jobs. After
 * that the lengths of the shorter jobs are laid end to end, and marks are made along them. A job
 * that a mark falls in is walked, and stands for the time since the mark before:
 *
 *     jobs     |-- a --|- b -|--- c ---|- d -|-- e --|
 *     marks    ^                  ^               ^        c stands for 19 units, and e for 16
 *
 * So a job's chance is in proportion to its length, and the causes still add up to the jobs' time.
 * A few very long jobs, such as the whole lives of threads that take turns at a lock, are sampled
 * within themselves: each is cut into equal parts, and a stretch of each part stands for it. */
#ifndef WW_EXPLAIN_CAUSES_SAMPLING_H
#define WW_EXPLAIN_CAUSES_SAMPLING_H

#include "explain/jobs/jobs.h"

/* Slow jobs and typical ones each have their own. A zeroed one walks every job at first. */
struct job_sampler {
    int64_t steps;
    nanos walked;         /* the time that those steps covered */
    nanos time;           /* of the jobs that were offered */
    nanos longest;        /* of those that were walked for their length */
    nanos spacing;        /* the mean distance between marks; 0 while every job is walked */
    nanos part_max;       /* the most time that a stretch may stand for */
    nanos next_mark;      /* its distance from the last */
    nanos unwalked;       /* for which no job stands yet */
    struct kept_job last; /* of those that make up that time; it stands for them if none follows */
    struct job_norm last_norm;
};

/* The time that the job stands for; 0 if it is not to be walked. */
nanos sampler_offer(struct job_sampler *sampler, const struct job *job, struct job_norm norm);
/* Sets the spacing after a walk. `jobs` have been offered to either sampler, and each of them has
 * added `steps_each` to this one's allowance. */
void sampler_adjust(struct job_sampler *sampler, const struct analysis *analysis, int64_t jobs,
                    double steps_each);

/* How to walk a job that has been chosen. */
struct job_plan {
    int64_t stretches; /* 0 if it is walked whole */
    double share;      /* of its time that they cover */
};

struct job_plan sampler_plan(const struct job_sampler *sampler, const struct job *job,
                             nanos stands_for);
/* The plan's share of the time from `start` to `end` of a cycle or a span, as a job by itself. */
struct job sampler_stretch(const struct job *job, nanos start, nanos end, double share);

#endif
