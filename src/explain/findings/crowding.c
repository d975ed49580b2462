/* Facts that tell how crowded the CPUs or a pool were. */
#include "explain/findings/labels.h"
#include "explain/sites/sites.h"

/* Where the program's own threads keep each other waiting, it helps to know how many there are. */
void note_demand(struct cause_groups *groups)
{
    const struct analysis *analysis = groups->analysis;
    const size_t most = MAX(analysis->totals.at_count.count, 1) - 1;
    const struct cpu_budget *budget = &groups->diagnosis->budget;
    const nanos whole = cpu_budget_whole(budget);
    const bool is_all_work = groups->diagnosis->lead == JOB_RUN &&
                             budget->work - budget->unsampled > whole / 100 * ALL_WORK_SHARE;
    VEC_EACH (group, &groups->all) {
        const bool is_behind_itself =
            finding_kind_of(&group->finding) == FINDING_OVERSUBSCRIPTION &&
            analysis->program.members[group->finding.causes->rival];
        if (!is_behind_itself || most <= analysis->program.key.cpus)
            continue;
        if (is_all_work)
            VEC_PUSH(&group->facts, (struct fact){FACT_ALL_WORK, .party.stack = budget->hot_code,
                                                  .time = budget->work, .other_time = whole});
        VEC_PUSH(&group->facts, (struct fact){FACT_DEMAND, .count = (int64_t)most});
    }
}

static nanos middle_of_worst(const struct cause *cause)
{
    return cause->worst.start + cause->worst_time / 2;
}

struct members {
    thread_id *items;
    size_t count, capacity;
};

/* A pool is the threads that are known to wait for their work where this one does. A guess from
 * their habits would miss some of them, and make the pool look full. */
static struct members pool_of(const struct analysis *analysis, thread_id member)
{
    struct map places = {0};
    struct members pool = {0};
    VEC_EACH (site, &analysis->sites.all)
        if (site->thread == member && site_is_surely_for_work(site->role))
            map_put(&places, 0, sites_place_key(site->stack, site->object), 1);
    VEC_EACH (site, &analysis->sites.all) {
        const bool is_listed = pool.count && *VEC_LAST(&pool) == site->thread;
        if (!is_listed && map_get(&places, 0, sites_place_key(site->stack, site->object)))
            VEC_PUSH(&pool, site->thread);
    }
    map_free(&places);
    return pool;
}

static bool is_idle(const struct analysis *analysis, thread_id thread, const struct slice *slice)
{
    return slice->state == STATE_WAITING && sites_is_for_work(analysis, thread, slice);
}

/* Returns how many of the pool were alive in the middle of the cause's worst case, if all were
 * busy. */
static int64_t count_busy_pool(const struct analysis *analysis, const struct cause *cause)
{
    struct members pool = pool_of(analysis, cause->culprit.thread);
    int64_t alive = 0;
    int64_t busy = 0;
    struct slice slice;
    VEC_EACH (thread, &pool) {
        if (!store_slice_at(analysis->store, track_of_thread(*thread), middle_of_worst(cause),
                            &slice))
            continue;
        alive++;
        busy += slice.state != STATE_UNKNOWN && !is_idle(analysis, *thread, &slice);
    }
    VEC_FREE(&pool);
    return busy == alive ? busy : 0;
}

/* Whether the slice could be the cause, or another task's like it. */
static bool is_like(const struct trace *trace, const struct cause *cause, const struct slice *slice)
{
    if (!cause->culprit.object)
        return cause->what != WHAT_RUNNING || slice->state == STATE_RUNNING;
    return slice->state == STATE_WAITING && trace_object(trace, slice->object)->kind ==
                                                trace_object(trace, cause->culprit.object)->kind;
}

struct pool_work {
    nanos time;
    int64_t threads; /* in the middle of the cause's worst case */
};

static void add_work(const struct analysis *analysis, const struct cause *cause, thread_id thread,
                     struct pool_work *work)
{
    const nanos middle = middle_of_worst(cause);
    struct cursor cursor = CURSOR(analysis->store, track_of_thread(thread));
    for (const struct slice *slice = cursor_seek(&cursor, analysis->totals.start);
         slice && slice->start < analysis->totals.end; slice = cursor_next(&cursor)) {
        if (!is_like(analysis->trace, cause, slice))
            continue;
        work->time += slice->end - slice->start;
        work->threads += slice->start <= middle && middle < slice->end;
    }
    cursor_close(&cursor);
}

static bool may_be_a_task(const struct cause *cause)
{
    const bool is_told_otherwise =
        cause->flags & (CAUSE_AT_LIMIT | CAUSE_POOL_FULL) || cause->what == WHAT_CPU;
    const bool is_direct = cause->through == THROUGH_NOTHING || cause_is_awaited(cause);
    return is_direct && !cause->peer && !is_told_otherwise;
}

/* An event loop that hands its requests to a pool does not show which task is whose. But a task is
 * one request's, so what requests lose beyond all the time that the pool works is time in a queue,
 * as in FastAPI and Twisted:
 *
 *     the pool     |== A ==|== B ==|== C ==|     works for 3
 *     request A    |== A ==|
 *     request B    |. . . .|== B ==|
 *     request C    |. . . . . . . .|== C ==|     they lose 6, of which 3 in the queue */
void label_pool_queues(struct cause_groups *groups)
{
    const struct analysis *analysis = groups->analysis;
    struct cause_group *group = groups_largest(groups, may_be_a_task);
    if (!group || groups->diagnosis->lead != JOB_REQUEST)
        return;
    const struct cause *top = group->causes.items;
    /* A thread that answers requests shows whose its work is. */
    if (trace_thread(analysis->trace, top->culprit.thread)->service)
        return;
    nanos lost = 0;
    VEC_EACH (cause, &group->causes)
        lost += cause->what == top->what && may_be_a_task(cause) ? cause->time : 0;
    struct pool_work work = {0};
    VEC_EACH (thread, &analysis->program.threads) {
        const bool is_alike =
            analysis->families[*thread].first == analysis->families[top->culprit.thread].first;
        if (is_alike && !trace_thread(analysis->trace, *thread)->service && work.time < lost)
            add_work(analysis, top, *thread, &work);
    }
    if (work.threads > 1 && lost - work.time > group->finding.time / 3)
        group_label(group, FINDING_FULL_POOL,
                    (struct fact){FACT_POOL_QUEUE, .party = top->culprit, .time = lost - work.time,
                                  .other_time = group->finding.time, .count = work.threads});
}

/* The group's largest cause that jobs queued for, if that is a fair part of it; or NULL. */
static const struct cause *queued_cause(const struct cause_group *group)
{
    VEC_EACH (cause, &group->causes) {
        if (!cause_is_queued(cause) && !cause_is_awaited(cause))
            continue;
        const bool is_about_threads =
            cause->what != WHAT_CPU && !(cause->flags & (CAUSE_ALONE | CAUSE_AT_LIMIT));
        return is_about_threads && cause->time >= group->finding.time / 3 ? cause : NULL;
    }
    return NULL;
}

void note_busy_pools(struct cause_groups *groups)
{
    VEC_EACH (group, &groups->all) {
        const struct cause *queued = queued_cause(group);
        if (!queued || FINDING_KINDS[finding_kind_of(&group->finding)].stops_every_thread)
            continue;
        const int64_t count = count_busy_pool(groups->analysis, queued);
        if (count > 1 && !finding_has(&group->finding, FINDING_FULL_POOL))
            VEC_PUSH(&group->facts,
                     (struct fact){FACT_BUSY_POOL, .party = queued->culprit, .count = count});
    }
}
