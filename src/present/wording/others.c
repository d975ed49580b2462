#include "present/wording/others.h"

#include "base/buffer.h"
#include "explain/program/candidates.h"

/* As many as fit on a line or two. */
#define NAMED_MAX 4

static void add_candidate(struct buffer *text, const struct trace *trace,
                          const struct candidate *candidate)
{
    const int32_t pid = candidate->process ? trace_process(trace, candidate->process)->pid
                                           : trace_thread(trace, candidate->thread)->tid;
    const struct label amount = candidate->running
                                    ? nanos_span(candidate->running)
                                    : label_count((uint64_t)candidate->samples, "sample");
    buffer_printf(text, "%s (%d) for %s", trace_thread_name(trace, candidate->thread), pid,
                  amount.text);
}

char *others_describe(const struct analysis *analysis)
{
    const struct trace *trace = analysis->trace;
    const bool everything = !analysis->program.pid;
    if (trace_is_recording(trace) ? !trace->counters[COUNTER_WHOLE_MACHINE]
                                  : trace->counters[COUNTER_STATED] && everything)
        return NULL;
    struct candidates others;
    candidates_find(trace, everything ? NULL : analysis->program.members, &others);
    while (others.count && !VEC_LAST(&others)->running && !VEC_LAST(&others)->samples)
        others.count--;
    struct buffer text = {0};
    if (others.count > (everything ? 1U : 0U)) {
        for (size_t i = 0; i < MIN(others.count, NAMED_MAX); i++) {
            buffer_printf(&text, "%s", i ? ", " : everything ? "Busiest programs: " : "Also ran: ");
            add_candidate(&text, trace, &others.items[i]);
        }
        if (others.count > NAMED_MAX)
            buffer_printf(&text, ", and %zu more", others.count - NAMED_MAX);
        buffer_printf(&text, ". Choose one with --pid%s.", everything ? "" : ", or all with --all");
    }
    VEC_FREE(&others);
    return text.count ? buffer_take(&text) : NULL;
}
