/* How many jobs a group of causes hurt, and by how much. A job may suffer several of its causes, so
 * this cannot be added up from theirs, and is counted from what each job lost.
 *
 * Say four requests wait 600 ms for a lock, and 400 more wait 3 ms each behind them. The mean of 9
 * ms describes none of them. Half of the time is lost in waits of 600 ms, so that is the usual
 * loss, and the jobs that count are those that lost at least a quarter of it: "4 lost 600 ms each".
 */
#include "explain/findings/findings.h"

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

struct hurt group_hurt(const struct cause_group *group, nanos least)
{
    const struct finding *finding = &group->finding;
    double total = 0;
    double passed = 0;
    VEC_EACH (loss, &group->losses)
        total += (double)loss->time * loss->jobs;
    /* Where small losses were not kept, the rough count of the largest cause must do. */
    if (group->lacks_small_losses && total < (double)finding->time / 2 &&
        finding->time / MAX(finding->jobs, 1) >= least)
        return (struct hurt){MAX(finding->jobs, 1), finding->time};
    size_t usual = group->losses.count;
    while (usual && passed * 2 < total) {
        const struct job_loss *loss = &group->losses.items[--usual];
        passed += (double)loss->time * loss->jobs;
    }
    double jobs = 0;
    double time = 0;
    VEC_EACH (loss, &group->losses) {
        if (loss->time < MAX(least, group->losses.items[usual].time / HURT_FRACTION))
            continue;
        jobs += loss->jobs;
        time += (double)loss->time * loss->jobs;
    }
    return (struct hurt){(int64_t)ceil(jobs), (nanos)MIN(time, (double)NANOS_MAX)};
}

static int smallest_first(const void *left, const void *right)
{
    const struct job_loss *a = left;
    const struct job_loss *b = right;
    return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->jobs, b->jobs);
}

void groups_count_losses(struct cause_groups *groups, const struct causes *placed,
                         const struct losses *losses)
{
    nanos *in_job = mem_alloc(groups->all.count + 1, sizeof *in_job);
    struct map by_sum = {0};
    find_groups(groups, placed, &by_sum);
    const struct loss *parts = losses->parts.items;
    for (size_t first = 0, end = 0; first < losses->parts.count; first = end) {
        for (; end < losses->parts.count && parts[end].job == parts[first].job; end++)
            in_job[map_get(&by_sum, 0, parts[end].sum)] += parts[end].time;
        for (size_t i = first; i < end; i++) {
            const uint32_t number = map_get(&by_sum, 0, parts[i].sum);
            struct cause_group *group = number ? &groups->all.items[number - 1] : NULL;
            const struct losing_job *job = &losses->jobs.items[parts[i].job];
            if (group && in_job[number])
                VEC_PUSH(&group->losses, (struct job_loss){in_job[number], job->count});
            if (group && in_job[number] > group->finding.worst_loss) {
                group->finding.worst_loss = in_job[number];
                group->worst_job = job->stall;
            }
            in_job[number] = 0;
        }
    }
    VEC_EACH (group, &groups->all) {
        VEC_SORT(&group->losses, smallest_first);
        group->lacks_small_losses = losses->least > LARGE_EACH_JOB / HURT_FRACTION;
    }
    free(in_job);
    map_free(&by_sum);
}
