#include "explain/jobs/stalls.h"

#include <string.h>

#include "base/parallel.h"
#include "explain/sites/own_threads.h"
#include "explain/sites/pacing.h"
#include "explain/sites/sites.h"
#include "explain/sites/whole_waits.h"
#include "explain/thresholds.h"
#include "explain/totals/distribution.h"

#define STALLS_KEPT ((size_t)10000)

static int by_rank(const void *left, const void *right)
{
    const struct stall *a = left;
    const struct stall *b = right;
    if (a->idle != b->idle)
        return COMPARE(a->idle, b->idle);
    if (a->end - a->start != b->end - b->start)
        return COMPARE(b->end - b->start, a->end - a->start);
    return a->start != b->start     ? COMPARE(a->start, b->start)
           : a->thread != b->thread ? COMPARE(a->thread, b->thread)
                                    : COMPARE(a->kind, b->kind);
}

/* Many jobs may wait behind one wait, which is then added for each of them. */
static void keep_worst(struct stalls *stalls)
{
    VEC_SORT(&stalls->ranked, by_rank);
    size_t kept = 0;
    VEC_EACH (stall, &stalls->ranked)
        if (!kept || by_rank(stall, &stalls->ranked.items[kept - 1]) != 0)
            stalls->ranked.items[kept++] = *stall;
    stalls->found -= (int64_t)(stalls->ranked.count - kept);
    stalls->ranked.count = MIN(kept, STALLS_KEPT);
}

static bool passes(const struct filter *filter, const struct stall *stall)
{
    return stall->end > filter->from && stall->start < filter->to &&
           filter_has_thread(filter, stall->thread) && filter_has_object(filter, stall->object);
}

void stalls_select(const struct stalls *all, const struct filter *filter, struct stalls *stalls)
{
    *stalls = (struct stalls){0};
    VEC_EACH (stall, &all->ranked)
        if (passes(filter, stall))
            VEC_PUSH(&stalls->ranked, *stall);
    stalls->found = filter_is_empty(filter) ? all->found : (int64_t)stalls->ranked.count;
}

void stalls_add(struct stalls *stalls, const struct filter *filter, const struct stall *stall)
{
    if (!passes(filter, stall))
        return;
    /* Once some have been dropped, the last of those kept is the one to beat. */
    const bool full = stalls->found++ > (int64_t)stalls->ranked.count;
    if (!full || by_rank(stall, &stalls->ranked.items[STALLS_KEPT - 1]) < 0)
        VEC_PUSH(&stalls->ranked, *stall);
    if (stalls->ranked.count == 2 * STALLS_KEPT)
        keep_worst(stalls);
}

static struct stall stall_of(const struct analysis *analysis, thread_id thread,
                             const struct slice *spell)
{
    struct stall stall = {spell->since, spell->end, .thread = thread, .kind = STALL_RUNNABLE};
    if (spell->state != STATE_WAITING)
        return stall;
    stall.object = spell->object;
    stall.kind =
        object_is_lock(trace_object(analysis->trace, spell->object)) ? STALL_LOCK : STALL_WAIT;
    stall.cut = spell->ended_by == WAKE_UNFINISHED || spell->ended_by == WAKE_UNRESOLVED;
    stall.idle = sites_is_for_work(analysis, thread, spell);
    return stall;
}

struct thread_scan {
    const struct analysis *analysis;
    thread_id thread;
    VEC(struct distribution) waits; /* for each object */
    struct map by_object;
    VEC(struct stall) long_ones;
};

static void note_spell(void *context, const struct slice *spell)
{
    struct thread_scan *scan = context;
    const nanos length = spell->end - spell->since;
    if (spell->state == STATE_WAITING) {
        distribution_add(
            MAP_ITEM(&scan->by_object, 0, spell->object, &scan->waits, (struct distribution){0}),
            length);
    }
    if (length >= STALL_MIN && spell->state != STATE_UNKNOWN) {
        const struct stall stall = stall_of(scan->analysis, scan->thread, spell);
        if (!stall.idle)
            VEC_PUSH(&scan->long_ones, stall);
    }
}

struct search {
    const struct analysis *analysis;
    const struct filter *filter;
    struct stalls by_worker[PARALLEL_MAX];
};

static void search_thread(void *context, size_t item, size_t worker)
{
    struct search *search = context;
    const struct filter *filter = search->filter;
    struct thread_scan scan = {search->analysis,
                               .thread = search->analysis->program.timelines.items[item]};
    if (!own_threads_is_examined(search->analysis, filter, scan.thread))
        return;
    whole_waits_scan(search->analysis, scan.thread, note_spell, &scan);
    VEC_EACH (waits, &scan.waits)
        distribution_finish(waits);
    VEC_EACH (stall, &scan.long_ones) {
        const uint32_t number = map_get(&scan.by_object, 0, stall->object);
        stall->typical = stall->object && number ? scan.waits.items[number - 1].median : 0;
        stall->idle = true;
        if (stall->kind != STALL_WAIT ||
            (stall->end - stall->start) / UNUSUAL_TIMES >= stall->typical)
            stalls_add(&search->by_worker[worker], filter, stall);
    }
    VEC_FREE(&scan.waits);
    VEC_FREE(&scan.long_ones);
    map_free(&scan.by_object);
}

