/* A thread's waits for work are told by evidence, for each call site. From the strongest:
 *
 *   1. The user says so, with --idle or --not-idle.
 *   2. It waits there for clients, for a signal, for a deadline, or in a runtime's housekeeping.
 *   3. It is woken there for requests, and owns none while it waits there.
 *   4. It is waiting there when the trace ends, or that was its last wait before it exited.
 *   5. It keeps waiting there for another thread, or for its own timer.
 *
 * The first three hold for any number of sites. The others name one, in a thread that has none, and
 * never a site where the thread has waited with a request of its own. */
#include "explain/sites/profile.h"

#include <fnmatch.h>

#include "base/parallel.h"
#include "explain/sites/owned_waits.h"
#include "explain/sites/pacing.h"
#include "explain/sites/pools.h"
#include "explain/sites/sites.h"
#include "explain/sites/turns.h"
#include "explain/sites/whole_waits.h"
#include "explain/thresholds.h"

struct site_record {
    struct wait_site site;
    int64_t explained; /* waits with a reason; an odd one says nothing of the place */
    bool could_bring_work;
    bool is_ruled; /* by the user */
    bool was_retried;
    int64_t waits, by_threads, by_timer;
    int64_t by_clock; /* those that may be a paced loop's, or hide its rounds among retries */
    nanos time, longest;
    thread_id usual_waker;
    int64_t waker_lead; /* of `usual_waker`, in a majority vote */
};

struct thread_profile {
    const struct analysis *analysis;
    thread_id thread;
    VEC(struct site_record) records;
    struct map by_place;
    uint32_t last; /* 1 + the place in `records` of the last wait that could bring work */
    bool last_is_open;
    nanos runnable;
};

static enum site_role role_by_evidence(const struct analysis *analysis, const struct slice *wait,
                                       enum reason_kind reason)
{
    if (REASON_KINDS[reason].for_work)
        return sites_is_sending(analysis, wait) ? SITE_PLAIN
               : reason == REASON_CLIENT        ? SITE_CLIENTS
                                                : SITE_WORK;
    return analysis->sites.calls[wait->call].awaits_work ? SITE_WORK : SITE_PLAIN;
}

static struct site_record *record_for(struct thread_profile *profile, const struct slice *wait)
{
    const struct analysis *analysis = profile->analysis;
    const stack_id stack = sites_stack_info(analysis, wait->stack)->user;
    const uint64_t key = sites_place_key(stack, wait->object);
    uint32_t number = map_get(&profile->by_place, 0, key);
    if (!number) {
        const struct object *object = trace_object(analysis->trace, wait->object);
        const bool is_ordinary =
            !(wait->flags & SLICE_UNINTERRUPTIBLE) && !sites_is_sending(analysis, wait);
        const bool could = object->kind == OBJECT_SLEEP ||
                           (is_ordinary && object_kind_has(object->kind, TRAIT_BRINGS_WORK));
        /* With neither a call nor a stack, nothing could be said of it but that it is a wait. */
        const enum site_role role = object->kind == OBJECT_UNKNOWN && !stack
                                        ? SITE_LIKELY_WORK
                                        : role_by_evidence(analysis, wait, REASON_NONE);
        VEC_PUSH(&profile->records,
                 (struct site_record){{profile->thread, stack, wait->object, .role = role},
                                      .could_bring_work = could});
        number = (uint32_t)profile->records.count;
        map_put(&profile->by_place, 0, key, number);
    }
    return &profile->records.items[number - 1];
}

