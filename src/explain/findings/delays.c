/* How many jobs a group of causes delayed, and by how much. A job may suffer several of its causes,
 * so this cannot be added up from theirs, and is counted from what each job lost.
 *
 * Say four requests wait 600 ms for a lock, and 400 more wait 3 ms each behind them. The mean of 9
 * ms describes none of them. Half of the time is lost in waits of 600 ms, so that is the usual
 * delay, and the jobs that count are those that lost at least a quarter of it: "4 lost 600 ms
 * each".
 */
#include "explain/findings/delays.h"

#include <math.h>

static uint64_t hash_of(const struct analysis *analysis, const struct cause *cause)
{
    const struct cause_key key = cause_key_of(analysis, cause, BY_PLACE);
    return map_hash(&key, sizeof key);
}

/* Maps each of the sums that jobs were added to onto 1 + the place of its group. */
static void find_groups(const struct cause_groups *groups, const struct causes *placed,
                        struct map *by_sum)
{
    struct map by_key = {0};
    struct map largest = {0};
    for (size_t i = 0; i < groups->all.count; i++)
        VEC_EACH (cause, &groups->all.items[i].causes)
            map_put(&by_key, 0, hash_of(groups->analysis, cause), (uint32_t)i + 1);
    for (size_t i = 0; i < placed->count; i++) {
        const struct cause *cause = &placed->items[i];
        const uint32_t group = map_get(&by_key, 0, hash_of(groups->analysis, cause));
        const uint32_t before = map_get(&largest, 0, cause->sum);
        /* A sum whose time was shared among several places goes with the largest share. */
        if (group && (!before || placed->items[before - 1].time < cause->time)) {
            map_put(&largest, 0, cause->sum, (uint32_t)i + 1);
            map_put(by_sum, 0, cause->sum, group);
        }
    }
    map_free(&by_key);
    map_free(&largest);
}

struct delayed group_delayed(const struct cause_group *group, nanos least)
{
    const struct finding *finding = &group->finding;
    double total = 0;
    double passed = 0;
    VEC_EACH (delay, &group->delays)
        total += (double)delay->time * delay->jobs;
    /* Where small delays were not kept, the rough count of the largest cause must do. */
    if (group->lacks_small_delays && total < (double)finding->time / 2 &&
        finding->time / MAX(finding->jobs, 1) >= least)
        return (struct delayed){MAX(finding->jobs, 1), finding->time};
    size_t usual = group->delays.count;
    while (usual && passed * 2 < total) {
        const struct job_delay *delay = &group->delays.items[--usual];
        passed += (double)delay->time * delay->jobs;
    }
    double jobs = 0;
    double time = 0;
    VEC_EACH (delay, &group->delays) {
        if (delay->time < MAX(least, group->delays.items[usual].time / DELAY_FRACTION_MIN))
            continue;
        jobs += delay->jobs;
        time += (double)delay->time * delay->jobs;
    }
    return (struct delayed){(int64_t)ceil(jobs), (nanos)MIN(time, (double)NANOS_MAX)};
}

static int smallest_first(const void *left, const void *right)
{
    const struct job_delay *a = left;
    const struct job_delay *b = right;
    return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->jobs, b->jobs);
}

void groups_count_delays(struct cause_groups *groups, const struct causes *placed,
                         const struct delays *delays)
{
    nanos *in_job = mem_alloc(groups->all.count + 1, sizeof *in_job);
    struct map by_sum = {0};
    find_groups(groups, placed, &by_sum);
    const struct delay *parts = delays->parts.items;
    for (size_t first = 0, end = 0; first < delays->parts.count; first = end) {
        for (; end < delays->parts.count && parts[end].job == parts[first].job; end++)
            in_job[map_get(&by_sum, 0, parts[end].sum)] += parts[end].time;
        for (size_t i = first; i < end; i++) {
            const uint32_t number = map_get(&by_sum, 0, parts[i].sum);
            struct cause_group *group = number ? &groups->all.items[number - 1] : NULL;
            const struct delayed_job *job = &delays->jobs.items[parts[i].job];
            if (group && in_job[number])
                VEC_PUSH(&group->delays, (struct job_delay){in_job[number], job->count,
                                                            job->handler, job->was_queued});
            if (group && in_job[number] > group->finding.worst_delay) {
                group->finding.worst_delay = in_job[number];
                group->worst_job = job->stall;
            }
            in_job[number] = 0;
        }
    }
    VEC_EACH (group, &groups->all) {
        VEC_SORT(&group->delays, smallest_first);
        group->lacks_small_delays = delays->least > STALL_MIN / DELAY_FRACTION_MIN;
    }
    free(in_job);
    map_free(&by_sum);
}
