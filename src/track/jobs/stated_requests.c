#include "track/jobs/stated_requests.h"

static void begin_segment(struct stated_requests *requests, struct segment segment)
{
    const struct segment *latest = &requests->latest;
    /* It would be taken for a later part of any call that began with it, and take that along. */
    const bool is_answered_late =
        latest->kind == SEGMENT_CALL && latest->end > requests->request.end;
    if (!is_answered_late)
        segments_add(&requests->segments, latest);
    requests->latest = segment;
}

void stated_requests_finish(struct stated_requests *requests)
{
    struct job *request = &requests->request;
    begin_segment(requests, (struct segment){0});
    if (requests->open) {
        job_take_segments(request, &requests->segments);
        trace_count_request(requests->trace, request);
        requests->first = MIN(requests->first, request->start);
        requests->last = MAX(requests->last, request->end);
        requests->jobs.take(requests->jobs.receiver, request);
    }
    requests->open = false;
    VEC_FREE(&requests->segments);
}

static void begin_request(struct stated_requests *requests, thread_id thread,
                          const struct stated_request *stated, stack_id name)
{
    struct job *request = &requests->request;
    stated_requests_finish(requests);
    requests->open = true;
    *request = job_on_thread(JOB_REQUEST, thread, stated->from, stated->to);
    request->number = stated->connection;
    request->service = stated->endpoint;
    request->name = name;
    request->flags = stated->flags;
    requests->trace->threads.items[thread].service = stated->endpoint;
}

void stated_requests_take(struct stated_requests *requests, const struct event *event)
{
    const struct stated_request *stated = &event->request;
    const thread_id thread = (thread_id)event->tid;
    struct segment segment = {stated->from, stated->to, .thread = thread, .peer = stated->endpoint,
                              .inferred = stated->inferred};
    switch (stated->part) {
    case PART_WHOLE:
        begin_request(requests, thread, stated, event->stack);
        return;
    case PART_TOTAL:
        requests->latest.count = stated->count;
        requests->latest.total_time =
            MIN(stated->to, requests->latest.end - requests->latest.start);
        return;
    case PART_READ:
        requests->request.first_thread = thread;
        requests->request.taken = stated->from;
        segment.kind = SEGMENT_WORK;
        break;
    case PART_WORK:
        segment.kind = SEGMENT_WORK;
        break;
    case PART_CALL:
    case PART_HANDSHAKE:
        segment.kind = SEGMENT_CALL;
        segment.is_handshake = stated->part == PART_HANDSHAKE;
        segment.answerer = stated->answerer;
        segment.stack = event->stack;
        break;
    case PART_TASK:
        segment.kind = SEGMENT_TASK;
        segment.stack = event->stack;
        requests->trace->threads.items[thread].service = requests->request.service;
        break;
    case PART_LIMIT:
        segment.kind = SEGMENT_LIMIT;
        segment.count = stated->count;
        break;
    case PART_NETWORK:
        segment.kind = SEGMENT_NETWORK;
        segment.count = stated->count;
        segment.wait = stated->wait;
        break;
    }
    begin_segment(requests, segment);
}