static void note_wait(void *context, const struct slice *wait)
{
    struct thread_profile *profile = context;
    const struct analysis *analysis = profile->analysis;
    const struct object *object = trace_object(analysis->trace, wait->object);
    profile->runnable += state_is_active(wait->state) ? wait->end - wait->start : 0;
    if (wait->state != STATE_WAITING || object_is_lock(object) || object_is_join(object))
        return;
    struct site_record *record = record_for(profile, wait);
    const enum reason_kind reason = sites_reason(analysis, wait).kind;
    if (REASON_KINDS[reason].for_work)
        record->site.role = MAX(record->site.role, role_by_evidence(analysis, wait, reason));
    else if (reason)
        record->could_bring_work = false;
    record->waits++;
    record->was_retried |= wait->flags & SLICE_RETRY;
    record->by_clock += pacing_is_ended_by_timer(object, wait) ||
                        (wait->flags & SLICE_RETRY && wait->end - wait->since >= NAP_MAX);
    record->explained += reason != 0;
    record->time += wait->end - wait->since;
    record->longest = MAX(record->longest, wait->end - wait->since);
    record->by_timer += wait->ended_by == WAKE_TIMER || object->kind == OBJECT_SLEEP;
    if (analysis->program.members[wait->waker]) {
        record->by_threads++;
        record->usual_waker = record->waker_lead ? record->usual_waker : wait->waker;
        record->waker_lead += record->usual_waker == wait->waker ? 1 : -1;
    }
    if (record->could_bring_work) {
        profile->last = (uint32_t)(record - profile->records.items) + 1;
        const nanos until_end = trace_thread(analysis->trace, profile->thread)->end - wait->end;
        const bool is_cut_short = wait->ended_by == WAKE_UNRESOLVED && until_end < RESUME_MAX;
        profile->last_is_open = wait->ended_by == WAKE_UNFINISHED || is_cut_short;
    }
}

static bool passes_through(const struct trace *trace, stack_id stack, const struct text_list *names)
{
    for (; stack && names->count; stack = stacks_frame(&trace->stacks, stack)->caller) {
        const name_id function = stacks_frame(&trace->stacks, stack)->function;
        for (size_t i = 0; i < names->count; i++)
            if (fnmatch(names->items[i], names_text(&trace->names, function), 0) == 0)
                return true;
    }
    return false;
}

static void apply_rules(const struct analysis *analysis, struct site_record *record)
{
    const struct program *program = &analysis->program;
    const bool busy = passes_through(analysis->trace, record->site.stack, &program->not_idle);
    record->is_ruled = busy || passes_through(analysis->trace, record->site.stack, &program->idle);
    if (record->is_ruled)
        record->site.role = busy ? SITE_NOT_IDLE : MAX(record->site.role, SITE_WORK);
}

/* Those who wait at a semaphore for work never post it. Where they do, it guards something. */
static bool is_semaphore_as_lock(const struct analysis *analysis, const struct site_record *record)
{
    const struct object *object = trace_object(analysis->trace, record->site.object);
    return object->kind == OBJECT_SEMAPHORE && object->released_by_waiters && !record->is_ruled &&
           record->site.role == SITE_PLAIN;
}

static bool is_habit(const struct site_record *record)
{
    return record->could_bring_work && !record->is_ruled && record->waits >= HABIT_WAITS_MIN &&
           (record->by_threads + record->by_timer) * 2 > record->waits;
}

static size_t own_depth(const struct analysis *analysis, stack_id stack)
{
    size_t depth = 0;
    for (; (stack = sites_stack_info(analysis, stack)->site); depth++)
        stack = stacks_frame(&analysis->trace->stacks, stack)->caller;
    return depth;
}

/* A loop waits for its work further out than the work itself waits. Where stacks do not tell, it
 * is where most time goes, not counting the one wait that may be a stall. */
static bool is_likelier(const struct analysis *analysis, const struct site_record *a,
                        const struct site_record *b)
{
    const size_t a_depth = own_depth(analysis, a->site.stack);
    const size_t b_depth = own_depth(analysis, b->site.stack);
    if (a_depth && b_depth && a_depth != b_depth)
        return a_depth < b_depth;
    return a->time - a->longest > b->time - b->longest;
}

/* The place of the thread's last wait, if that may be where it waits for work; or NULL. */
static struct site_record *last_candidate(const struct thread_profile *profile)
{
    struct site_record *last = profile->last ? &profile->records.items[profile->last - 1] : NULL;
    return last && last->could_bring_work && !last->is_ruled ? last : NULL;
}

/* The trace may just as well have ended in the middle of a piece of work, at `last`. */
static bool ended_inside_work(const struct analysis *analysis, const struct site_record *last,
                              const struct site_record *habit)
{
    if (!habit || habit == last || last->waits < HABIT_WAITS_MIN)
        return false;
    if (is_habit(last))
        return is_likelier(analysis, habit, last);
    return trace_object(analysis->trace, last->site.object)->kind != OBJECT_POLL;
}

