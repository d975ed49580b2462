#include "analysis/findings/findings.h"

#include <stdatomic.h>

#include "base/parallel.h"

#define NAP_MAX (10 * MILLISECOND)
#define NOTHING_MAX (100 * MICROSECOND)
#define FINDINGS_MAX 12

void inquiry_add(struct inquiry *inquiry, enum finding_kind kind, nanos stake, struct link link,
                 bool inferred, struct label text)
{
    struct names *names = &store_trace(inquiry->analysis->store)->names;
    struct buffer whole = {0};
    buffer_printf(&whole, "%s.%s", text.text, inferred ? " This rests on inferred wakers." : "");
    VEC_PUSH(inquiry->findings,
             (struct finding){kind, stake, names_intern(names, whole.items), inferred, link});
    VEC_FREE(&whole);
}

nanos inquiry_stake(const struct inquiry *inquiry, enum finding_kind kind)
{
    nanos most = 0;
    VEC_EACH (finding, inquiry->findings)
        most = finding->kind == kind ? MAX(most, finding->stake) : most;
    return most;
}

bool inquiry_matters(const struct inquiry *inquiry, nanos time, int percent)
{
    return time >= STAKE_MIN && time >= inquiry->window / 100 * percent;
}

struct label inquiry_share(const struct inquiry *inquiry, nanos time)
{
    return label("%s (%s of the run)", nanos_span(time).text,
                 label_percent(time, inquiry->window).text);
}

struct observer {
    struct inquiry *inquiry;
    struct tally blocking;
    object_id peer_object; /* of the last wait for a peer */
    nanos ran;             /* since its last nap */
};

static void keep_longer(struct link *kept, thread_id thread, const struct slice *wait)
{
    if (wait->end - wait->since > kept->to - kept->from)
        *kept = link_to_wait(thread, wait);
}

static void observe(void *context, thread_id thread, const struct slice *slice, nanos time)
{
    struct observer *observer = context;
    const struct analysis *analysis = observer->inquiry->analysis;
    struct conduct *conduct = &observer->inquiry->conduct[thread];
    observer->ran += slice->state == STATE_RUNNING ? time : 0;
    if (!scan_wants_wait(analysis, EVERYTHING, slice))
        return;
    const struct object *object = trace_object(analysis->trace, slice->object);
    if ((object->kind == OBJECT_SLEEP || (slice->flags & SLICE_TIMED_OUT && !slice->waker)) &&
        time <= NAP_MAX) {
        conduct->naps++;
        conduct->empty_naps += observer->ran < NOTHING_MAX;
        conduct->nap_time += time;
        observer->ran = 0;
        keep_longer(&conduct->nap, thread, slice);
    } else if (object_is_lock(object)) {
        conduct->lock_time += time;
    } else if (object_is_futex(object) && !object_is_join(object) && slice->waker &&
               analysis->families[slice->waker].first == analysis->families[thread].first) {
        conduct->peer_time += time;
        conduct->peer_waits++;
        conduct->retries += !!(slice->flags & SLICE_RETRY);
        atomic_fetch_add_explicit(&observer->inquiry->conduct[slice->waker].caused_time, time,
                                  memory_order_relaxed);
        /* One long wait at the start or the end is not what it usually waits for. */
        if (slice->object == observer->peer_object)
            keep_longer(&conduct->peer_wait, thread, slice);
        observer->peer_object = slice->object;
    }
}

static void observe_thread(void *context, size_t item, size_t worker)
{
    (void)worker;
    struct observer observer = {.inquiry = context};
    const struct analysis *analysis = observer.inquiry->analysis;
    const thread_id thread = analysis->program.threads.items[item];
    if (filter_has_thread(&analysis->filter, thread))
        scan_track(analysis, track_of_thread(thread), observe, &observer);
}

static void observe_path(void *context, thread_id unused, const struct slice *step, nanos time)
{
    (void)unused;
    struct observer *observer = context;
    const struct analysis *analysis = observer->inquiry->analysis;
    struct slice wait;
    if (step->state == BEHAVIOUR_BLOCKING && filter_has_thread(&analysis->filter, step->thread) &&
        filter_has_object(&analysis->filter, step->object) &&
        store_slice_at(analysis->store, track_of_thread(step->thread), step->start, &wait))
        tally_add(&observer->blocking, step->thread, step->object, time,
                  link_to_wait(step->thread, &wait))
            ->parts[0] +=
            wait.flags & SLICE_TIMED_OUT && wait.end - wait.start > NAP_MAX ? time : 0;
}

/* Of equals, the more particular kind comes first. */
static int by_stake(const void *left, const void *right)
{
    const struct finding *a = left;
    const struct finding *b = right;
    if ((a->kind == FINDING_HARMLESS) != (b->kind == FINDING_HARMLESS))
        return COMPARE(a->kind, b->kind);
    return a->stake != b->stake ? COMPARE(b->stake, a->stake)
           : a->kind != b->kind ? COMPARE(a->kind, b->kind)
                                : COMPARE(a->text, b->text);
}

void findings_find(const struct analysis *analysis, struct findings *findings)
{
    /* A later one may defer to an earlier, which says the same more exactly. */
    static detective *const DETECTIVES[] = {
        find_deadlock, find_inversion,        find_contention, find_spinning, find_imbalance,
        find_overhead, find_turn_taking,      find_timeouts,   find_polling,  find_missed_periods,
        find_io,       find_oversubscription, find_serial};
    const struct trace *trace = analysis->trace;
    *findings = (struct findings){0};
    if (!trace_has_states(trace))
        return;
    struct inquiry inquiry = {analysis, findings, analysis->totals.end - analysis->totals.start,
                              mem_alloc(trace_thread_limit(trace), sizeof *inquiry.conduct),
                              .blamed = mem_alloc(trace_object_limit(trace), sizeof(bool))};
    struct observer observer = {.inquiry = &inquiry};
    parallel_run("Diagnosing", analysis->program.threads.count, observe_thread, &inquiry);
    if (totals_behaviour(&analysis->totals, BEHAVIOUR_BLOCKING) >= STAKE_MIN)
        scan_track(analysis, PATH_TRACK, observe_path, &observer);
    inquiry.blocking = tally_table(&observer.blocking, NULL, analysis, false);
    for (size_t i = 0; i < COUNT_OF(DETECTIVES); i++)
        DETECTIVES[i](&inquiry);
    VEC_SORT(findings, by_stake);
    findings->count = MIN(findings->count, FINDINGS_MAX);
    table_free(&inquiry.blocking);
    free(inquiry.conduct);
    free(inquiry.blamed);
}
