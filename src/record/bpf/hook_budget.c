/* Costs are reckoned from the number of records, since a hook's own time cannot be measured cheaply
 * and it matters little what the hook does. A burst is borne until its cost beyond the budget adds
 * up to DEBT_MAX. The way back up is slower, so that a stall or a lull does not cause a step. */
#include "record/bpf/hook_budget.h"

#include "base/mem.h"

/* Most of a hook's cost is in misses of the cache, as PostgreSQL and Python show. Those on system
 * calls fire too often to go cold. */
#define HOOK_NS 400
#define CALL_HOOK_NS 130
/* To turn a record into events, and write those to the journal. */
#define KEEP_NS 300
/* To do that, and search those events for stalls while the recording goes on. */
#define WATCH_NS 1500
/* What each system call of another program costs while calls are traced. */
#define FOREIGN_CALL_NS 210
/* The hooks get this part of the program's CPU time. The rest of its 3% is for stacks. */
#define HOOK_SHARE 0.019
#define KEEP_SHARE 0.03
#define FOREIGN_SHARE 0.025
/* To keep every record costs the program too, since the recorder then sweeps the caches. So that
 * ends once the hooks that must stay take this part of their budget. */
#define CROWDED 0.7
#define DEBT_MAX (3.0 * MILLISECOND)
/* A step up must leave this part of the budget unused, for this long. */
#define HEADROOM 0.3
#define CALM_TIME SECOND
/* Other programs' calls can be counted only by tracing them, so that is tried ever more seldom. */
#define BAR_LENGTH_MIN (5 * SECOND)
#define BAR_LENGTH_MAX (300 * SECOND)

/* Until a coverage has been tried: a request has a read, a send, two arrivals and three calls. */
static const double USUAL_SHARES[COVERAGE_COUNT] = {1, 0.5, 1, 3};

uint32_t coverage_hooks(enum coverage coverage)
{
    static const uint32_t HOOKS[COVERAGE_COUNT] = {
        [COVERAGE_SENDS] = HOOK_SENDS,
        [COVERAGE_ARRIVALS] = HOOK_SENDS | HOOK_TCP_ARRIVALS,
        [COVERAGE_CALLS] = HOOK_SENDS | HOOK_TCP_ARRIVALS | HOOK_CALLS};
    return HOOKS[coverage];
}

/* A program that uses less than one CPU can spare as much as one that fills it. */
static double budget_of(const struct budget_round *round, double share)
{
    return share * (double)MAX(round->cpu_time, round->length);
}

/* How many records the round had at that coverage, or would have had. */
static double records_at(const struct hook_budget *budget, const struct budget_round *round,
                         enum coverage coverage)
{
    double records = 0;
    for (enum coverage each = COVERAGE_READS; each <= coverage; each++) {
        const double share = budget->shares[each] ? budget->shares[each] : USUAL_SHARES[each];
        records += each <= budget->coverage ? (double)round->added[each]
                                            : share * (double)round->added[COVERAGE_READS];
    }
    return records;
}

static double hook_cost_at(const struct hook_budget *budget, const struct budget_round *round,
                           enum coverage coverage)
{
    const double others = records_at(budget, round, MIN(coverage, COVERAGE_ARRIVALS));
    return others * HOOK_NS + (records_at(budget, round, coverage) - others) * CALL_HOOK_NS;
}

static double keep_cost_at(const struct hook_budget *budget, const struct budget_round *round,
                           enum coverage coverage)
{
    const double others = (double)round->records - records_at(budget, round, budget->coverage);
    return (MAX(others, 0) + records_at(budget, round, coverage)) *
           (budget->is_watched ? WATCH_NS : KEEP_NS);
}

/* System calls are traced only while all that they tell can be kept. */
static bool fits(const struct hook_budget *budget, const struct budget_round *round,
                 enum coverage coverage, double part)
{
    const bool can_be_kept =
        keep_cost_at(budget, round, coverage) <= part * budget_of(round, KEEP_SHARE);
    return hook_cost_at(budget, round, coverage) <= part * budget_of(round, HOOK_SHARE) &&
           (coverage < COVERAGE_CALLS || can_be_kept);
}