static void choose_by_weak_evidence(struct thread_profile *profile)
{
    const struct analysis *analysis = profile->analysis;
    struct site_record *habit = NULL;
    VEC_EACH (record, &profile->records)
        if (is_habit(record) && (!habit || is_likelier(analysis, record, habit)))
            habit = record;
    struct site_record *last = last_candidate(profile);
    const bool is_usual = last && last->waits >= HABIT_WAITS_MIN;
    const bool exits_from_it = is_usual && trace_thread(analysis->trace, profile->thread)->exited;
    const bool ends_there = last && (profile->last_is_open || exits_from_it);
    const bool interrupted = ends_there && ended_inside_work(analysis, last, habit);
    if (ends_there && !interrupted)
        last->site.role = profile->last_is_open ? SITE_WORK : SITE_LIKELY_WORK;
    /* One last wait somewhere new is the thread winding down after its loop. */
    if (habit && (!ends_there || interrupted || !is_usual))
        habit->site.role = SITE_LIKELY_WORK;
}

/* Stacks are rationed, so one place may show both with its stack and as a bare object. They are
 * the same place if the object was waited for with only one stack, or with only idle ones. */
static void join_bare_sites(struct thread_profile *profile)
{
    struct map stacks = {0};
    struct map least_role = {0};
    VEC_EACH (record, &profile->records) {
        const object_id object = record->site.object;
        const uint32_t known = map_get(&least_role, 0, object);
        if (!record->site.stack)
            continue;
        map_put(&stacks, 0, object, map_get(&stacks, 0, object) + 1);
        map_put(&least_role, 0, object, MIN(known ? known : UINT32_MAX, record->site.role + 1U));
    }
    for (size_t i = 0; i < profile->records.count; i++) {
        struct site_record *record = &profile->records.items[i];
        const object_id object = record->site.object;
        const uint32_t number = map_get(&profile->by_place, 0, sites_place_key(0, object));
        if (!record->site.stack || !number)
            continue;
        struct wait_site *bare = &profile->records.items[number - 1].site;
        if (map_get(&stacks, 0, object) == 1 && !record->is_ruled)
            record->site.role = bare->role = MAX(record->site.role, bare->role);
        else
            bare->role = (enum site_role)(map_get(&least_role, 0, object) - 1);
    }
    map_free(&stacks);
    map_free(&least_role);
}

struct profiler {
    const struct analysis *analysis;
    struct map ownerships;
    struct wait_sites sites[PARALLEL_MAX];
    struct peer_sites peers[PARALLEL_MAX];
};

static bool waits_for_peers(const struct analysis *analysis, const struct site_record *record)
{
    const struct object *object = trace_object(analysis->trace, record->site.object);
    const bool is_frequent =
        record->by_threads >= TURNS_EACH_MIN && record->longest < record->time / 2;
    const bool has_no_reason = record->explained * 2 < record->waits &&
                               !sites_stack_info(analysis, record->site.stack)->reason;
    return is_frequent && has_no_reason && object_is_futex(object) && !record->is_ruled;
}

static void apply_ownership(const struct profiler *profiler, struct site_record *record)
{
    const struct wait_site *site = &record->site;
    const uint32_t ownership =
        map_get(&profiler->ownerships, site->thread, sites_place_key(site->stack, site->object));
    if (record->is_ruled || site->role != SITE_PLAIN)
        return;
    if (ownership == OWNERSHIP_BUSY)
        record->could_bring_work = false;
    else if (ownership == OWNERSHIP_IDLE && record->could_bring_work)
        record->site.role = SITE_WORK;
}

/* A thread that sleeps until a deadline is idle there, unless it has a request in hand. */
static void find_pacing(struct thread_profile *profile)
{
    int64_t by_timer = 0;
    bool may_hide_rounds = false;
    VEC_EACH (record, &profile->records) {
        record->site.by_timer = record->by_timer >= LOOP_ROUNDS_MIN;
        by_timer += record->by_clock;
        may_hide_rounds |= record->was_retried && record->by_clock;
    }
    const bool serves = trace_thread(profile->analysis->trace, profile->thread)->service;
    if (serves || (by_timer < LOOP_ROUNDS_MIN && !may_hide_rounds))
        return;
    struct paced_loop loop = paced_loop_find(profile->analysis, profile->thread);
    VEC_EACH (record, &profile->records) {
        struct wait_site *site = &record->site;
        if (!map_get(&loop.places, 0, sites_place_key(site->stack, site->object)))
            continue;
        site->by_timer = true;
        if (loop.has_deadlines && !record->is_ruled)
            site->role = MAX(site->role, SITE_PACING);
    }
    paced_loop_free(&loop);
}

