#include "track/jobs/stated_requests.h"

void stated_requests_finish(struct stated_requests *requests)
{
    struct job *request = &requests->request;
    if (!requests->open)
        return;
    requests->open = false;
    job_put_in_order(request);
    trace_count_request(requests->trace, request);
    requests->first = MIN(requests->first, request->start);
    requests->last = MAX(requests->last, request->end);
    requests->jobs.take(requests->jobs.receiver, request);
}

void stated_requests_take(struct stated_requests *requests, const struct event *event)
{
    const struct stated_request *stated = &event->request;
    const thread_id thread = (thread_id)event->tid;
    struct job *request = &requests->request;
    switch (stated->part) {
    case PART_WHOLE:
        stated_requests_finish(requests);
        requests->open = true;
        *request = job_on_thread(JOB_REQUEST, thread, stated->from, stated->to);
        request->number = stated->connection;
        request->service = stated->endpoint;
        request->flags = stated->flags;
        requests->trace->threads.items[thread].service = stated->endpoint;
        break;
    case PART_FIRST_TURN:
        request->first_thread = thread;
        request->taken = stated->from;
        request->left = stated->to;
        break;
    case PART_LAST_TURN:
        request->resumed = stated->from;
        break;
    case PART_CALL:
        peer_call_add(request->calls, &request->call_count,
                      &(struct peer_call){stated->from, stated->to, stated->endpoint, thread,
                                          stated->answerer, event->stack, stated->inferred});
        break;
    }
}
