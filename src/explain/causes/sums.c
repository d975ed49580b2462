/* Which causes are one, and how they are added. */
#include "explain/causes/causes.h"

#include <string.h>

#include "explain/sites/sites.h"
#include "explain/thresholds.h"

_Static_assert(sizeof(struct cause_key) == 3 * sizeof(char *) + 56 || sizeof(char *) < 8,
               "a key has no padding");

uint64_t cause_series_key(const struct analysis *analysis, const struct cause *cause)
{
    const struct series *series = &cause->series;
    const stack_id users = series->calls ? sites_stack_info(analysis, series->place)->users : 0;
    const stack_id place = users ? users : series->place;
    const name_id function = place ? stacks_frame(&analysis->trace->stacks, place)->function : 0;
    return series->calls ? (uint64_t)function << 32 | series->peer | UINT64_C(1) << 31 : 0;
}

struct cause_key cause_key_of(const struct analysis *analysis, const struct cause *cause,
                              enum cause_grain grain)
{
    const struct trace *trace = analysis->trace;
    const struct party *culprit = &cause->culprit;
    const struct party *waiter = &cause->waiter;
    const bool is_main =
        cause->what == WHAT_RUNNING &&
        culprit->thread == trace_process(trace, analysis->program.key.process)->main;
    struct cause_key key = {cause->subject,
                            cause->detail,
                            cause->peer,
                            culprit->stack,
                            waiter->stack,
                            grain == BY_FAMILY ? 0 : cause_series_key(analysis, cause),
                            analysis->families[culprit->thread].first,
                            analysis->families[waiter->thread].first,
                            analysis->families[cause->rival].first,
                            trace_object(trace, culprit->object)->name,
                            trace_object(trace, waiter->object)->name,
                            (uint32_t)cause->culprit_class << 8 | cause->waiter_class,
                            is_main,
                            cause->what,
                            cause->reason,
                            cause->through,
                            (uint8_t)(cause->flags & CAUSE_KEY_FLAGS)};
    if (grain == BY_STACK_ALONE)
        key.object = key.waiter_object = key.classes = 0;
    if (grain <= BY_STACK_ALONE)
        return key;
    key.place = trail_key(analysis, culprit->stack, culprit->object);
    key.waiter_place = trail_key(analysis, waiter->stack, true);
    key.classes = 0;
    key.is_main = is_main && grain == BY_PLACE && !key.place;
    key.object = key.place || key.subject ? 0 : key.object;
    key.waiter_object = key.waiter_place ? 0 : key.waiter_object;
    if (grain == BY_PLACE)
        key.family = key.waiter_family = 0;
    return key;
}

/* NULL if there is none, and none may be added. */
static struct cause_sum *find_sum(struct cause_sums *sums, const struct analysis *analysis,
                                  const struct cause *cause, enum cause_grain grain, bool may_add)
{
    const struct cause_key key = cause_key_of(analysis, cause, grain);
    const uint64_t hash = map_hash(&key, sizeof key);
    uint32_t scope = 0;
    for (uint32_t number; (number = map_get(&sums->by_key, scope, hash)); scope++)
        if (memcmp(&sums->all.items[number - 1].key, &key, sizeof key) == 0)
            return &sums->all.items[number - 1];
    if (!may_add)
        return NULL;
    VEC_PUSH(&sums->all, (struct cause_sum){key, .cause = *cause});
    map_put(&sums->by_key, scope, hash, (uint32_t)sums->all.count);
    struct cause *sum = &VEC_LAST(&sums->all)->cause;
    sum->time = sum->slow_time = sum->worst_time = sum->steps = 0;
    sum->jobs = sum->slow_jobs = 0;
    return VEC_LAST(&sums->all);
}

struct cause_sum *cause_sums_find(struct cause_sums *sums, const struct analysis *analysis,
                                  const struct cause *cause, enum cause_grain grain)
{
    return find_sum(sums, analysis, cause, grain, true);
}

/* Where a stack gives the place, one object stands for all. Elsewhere it would take the blame. */
static struct party without_object(struct party party)
{
    return party.stack ? party : (struct party){.thread = party.thread};
}

