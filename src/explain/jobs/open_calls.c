#include "explain/jobs/open_calls.h"

#include <pthread.h>

#include "db/jobs.h"
#include "explain/analysis.h"
#include "explain/thresholds.h"

/* These bound the memory, and the time of one question. Past them the answer is no. */
#define CALLS_KEPT_MAX ((size_t)1 << 20)
#define CALLS_EXAMINED_MAX 64

struct long_call {
    nanos start, end;
    endpoint_id peer;
    process_id process;
};

struct open_calls {
    pthread_mutex_t lock;
    bool is_read;
    VEC(struct long_call) all; /* by process, peer and end */
};

struct open_calls *open_calls_new(void)
{
    struct open_calls *calls = mem_alloc(1, sizeof *calls);
    pthread_mutex_init(&calls->lock, NULL);
    return calls;
}

void open_calls_free(struct open_calls *calls)
{
    if (!calls)
        return;
    pthread_mutex_destroy(&calls->lock);
    VEC_FREE(&calls->all);
    free(calls);
}

static int in_order(const void *left, const void *right)
{
    const struct long_call *a = left;
    const struct long_call *b = right;
    return a->process != b->process ? COMPARE(a->process, b->process)
           : a->peer != b->peer     ? COMPARE(a->peer, b->peer)
           : a->end != b->end       ? COMPARE(a->end, b->end)
                                    : COMPARE(b->start, a->start);
}

static void read_calls(const struct analysis *analysis, struct open_calls *calls)
{
    struct job_reader *reader = job_reader_open(analysis->store, JOB_REQUEST, 0, NANOS_MAX);
    for (const struct job *job;
         calls->all.count < CALLS_KEPT_MAX && (job = job_reader_next(reader));)
        for (const struct peer_call *call = job->calls; call < job->calls + job->call_count; call++)
            if (call->end - call->start >= LARGE_EACH_JOB_FOR_PEER)
                VEC_PUSH(&calls->all,
                         (struct long_call){call->start, call->end, call->peer,
                                            trace_thread(analysis->trace, call->sender)->process});
    job_reader_close(reader);
    VEC_SORT(&calls->all, in_order);
    calls->is_read = true;
}

/* How many calls come no later than `key`. */
static size_t count_up_to(const struct open_calls *calls, const struct long_call *key)
{
    size_t low = 0;
    for (size_t high = calls->all.count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (in_order(&calls->all.items[middle], key) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool open_calls_precede(const struct analysis *analysis, const struct peer_call *next, nanos from,
                        nanos to)
{
    struct open_calls *calls = analysis->sites.open_calls;
    pthread_mutex_lock(&calls->lock);
    if (!calls->is_read)
        read_calls(analysis, calls);
    pthread_mutex_unlock(&calls->lock);

    const struct long_call key = {0, next->start, next->peer,
                                  trace_thread(analysis->trace, next->sender)->process};
    const size_t count = count_up_to(calls, &key);
    for (size_t back = 1; back <= MIN(count, CALLS_EXAMINED_MAX); back++) {
        const struct long_call *call = &calls->all.items[count - back];
        /* An answer arrives a moment before the wait that it ends is over. */
        if (call->process != key.process || call->peer != key.peer ||
            call->end < to - WAKE_TO_READ_MAX)
            return false;
        if (call->start <= from)
            return true;
    }
    return false;
}
