/* A thread that runs alone, while others keep waiting for it through a queue, is the slow stage of
 * a pipeline. They wait for room in the queue if it comes after them, and for items if before. */
#include "explain/findings/labels.h"
#include "explain/sites/sites.h"
#include "explain/totals/tally.h"

struct waits_for_stage {
    const struct analysis *analysis;
    thread_id stage;
    struct tally by_object;
};

static void add_wait(void *context, thread_id thread, const struct slice *slice, nanos time)
{
    struct waits_for_stage *waits = context;
    const struct object *object = trace_object(waits->analysis->trace, slice->object);
    if (slice->state != STATE_WAITING || slice->waker != waits->stage || object_is_lock(object) ||
        !object_kind_has(object->kind, TRAIT_BRINGS_WORK))
        return;
    const struct link link = {.thread = thread, .object = slice->object, .stack = slice->stack};
    struct sum *sum = tally_add(&waits->by_object, 0, object->name, time, link);
    sum->link.stack = sum->link.stack ? sum->link.stack : slice->stack;
}

void label_stages(struct cause_groups *groups)
{
    const struct analysis *analysis = groups->analysis;
    struct cause_group *group = groups_largest(groups, cause_runs_alone);
    if (!group || !groups_matters(groups, group->finding.time, SERIAL_SHARE))
        return;
    const struct cause *top = group->causes.items;
    if (top->flags & (CAUSE_MANY_THREADS | CAUSE_MANY_FAMILIES))
        return;
    struct waits_for_stage waits = {analysis, .stage = top->culprit.thread};
    scan_threads(analysis, EVERYTHING, TRACK_THREAD, add_wait, &waits);
    tally_rank(&waits.by_object, false);
    const struct sum *most = waits.by_object.sums.items;
    if (most && most->count >= LOOP_ROUNDS_MIN && most->time > group->finding.time / 2) {
        const struct party waiter = {most->link.thread, sites_place(analysis, most->link.stack),
                                     most->link.object};
        group_label(group, FINDING_SERIAL,
                    (struct fact){FACT_STAGE, .party = waiter, .other = waits.stage,
                                  .time = most->time, .count = most->count});
    }
    tally_free(&waits.by_object);
}