void stalls_scan(const struct analysis *analysis, const struct filter *filter,
                 struct stalls *stalls)
{
    struct search search = {analysis, .filter = filter};
    *stalls = (struct stalls){0};
    parallel_run("Finding stalls", analysis->program.timelines.count, search_thread, &search);
    for (struct stalls *part = search.by_worker; part < search.by_worker + PARALLEL_MAX; part++) {
        stalls->found += part->found;
        VEC_EACH (stall, &part->ranked)
            VEC_PUSH(&stalls->ranked, *stall);
        VEC_FREE(&part->ranked);
    }
    keep_worst(stalls);
}

void stalls_drop_paced(const struct analysis *analysis, struct stalls *stalls)
{
    size_t kept = 0;
    VEC_EACH (stall, &stalls->ranked)
        if (!pacing_explains_wait(analysis, stall->thread, stall->start, stall->end))
            stalls->ranked.items[kept++] = *stall;
    stalls->found -= (int64_t)(stalls->ranked.count - kept);
    stalls->ranked.count = kept;
}

static bool is_same(const struct stall *a, const struct stall *b)
{
    const bool are_waits = stall_is_wait(a->kind) && stall_is_wait(b->kind);
    /* A stream may be one wait from its start to its end, and is then still more than that wait. */
    const bool are_alike = (a->kind == STALL_REQUEST) == (b->kind == STALL_REQUEST);
    return a->thread == b->thread && a->end == b->end && are_alike &&
           (a->start == b->start || are_waits);
}

void stalls_put_first(struct stalls *stalls, const struct stall *worst)
{
    size_t at = 0;
    while (at < stalls->ranked.count && !is_same(&stalls->ranked.items[at], worst))
        at++;
    if (at == stalls->ranked.count) {
        VEC_PUSH(&stalls->ranked, *worst);
        stalls->found++;
    }
    struct stall *all = stalls->ranked.items;
    struct stall moved = all[at];
    moved.idle = false;
    moved.object = moved.object ? moved.object : worst->object;
    memmove(all + 1, all, at * sizeof *all);
    all[0] = moved;
}

void stalls_rank(struct stalls *on_walk, struct stalls *scanned, const struct diagnosis *diagnosis)
{
    struct map by_end = {0};
    keep_worst(on_walk);
    for (size_t i = 0; i < on_walk->ranked.count; i++) {
        const struct stall *stall = &on_walk->ranked.items[i];
        if (stall_is_wait(stall->kind))
            map_put(&by_end, stall->thread, (uint64_t)stall->end, (uint32_t)i + 1);
    }
    /* If some that matter were dropped, there is no telling which of the others do not. Nor is
     * there for one that the walks may have passed over, unless every wait is part of a cycle. */
    const bool is_whole = on_walk->found == (int64_t)on_walk->ranked.count;
    on_walk->found += is_whole ? scanned->found : 0;
    VEC_EACH (stall, &scanned->ranked) {
        const uint32_t number = map_get(&by_end, stall->thread, (uint64_t)stall->end);
        stall->idle = stall->end - stall->start > diagnosis->longest_unwalked;
        if (number)
            on_walk->ranked.items[number - 1].typical = stall->typical;
        else if (stall->idle ? is_whole : diagnosis->lead == JOB_CYCLE)
            VEC_PUSH(&on_walk->ranked, *stall);
        on_walk->found -= number && is_whole;
    }
    on_walk->found = MAX(on_walk->found, (int64_t)on_walk->ranked.count);
    keep_worst(on_walk);
    for (size_t i = diagnosis_faults(diagnosis); i-- > 0;) {
        const struct stall *worst = &diagnosis->findings.items[i].worst;
        const bool is_first = i == 0;
        if (worst->thread && (is_first || worst->end - worst->start >= STALL_MIN))
            stalls_put_first(on_walk, worst);
    }
    map_free(&by_end);
    VEC_FREE(&scanned->ranked);
}

struct spell_scan {
    const struct analysis *analysis;
    thread_id thread;
    stall_visitor *visit;
    void *context;
    nanos busy_since; /* NANOS_MAX until a wait for work has been seen */
};

static void visit_in_window(const struct spell_scan *scan, const struct stall *spell)
{
    const struct filter *filter = &scan->analysis->filter;
    if (spell->start < spell->end && spell->end > filter->from && spell->start < filter->to)
        scan->visit(scan->context, spell);
}

static void visit_spell(void *context, const struct slice *slice)
{
    struct spell_scan *scan = context;
    if (slice->state == STATE_UNKNOWN) {
        scan->busy_since = NANOS_MAX;
        return;
    }
    const struct stall spell = stall_of(scan->analysis, scan->thread, slice);
    visit_in_window(scan, &spell);
    if (!spell.idle)
        return;
    visit_in_window(scan, &(struct stall){scan->busy_since, spell.start, .thread = scan->thread,
                                          .kind = STALL_BUSY});
    scan->busy_since = spell.end;
}

void stalls_each_spell(const struct analysis *analysis, thread_id thread, stall_visitor *visit,
                       void *context)
{
    whole_waits_scan(analysis, thread, visit_spell,
                     &(struct spell_scan){analysis, thread, visit, context, NANOS_MAX});
}