static void profile_thread(void *context, size_t item, size_t worker)
{
    struct profiler *profiler = context;
    const struct analysis *analysis = profiler->analysis;
    struct thread_profile profile = {analysis, .thread = analysis->program.timelines.items[item]};
    /* A request's task shows by itself when it is idle, and habits could only mislead. */
    const struct thread *thread = trace_thread(analysis->trace, profile.thread);
    if (thread->kind != THREAD_PLAIN && thread->service)
        return;
    whole_waits_scan(analysis, profile.thread, note_wait, &profile);
    bool has_strong_evidence = false;
    VEC_EACH (record, &profile.records) {
        apply_rules(analysis, record);
        if (is_semaphore_as_lock(analysis, record)) {
            record->site.role = SITE_TURNS;
            record->could_bring_work = false;
        }
        apply_ownership(profiler, record);
        has_strong_evidence |= site_is_surely_for_work(record->site.role);
    }
    if (!has_strong_evidence)
        choose_by_weak_evidence(&profile);
    join_bare_sites(&profile);
    find_pacing(&profile);
    VEC_EACH (record, &profile.records) {
        if (record->site.role != SITE_PLAIN || record->site.by_timer)
            VEC_PUSH(&profiler->sites[worker], record->site);
        if (waits_for_peers(analysis, record))
            VEC_PUSH(&profiler->peers[worker],
                     (struct peer_site){
                         record->site, record->usual_waker,
                         record->waker_lead == record->by_threads && !record->was_retried,
                         record->by_threads, .time = record->time, .runnable = profile.runnable});
    }
    VEC_FREE(&profile.records);
    map_free(&profile.by_place);
}

/* Of two rows for one place, one that says that threads take turns comes first, then the surer. */
static int rank_of(const struct wait_site *site)
{
    return site->role == SITE_TURNS ? SITE_ROLE_COUNT : site->role;
}

static int by_place(const void *left, const void *right)
{
    const struct wait_site *a = left;
    const struct wait_site *b = right;
    const uint64_t a_key = sites_place_key(a->stack, a->object);
    const uint64_t b_key = sites_place_key(b->stack, b->object);
    return a->thread != b->thread ? COMPARE(a->thread, b->thread)
           : a_key != b_key       ? COMPARE(a_key, b_key)
                                  : COMPARE(rank_of(b), rank_of(a));
}

void profile_find_sites(struct analysis *analysis)
{
    struct profiler profiler = {.analysis = analysis};
    struct wait_sites *all = &analysis->sites.all;
    struct peer_sites peers = {0};
    owned_waits_find(analysis, &profiler.ownerships);
    parallel_run("Finding waits for work", analysis->program.timelines.count, profile_thread,
                 &profiler);
    map_free(&profiler.ownerships);
    for (size_t worker = 0; worker < PARALLEL_MAX; worker++) {
        VEC_EACH (site, &profiler.sites[worker])
            VEC_PUSH(all, *site);
        VEC_EACH (peer, &profiler.peers[worker])
            VEC_PUSH(&peers, *peer);
        VEC_FREE(&profiler.sites[worker]);
        VEC_FREE(&profiler.peers[worker]);
    }
    turns_find(analysis, &peers, all);
    VEC_FREE(&peers);

    VEC_SORT(all, by_place);
    size_t kept = 0;
    VEC_EACH (site, all) {
        const struct wait_site *last = kept ? &all->items[kept - 1] : NULL;
        if (!last || last->thread != site->thread ||
            sites_place_key(last->stack, last->object) !=
                sites_place_key(site->stack, site->object))
            all->items[kept++] = *site;
    }
    all->count = kept;
    sites_index(analysis);
    pools_find(analysis, &analysis->sites.pools);
}
