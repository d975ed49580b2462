/* Loops that sleep and look again. */
#include "explain/findings/apart.h"

#include "explain/sites/pacing.h"
#include "explain/sites/sites.h"
#include "explain/sites/whole_waits.h"

/* The rounds of one thread's loop, each of which ends with a wait that its timer ends. */
struct loop {
    const struct analysis *analysis;
    thread_id thread;
    nanos last_end; /* of any spell, so that the gap since is running time */
    nanos ran;      /* since the last nap */
    int64_t naps, empty_naps;
    nanos nap_time, lock_time;
    struct slice longest_nap;
};

static void note_nap(struct loop *loop, const struct slice *nap)
{
    loop->naps++;
    loop->empty_naps += loop->ran < EMPTY_ROUND_MAX;
    loop->nap_time += nap->end - nap->since;
    loop->ran = 0;
    if (nap->end - nap->since > loop->longest_nap.end - loop->longest_nap.since)
        loop->longest_nap = *nap;
}

static void note_spell(void *context, const struct slice *spell)
{
    struct loop *loop = context;
    const struct analysis *analysis = loop->analysis;
    const struct object *object = trace_object(analysis->trace, spell->object);
    loop->ran += MAX(spell->since - loop->last_end, 0);
    loop->last_end = spell->end;
    if (spell->state != STATE_WAITING || spell->end <= analysis->totals.start ||
        spell->since >= analysis->totals.end)
        return;
    const bool by_timer =
        object->kind == OBJECT_SLEEP || (spell->flags & SLICE_TIMED_OUT && !spell->waker);
    const enum reason_kind reason = sites_reason(analysis, spell).kind;
    loop->lock_time += object_is_lock(object) ? spell->end - spell->since : 0;
    /* A runtime's own ticks are not the program's polling, and nor is keeping deadlines. */
    if (by_timer && spell->end - spell->since <= NAP_MAX && !reason &&
        !pacing_is_wait_for_deadline(analysis, loop->thread, spell))
        note_nap(loop, spell);
}

static struct loop loop_of(const struct analysis *analysis, const struct thread_total *total)
{
    struct loop loop = {analysis, total->thread,
                        .last_end = trace_thread(analysis->trace, total->thread)->start};
    if (total->waits >= LOOP_ROUNDS_MIN && analysis->sites.has_timer[total->thread])
        whole_waits_scan(analysis, total->thread, note_spell, &loop);
    return loop;
}

/* The group that is this thread's naps, as far as the jobs waited for them; or NULL. */
static struct cause_group *group_of_naps(struct cause_groups *groups, const struct loop *loop)
{
    VEC_EACH (group, &groups->all) {
        const struct cause *top = group->causes.items;
        if (!top || top->what != WHAT_SLEEP || cause_is_through_lock(top))
            continue;
        if (top->culprit.thread == loop->thread && top->culprit.object == loop->longest_nap.object)
            return group;
    }
    return NULL;
}

static bool judge_polling(struct cause_groups *groups, const struct thread_total *total,
                          const struct loop *loop)
{
    const struct slice *nap = &loop->longest_nap;
    /* Naps inside requests are those requests' own, however little lies between them. */
    const bool answers_requests = trace_thread(groups->analysis->trace, loop->thread)->service;
    if (answers_requests && !sites_is_for_work(groups->analysis, loop->thread, nap))
        return false;
    if (loop->naps < LOOP_ROUNDS_MIN || loop->empty_naps < loop->naps / 4 * 3 ||
        loop->lock_time > loop->nap_time / 20)
        return false;
    struct cause_group *naps = group_of_naps(groups, loop);
    const bool delays = naps && groups_matters(groups, loop->nap_time, LARGE_SHARE);
    const bool keeps_cpu_busy =
        groups_matters(groups, loop->empty_naps * EMPTY_ROUND_MAX, POLLING_CPU_SHARE) &&
        groups_matters(groups, total->states[STATE_RUNNING], POLLING_CPU_SHARE);
    /* What a server's threads do between requests delays nobody. */
    if (!delays && (!keeps_cpu_busy || groups->diagnosis->lead == JOB_REQUEST))
        return false;
    struct cause_group *group = delays ? naps : groups_add(groups);
    group_label(group, FINDING_POLLING,
                (struct fact){
                    FACT_EMPTY_ROUNDS,
                    .party = {loop->thread, sites_place(groups->analysis, nap->stack), nap->object},
                    .time = loop->nap_time / loop->naps,
                    .other_time = delays ? 0 : total->states[STATE_RUNNING], .count = loop->naps});
    /* Naps that delay a run are its fault, though they look like a loop's pacing. */
    group->finding.labels &= ~(1U << FINDING_HARMLESS);
    if (!delays)
        group->finding.cost = total->states[STATE_RUNNING];
    group->finding.worst = (struct stall){nap->since, nap->end, .thread = loop->thread,
                                          .object = nap->object, .kind = STALL_WAIT};
    return true;
}

/* One thread is enough to tell of; the threads come by their time on the path. */
void find_polling(struct cause_groups *groups)
{
    VEC_EACH (total, &groups->analysis->totals.threads) {
        if (trace_is_task(groups->analysis->trace, total->thread))
            continue;
        const struct loop loop = loop_of(groups->analysis, total);
        if (judge_polling(groups, total, &loop))
            return;
    }
}
