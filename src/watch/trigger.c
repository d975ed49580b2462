#include "watch/trigger.h"

#include "explain/jobs/jobs.h"
#include "explain/jobs/saved_stall.h"
#include "explain/sites/sites.h"
#include "explain/thresholds.h"
#include "explain/why/playback.h"
#include "present/wording/brief.h"
#include "present/wording/words.h"

struct search {
    const struct analysis *analysis;
    const struct trigger_terms *terms;
    struct trigger found;
};

static bool is_for_lock_in_disguise(const struct analysis *analysis, const struct stall *stall)
{
    struct slice wait;
    return store_slice_at(analysis->store, (struct track){TRACK_THREAD, stall->thread},
                          stall->end - 1, &wait) &&
           sites_is_lock(analysis, stall->thread, &wait);
}

/* A few seconds say little of a thread's habits. A wait that is not for a lock or a CPU may well be
 * for work, unless a request or a span waited for it, or the thread usually waits far less. */
static bool may_be_idleness(const struct search *search, const struct stall *stall)
{
    if (stall->kind != STALL_WAIT || is_for_lock_in_disguise(search->analysis, stall))
        return false;
    const enum job_kind lead = search->analysis->diagnosis.lead;
    const bool unusual =
        stall->typical && (stall->end - stall->start) / UNUSUAL_TIMES >= stall->typical;
    if (stall->idle)
        return !search->terms->thread || !unusual;
    return lead != JOB_REQUEST && lead != JOB_SPAN && !unusual;
}

static void consider(void *context, const struct stall *stall)
{
    struct search *search = context;
    const struct trigger_terms *terms = search->terms;
    const nanos length = stall->end - stall->start;
    /* A job that outlasts its thread only seems to go on, because its end was not seen. */
    const nanos seen_until =
        MIN(stall->end, trace_thread(search->analysis->trace, stall->thread)->end);
    if (seen_until - stall->start < terms->least || stall->end <= terms->since ||
        stall->start <= terms->from || may_be_idleness(search, stall) ||
        (terms->thread && !thread_matches(search->analysis->trace, stall->thread, terms->thread)))
        return;
    struct trigger *found = &search->found;
    found->first_start = MIN(found->first_start, stall->start);
    found->last_start = MAX(found->last_start, stall->start);
    found->last_end = MAX(found->last_end, stall->end);
    if (length > found->longest.end - found->longest.start)
        found->longest = *stall;
}

struct trigger trigger_find(const struct analysis *analysis, const struct trigger_terms *terms)
{
    struct search search = {analysis, terms, {.first_start = NANOS_MAX}};
    stalls_each_candidate(analysis, &analysis->filter, &analysis->stalls, consider, &search);
    return search.found;
}

struct label trigger_describe(const struct analysis *analysis, const struct stall *stall)
{
    struct why why;
    why_explain(analysis, stall, &why);
    const struct label text = label(
        "%s stalled for %s%s; %s", trace_thread_name(analysis->trace, stall->thread),
        nanos_span(stall->end - stall->start).text,
        trigger_goes_on(analysis, stall) ? " so far" : "", brief_verdict(analysis, &why).text);
    why_free(&why);
    return text;
}

struct label trigger_describe_briefly(const struct analysis *analysis, const struct stall *stall)
{
    struct why why;
    why_explain(analysis, stall, &why);
    const struct label cause =
        stall_is_record(stall) ? brief_top_cause(analysis, &why) : brief_verdict(analysis, &why);
    why_free(&why);
    return label(
        "%8s%s  %s", nanos_span(stall->end - stall->start).text,
        trigger_goes_on(analysis, stall) ? " so far" : "",
        stall_is_record(stall)
            ? cause.text
            : label("in %s; %s", words_thread(analysis, stall->thread).text, cause.text).text);
}

void trigger_note(const struct analysis *analysis, const struct stall *stall, struct trace *facts)
{
    facts->counters[COUNTER_TRIGGER_TID] = trace_thread(analysis->trace, stall->thread)->tid;
    facts->counters[COUNTER_TRIGGER_START] = stall->start;
    facts->counters[COUNTER_TRIGGER_END] = stall->end;
}
