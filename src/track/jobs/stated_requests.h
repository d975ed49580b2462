/* Puts together the requests that a source states in parts. */
#ifndef WW_TRACK_JOBS_STATED_REQUESTS_H
#define WW_TRACK_JOBS_STATED_REQUESTS_H

#include "model/event.h"

struct stated_requests {
    struct trace *trace;
    struct job_sink jobs;
    nanos first, last; /* these enclose all that were sent on; `first` begins as NANOS_MAX */
    bool open;
    struct job request;
    struct segments segments;
    struct segment latest; /* not yet among them, since a later part may add to it */
};

void stated_requests_take(struct stated_requests *requests, const struct event *event);
/* Sends on the request that is open, and frees what it took. */
void stated_requests_finish(struct stated_requests *requests);

#endif
