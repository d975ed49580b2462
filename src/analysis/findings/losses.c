/* How many jobs a group of causes hurt, and by how much. A job may suffer several of its causes, so
 * this cannot be added up from theirs, and is counted from what each job lost.
 *
 * Say four requests wait 600 ms for a lock, and 400 more wait 3 ms each behind them. The mean of 9
 * ms describes none of them. Half of the time is lost in waits of 600 ms, so that is the usual
 * loss, and the jobs that count are those that lost at least a quarter of it: "4 lost 600 ms each".
 */
#include "analysis/findings/findings.h"

struct job_losses {
    nanos *items;
    size_t count, capacity;
    nanos in_job, most;
    uint32_t worst_job;
};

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

static void describe(const struct losses *losses, struct job_losses *lost,
                     struct cause_group *group)
{
    struct finding *finding = &group->finding;
    double total = 0;
    double passed = 0;
    VEC_SORT(lost, nanos_ascending);
    VEC_EACH (loss, lost)
        total += (double)*loss;
    /* Where small losses were not kept, the rough count of the largest cause must do. */
    if (losses->least > LARGE_EACH_JOB / HURT_FRACTION && total < (double)finding->time / 2) {
        finding->each = finding->time / MAX(finding->jobs, 1);
        return;
    }
    size_t usual = lost->count;
    while (usual && passed * 2 < total)
        passed += (double)lost->items[--usual];
    double counted = 0;
    finding->jobs = 0;
    VEC_EACH (loss, lost) {
        if (*loss >= lost->items[usual] / HURT_FRACTION) {
            finding->jobs++;
            counted += (double)*loss;
        }
    }
    finding->each = (nanos)MIN(counted / (double)MAX(finding->jobs, 1), (double)NANOS_MAX);
    finding->worst_loss = lost->most;
    if (lost->most)
        group->worst_job = losses->jobs.items[lost->worst_job];
}

void groups_count_losses(struct cause_groups *groups, const struct causes *placed,
                         const struct losses *losses)
{
    struct job_losses *lost = mem_alloc(groups->all.count + 1, sizeof *lost);
    struct map by_sum = {0};
    find_groups(groups, placed, &by_sum);
    const struct loss *parts = losses->parts.items;
    for (size_t first = 0, end = 0; first < losses->parts.count; first = end) {
        for (; end < losses->parts.count && parts[end].job == parts[first].job; end++)
            lost[map_get(&by_sum, 0, parts[end].sum)].in_job += parts[end].time;
        for (size_t i = first; i < end; i++) {
            struct job_losses *own = &lost[map_get(&by_sum, 0, parts[i].sum)];
            if (own->in_job)
                VEC_PUSH(own, own->in_job);
            own->worst_job = own->in_job > own->most ? parts[i].job : own->worst_job;
            own->most = MAX(own->most, own->in_job);
            own->in_job = 0;
        }
    }
    for (size_t i = 0; i <= groups->all.count; i++) {
        if (i)
            describe(losses, &lost[i], &groups->all.items[i - 1]);
        VEC_FREE(&lost[i]);
    }
    free(lost);
    map_free(&by_sum);
}
