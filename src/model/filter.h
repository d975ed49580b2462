/* The one filter type. It narrows and clips results, and never changes the analysis. */
#ifndef WW_MODEL_FILTER_H
#define WW_MODEL_FILTER_H

#include "model/trace.h"

struct filter {
    nanos from, to;
    bool *threads; /* by id; NULL lets all through */
    bool *objects;
    bool *services;
    struct label thread_label, object_label, service_label;
};

#define FILTER_EMPTY ((struct filter){.to = NANOS_MAX})

/* Whether `pattern` is the name, or a glob of it. */
bool name_matches(const char *name, const char *pattern);
/* Whether `pattern` is the thread's tid, its name, or a glob that matches its name. */
bool thread_matches(const struct trace *trace, thread_id thread, const char *pattern);
/* Whether `pattern` is the object's address, kind, name or last word, or a glob of its name. */
bool object_matches(const struct trace *trace, object_id object, const char *pattern);
/* Whether `pattern` is the service's port, or the name or a glob of its address or its program. */
bool service_matches(const struct trace *trace, endpoint_id service, const char *pattern);

/* These return the number of matches. The first adds to the threads that were chosen before. */
size_t filter_add_threads(struct filter *filter, const struct trace *trace, const char *pattern);
size_t filter_match_objects(struct filter *filter, const struct trace *trace, const char *pattern);
size_t filter_match_services(struct filter *filter, const struct trace *trace, const char *pattern);
bool filter_is_empty(const struct filter *filter);
/* Frees, and leaves FILTER_EMPTY. */
void filter_clear(struct filter *filter);

static inline bool filter_has_thread(const struct filter *filter, thread_id thread)
{
    return !filter->threads || filter->threads[thread];
}

static inline bool filter_has_object(const struct filter *filter, object_id object)
{
    return !filter->objects || filter->objects[object];
}

static inline bool filter_has_service(const struct filter *filter, endpoint_id service)
{
    return !filter->services || filter->services[service];
}

#endif
