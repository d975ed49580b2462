/* Paced loops that are late. The late rounds are explained together, as jobs of their own, since
 * the run or the requests may never have waited for them. */
#include "explain/findings/apart.h"

#include "explain/findings/contrast.h"
#include "explain/sites/own_threads.h"
#include "explain/sites/pacing.h"

/* One round that loses a whole period is told, unless it loses less than this. Any machine that is
 * not tuned for real time takes a millisecond or two from a thread now and then. */
#define ROUND_LOSS_MIN (4 * MILLISECOND)
/* Smaller misses are told if this share of the rounds has one. */
#define LATE_ROUNDS_SHARE 5
/* So many of the latest rounds show the causes of all. */
#define ROUNDS_EXPLAINED_MAX 256
/* A program may have hundreds of like loops. The latest are enough to tell of. */
#define LOOPS_TOLD_MAX 2

struct lateness {
    thread_id thread;
    nanos period, typical;
    bool keeps_time, has_deadlines;
    int64_t rounds, long_sleeps;
    nanos longest_sleep;
    nanos lost;                 /* by the late rounds, beyond their deadlines or their usual time */
    struct stall_list late;     /* the longest first */
    struct stall_list punctual; /* some of the others, evenly spread */
};

static nanos length_of(const struct stall *round)
{
    return round->end - round->start;
}

static int longest_first(const void *left, const void *right)
{
    const struct stall *a = left;
    const struct stall *b = right;
    return length_of(a) != length_of(b) ? COMPARE(length_of(b), length_of(a))
                                        : COMPARE(a->start, b->start);
}

static struct lateness lateness_of(const struct analysis *analysis, thread_id thread)
{
    struct paced_loop loop = paced_loop_find(analysis, thread);
    struct lateness found = {thread,
                             loop.period,
                             loop.typical,
                             paced_loop_keeps_time(&loop),
                             .has_deadlines = loop.has_deadlines,
                             .long_sleeps = loop.long_sleeps,
                             .longest_sleep = loop.longest_sleep};
    const size_t stride = loop.rounds.count / ROUNDS_EXPLAINED_MAX + 1;
    VEC_EACH (round, &loop.rounds) {
        if (round->end <= analysis->totals.start || round->start >= analysis->totals.end)
            continue;
        const struct stall stall = {round->start, round->end, loop.period, thread,
                                    .kind = STALL_BUSY};
        found.rounds++;
        if (paced_round_is_late(&loop, round)) {
            VEC_PUSH(&found.late, stall);
            found.lost += length_of(&stall) - (loop.has_deadlines ? loop.period : loop.typical);
        } else if ((size_t)(round - loop.rounds.items) % stride == 0 && length_of(&stall)) {
            VEC_PUSH(&found.punctual, stall);
        }
    }
    VEC_SORT(&found.late, longest_first);
    paced_loop_free(&loop);
    return found;
}

static void lateness_free(struct lateness *loop)
{
    VEC_FREE(&loop->late);
    VEC_FREE(&loop->punctual);
}

static bool is_often_late(const struct lateness *loop)
{
    const int64_t late = (int64_t)loop->late.count;
    return late >= HABIT_WAITS_MIN && late * 100 >= loop->rounds * LATE_ROUNDS_SHARE;
}

static bool is_worth_telling(const struct lateness *loop)
{
    if (!loop->late.count)
        return false;
    /* A poller that often finds work has no period to miss. */
    if (!loop->keeps_time)
        return loop->lost - length_of(loop->late.items) <= loop->period * loop->rounds / 2;
    const nanos worst_loss = length_of(loop->late.items) - loop->typical;
    return worst_loss >= MAX(loop->period, ROUND_LOSS_MIN) || is_often_late(loop);
}

/* The round in which the cause was at its worst. */
static const struct stall *round_of(const struct lateness *loop, const struct cause *cause)
{
    VEC_EACH (round, &loop->late)
        if (nanos_overlap(round->start, round->end, cause->worst.start, cause->worst.end))
            return round;
    return loop->late.items;
}

/* A finding that is only about the late rounds has their other main causes too. */
static void describe_apart(struct cause_group *group, const struct lateness *loop,
                           const struct causes *causes)
{
    for (size_t i = 1; i < causes->count; i++)
        if (causes->items[i].time >= causes->items->time / 3)
            VEC_PUSH(&group->causes, causes->items[i]);
    group->finding.cost = loop->lost;
    group->finding.worst = *loop->late.items;
}

/* Whether the program does little but wait for the loop's next round, as a player does that
 * naps until its next frame is due. */
static bool paces_the_run(const struct cause_groups *groups, const struct lateness *loop)
{
    const struct totals *totals = &groups->analysis->totals;
    const nanos idle = totals_level(totals, LEVEL_IDLE, groups->analysis->program.key.cpus);
    const bool leads_run = totals->threads.items->thread == loop->thread &&
                           groups->analysis->program.key.end_thread == loop->thread;
    return leads_run && idle > groups->window / 2;
}

