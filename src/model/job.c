#include "model/job.h"

#include <string.h>

#include "base/mem.h"

const char *const JOB_KIND_PLURALS[] = {"requests", "spans", "run", "cycles"};
const char *const JOB_KIND_NAMES[] = {"request", "span", "run", "cycle"};
const char *const REQUEST_FLAG_NAMES[] = {"unfinished", "arrival-unseen", "blurred"};

struct label address_label(const char *host, uint16_t port)
{
    return port ? label(strchr(host, ':') ? "[%s]:%u" : "%s:%u", host, port) : label("%s", host);
}

static nanos length_of(const struct peer_call *call)
{
    return call->end - call->start;
}

void peer_call_add(struct peer_call *calls, uint8_t *count, const struct peer_call *call)
{
    struct peer_call *shortest = calls;
    for (struct peer_call *known = calls; known < calls + *count; known++)
        shortest = length_of(known) < length_of(shortest) ? known : shortest;
    if (*count == JOB_CALLS_MAX && length_of(shortest) >= length_of(call))
        return;
    if (*count == JOB_CALLS_MAX)
        memmove(shortest, shortest + 1, (size_t)(calls + --*count - shortest) * sizeof *calls);
    calls[(*count)++] = *call;
}

static int by_end(const void *left, const void *right)
{
    return COMPARE(((const struct peer_call *)left)->end, ((const struct peer_call *)right)->end);
}

void job_put_in_order(struct job *job)
{
    job->start = MIN(job->start, job->end);
    job->taken = CLAMP(job->taken, job->start, job->end);
    job->left = CLAMP(job->left, job->taken, job->end);
    job->resumed = CLAMP(job->resumed, job->taken, job->end);
    uint8_t kept = 0;
    for (size_t i = 0; i < job->call_count; i++) {
        struct peer_call call = job->calls[i];
        /* An answer that came after the job's own was not waited for. */
        if (call.start >= job->start && call.end <= job->end)
            job->calls[kept++] = call;
    }
    job->call_count = kept;
    if (kept > 1)
        qsort(job->calls, kept, sizeof *job->calls, by_end);
}
