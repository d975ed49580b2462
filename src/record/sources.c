#include "record/sources.h"

#include <string.h>

#include "base/invariant.h"

/* The better sources stand first, since each leaves out what those above it give. A stack needs the
 * mappings that perf events tell of, and /proc is asked about what all of those above it saw. */
static const struct source *const TABLE[] = {
    &BPF_SOURCE,  &TRACEFS_SOURCE, &PERF_SOURCE, &PRELOAD_SOURCE, &JVM_SOURCE,
    &PROC_SOURCE, &PYTHON_SOURCE,  &GO_SOURCE,   &DIAG_SOURCE,    &NAMES_SOURCE,
};
_Static_assert(COUNT_OF(TABLE) <= SOURCES_MAX, "each source has a place for its state");

/* Goes through the open sources that have that step. */
#define EACH_WITH(source, sources, step)                                                           \
    for (const struct open_source *(source) = (sources)->open;                                     \
         (source) < (sources)->open + COUNT_OF(TABLE); (source)++)                                 \
        if ((source)->state && (source)->row->step)

void sources_open(struct sources *sources, const struct source_context *context, bool early)
{
    for (size_t i = 0; i < COUNT_OF(TABLE); i++) {
        const struct source *row = TABLE[i];
        struct source_opening *opening = &sources->openings[i];
        const bool can_count = row->gives & CAPABILITY_ARRIVALS;
        if (row->opens_early != early || (context->request->counts_only && !can_count))
            continue;
        opening->gives = row->gives;
        sources->open[i] = (struct open_source){row, row->open(context, opening)};
        INVARIANT((opening->gives & ~row->gives) == 0);
        if (sources->open[i].state)
            context->trace->counters[COUNTER_CAPABILITIES] |= opening->gives;
    }
}

static void add_problem(struct error *all, const char *problem)
{
    const struct error before = *all;
    if (!strstr(before.text, problem))
        error_format(all, "%s%s%s", before.text, *before.text ? "; " : "", problem);
}

struct error sources_explain_lack(const struct sources *sources, uint32_t capabilities)
{
    struct error all = {0};
    for (size_t i = 0; i < COUNT_OF(TABLE); i++)
        if (TABLE[i]->gives & capabilities)
            add_problem(&all, sources->openings[i].problem.text);
    return all;
}

struct label sources_explain_choice(const struct sources *sources)
{
    const char *why = "";
    for (size_t i = 0; i < COUNT_OF(TABLE); i++) {
        const struct source_opening *opening = &sources->openings[i];
        why = *why ? why : opening->choice.text;
        if (sources->open[i].state && TABLE[i]->name && *why)
            return label("%s (%.250s)", TABLE[i]->name, why);
    }
    return label("%s", "");
}

void sources_add_warnings(const struct sources *sources, struct error *all)
{
    for (size_t i = 0; i < COUNT_OF(TABLE); i++)
        if (sources->openings[i].is_unexpected)
            add_problem(all, sources->openings[i].problem.text);
}

void sources_enter_command(const struct sources *sources, char **argv, struct error *warning)
{
    EACH_WITH (source, sources, enter_command)
        source->row->enter_command(source->state, argv, warning);
}

void sources_list_buffers(const struct sources *sources, struct ids *descriptors)
{
    EACH_WITH (source, sources, list_buffers)
        source->row->list_buffers(source->state, descriptors);
}

static void adjust(const struct sources *sources, struct round *round)
{
    EACH_WITH (source, sources, adjust)
        source->row->adjust(source->state, round);
}

void sources_start(const struct sources *sources, struct round *first)
{
    EACH_WITH (source, sources, start)
        source->row->start(source->state, first);
    adjust(sources, first);
}

nanos sources_sample_due(const struct sources *sources)
{
    nanos first = NANOS_MAX;
    EACH_WITH (source, sources, sample_due)
        first = MIN(first, source->row->sample_due(source->state));
    return first;
}

void sources_sample(const struct sources *sources, nanos time, struct events *out)
{
    EACH_WITH (source, sources, sample_due)
        if (source->row->sample_due(source->state) <= time)
            source->row->sample(source->state, out);
}

void sources_add_processes(const struct sources *sources, const struct ids *pids,
                           struct events *out)
{
    EACH_WITH (source, sources, add_processes)
        source->row->add_processes(source->state, pids, out);
}

void sources_read(const struct sources *sources, struct round *round)
{
    INVARIANT(!sources->are_detached);
    EACH_WITH (source, sources, read)
        source->row->read(source->state, round);
    adjust(sources, round);
}

void sources_restate(const struct sources *sources, nanos since, struct events *out)
{
    EACH_WITH (source, sources, restate)
        source->row->restate(source->state, since, out);
}

void sources_finish(const struct sources *sources, struct events *out)
{
    EACH_WITH (source, sources, finish)
        source->row->finish(source->state, out);
}

void sources_stop(const struct sources *sources)
{
    EACH_WITH (source, sources, stop)
        source->row->stop(source->state);
}

void sources_detach(struct sources *sources)
{
    if (sources->are_detached)
        return;
    sources->are_detached = true;
    /* From the bottom, so that the program is freed of our hooks before the slow work of tracefs.
     */
    for (size_t i = COUNT_OF(TABLE); i-- > 0;) {
        const struct open_source *source = &sources->open[i];
        if (source->state && source->row->detach)
            source->row->detach(source->state);
    }
}

void sources_close(struct sources *sources)
{
    sources_detach(sources);
    EACH_WITH (source, sources, close)
        source->row->close(source->state);
}