struct cause_sum *cause_sums_choose(struct cause_sums *sums, const struct analysis *analysis,
                                    const struct cause *cause, nanos time)
{
    sums->time = MIN(sums->time + time, NANOS_MAX);
    const bool is_earned = sums->turned_away + time > sums->time / SUM_EARNED_BY_ONE_IN;
    const size_t count = sums->all.count;
    struct cause_sum *sum =
        find_sum(sums, analysis, cause, BY_STACK, count < SUMS_FREE || is_earned);
    if (sum) {
        sums->turned_away = sums->all.count > count ? 0 : sums->turned_away;
        return sum;
    }
    sums->turned_away += time;
    struct cause coarse = *cause;
    coarse.culprit = without_object(cause->culprit);
    coarse.waiter = without_object(cause->waiter);
    if ((sum = find_sum(sums, analysis, &coarse, BY_STACK_ALONE, count < 2 * SUMS_FREE)))
        return sum;
    coarse.waiter = (struct party){.thread = cause->waiter.thread};
    if (cause->culprit.object)
        coarse.culprit = (struct party){.thread = cause->culprit.thread};
    return find_sum(sums, analysis, &coarse, BY_STACK_ALONE, true);
}

void cause_take_threads(struct cause *sum, const struct cause *part)
{
    sum->culprit.thread = part->culprit.thread;
    sum->waiter.thread = part->waiter.thread;
    sum->holder = part->holder;
    sum->rival = part->rival;
}

void cause_add(const struct analysis *analysis, struct cause *sum, const struct cause *part)
{
    const struct family *families = analysis->families;
    const bool same_family =
        families[sum->culprit.thread].first == families[part->culprit.thread].first;
    sum->flags |= part->flags;
    if (part->culprit.thread != sum->culprit.thread && part->time > sum->time / UNUSUAL_TIMES)
        sum->flags |= same_family ? CAUSE_MANY_THREADS : CAUSE_MANY_FAMILIES;
    if (part->holder.thread != sum->holder.thread && part->time > sum->time / UNUSUAL_TIMES)
        sum->flags |= CAUSE_MANY_HOLDERS;
    if (part->worst_time > sum->worst_time) {
        sum->worst_time = part->worst_time;
        sum->worst = part->worst;
        if (same_family)
            cause_take_threads(sum, part);
    }
    sum->time = MIN(sum->time + part->time, NANOS_MAX);
    sum->slow_time = MIN(sum->slow_time + part->slow_time, NANOS_MAX);
    sum->jobs += part->jobs;
    sum->slow_jobs += part->slow_jobs;
    sum->steps += part->steps;
}

void cause_sums_free(struct cause_sums *sums)
{
    VEC_FREE(&sums->all);
    map_free(&sums->by_key);
}

static int largest_first(const void *left, const void *right)
{
    const struct cause *a = left;
    const struct cause *b = right;
    if (a->time != b->time)
        return COMPARE(b->time, a->time);
    return a->worst.start != b->worst.start ? COMPARE(a->worst.start, b->worst.start)
           : a->what != b->what             ? COMPARE(a->what, b->what)
                                            : COMPARE(a->culprit.thread, b->culprit.thread);
}

void causes_add_up(const struct analysis *analysis, const struct causes *placed,
                   enum cause_grain grain, struct causes *grouped)
{
    /* The largest part of each sum comes first, and so gives it its threads and stacks. */
    struct causes parts = {0};
    struct cause_sums sums = {0};
    VEC_EACH (cause, placed)
        VEC_PUSH(&parts, *cause);
    VEC_SORT(&parts, largest_first);
    VEC_EACH (part, &parts)
        if (part->time)
            cause_add(analysis, &cause_sums_find(&sums, analysis, part, grain)->cause, part);
    VEC_EACH (sum, &sums.all)
        VEC_PUSH(grouped, sum->cause);
    VEC_SORT(grouped, largest_first);
    cause_sums_free(&sums);
    VEC_FREE(&parts);
}
