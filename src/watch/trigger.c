#include "watch/trigger.h"

#include "explain/jobs/handlers.h"
#include "explain/jobs/jobs.h"
#include "explain/jobs/saved_stall.h"
#include "explain/sites/sites.h"
#include "explain/thresholds.h"
#include "explain/why/playback.h"
#include "present/wording/brief.h"
#include "present/wording/shorten.h"
#include "present/wording/words.h"

#define HANDLER_CELLS_MAX 48

struct search {
    const struct analysis *analysis;
    const struct trigger_terms *terms;
    struct trigger found;
};

static bool is_for_lock(const struct analysis *analysis, const struct stall *stall)
{
    struct slice wait;
    return store_slice_at(analysis->store, (struct track){TRACK_THREAD, stall->thread},
                          stall->end - 1, &wait) &&
           sites_is_lock(analysis, stall->thread, &wait);
}

/* The analysis has left out the waits for work. This says which of the others count, when they are
 * not plainly for a lock or a CPU. */
static bool wait_counts(const struct search *search, const struct stall *wait)
{
    const enum job_kind lead = search->analysis->diagnosis.lead;
    const bool is_named = search->terms->thread != NULL;
    const bool held_up_a_job = !wait->idle;
    /* A request that was held up for long is a stall itself, and stands for the wait. */
    if (lead == JOB_REQUEST && !is_named)
        return false;
    if (held_up_a_job && (lead == JOB_REQUEST || lead == JOB_SPAN))
        return true;
    if (is_for_lock(search->analysis, wait))
        return true;
    /* A few seconds say little of a thread's habits, so the wait must stand out among them. */
    const nanos length = wait->end - wait->start;
    const bool is_unusual = wait->typical && length / UNUSUAL_TIMES >= wait->typical;
    return is_unusual && (held_up_a_job || is_named);
}

static bool meets_terms(const struct search *search, const struct stall *stall)
{
    const struct trigger_terms *terms = search->terms;
    const struct trace *trace = search->analysis->trace;
    /* A job that outlasts its thread only seems to go on, because its end was not seen. */
    const nanos seen_until = MIN(stall->end, trace_thread(trace, stall->thread)->end);
    const bool is_long = seen_until - stall->start >= terms->least;
    const bool is_new = stall->end > terms->since && stall->start > terms->from;
    if (!is_long || !is_new)
        return false;
    if (terms->thread && !thread_matches(trace, stall->thread, terms->thread))
        return false;
    return stall->kind != STALL_WAIT || wait_counts(search, stall);
}

static bool goes_on(const struct analysis *analysis, const struct stall *stall)
{
    return stall->end >= analysis->program.end && !analysis->program.exits;
}

static void consider(void *context, const struct stall *stall)
{
    struct search *search = context;
    const nanos length = stall->end - stall->start;
    if (!meets_terms(search, stall))
        return;
    struct trigger *found = &search->found;
    found->first_start = MIN(found->first_start, stall->start);
    found->last_start = MAX(found->last_start, stall->start);
    found->last_end = MAX(found->last_end, stall->end);
    found->goes_on |= goes_on(search->analysis, stall);
    if (length > found->longest.end - found->longest.start)
        found->longest = *stall;
}

struct trigger trigger_find(const struct analysis *analysis, const struct trigger_terms *terms)
{
    struct search search = {analysis, terms, {.first_start = NANOS_MAX}};
    stalls_each_candidate(analysis, &analysis->filter, &analysis->stalls, consider, &search);
    return search.found;
}

static struct label for_handler(const struct analysis *analysis, const struct stall *stall)
{
    const stack_id handler = handlers_of_stall(analysis, stall);
    if (!handler)
        return (struct label){0};
    return label(
        " (%s)",
        shorten_name(handlers_name(analysis->trace, handler).text, HANDLER_CELLS_MAX).text);
}

struct label trigger_describe(const struct analysis *analysis, const struct stall *stall)
{
    struct why why;
    why_explain(analysis, stall, &why);
    const struct label text =
        label("%s stalled for %s%s%s; %s", trace_thread_name(analysis->trace, stall->thread),
              nanos_span(stall->end - stall->start).text, goes_on(analysis, stall) ? " so far" : "",
              for_handler(analysis, stall).text, brief_verdict(analysis, &why).text);
    why_free(&why);
    return text;
}

struct label trigger_describe_briefly(const struct analysis *analysis, const struct stall *stall)
{
    struct why why;
    why_explain(analysis, stall, &why);
    const struct label cause = stall_is_request_or_span(stall->kind)
                                   ? brief_top_cause(analysis, &why)
                                   : brief_verdict(analysis, &why);
    why_free(&why);
    return label(
        "%8s%s%s  %s", nanos_span(stall->end - stall->start).text,
        goes_on(analysis, stall) ? " so far" : "", for_handler(analysis, stall).text,
        stall_is_request_or_span(stall->kind)
            ? cause.text
            : label("in %s; %s", words_thread(analysis, stall->thread).text, cause.text).text);
}

void trigger_note(const struct analysis *analysis, const struct stall *stall, struct trace *facts)
{
    facts->counters[COUNTER_TRIGGER_TID] = trace_thread(analysis->trace, stall->thread)->tid;
    facts->counters[COUNTER_TRIGGER_START] = stall->start;
    facts->counters[COUNTER_TRIGGER_END] = stall->end;
}
