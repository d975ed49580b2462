#include "ui/timeline/ranking.h"

/* A thread hardly ran if it was active for less than the first fraction of the time, and ran for
 * less than the second of what the busiest thread did. Beside a finding the first is enough, unless
 * it answers requests. */
#define HARDLY_OF_WINDOW 100
#define HARDLY_OF_BUSIEST 50
/* A thread matters if it has this fraction of the critical path. */
#define PATH_FRACTION 20
#define STALLS_KEPT_IN_SIGHT 8

const char *const ROW_ORDER_NAMES[] = {
    "importance", "time on the path", "running time", "waiting time", "name", "creation"};

struct mentions {
    struct map places; /* from 1 */
    struct map blamed, stalled;
};

static void mention(struct mentions *mentions, thread_id thread, bool blames)
{
    if (thread && !map_get(&mentions->places, 0, thread))
        map_put(&mentions->places, 0, thread, (uint32_t)mentions->places.count + 1);
    if (blames)
        map_put(&mentions->blamed, 0, thread, 1);
}

static void mention_finding(struct mentions *mentions, const struct diagnosis *diagnosis,
                            size_t number)
{
    const struct finding *finding = &diagnosis->findings.items[number];
    for (const struct cause *cause = finding->causes;
         cause < finding->causes + finding->cause_count; cause++) {
        mention(mentions, cause->culprit.thread, true);
        mention(mentions, cause->holder.thread, true);
        mention(mentions, cause->waiter.thread, false);
    }
    VEC_EACH (fact, &diagnosis->facts)
        if (fact->finding == number + 1)
            mention(mentions, fact->party.thread, false);
    mention(mentions, finding->worst.thread, false);
}

static void gather_mentions(struct mentions *mentions, const struct analysis *analysis)
{
    const nanos window = analysis->totals.end - analysis->totals.start;
    for (size_t i = 0; i < diagnosis_faults(&analysis->diagnosis); i++)
        mention_finding(mentions, &analysis->diagnosis, i);
    for (size_t i = 0; i < MIN(analysis->stalls.ranked.count, STALLS_KEPT_IN_SIGHT); i++) {
        const struct stall *stall = &analysis->stalls.ranked.items[i];
        if (!stall->idle && stall->end - stall->start >= window / HARDLY_OF_WINDOW)
            map_put(&mentions->stalled, 0, stall->thread, 1);
    }
}

static int by_rank(const void *left, const void *right)
{
    const struct ranked_thread *a = left;
    const struct ranked_thread *b = right;
    if (a->mention != b->mention)
        return COMPARE(a->mention, b->mention);
    const int order = a->name ? strverscmp(a->name, b->name) : COMPARE(b->value, a->value);
    return order ? order : COMPARE(a->total->thread, b->total->thread);
}

static struct ranked_thread rank_by_importance(const struct analysis *analysis,
                                               const struct mentions *mentions,
                                               const struct thread_total *total, nanos busiest)
{
    const nanos window = analysis->totals.end - analysis->totals.start;
    /* A server's critical path runs through whichever thread was idle last, and says nothing. */
    const nanos path = analysis->diagnosis.lead == JOB_REQUEST ? 0 : total->path;
    const nanos running = total->states[STATE_RUNNING];
    const nanos active = running + total->states[STATE_WOKEN] + total->states[STATE_PREEMPTED];
    const uint32_t place = map_get(&mentions->places, 0, total->thread);
    /* In a quiet program even the busiest thread is seldom active. */
    const bool is_bystander =
        mentions->places.count && !trace_thread(analysis->trace, total->thread)->service;
    const bool is_slight = MAX(active, path) < window / HARDLY_OF_WINDOW &&
                           (is_bystander || running < busiest / HARDLY_OF_BUSIEST);
    const bool was_chosen = analysis->filter.threads || analysis->filter.objects;
    /* A task is kept only because it matters, however little it runs. */
    const bool is_named = place || trace_is_task(analysis->trace, total->thread) ||
                          map_get(&mentions->stalled, 0, total->thread);
    return (struct ranked_thread){
        total, .value = path / 2 + running / 4, .mention = place ? place : UINT32_MAX,
        .matters = map_get(&mentions->blamed, 0, total->thread) || path > window / PATH_FRACTION,
        .hardly_ran = is_slight && !is_named && !was_chosen};
}

static struct ranked_thread rank_plainly(const struct analysis *analysis,
                                         const struct thread_total *total, enum row_order order)
{
    const nanos values[ORDER_COUNT] = {[ORDER_PATH] = total->path,
                                       [ORDER_RUNNING] = total->states[STATE_RUNNING],
                                       [ORDER_WAITING] = total->states[STATE_WAITING]};
    return (struct ranked_thread){
        total, order == ORDER_NAME ? trace_thread_name(analysis->trace, total->thread) : NULL,
        .value = values[order], .mention = UINT32_MAX};
}

void ranking_make(struct ranking *ranking, const struct analysis *analysis, enum row_order order)
{
    struct mentions mentions = {0};
    nanos busiest = 0;
    gather_mentions(&mentions, analysis);
    VEC_EACH (total, &analysis->totals.threads)
        busiest = MAX(busiest, total->states[STATE_RUNNING]);
    ranking->count = 0;
    VEC_EACH (total, &analysis->totals.threads)
        VEC_PUSH(ranking, order == ORDER_IMPORTANCE
                              ? rank_by_importance(analysis, &mentions, total, busiest)
                              : rank_plainly(analysis, total, order));
    VEC_SORT(ranking, by_rank);
    map_free(&mentions.places);
    map_free(&mentions.blamed);
    map_free(&mentions.stalled);
}
