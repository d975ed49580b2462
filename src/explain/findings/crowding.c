/* Facts that tell how crowded the CPUs or a pool were. */
#include "explain/findings/labels.h"
#include "explain/sites/sites.h"

/* Where the program's own threads keep each other waiting, it helps to know how many there are. */
void note_demand(struct cause_groups *groups)
{
    const struct analysis *analysis = groups->analysis;
    const size_t most = MAX(analysis->totals.at_count.count, 1) - 1;
    VEC_EACH (group, &groups->all)
        if (finding_kind_of(&group->finding) == FINDING_OVERSUBSCRIPTION &&
            most > analysis->program.key.cpus &&
            analysis->program.members[group->finding.causes->rival])
            VEC_PUSH(&group->facts, (struct fact){FACT_DEMAND, .count = (int64_t)most});
}

/* A pool is the threads that wait for their work where this one does. Returns how many were alive
 * at that time, if all of them were busy. */
static int64_t count_busy_pool(const struct analysis *analysis, thread_id member, nanos time)
{
    struct map places = {0};
    int64_t count = 0;
    thread_id counted = 0;
    VEC_EACH (site, &analysis->sites.all)
        if (site->thread == member && site_is_for_work(site->role))
            map_put(&places, 0, sites_place_key(site->stack, site->object), 1);
    VEC_EACH (site, &analysis->sites.all) {
        struct slice slice;
        if (site->thread == counted || count < 0 ||
            !map_get(&places, 0, sites_place_key(site->stack, site->object)) ||
            !store_slice_at(analysis->store, track_of_thread(site->thread), time, &slice))
            continue;
        counted = site->thread;
        const bool is_idle =
            slice.state == STATE_WAITING && sites_is_for_work(analysis, site->thread, &slice);
        count = is_idle || slice.state == STATE_UNKNOWN ? -1 : count + 1;
    }
    map_free(&places);
    return MAX(count, 0);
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
        const int64_t count = count_busy_pool(groups->analysis, queued->culprit.thread,
                                              queued->worst.start + queued->worst_time / 2);
        if (count > 1)
            VEC_PUSH(&group->facts,
                     (struct fact){FACT_BUSY_POOL, .party = queued->culprit, .count = count});
    }
}
