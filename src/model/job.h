/* A job is a stretch of time for whose end somebody waits, with the thread that finishes it.
 *
 * Requests and spans are facts, which the tracker finds and the store keeps as records. Any number
 * may be open at once. The run and the cycles are derived by the analysis.
 *
 * One thread may serve many requests by turns, so a request has segments, which say when a thread's
 * time was its own. Any other job has its thread to itself, and needs none. */
#ifndef WW_MODEL_JOB_H
#define WW_MODEL_JOB_H

#include "base/label.h"
#include "model/segment.h"

enum __attribute__((packed)) job_kind {
    JOB_REQUEST,
    JOB_SPAN,
    JOB_RUN,
    JOB_CYCLE,
    JOB_KIND_COUNT,
};

enum job_flag {
    JOB_UNFINISHED = 1 << 0,     /* it was open when the trace ended, or its server was killed */
    JOB_ARRIVAL_UNSEEN = 1 << 1, /* it starts at its wake-up or its read, so queueing is unseen */
    JOB_BLURRED = 1 << 2,        /* pipelining or pushes make its edges doubtful */
    JOB_ASYNC = 1 << 3,          /* a span that is not nested, and so lies on no track */
    JOB_UNCOUNTED = 1 << 4, /* a request that only its task shows; quick ones like it were missed */
};

/* The flags that a request can have are the lowest. The events format has these names for them. */
#define REQUEST_FLAG_COUNT 3
extern const char *const REQUEST_FLAG_NAMES[REQUEST_FLAG_COUNT];

struct job {
    nanos start, end;
    nanos taken; /* when `first_thread` read a request, or `end` if none did; otherwise `start` */
    int64_t number; /* of a request's connection, counted from 1; or a span's own id */
    thread_id thread, first_thread;
    endpoint_id service; /* of a request */
    stack_id name;       /* its frames: those of the spans around a span, and its own name; or 0 */
    enum job_kind kind;
    uint8_t flags;
    /* All of them lie within the job. They last only as long as whatever gave the job says. */
    struct segment_list work, calls, limits, network, tasks;
};

/* A job with segments of its own. A zeroed one is empty. */
struct kept_job {
    struct job job;
    struct segments segments;
};

/* An address that the program listens on, which is a service, or that it calls, which is a peer. */
struct endpoint {
    name_id name;       /* "127.0.0.1:5432", or the path of a Unix socket */
    process_id process; /* that serves it, if known */
    /* These are 0 if unknown. */
    nanos round_trip;        /* the least that was measured to it, as a peer */
    nanos client_round_trip; /* the median of those to its clients, as a service */
    uint32_t backlog, backlog_limit;
};

/* "127.0.0.1:5432" or "[::1]:5432". A Unix socket's path is a host with no port. */
struct label address_label(const char *host, uint16_t port);

/* Moves the job's times as little as their order needs, fits the segments within it, puts them in
 * order, and lends them to it. */
void job_take_segments(struct job *job, struct segments *segments);
/* Only lends them. They are in order already. */
void job_borrow_segments(struct job *job, const struct segments *segments);
/* Copies the job into `kept`, whose room is used again. */
void job_keep(struct kept_job *kept, const struct job *job);

/* The task that serves it; or 0. */
static inline thread_id job_task(const struct job *job)
{
    return job->tasks.count ? VEC_LAST(&job->tasks)->thread : 0;
}

/* The timeline that shows it best: its task's, or else that of the thread which finishes it. */
static inline thread_id job_timeline(const struct job *job)
{
    return job->tasks.count ? job_task(job) : job->thread;
}

/* Whether the thread has worked for the job at any time. */
bool job_has_thread(const struct job *job, thread_id thread);
/* The thread's or the task's work for the job at that time; or NULL. */
const struct segment *job_work_at(const struct job *job, thread_id thread, nanos time);
/* The thread's last work that began before `time`; or NULL. */
const struct segment *job_work_before(const struct job *job, thread_id thread, nanos time);
/* The work, on any thread, that ended last by `time`; or NULL. */
const struct segment *job_work_ended_by(const struct job *job, nanos time);
/* When the program had done its part. That is before the end if TCP still held some of the answer.
 */
nanos job_last_sent(const struct job *job);
/* Whether one thread had nothing but this request, from its read to its last send. */
bool job_has_thread_to_itself(const struct job *job);
/* Those that totals stand for are counted too. */
int64_t job_count_calls(const struct job *job);

/* Receives jobs, in any order. */
struct job_sink {
    void (*take)(void *receiver, const struct job *job);
    void *receiver;
};

/* As `--jobs` spells them, and in the singular. */
extern const char *const JOB_KIND_PLURALS[JOB_KIND_COUNT];
extern const char *const JOB_KIND_NAMES[JOB_KIND_COUNT];

/* Gives new times to a job that one thread has to itself from beginning to end. */
static inline void job_move(struct job *job, nanos start, nanos end)
{
    job->start = job->taken = start;
    job->end = end;
}

/* Such a job. */
static inline struct job job_on_thread(enum job_kind kind, thread_id thread, nanos start, nanos end)
{
    struct job job = {.thread = thread, .first_thread = thread, .kind = kind};
    job_move(&job, start, end);
    return job;
}
/* Whether the trace itself has such jobs, as opposed to a run or cycles that the analysis makes. */
static inline bool jobs_are_recorded(enum job_kind kind)
{
    return kind == JOB_REQUEST || kind == JOB_SPAN;
}

#endif
