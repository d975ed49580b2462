#include "explain/findings/telling.h"

#include <string.h>

#include "explain/findings/labels.h"
#include "explain/findings/size.h"
#include "explain/sites/whole_waits.h"

/* Whether a reader would take the two for the same line. */
static bool read_alike(const struct analysis *analysis, const struct cause *a,
                       const struct cause *b)
{
    const uint16_t telling_flags = CAUSE_WAKING | (cause_is_through_lock(a) ? 0 : CAUSE_AT_LIMIT);
    const bool come_alike = cause_is_through_lock(a) == cause_is_through_lock(b) &&
                            (a->flags & telling_flags) == (b->flags & telling_flags);
    const bool have_one_reason = a->reason == b->reason ||
                                 (reason_is_lock_call(a->reason) && reason_is_lock_call(b->reason));
    const bool do_alike =
        have_one_reason && (a->what != WHAT_RUNNING || a->culprit.stack == b->culprit.stack);
    if (a->reason == REASON_POLLED_LOCK && b->reason == REASON_POLLED_LOCK)
        return a->culprit.object == b->culprit.object;
    const bool have_one_rival =
        analysis->families[a->rival].first == analysis->families[b->rival].first;
    return come_alike && do_alike && have_one_rival &&
           groups_culprit_key(analysis, a) == groups_culprit_key(analysis, b);
}

static int largest_first(const void *left, const void *right)
{
    const struct cause *a = left;
    const struct cause *b = right;
    return a->time != b->time ? COMPARE(b->time, a->time) : COMPARE(a->worst.start, b->worst.start);
}

/* The rest keep their order, so what a holder does to its own job is not crowded out. On a busy
 * machine, the finding of a Java monitor would otherwise be headed by a wait for a CPU. */
static void put_lock_first(struct cause *lines, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (cause_is_through_lock(&lines[i])) {
            const struct cause lock = lines[i];
            memmove(lines + 1, lines, i * sizeof *lines);
            lines[0] = lock;
            return;
        }
    }
}

/* A line says how its cause reached the jobs, if a fair part of it did so through others. */
static void add_to_line(const struct analysis *analysis, struct cause *line,
                        const struct cause *cause)
{
    const bool is_fair_part = cause->time > line->time / UNUSUAL_TIMES;
    if (is_fair_part && cause_is_queued(cause) != cause_is_queued(line)) {
        line->flags |= CAUSE_ALSO_QUEUED;
        line->through = cause_is_queued(line) ? cause->through : line->through;
    }
    if (is_fair_part && cause_is_awaited(cause) && !line->waiter.thread && !cause_is_queued(line)) {
        line->through = cause->through;
        line->waiter = cause->waiter;
    }
    cause_add(analysis, line, cause);
}

static void keep_causes(const struct analysis *analysis, struct cause_group *group)
{
    struct finding *finding = &group->finding;
    struct cause lines[4 * FINDING_CAUSES];
    size_t count = 0;
    VEC_EACH (cause, &group->causes) {
        size_t at = 0;
        while (at < count && !read_alike(analysis, &lines[at], cause))
            at++;
        if (at < count)
            add_to_line(analysis, &lines[at], cause);
        else if (count < COUNT_OF(lines))
            lines[count++] = *cause;
    }
    qsort(lines, count, sizeof *lines, largest_first);
    /* A finding about a lock begins with the lock, unless its holders only suffer what all do. */
    if (!FINDING_KINDS[finding_kind_of(finding)].stops_every_thread &&
        finding_has(finding, FINDING_CONTENTION) && !group_has_fact(group, FACT_LOCK_CALLS))
        put_lock_first(lines, count);
    finding->cause_count = (uint32_t)MIN(count, FINDING_CAUSES);
    memcpy(finding->causes, lines, finding->cause_count * sizeof *lines);
}

/* The walk may have met only one part of a wait. */
static void widen_to_whole_wait(const struct analysis *analysis, struct stall *stall)
{
    struct slice part;
    if (!stall->thread || !stall_is_wait(stall->kind) ||
        !store_slice_at(analysis->store, track_of_thread(stall->thread), stall->end - 1, &part))
        return;
    const bool is_same_state =
        stall->kind == STALL_RUNNABLE ? state_wants_cpu(part.state) : part.state == STATE_WAITING;
    if (is_same_state) {
        stall->start = MIN(stall->start, part.since);
        stall->end = whole_waits_last_part(analysis, stall->thread, &part).end;
    }
}

/* The worst case of a lock is a wait for it, and not what some holder does on its own. */
static const struct cause *worst_cause(const struct cause_group *group)
{
    const bool is_of_lock = finding_has(&group->finding, FINDING_CONTENTION) &&
                            group_time(group, cause_is_through_lock);
    const struct cause *worst = NULL;
    VEC_EACH (cause, &group->causes) {
        const bool is_candidate = !is_of_lock || cause_is_through_lock(cause);
        if (is_candidate && (!worst || cause->worst_time > worst->worst_time))
            worst = cause;
    }
    return worst;
}

static void choose_worst_case(const struct analysis *analysis, struct cause_group *group)
{
    struct stall *stall = &group->finding.worst;
    const struct cause *worst = worst_cause(group);
    if (worst && !stall->thread)
        *stall = worst->worst;
    /* A request may have lost more to all the group's causes together than any did to one. */
    if (worst && stall_is_request_or_span(group->worst_job.kind) &&
        stall_is_request_or_span(stall->kind)) {
        *stall = group->worst_job;
        stall->object = worst->worst.object;
    }
    widen_to_whole_wait(analysis, stall);
}

void telling_settle(const struct cause_groups *groups, struct cause_group *group)
{
    struct finding *finding = &group->finding;
    if (!finding->time && group->causes.count)
        finding->labels |= 1U << label_of_cause(groups->analysis, group->causes.items);
    if (!finding->time && group_time(group, cause_is_through_lock))
        finding->labels |= 1U << FINDING_CONTENTION;
    if (finding->labels != 1U << FINDING_UNEXPLAINED)
        finding->labels &= ~(1U << FINDING_UNEXPLAINED);
    choose_worst_case(groups->analysis, group);
    const struct delayed delayed = size_of(groups, group);
    finding->cost = finding->cost ? finding->cost : finding->time;
    finding->jobs = delayed.jobs;
    finding->each = delayed.time / MAX(delayed.jobs, 1);
    keep_causes(groups->analysis, group);
}
