/* A group is large if it has a tenth of all the jobs' time, or of the slow ones'. Only the jobs
 * that it plainly delayed count towards that: each lost 5 ms, and as much as the average job takes
 * without it. So the small waits that every healthy server has add up to nothing, however many
 * they are.
 *
 * Two bounds keep that true to what people notice. A loss of 100 ms always counts, or a job with
 * three slow steps would have no finding. One of 1 ms counts for a lock, which is no part of a
 * healthy request (a hot row in PostgreSQL or MariaDB), and for a cause that makes the average job
 * ten times as slow (a busy neighbour of redis or memcached). A run is one job, which has no
 * average to stand out from. */
#include "explain/findings/size.h"

static bool is_lock(const struct cause_group *group)
{
    return group_time(group, cause_is_through_lock) > group->finding.time / 2;
}

static nanos least_delay(const struct cause_groups *groups, const struct cause_group *group)
{
    const struct diagnosis *diagnosis = groups->diagnosis;
    if (diagnosis->lead == JOB_RUN)
        return DELAY_MIN;
    const nanos others = diagnosis->time - group->finding.time;
    const bool is_nearly_all = others <= diagnosis->time / UNUSUAL_TIMES;
    const nanos without_it = others / MAX(diagnosis->jobs, 1);
    const nanos least = is_nearly_all || is_lock(group) ? STALL_MIN : DELAY_MIN;
    return CLAMP(without_it, least, HICCUP_MAX);
}

struct delayed size_of(const struct cause_groups *groups, const struct cause_group *group)
{
    return group_delayed(group, least_delay(groups, group));
}

/* A cost that all jobs pay in about the same share is not why some of them are slow, unless it is
 * most of their time. The threads of a healthy stack of services queue for its CPUs in that way. */
static bool sets_slow_apart(const struct diagnosis *diagnosis, const struct finding *finding)
{
    const double of_slow = (double)finding->slow_time / (double)MAX(diagnosis->slow_time, 1);
    const double of_typical = (double)(finding->time - finding->slow_time) /
                              (double)MAX(diagnosis->time - diagnosis->slow_time, 1);
    return of_slow > MIN(2 * of_typical, 0.5);
}

bool size_is_large(const struct cause_groups *groups, const struct cause_group *group)
{
    const struct diagnosis *diagnosis = groups->diagnosis;
    /* Tiny pieces are large by their number, though none of them delays its own cycle much. */
    if (finding_has(&group->finding, FINDING_OVERHEAD) && group->facts.count)
        return true;
    if (is_lock(group) && diagnosis->lead == JOB_RUN)
        return groups_matters(groups, group->finding.time, LARGE_LOCK_SHARE);
    const nanos lost = size_of(groups, group).time;
    const nanos lost_by_slow = MIN(lost, group->finding.slow_time);
    const bool is_hiccup = lost < MIN(HICCUP_MAX, groups->window / 4);
    /* An ordinary cost, such as a quick peer's, has a tail too. That counts only in slow jobs. */
    const bool is_only_a_tail = lost < group->finding.time / 2;
    const bool has_share_of_all = lost >= diagnosis->time / 100 * LARGE_SHARE && !is_only_a_tail;
    const bool has_share_of_slow = lost_by_slow > diagnosis->slow_time / 100 * LARGE_SHARE &&
                                   (!is_only_a_tail || sets_slow_apart(diagnosis, &group->finding));
    return lost > 0 && !is_hiccup && (has_share_of_all || has_share_of_slow);
}
