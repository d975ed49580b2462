/* While no thread of a runtime's pool is free, each new task queues behind the others. Whatever the
 * threads are then doing is one finding, about the pool. */
#include "explain/findings/findings.h"

/* A lock or a limit that holds the pool's threads says more than that they are all taken. */
static bool is_of_full_pool(const struct cause *cause)
{
    return cause->flags & CAUSE_POOL_FULL && !cause_is_through_lock(cause) &&
           cause->what != WHAT_QUOTA && cause->what != WHAT_MEMORY &&
           REASON_KINDS[cause->reason].label != FINDING_SUSPEND;
}

void label_full_pools(struct cause_groups *groups)
{
    struct cause_group *full = NULL;
    VEC_EACH (group, &groups->all) {
        if (!group->causes.count || group->is_labelled || !is_of_full_pool(group->causes.items))
            continue;
        if (full)
            group_absorb(full, group);
        else
            full = group;
    }
    if (!full)
        return;
    const thread_id member = full->causes.items->culprit.thread;
    /* It is not marked as labelled, since it has yet to prove large. */
    full->finding.labels |= 1U << FINDING_FULL_POOL;
    VEC_PUSH(
        &full->facts,
        (struct fact){FACT_FULL_POOL, .party.thread = member,
                      .count = (int64_t)pools_of_thread(groups->analysis, member)->threads.count});
}
