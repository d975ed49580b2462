#include "present/wording/request_warnings.h"

/* Fewer than one request in this many cannot move the 99th percentile. */
#define NOTABLE_SHARE 100

static const char *how_to_see_arrivals(const struct trace *trace)
{
    if (!trace_is_recording(trace))
        return "record tcp:tcp_probe for all tasks, and tcp:tcp_rcv_space_adjust";
    if (trace_saw(trace, CAPABILITY_ARRIVALS))
        return "the kernel shows none on Unix sockets before Linux 6.3, and none for a request "
               "that shares a segment with the one before";
    return "record with sudo to see it";
}

static bool is_notable(const int64_t *counters, enum counter counter)
{
    return counters[counter] > counters[COUNTER_REQUESTS] / NOTABLE_SHARE;
}

/* A request that began and ended while events were being lost left no sign, so none are counted. */
static void warn_of_lost_requests(const int64_t *counters, struct warnings *warnings)
{
    const nanos lost = counters[COUNTER_LOST_TIME];
    const nanos whole = counters[COUNTER_END] - counters[COUNTER_START];
    if (lost && counters[COUNTER_REQUESTS])
        warnings_add(
            warnings,
            "events were lost for %s (%s of the trace), so counts and percentiles lack the "
            "requests of that time, and slow ones most",
            nanos_span(lost).text, label_percent(MIN(lost, whole), whole).text);
    else if (counters[COUNTER_DROPPED_REQUESTS])
        warnings_add(warnings, "events were lost, so counts and percentiles lack the requests of "
                               "that time, and slow ones most");
}

void request_warnings_gather(const struct trace *trace, struct warnings *warnings)
{
    const int64_t *counters = trace->counters;
    const int64_t unseen = counters[COUNTER_UNSEEN_ARRIVALS];
    const int64_t blurred = counters[COUNTER_BLURRED_REQUESTS];
    if (is_notable(counters, COUNTER_UNSEEN_ARRIVALS))
        warnings_add(warnings,
                     "the arrival of %s was not seen (%s of all), so time spent queueing before "
                     "the server woke is missing; %s",
                     label_count((uint64_t)unseen, "request").text,
                     label_percent(unseen, counters[COUNTER_REQUESTS]).text,
                     how_to_see_arrivals(trace));
    warn_of_lost_requests(counters, warnings);
    if (blurred)
        warnings_add(warnings,
                     "%s (%s of all) %s blurred, because a client sent more before it had its "
                     "answer, or the server sent what another client or a timer prompted, as in a "
                     "push or a long poll; such counts and times are "
                     "doubtful",
                     label_count((uint64_t)blurred, "request").text,
                     label_percent(blurred, counters[COUNTER_REQUESTS]).text,
                     blurred == 1 ? "is" : "are");
}
