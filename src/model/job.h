/* A job is a stretch of time for whose end somebody waits, with the thread that finishes it.
 *
 * Requests and spans are facts, which the tracker finds and the store keeps as records. Any number
 * may be open at once. The run and the cycles are derived by the analysis.
 *
 *     start        taken       left              resumed       end
 *       |  queued    |  its own  |  others' turns   |  its own   |
 *    arrives       is read                                  is answered
 *
 * One thread may serve many requests by turns. Its time is this request's from `taken` to `left`
 * on `first_thread`, and from `resumed` to `end` on `thread`; the rest is other requests'. */
#ifndef WW_MODEL_JOB_H
#define WW_MODEL_JOB_H

#include <stddef.h>
#include <string.h>

#include "base/label.h"
#include "base/nanos.h"
#include "model/ids.h"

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
};

/* The flags that a request can have are the lowest. The events format has these names for them. */
#define REQUEST_FLAG_COUNT 3
extern const char *const REQUEST_FLAG_NAMES[REQUEST_FLAG_COUNT];

/* A request keeps its longest calls. */
#define JOB_CALLS_MAX 8

/* A send on a socket that the program connected, up to the arrival of its answer. */
struct peer_call {
    nanos start, end;
    endpoint_id peer;
    thread_id sender;
    thread_id answerer; /* who sent the answer, if the peer was recorded too; or 0 */
    stack_id stack;     /* where it was sent or waited for, if known */
    bool inferred;      /* only the order of events says that the job waited for it */
};

struct job {
    nanos start, end;
    /* start <= taken <= left <= end, and start <= resumed <= end. `left` is when `first_thread`
     * first turned to another request, or else `end`. `resumed` is when `thread` last finished
     * with another; if it never did, `taken`. A span has `start`, `end` and `start` here. */
    nanos taken, left, resumed;
    int64_t number; /* of a request's connection, counted from 1; or a span's own id */
    thread_id thread, first_thread;
    endpoint_id service; /* of a request */
    stack_id name;       /* of a span: the frames are its name, and those of the spans around it */
    enum job_kind kind;
    uint8_t flags;
    uint8_t call_count;
    struct peer_call calls[JOB_CALLS_MAX]; /* by their ends, and all within the job */
};

/* An address that the program listens on, which is a service, or that it calls, which is a peer. */
struct endpoint {
    name_id name;       /* "127.0.0.1:5432", or the path of a Unix socket */
    process_id process; /* that serves it, if known */
};

/* "127.0.0.1:5432" or "[::1]:5432". A Unix socket's path is a host with no port. */
struct label address_label(const char *host, uint16_t port);

/* Adds to a list with room for JOB_CALLS_MAX, which keeps the longest. */
void peer_call_add(struct peer_call *calls, uint8_t *count, const struct peer_call *call);
/* Moves its times as little as their order needs, sorts its calls, and drops those outside it. */
void job_put_in_order(struct job *job);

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
    job->start = job->taken = job->resumed = start;
    job->end = job->left = end;
}

/* Such a job. */
static inline struct job job_on_thread(enum job_kind kind, thread_id thread, nanos start, nanos end)
{
    struct job job = {.thread = thread, .first_thread = thread, .kind = kind};
    job_move(&job, start, end);
    return job;
}

/* Quicker than an assignment, since most of a job is room for calls that it does not have. */
static inline void job_copy(struct job *copy, const struct job *job)
{
    memcpy(copy, job, offsetof(struct job, calls));
    for (size_t i = 0; i < job->call_count; i++)
        copy->calls[i] = job->calls[i];
}

#endif
