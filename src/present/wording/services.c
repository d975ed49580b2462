#include "present/wording/services.h"

#include <string.h>

#include "present/wording/network.h"
#include "present/wording/words.h"

struct label services_name(const struct analysis *analysis, endpoint_id service)
{
    const struct trace *trace = analysis->trace;
    const thread_id main = trace_endpoint_main(trace, service);
    const char *address = words_endpoint(analysis, service);
    return main ? label("%s (%s)", address, trace_thread_name(trace, main)) : label("%s", address);
}

struct label services_short_name(const struct analysis *analysis, endpoint_id service)
{
    const struct trace *trace = analysis->trace;
    const thread_id main = trace_endpoint_main(trace, service);
    const char *address = words_endpoint(analysis, service);
    if (!main)
        return label("%s", address);
    const char *port = strchr(address, '/') ? NULL : strrchr(address, ':');
    return label("%s:%s", trace_thread_name(trace, main), port ? port + 1 : basename(address));
}

int64_t services_round(const struct service_total *total)
{
    int64_t unit = 1;
    while (total->is_estimate && total->requests / unit >= 100)
        unit *= 10;
    return (total->requests + unit / 2) / unit * unit;
}

const char *services_program_at(const struct analysis *analysis, const char *address)
{
    const struct trace *trace = analysis->trace;
    VEC_EACH (total, &analysis->diagnosis.services) {
        const thread_id main = trace_endpoint_main(trace, total->service);
        if (main && strcmp(words_endpoint(analysis, total->service), address) == 0)
            return trace_thread_name(trace, main);
    }
    return address;
}

struct label services_note(const struct analysis *analysis, const struct service_total *total)
{
    const char *address = words_endpoint(analysis, total->service);
    struct label note = {0};
    if (total->standing)
        note = label(
            "Set aside: long waits on %s to %s, which look to be by design, as a long poll is. "
            "--not-idle %s takes them back.",
            label_count((uint64_t)total->standing, "connection").text, address, address);
    if (total->unframed)
        note = label("%s%sNot timed: %s to %s, where asks and answers do not pair, as over HTTP/2 "
                     "or with pushes.",
                     note.text, *note.text ? " " : "",
                     label_count((uint64_t)total->unframed, "connection").text, address);
    if (total->streams)
        note = label("%s%sTheir tasks show %s, of up to %s.", note.text, *note.text ? " " : "",
                     label_count((uint64_t)total->streams, "slow stream").text,
                     nanos_span(total->longest_stream).text);
    const struct label distance = network_clients_note(analysis, total);
    return *distance.text ? label("%s%s%s", note.text, *note.text ? " " : "", distance.text) : note;
}
