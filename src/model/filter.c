#include "model/filter.h"

#include <fnmatch.h>
#include <string.h>

bool name_matches(const char *name, const char *pattern)
{
    return strcmp(name, pattern) == 0 || fnmatch(pattern, name, 0) == 0;
}

static bool number_matches(uint64_t number, const char *pattern, int base)
{
    char *end = NULL;
    return number && strtoull(pattern, &end, base) == number && *end == '\0';
}

bool thread_matches(const struct trace *trace, thread_id thread, const char *pattern)
{
    return number_matches((uint64_t)trace_thread(trace, thread)->tid, pattern, 10) ||
           name_matches(trace_thread_name(trace, thread), pattern);
}

bool object_matches(const struct trace *trace, object_id object, const char *pattern)
{
    const struct object *candidate = trace_object(trace, object);
    const char *name = trace_object_name(trace, object);
    const char *last_word = strrchr(name, ' ');
    return number_matches(candidate->address, pattern, 16) || name_matches(name, pattern) ||
           (last_word && strcmp(last_word + 1, pattern) == 0) ||
           strcmp(OBJECT_KINDS[candidate->kind].name, pattern) == 0;
}

bool service_matches(const struct trace *trace, endpoint_id service, const char *pattern)
{
    const struct endpoint *endpoint = trace_endpoint(trace, service);
    const char *address = names_text(&trace->names, endpoint->name);
    const char *port = strrchr(address, ':');
    const thread_id main = trace_process(trace, endpoint->process)->main;
    return name_matches(address, pattern) || (port && strcmp(port + 1, pattern) == 0) ||
           (main && name_matches(trace_thread_name(trace, main), pattern));
}

static size_t match(bool **set, size_t count, const struct trace *trace, const char *pattern,
                    bool (*matches)(const struct trace *, uint32_t, const char *))
{
    if (!*set)
        *set = mem_alloc(count, sizeof **set);
    size_t found = 0;
    for (uint32_t id = 1; id < count; id++) {
        const bool is_match = matches(trace, id, pattern);
        (*set)[id] |= is_match;
        found += is_match;
    }
    return found;
}

size_t filter_add_threads(struct filter *filter, const struct trace *trace, const char *pattern)
{
    filter->thread_label = filter->threads ? label("%s, %s", filter->thread_label.text, pattern)
                                           : label("%s", pattern);
    return match(&filter->threads, trace_thread_limit(trace), trace, pattern, thread_matches);
}

size_t filter_match_objects(struct filter *filter, const struct trace *trace, const char *pattern)
{
    free(filter->objects);
    filter->objects = NULL;
    filter->object_label = label("%s", pattern);
    return match(&filter->objects, trace_object_limit(trace), trace, pattern, object_matches);
}

size_t filter_match_services(struct filter *filter, const struct trace *trace, const char *pattern)
{
    filter->service_label = label("%s", pattern);
    return match(&filter->services, trace->endpoints.count, trace, pattern, service_matches);
}

bool filter_is_empty(const struct filter *filter)
{
    const bool has_all_time = filter->from == 0 && filter->to == NANOS_MAX;
    return has_all_time && !filter->threads && !filter->objects && !filter->services;
}

void filter_clear(struct filter *filter)
{
    free(filter->threads);
    free(filter->objects);
    free(filter->services);
    *filter = FILTER_EMPTY;
}
