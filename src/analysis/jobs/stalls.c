/* Stalls, one thread at a time, in three passes: what is usual for each object, where the busy
 * spells lie and what is usual for them, and what stands out. */
#include "analysis/totals/median.h"
#include "analysis/walk/whole_waits.h"
#include "base/parallel.h"

#define STALL_MIN MILLISECOND

#define STALLS_KEPT ((size_t)10000)

struct habit {
    object_id object;
    struct median waits;
    nanos typical;
    uint64_t from_outside; /* the waits that no thread of the program ended */
};

struct finder {
    const struct analysis *analysis;
    const struct filter *filter;
    struct stalls *stalls; /* or else each spell is visited */
    stall_visitor *visit;
    void *context;
    thread_id thread;
    struct map habit_by_object;
    VEC(struct habit) habits;
    object_id idle_object;

    struct median busy_lengths;
    VEC(struct stall) busy_spells;
    nanos busy_since;     /* NANOS_MAX until an idle wait has been seen */
    struct stall longest; /* wait or time runnable in this busy spell */
    bool longest_is_stall;
};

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

static void keep_worst(struct stalls *stalls)
{
    VEC_SORT(&stalls->ranked, by_rank);
    stalls->ranked.count = MIN(stalls->ranked.count, STALLS_KEPT);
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

static void add_stall(const struct finder *finder, const struct stall *stall)
{
    if (!finder->stalls || !passes(finder->filter, stall))
        return;
    struct stalls *stalls = finder->stalls;
    /* Once some have been dropped, the last of those kept is the one to beat. */
    const bool full = stalls->found++ >= (int64_t)(2 * STALLS_KEPT);
    if (!full || by_rank(stall, &stalls->ranked.items[STALLS_KEPT - 1]) < 0)
        VEC_PUSH(&stalls->ranked, *stall);
    if (stalls->ranked.count == 2 * STALLS_KEPT)
        keep_worst(stalls);
}

static void visit(const struct finder *finder, const struct stall *spell)
{
    if (finder->visit && spell->end > finder->filter->from && spell->start < finder->filter->to)
        finder->visit(finder->context, spell);
}

static struct habit *habit_for(struct finder *finder, object_id object)
{
    uint32_t number = map_get(&finder->habit_by_object, 0, object);
    if (!number) {
        VEC_PUSH(&finder->habits, (struct habit){.object = object});
        number = (uint32_t)finder->habits.count;
        map_put(&finder->habit_by_object, 0, object, number);
    }
    return &finder->habits.items[number - 1];
}

static void learn_habit(void *context, const struct slice *spell)
{
    struct finder *finder = context;
    if (spell->state != STATE_WAITING)
        return;
    struct habit *habit = habit_for(finder, spell->object);
    median_add(&habit->waits, spell->end - spell->since);
    habit->from_outside +=
        spell->ended_by != WAKE_TIMER && !finder->analysis->program.members[spell->waker];
}

static bool could_be_idle_on(const struct object *object)
{
    return !object_is_lock(object) && !object_is_join(object) && !object->taken_in_turns &&
           object->kind != OBJECT_FILE && object->kind != OBJECT_PAGE_FAULT &&
           object->kind != OBJECT_UNINTERRUPTIBLE && object->kind != OBJECT_STOPPED;
}

/* A thread waits for work where its typical waits add up to most. Counting medians, not totals,
 * keeps one long stall from being taken for idleness. */
static void settle_habits(struct finder *finder)
{
    double most = 0;
    VEC_EACH (habit, &finder->habits) {
        habit->typical = median_finish(&habit->waits);
        const struct object *object = trace_object(finder->analysis->trace, habit->object);
        /* A server that polls both for clients and for its own threads gets its work from the
         * clients. */
        const bool serves =
            object->kind == OBJECT_POLL && habit->from_outside * 2 > habit->waits.seen;
        const double usual_time =
            (double)habit->typical * (double)habit->waits.seen * (serves ? 10 : 1);
        if (usual_time > most && could_be_idle_on(object)) {
            most = usual_time;
            finder->idle_object = habit->object;
        }
    }
}

static void end_busy_spell(struct finder *finder, const struct slice *idle)
{
    const nanos length = idle->since - finder->busy_since;
    const bool one_cause = (finder->longest.end - finder->longest.start) * 2 > length;
    if (length > 0) {
        median_add(&finder->busy_lengths, length);
        visit(finder, &(struct stall){.start = finder->busy_since,
                                      .end = idle->since,
                                      .thread = finder->thread,
                                      .kind = STALL_BUSY});
    }
    /* A spell that is mostly one stall is that stall. */
    if (length >= STALL_MIN && !(one_cause && finder->longest_is_stall))
        VEC_PUSH(&finder->busy_spells,
                 (struct stall){.start = finder->busy_since,
                                .end = idle->since,
                                .thread = finder->thread,
                                .object = one_cause ? finder->longest.object : 0,
                                .kind = STALL_BUSY});
    finder->busy_since = idle->end;
    finder->longest = (struct stall){0};
}

static bool judge_wait(struct finder *finder, const struct slice *wait, struct stall *stall)
{
    const struct object *object = trace_object(finder->analysis->trace, wait->object);
    stall->object = wait->object;
    stall->kind = object_is_lock(object) ? STALL_LOCK : STALL_WAIT;
    stall->idle = wait->object == finder->idle_object || object_is_join(object);
    stall->typical = habit_for(finder, wait->object)->typical;
    return stall->kind == STALL_LOCK ||
           (stall->end - stall->start) / STALL_UNUSUAL >= stall->typical;
}

static void judge_spell(void *context, const struct slice *spell)
{
    struct finder *finder = context;
    if (spell->state == STATE_UNKNOWN) {
        finder->busy_since = NANOS_MAX;
        return;
    }
    struct stall stall = {
        .start = spell->since, .end = spell->end, .thread = finder->thread, .kind = STALL_RUNNABLE};
    const nanos length = stall.end - stall.start;
    const bool waiting = spell->state == STATE_WAITING;
    const bool is_stall = (!waiting || judge_wait(finder, spell, &stall)) && length >= STALL_MIN;
    stall.cut = spell->ended_by == WAKE_UNFINISHED || spell->ended_by == WAKE_UNRESOLVED;
    visit(finder, &stall);
    if (is_stall)
        add_stall(finder, &stall);
    if (waiting && spell->object == finder->idle_object) {
        end_busy_spell(finder, spell);
    } else if (length > finder->longest.end - finder->longest.start) {
        finder->longest = stall;
        finder->longest_is_stall = is_stall;
    }
}

static void find_in_thread(struct finder *finder)
{
    whole_waits_scan(finder->analysis, finder->thread, learn_habit, finder);
    settle_habits(finder);
    whole_waits_scan(finder->analysis, finder->thread, judge_spell, finder);
    const nanos typical = median_finish(&finder->busy_lengths);
    VEC_EACH (spell, &finder->busy_spells) {
        spell->typical = typical;
        if ((spell->end - spell->start) / STALL_UNUSUAL >= typical)
            add_stall(finder, spell);
    }
    map_free(&finder->habit_by_object);
    VEC_FREE(&finder->habits);
    VEC_FREE(&finder->busy_spells);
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
    const thread_id id = search->analysis->program.threads.items[item];
    const struct thread *thread = trace_thread(search->analysis->trace, id);
    if (filter_has_thread(filter, id) && !thread->glimpsed && thread->start < filter->to &&
        thread->end > filter->from)
        find_in_thread(&(struct finder){.analysis = search->analysis,
                                        .filter = filter,
                                        .stalls = &search->by_worker[worker],
                                        .thread = id,
                                        .busy_since = NANOS_MAX});
}

void stalls_find(const struct analysis *analysis, const struct filter *filter,
                 struct stalls *stalls)
{
    struct search search = {analysis, .filter = filter};
    *stalls = (struct stalls){0};
    parallel_run("Finding stalls", analysis->program.threads.count, search_thread, &search);
    for (struct stalls *part = search.by_worker; part < search.by_worker + PARALLEL_MAX; part++) {
        stalls->found += part->found;
        VEC_EACH (stall, &part->ranked)
            VEC_PUSH(&stalls->ranked, *stall);
        VEC_FREE(&part->ranked);
    }
    keep_worst(stalls);
}

void stalls_each_spell(const struct analysis *analysis, thread_id thread, stall_visitor *visitor,
                       void *context)
{
    find_in_thread(&(struct finder){.analysis = analysis,
                                    .filter = &analysis->filter,
                                    .visit = visitor,
                                    .context = context,
                                    .thread = thread,
                                    .busy_since = NANOS_MAX});
}