static void move_to(struct hook_budget *budget, enum coverage coverage)
{
    budget->coverage = coverage;
    budget->hook_debt = 0;
    budget->tight_at = budget->time;
}

static void step_down(struct hook_budget *budget, const struct budget_round *round)
{
    enum coverage coverage = budget->coverage - 1;
    while (coverage > round->least && !fits(budget, round, coverage, 1))
        coverage--;
    for (enum coverage each = COVERAGE_SENDS; each <= budget->coverage; each++)
        budget->shares[each] =
            (double)(round->added[each] + 1) / (double)(round->added[COVERAGE_READS] + 1);
    budget->has_stepped_down = true;
    move_to(budget, coverage);
}

static void bar_calls(struct hook_budget *budget)
{
    budget->bar_length = CLAMP(2 * budget->bar_length, BAR_LENGTH_MIN, BAR_LENGTH_MAX);
    budget->calls_barred_until = budget->time + budget->bar_length;
    move_to(budget, COVERAGE_ARRIVALS);
}

static void choose_coverage(struct hook_budget *budget, const struct budget_round *round)
{
    const enum coverage coverage = budget->coverage;
    const double own = hook_cost_at(budget, round, coverage) - budget_of(round, HOOK_SHARE);
    const double foreign =
        (double)round->foreign_calls * FOREIGN_CALL_NS - FOREIGN_SHARE * (double)round->length;
    const double keeping = keep_cost_at(budget, round, coverage) - budget_of(round, KEEP_SHARE);
    const double excess = coverage == COVERAGE_CALLS ? MAX(own, keeping) : own;
    budget->hook_debt = CLAMP(budget->hook_debt + MAX(excess, foreign), 0, 2 * DEBT_MAX);
    const bool is_barred =
        coverage + 1 == COVERAGE_CALLS && budget->time < budget->calls_barred_until;
    if (coverage < round->least)
        move_to(budget, round->least);
    else if (budget->hook_debt > DEBT_MAX && foreign > MAX(excess, 0))
        bar_calls(budget);
    else if (budget->hook_debt > DEBT_MAX && coverage > round->least)
        step_down(budget, round);
    else if (coverage == COVERAGE_CALLS || is_barred ||
             !fits(budget, round, coverage + 1, 1 - HEADROOM))
        budget->tight_at = budget->time;
    else if (!budget->has_stepped_down || budget->time - budget->tight_at >= CALM_TIME)
        move_to(budget, coverage + 1);
}

/* `cost` leaves system calls out, since they are given up first. */
static void choose_keeping(struct hook_budget *budget, const struct budget_round *round,
                           double cost)
{
    const double allowed = budget_of(round, KEEP_SHARE);
    budget->keep_debt = CLAMP(budget->keep_debt + cost - allowed, 0, 2 * DEBT_MAX);
    if (cost > (1 - HEADROOM) * allowed)
        budget->heavy_at = budget->time;
    if (budget->keep_debt > DEBT_MAX)
        budget->keeps_all = false;
    else if (budget->time - budget->heavy_at >= CALM_TIME)
        budget->keeps_all = true;
}

void hook_budget_update(struct hook_budget *budget, const struct budget_round *round)
{
    if (budget->is_fixed)
        return;
    budget->time += round->length;
    const double crowding =
        hook_cost_at(budget, round, COVERAGE_READS) / (CROWDED * budget_of(round, HOOK_SHARE));
    const double keeping = keep_cost_at(budget, round, MIN(budget->coverage, COVERAGE_ARRIVALS));
    const double cost = MAX(keeping, crowding * budget_of(round, KEEP_SHARE));
    choose_coverage(budget, round);
    choose_keeping(budget, round, cost);
    budget->keeps_all |= budget->coverage == COVERAGE_CALLS;
}
