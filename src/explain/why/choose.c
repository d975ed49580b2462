/* Which stall is to be explained. */
#include "explain/jobs/jobs.h"
#include "explain/jobs/stalls.h"
#include "explain/sites/whole_waits.h"
#include "explain/why/why.h"

/* Treats the wait or time runnable of `thread` at `time` as a stall. False if it was running. */
static bool why_stall_at(const struct analysis *analysis, thread_id thread, nanos time,
                         struct stall *stall)
{
    struct slice slice;
    if (!store_slice_at(analysis->store, track_of_thread(thread), time, &slice) ||
        slice.state == STATE_RUNNING || slice.state == STATE_UNKNOWN)
        return false;
    *stall = (struct stall){
        .start = slice.since, .end = slice.end, .thread = thread, .kind = STALL_RUNNABLE};
    if (slice.state == STATE_WAITING) {
        stall->end = whole_waits_last_part(analysis, thread, &slice).end;
        stall->object = slice.object;
        stall->kind =
            object_is_lock(trace_object(analysis->trace, slice.object)) ? STALL_LOCK : STALL_WAIT;
    }
    return true;
}

struct longest {
    const struct filter *filter;
    struct slice wait;
    thread_id thread, scanning;
};

static void note_longest(void *context, const struct slice *spell)
{
    struct longest *longest = context;
    const struct filter *filter = longest->filter;
    const bool is_in_window = spell->end > filter->from && spell->since < filter->to;
    const bool is_longer = spell->end - spell->since > longest->wait.end - longest->wait.since;
    if (spell->state == STATE_WAITING && is_in_window && is_longer &&
        filter_has_object(filter, spell->object)) {
        longest->wait = *spell;
        longest->thread = longest->scanning;
    }
}

static bool choose_plain_wait(const struct analysis *analysis, const nanos *at, struct stall *stall)
{
    struct longest longest = {.filter = &analysis->filter};
    VEC_EACH (thread, &analysis->program.timelines) {
        if (!filter_has_thread(&analysis->filter, *thread))
            continue;
        longest.scanning = *thread;
        if (!at)
            whole_waits_scan(analysis, *thread, note_longest, &longest);
        else if (why_stall_at(analysis, *thread, *at, stall) &&
                 filter_has_object(&analysis->filter, stall->object))
            return true;
    }
    return longest.thread && why_stall_at(analysis, longest.thread, longest.wait.start, stall);
}

static bool choose_from(const struct stalls *stalls, const nanos *at, struct stall *stall)
{
    VEC_EACH (candidate, &stalls->ranked) {
        if (!at || (candidate->start <= *at && *at < candidate->end)) {
            *stall = *candidate;
            return true;
        }
    }
    return false;
}

bool why_choose(const struct analysis *analysis, const nanos *at, struct stall *stall)
{
    bool found = choose_from(&analysis->stalls, at, stall);
    if (!found && at &&
        (analysis->lacks_stalls ||
         analysis->stalls.found > (int64_t)analysis->stalls.ranked.count)) {
        struct filter moment = analysis->filter;
        struct stalls then;
        moment.from = *at;
        moment.to = *at + 1;
        stalls_scan(analysis, &moment, &then);
        found = choose_from(&then, at, stall);
        VEC_FREE(&then.ranked);
    }
    return found || (analysis->filter.threads && choose_plain_wait(analysis, at, stall));
}

struct stall why_stall_of(const struct analysis *analysis, struct link link)
{
    struct stall stall;
    VEC_EACH (ranked, &analysis->stalls.ranked)
        if (ranked->thread == link.thread && ranked->start == link.from && ranked->end == link.to)
            return *ranked;
    static const enum stall_kind RECORDED[] = {STALL_REQUEST, STALL_SPAN};
    for (size_t i = 0; i < COUNT_OF(RECORDED); i++) {
        stall = (struct stall){link.from, link.to, .thread = link.thread, .kind = RECORDED[i]};
        struct kept_job kept = {0};
        const bool is_found = job_of_stall(analysis, &stall, &kept);
        VEC_FREE(&kept.segments);
        if (is_found)
            return stall;
    }
    if (why_stall_at(analysis, link.thread, link.to - 1, &stall) && stall.start <= link.from)
        return stall;
    return (struct stall){
        .start = link.from, .end = link.to, .thread = link.thread, .kind = STALL_BUSY};
}

struct likeness {
    const struct stall *stall;
    struct stall best;
};

static nanos distance(const struct stall *spell, nanos length)
{
    return llabs(spell->end - spell->start - length);
}

static void compare_spell(void *context, const struct stall *spell)
{
    struct likeness *likeness = context;
    const struct stall *stall = likeness->stall;
    if (spell->kind == stall->kind &&
        (!stall_is_wait(spell->kind) || spell->object == stall->object) &&
        distance(spell, stall->typical) < distance(&likeness->best, stall->typical))
        likeness->best = *spell;
}

static void compare_job(void *context, const struct job *job, struct job_norm norm)
{
    const struct stall spell = job_as_stall(job, norm);
    const struct likeness *likeness = context;
    if (norm.median == likeness->stall->typical)
        compare_spell(context, &spell);
}

bool why_typical(const struct analysis *analysis, const struct stall *stall, struct stall *typical)
{
    struct likeness likeness = {stall, *stall};
    const bool stands_out = stall->typical && stall->typical * 2 < stall->end - stall->start;
    if (stands_out && stall_is_request_or_span(stall->kind))
        jobs_each(analysis, &analysis->filter, stall->kind == STALL_SPAN ? JOB_SPAN : JOB_REQUEST,
                  compare_job, &likeness);
    else if (stands_out)
        stalls_each_spell(analysis, stall->thread, compare_spell, &likeness);
    *typical = likeness.best;
    typical->typical = stall->typical;
    return typical->start != stall->start;
}
