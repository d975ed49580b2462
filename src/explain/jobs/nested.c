#include "explain/jobs/nested.h"

struct inner_call {
    nanos start, end;
    thread_id answerer;
    endpoint_id peer;
};

struct nesting {
    const struct analysis *analysis;
    VEC(struct inner_call) calls;
    job_visitor *visit;
    void *context;
};

static int by_answer(const void *left, const void *right)
{
    const struct inner_call *a = left;
    const struct inner_call *b = right;
    return a->answerer != b->answerer ? COMPARE(a->answerer, b->answerer) : COMPARE(a->end, b->end);
}

static void note_calls(void *context, const struct job *job, struct job_norm norm)
{
    (void)norm;
    struct nesting *nesting = context;
    for (const struct peer_call *call = job->calls; call < job->calls + job->call_count; call++)
        if (nesting->analysis->program.members[call->answerer])
            VEC_PUSH(&nesting->calls,
                     (struct inner_call){call->start, call->end, call->answerer, call->peer});
}

/* The answer may reach the caller a moment before the request is seen to end, so it is the middle
 * of the request that must lie in the call. */
static bool answers_a_call(const struct nesting *nesting, const struct job *job)
{
    const struct inner_call middle = {.end = job->start + (job->end - job->start) / 2,
                                      .answerer = job->thread};
    size_t low = 0;
    for (size_t high = nesting->calls.count; low < high;) {
        const size_t at = low + (high - low) / 2;
        if (by_answer(&nesting->calls.items[at], &middle) < 0)
            low = at + 1;
        else
            high = at;
    }
    if (low == nesting->calls.count)
        return false;
    const struct inner_call *call = &nesting->calls.items[low];
    return call->answerer == job->thread && call->peer == job->service && call->start <= middle.end;
}

static void visit_if_outer(void *context, const struct job *job, struct job_norm norm)
{
    const struct nesting *nesting = context;
    if (!answers_a_call(nesting, job))
        nesting->visit(nesting->context, job, norm);
}

void nested_each_outer_request(const struct analysis *analysis, const struct filter *filter,
                               job_visitor *visit, void *context)
{
    struct nesting nesting = {analysis, .visit = visit, .context = context};
    jobs_each(analysis, filter, JOB_REQUEST, note_calls, &nesting);
    VEC_SORT(&nesting.calls, by_answer);
    jobs_each(analysis, filter, JOB_REQUEST, visit_if_outer, &nesting);
    VEC_FREE(&nesting.calls);
}
