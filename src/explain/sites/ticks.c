#include "explain/sites/ticks.h"

#include "explain/thresholds.h"

/* Ticks are steady if this share of their intervals is within that percentage of the median. The
 * rest may be late rounds. */
#define STEADY_SHARE 60
#define STEADY_PERCENT 15
/* Drift is looked for over so many rounds. Fixed sleeps then stray four times as far as in one. */
#define DRIFT_ROUNDS ((size_t)16)
/* The mean of some tens of intervals is this close to the timer's period. */
#define PERIOD_ERROR_MAX (5 * MICROSECOND)

static int by_length(const void *left, const void *right)
{
    return COMPARE(*(const nanos *)left, *(const nanos *)right);
}

nanos lengths_percentile(struct lengths *lengths, size_t percent)
{
    VEC_SORT(lengths, by_length);
    return lengths->count ? lengths->items[lengths->count * percent / 100] : 0;
}

static struct lengths intervals_of(const struct lengths *ticks, size_t rounds)
{
    struct lengths intervals = {0};
    for (size_t i = rounds; i < ticks->count; i++)
        VEC_PUSH(&intervals, ticks->items[i] - ticks->items[i - rounds]);
    return intervals;
}

struct cluster {
    size_t count;
    nanos time;
};

static struct cluster cluster_around(const struct lengths *intervals, nanos middle, nanos tolerance)
{
    struct cluster cluster = {0};
    VEC_EACH (interval, intervals) {
        if (llabs(*interval - middle) > tolerance)
            continue;
        cluster.count++;
        cluster.time += *interval;
    }
    return cluster;
}

/* The period is a mean, in which the errors of single ticks cancel. The odd interval that was cut
 * short by catching up would spoil it, so it is that of the closest, if those are nearly all. */
nanos ticks_period(const struct lengths *ticks, nanos slack)
{
    struct lengths intervals = intervals_of(ticks, 1);
    const nanos median = lengths_percentile(&intervals, 50);
    const nanos tolerance = MAX(median / 100 * STEADY_PERCENT, slack / 4 * 5);
    const struct cluster near = cluster_around(&intervals, median, tolerance);
    const struct cluster closest = cluster_around(&intervals, median, MIN(tolerance, TIMER_JITTER));
    const struct cluster chosen = !slack && closest.count * 10 > near.count * 9 ? closest : near;
    /* Timers of whole milliseconds, as in Node and asyncio, make a short period uneven. */
    const bool is_steady = near.count * 100 >= intervals.count * STEADY_SHARE ||
                           lengths_percentile(&intervals, 90) <= median / 2 * 3;
    const bool has_habit = intervals.count >= LOOP_ROUNDS_MIN;
    VEC_FREE(&intervals);
    return has_habit && is_steady ? chosen.time / (nanos)MAX(chosen.count, 1) : 0;
}

/* How far the time that so many rounds take is from a whole number of periods, as a median. */
static nanos drift_over(const struct lengths *ticks, nanos period, size_t rounds)
{
    struct lengths intervals = intervals_of(ticks, rounds);
    VEC_EACH (interval, &intervals)
        *interval = MIN(*interval % period, period - *interval % period);
    const nanos drift = lengths_percentile(&intervals, 50);
    VEC_FREE(&intervals);
    return drift;
}

static bool is_near(nanos period, nanos choice, nanos between_choices)
{
    return llabs(period - choice) <= MIN(PERIOD_ERROR_MAX, between_choices / 100);
}

/* People choose whole milliseconds, or whole rounds a second. A fixed sleep and a round add up to
 * such a period only by chance, one time in fifty at most. */
static bool is_chosen_period(nanos period)
{
    const nanos rate = MAX((SECOND + period / 2) / period, 1);
    return is_near(period, (period + MILLISECOND / 2) / MILLISECOND * MILLISECOND, MILLISECOND) ||
           is_near(period, SECOND / rate, SECOND / rate / rate);
}

bool ticks_keep_schedule(const struct lengths *ticks, nanos period, nanos slack)
{
    /* Times with no error at all are not a real timer's, and show neither sign. */
    const nanos jitter = drift_over(ticks, period, 1);
    if (jitter && !slack && is_chosen_period(period))
        return true;
    if (!jitter || ticks->count < 2 * DRIFT_ROUNDS)
        return false;
    const nanos drift = drift_over(ticks, period, DRIFT_ROUNDS);
    if (slack)
        return drift < slack / 2;
    /* Ticks that have strayed far are a quarter of a period from the nearest, whatever they do. */
    return drift < period / 16 && drift < 2 * jitter;
}
