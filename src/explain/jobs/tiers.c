#include "explain/jobs/tiers.h"

#include <pthread.h>
#include <stdatomic.h>

#include "base/progress.h"
#include "db/jobs.h"
#include "explain/thresholds.h"

/* This bounds the memory of the requests that are kept, to about 50 MB. Later ones are walked as
 * quick ones are. */
#define SEGMENTS_KEPT_MAX ((size_t)1 << 19)
/* This bounds the search for one request's call. */
#define CALLS_COMPARED_MAX 16

struct followed_call {
    nanos start, end;
    thread_id answerer;
    thread_id caller;    /* that answered the outer request */
    endpoint_id service; /* of that request */
    uint32_t request;    /* 1 + its place in `requests`; or 0 */
};

struct tiers {
    pthread_mutex_t lock;
    atomic_bool is_read;
    VEC(struct followed_call) calls; /* by answerer and end */
    VEC(struct kept_job) requests;
    size_t segments;
};

struct tiers *tiers_new(void)
{
    struct tiers *tiers = mem_alloc(1, sizeof *tiers);
    pthread_mutex_init(&tiers->lock, NULL);
    return tiers;
}

static void forget(struct tiers *tiers)
{
    VEC_EACH (request, &tiers->requests)
        VEC_FREE(&request->segments);
    VEC_FREE(&tiers->requests);
    VEC_FREE(&tiers->calls);
    tiers->segments = 0;
}

void tiers_free(struct tiers *tiers)
{
    if (!tiers)
        return;
    pthread_mutex_destroy(&tiers->lock);
    forget(tiers);
    free(tiers);
}

static int by_answer(const void *left, const void *right)
{
    const struct followed_call *a = left;
    const struct followed_call *b = right;
    return a->answerer != b->answerer ? COMPARE(a->answerer, b->answerer) : COMPARE(a->end, b->end);
}

/* The first call that the thread answered at or after `time`; or NULL. */
static struct followed_call *next_answered(const struct tiers *tiers, thread_id thread, nanos time)
{
    const struct followed_call key = {.end = time, .answerer = thread};
    size_t low = 0;
    for (size_t high = tiers->calls.count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (by_answer(&tiers->calls.items[middle], &key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    const bool is_found = low < tiers->calls.count && tiers->calls.items[low].answerer == thread;
    return is_found ? &tiers->calls.items[low] : NULL;
}

/* A caller may see its answer end a little later, as tinyproxy and H2O do. Of
 * the calls from `first` on, this is the one that began as the request arrived. */
static struct followed_call *call_around(const struct tiers *tiers, struct followed_call *first,
                                         const struct job *request)
{
    const size_t left = (size_t)(tiers->calls.items + tiers->calls.count - first);
    const struct followed_call *end = first + MIN(left, CALLS_COMPARED_MAX);
    struct followed_call *best = NULL;
    nanos least_distance = STALL_MIN;
    for (struct followed_call *call = first; call < end; call++) {
        if (call->answerer != request->thread || call->end - request->end > DELAY_MIN)
            break;
        const nanos distance = llabs(call->start - request->start);
        if (distance < least_distance) {
            least_distance = distance;
            best = call;
        }
    }
    return best;
}

/* An answer on one machine arrives while it is being sent, so during its request's last work. */
static struct followed_call *call_of(const struct tiers *tiers, const struct job *request)
{
    const struct segment *last = job_work_before(request, request->thread, request->end);
    const nanos middle = request->start + (request->end - request->start) / 2;
    struct followed_call *call =
        next_answered(tiers, request->thread, last ? last->start + 1 : request->end);
    if (!call || (call->end <= request->end && call->start <= middle))
        return call;
    return call_around(tiers, call, request);
}

static void note_calls(void *receiver, const struct job *request)
{
    struct tiers *tiers = receiver;
    VEC_EACH (call, &request->calls)
        if (call->answerer)
            VEC_PUSH(&tiers->calls,
                     (struct followed_call){call->start, call->end, call->answerer, request->thread,
                                            .service = request->service});
}

static void keep_if_inner(void *receiver, const struct job *request)
{
    struct tiers *tiers = receiver;
    if (request->end - request->start < STALL_MIN || tiers->segments >= SEGMENTS_KEPT_MAX)
        return;
    struct followed_call *call = call_of(tiers, request);
    if (!call || call->request)
        return;
    VEC_PUSH(&tiers->requests, (struct kept_job){0});
    job_keep(VEC_LAST(&tiers->requests), request);
    tiers->segments += VEC_LAST(&tiers->requests)->segments.capacity;
    call->request = (uint32_t)tiers->requests.count;
}

static void read_requests(struct store *store, struct tiers *tiers)
{
    store_each_job(store, JOB_REQUEST, 0, NANOS_MAX, (struct job_sink){note_calls, tiers});
    VEC_SORT(&tiers->calls, by_answer);
    if (tiers->calls.count)
        store_each_job(store, JOB_REQUEST, 0, NANOS_MAX, (struct job_sink){keep_if_inner, tiers});
    const bool was_cancelled = !progress_check(&(struct error){0});
    if (was_cancelled)
        forget(tiers);
    atomic_store_explicit(&tiers->is_read, !was_cancelled, memory_order_release);
}

/* NULL if the reading was cancelled. */
static const struct tiers *tiers_of(const struct analysis *analysis)
{
    struct tiers *tiers = analysis->tiers;
    if (atomic_load_explicit(&tiers->is_read, memory_order_acquire))
        return tiers;
    pthread_mutex_lock(&tiers->lock);
    if (!tiers->is_read)
        read_requests(analysis->store, tiers);
    const bool is_read = tiers->is_read;
    pthread_mutex_unlock(&tiers->lock);
    return is_read ? tiers : NULL;
}

const struct job *tiers_request_of(const struct analysis *analysis, const struct segment *call)
{
    const struct tiers *tiers = call->end - call->start >= STALL_MIN ? tiers_of(analysis) : NULL;
    const struct followed_call *found =
        tiers ? next_answered(tiers, call->answerer, call->end) : NULL;
    const bool is_kept = found && found->end == call->end && found->request;
    return is_kept ? &tiers->requests.items[found->request - 1].job : NULL;
}

bool tiers_find_request(const struct analysis *analysis, const struct segment *call,
                        struct kept_job *request)
{
    const struct tiers *tiers = call->answerer ? tiers_of(analysis) : NULL;
    if (!tiers)
        return false;
    struct job_reader *reader =
        job_reader_open(analysis->store, JOB_REQUEST, call->start, call->end + 1);
    const struct job *job = NULL;
    while ((job = job_reader_next(reader))) {
        const struct followed_call *own =
            job->thread == call->answerer ? call_of(tiers, job) : NULL;
        if (own && own->end == call->end)
            break;
    }
    if (job)
        job_keep(request, job);
    job_reader_close(reader);
    return job != NULL;
}

bool tiers_is_inner(const struct analysis *analysis, const struct filter *filter,
                    const struct job *request)
{
    const struct tiers *tiers = tiers_of(analysis);
    const struct followed_call *call = tiers ? call_of(tiers, request) : NULL;
    if (!call || !analysis->program.members[call->caller])
        return false;
    return filter_has_thread(filter, call->caller) && filter_has_service(filter, call->service);
}