static void label_late(struct cause_groups *groups, const struct lateness *loop,
                       const struct causes *causes)
{
    const struct stall *worst = loop->late.items;
    const size_t known = groups->all.count;
    struct cause_group *group =
        apart_finding_for(groups, causes->items, round_of(loop, causes->items));
    const bool is_new = groups->all.count > known;
    const bool is_server = groups->diagnosis->lead == JOB_REQUEST;
    /* What a server's threads do between requests delays nobody, unless a finding shows that. */
    if (is_new && is_server) {
        group_free(group);
        groups->all.count--;
        return;
    }
    if (finding_has(&group->finding, FINDING_MISSED_PERIOD))
        return;
    group_label(group, FINDING_MISSED_PERIOD,
                (struct fact){FACT_LATE_ROUND, .party.thread = loop->thread,
                              .time = length_of(worst), .other_time = loop->period,
                              .count = (int64_t)loop->late.count});
    group->is_lateness = (loop->keeps_time || paces_the_run(groups, loop)) && !is_server;
    if (is_new) {
        describe_apart(group, loop, causes);
    } else if (cause_is_plain_running(group->causes.items)) {
        group->finding.worst = *worst;
        group->finding.cost = MIN(loop->lost, group->finding.time);
    }
    /* The loop would have been on time without the recording. */
    if (cause_is_recorder(groups->analysis, group->causes.items))
        group->finding.labels |= 1U << FINDING_HARMLESS;
}

static void explain_lateness(struct cause_groups *groups, const struct lateness *loop)
{
    struct causes causes =
        apart_explain_all(groups, loop->late.items, MIN(loop->late.count, ROUNDS_EXPLAINED_MAX));
    /* Where a late round is many times a typical one, all of it is the difference. */
    if (loop->lost < loop->typical * UNUSUAL_TIMES * (nanos)loop->late.count)
        contrast_keep_growth(groups, &loop->late, &loop->punctual, &causes);
    /* A loop that waits for a slower one keeps that one's pace. */
    if (causes.count && !(causes.items->flags & CAUSE_PACING))
        label_late(groups, loop, &causes);
    VEC_FREE(&causes);
}

static struct fact fact_of_pacing(const struct lateness *loop)
{
    if (loop->long_sleeps)
        return (struct fact){FACT_OVERSLEPT, .party.thread = loop->thread,
                             .time = loop->longest_sleep, .other_time = loop->period,
                             .count = loop->long_sleeps};
    return (struct fact){FACT_PUNCTUAL, .party.thread = loop->thread, .time = loop->typical,
                         .other_time = loop->period, .count = loop->rounds};
}

/* The note that a run paces itself says how well. */
static void note_pacing(struct cause_groups *groups, const struct lateness *loop)
{
    VEC_EACH (group, &groups->all) {
        const struct cause *top = group->causes.items;
        const bool is_its_pacing =
            top && top->flags & CAUSE_PACING && top->culprit.thread == loop->thread;
        if (is_its_pacing && !group->facts.count) {
            VEC_PUSH(&group->facts, fact_of_pacing(loop));
            return;
        }
    }
}

static int latest_first(const void *left, const void *right)
{
    const struct lateness *a = left;
    const struct lateness *b = right;
    if (a->has_deadlines != b->has_deadlines)
        return COMPARE(b->has_deadlines, a->has_deadlines);
    if (a->keeps_time != b->keeps_time)
        return COMPARE(b->keeps_time, a->keeps_time);
    return a->lost != b->lost ? COMPARE(b->lost, a->lost) : COMPARE(a->thread, b->thread);
}

void find_lateness(struct cause_groups *groups)
{
    const struct analysis *analysis = groups->analysis;
    VEC(struct lateness) loops = {0};
    VEC_EACH (total, &analysis->totals.threads) {
        /* The times of a task's rounds are only as good as the polls. */
        if (!analysis->sites.has_timer[total->thread] ||
            trace_is_task(analysis->trace, total->thread) ||
            !own_threads_is_examined(analysis, &analysis->filter, total->thread))
            continue;
        struct lateness loop = lateness_of(analysis, total->thread);
        if (loop.has_deadlines && (!loop.late.count || loop.long_sleeps))
            note_pacing(groups, &loop);
        if (is_worth_telling(&loop))
            VEC_PUSH(&loops, loop);
        else
            lateness_free(&loop);
    }
    VEC_SORT(&loops, latest_first);
    for (size_t i = 0; i < loops.count; i++) {
        if (!i || (i < LOOPS_TOLD_MAX && loops.items[i].has_deadlines))
            explain_lateness(groups, &loops.items[i]);
        lateness_free(&loops.items[i]);
    }
    VEC_FREE(&loops);
}
