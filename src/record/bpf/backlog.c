/* A record that is kept costs the recorder about 300 ns, and room in the recording. So slow
 * requests and samples each have an allowance of records. That of slow requests is large enough for
 * a stall of many seconds on a saturated server, but the slightly slow cannot use it up. */
#include "record/bpf/backlog.h"

#include <string.h>

#include "base/invariant.h"
#include "record/bpf/hooks.h"

#define SLOW_RECORDS_A_SECOND 25000
#define SAMPLED_RECORDS_A_SECOND 10000
#define SAMPLE_LENGTH (60 * MILLISECOND)
/* Detail begins this long before a slow request, since its cause may. */
#define LEAD (5 * MILLISECOND)
/* A stretch that would run out at once explains nothing, so one begins only with this part of its
 * urgency's allowance to spare. */
#define SPARE_PARTS 4
/* A server that has all but stopped is stalled, even if no request is seen to wait yet. */
#define STILL_PARTS 8
#define STILL_LEAD_BATCHES 2
#define USUAL_RATE_TIME (200 * MILLISECOND)
#define STILL_RATE_TIME (5 * SECOND)

static const double DEBT_MAX[URGENCY_COUNT] = {
    [URGENCY_LOW] = 200000, [URGENCY_MEDIUM] = 1000000, [URGENCY_HIGH] = 4000000};

struct batch *backlog_add(struct backlog *backlog, nanos since)
{
    INVARIANT(!backlog->batches.count || VEC_LAST(&backlog->batches)->until == since);
    struct batch batch = {.since = since, .until = since};
    if (backlog->spare.count)
        batch.entries = backlog->spare.items[--backlog->spare.count];
    VEC_PUSH(&backlog->batches, batch);
    return VEC_LAST(&backlog->batches);
}

void backlog_want(struct backlog *backlog, nanos from, nanos to, enum urgency urgency)
{
    VEC_EACH (batch, &backlog->batches) {
        const bool is_newest = batch == VEC_LAST(&backlog->batches);
        if (batch->since <= to && (is_newest || batch->until > from - LEAD))
            batch->urgency = MAX(batch->urgency, urgency);
    }
}

void backlog_add_late(struct backlog *backlog, struct entry entry)
{
    INVARIANT(backlog->batches.count);
    struct batch *batch = VEC_LAST(&backlog->batches);
    while (batch > backlog->batches.items && (nanos)entry.record.time < batch->since)
        batch--;
    entry.record.time = MAX(entry.record.time, (uint64_t)batch->since);
    VEC_PUSH(&batch->late, entry);
}

static int earlier_first(const void *left, const void *right)
{
    return COMPARE(((const struct entry *)left)->record.time,
                   ((const struct entry *)right)->record.time);
}

/* From the back, so that it needs no third array. Of equals, the late one comes last. */
static void merge_late(struct batch *batch)
{
    struct entries *entries = &batch->entries;
    size_t own = entries->count;
    size_t late = batch->late.count;
    VEC_SORT(&batch->late, earlier_first);
    entries->count += late;
    VEC_RESERVE(entries, entries->count);
    while (late) {
        const struct entry *last_late = &batch->late.items[late - 1];
        const bool is_own_later = own && earlier_first(&entries->items[own - 1], last_late) > 0;
        const size_t place = own + late - 1;
        entries->items[place] = is_own_later ? entries->items[--own] : batch->late.items[--late];
    }
}

static double seconds_of(const struct batch *batch)
{
    return (double)MAX(batch->until - batch->since, 1) / SECOND;
}

static bool is_still(const struct backlog *backlog, const struct batch *batch)
{
    const bool should_have_reads = backlog->usual_rate * seconds_of(batch) >= 4 * STILL_PARTS;
    return should_have_reads &&
           (double)batch->reads / seconds_of(batch) < backlog->usual_rate / STILL_PARTS;
}

/* The batches just before a still one hold what stopped the server, and the requests that came. */
static enum urgency urgency_of(const struct backlog *backlog, const struct batch *batch)
{
    for (size_t later = 0; later < MIN(backlog->batches.count, 1 + STILL_LEAD_BATCHES); later++)
        if (is_still(backlog, batch + later))
            return MAX(batch->urgency, URGENCY_MEDIUM);
    return batch->urgency;
}

/* It soon follows a rise, and a stall hardly moves it. */
static void learn_usual_rate(struct backlog *backlog, const struct batch *batch)
{
    const nanos memory = is_still(backlog, batch) ? STILL_RATE_TIME : USUAL_RATE_TIME;
    const double weight = MIN((double)(batch->until - batch->since) / (double)memory, 1);
    backlog->usual_rate += (batch->reads / seconds_of(batch) - backlog->usual_rate) * weight;
}

static bool affords_slow(const struct backlog *backlog, enum urgency urgency)
{
    const double most = DEBT_MAX[urgency];
    const bool begins = backlog->last_detail == DETAIL_NONE;
    return urgency != URGENCY_NONE && backlog->slow_debt < most - (begins ? most / SPARE_PARTS : 0);
}

/* The pauses between samples vary, so that they do not keep step with the program's timers. */
static bool is_sampled(struct backlog *backlog, const struct batch *batch)
{
    if (backlog->takes_samples && backlog->sample_debt <= 0 &&
        batch->since >= backlog->sampling_until) {
        backlog->sampling_until = batch->since + SAMPLE_LENGTH;
        const uint64_t chance = map_scramble(map_scramble(++backlog->samples));
        backlog->sample_debt = (double)(chance % (SAMPLED_RECORDS_A_SECOND / 2));
    }
    return batch->since < backlog->sampling_until;
}

static enum detail_level decide(struct backlog *backlog, const struct batch *batch)
{
    const double seconds = seconds_of(batch);
    const double records = (double)batch->entries.count;
    const enum urgency urgency = urgency_of(backlog, batch);
    backlog->slow_debt = MAX(backlog->slow_debt - seconds * SLOW_RECORDS_A_SECOND, 0);
    backlog->sample_debt = MAX(backlog->sample_debt - seconds * SAMPLED_RECORDS_A_SECOND, 0);
    learn_usual_rate(backlog, batch);
    if (batch->is_affordable)
        return DETAIL_WHOLE;
    if (is_sampled(backlog, batch)) {
        backlog->sample_debt += records;
        return DETAIL_WHOLE;
    }
    if (!affords_slow(backlog, urgency))
        return DETAIL_NONE;
    backlog->slow_debt += records;
    return DETAIL_SLOW;
}

struct batch *backlog_next_due(struct backlog *backlog, nanos now)
{
    if (!backlog->batches.count)
        return NULL;
    struct batch *batch = backlog->batches.items;
    const bool sees_sends = batch->hooks & (HOOK_SENDS | HOOK_CALLS);
    if (!(batch->is_affordable && sees_sends) && now - batch->until < BACKLOG_TIME)
        return NULL;
    batch->detail = backlog->last_detail = decide(backlog, batch);
    if (batch->detail != DETAIL_NONE)
        merge_late(batch);
    return batch;
}

void backlog_remove_oldest(struct backlog *backlog)
{
    struct batch *oldest = backlog->batches.items;
    oldest->entries.count = 0;
    if (backlog->spare.count < 2)
        VEC_PUSH(&backlog->spare, oldest->entries);
    else
        VEC_FREE(&oldest->entries);
    VEC_FREE(&oldest->late);
    memmove(oldest, oldest + 1, --backlog->batches.count * sizeof *oldest);
}

nanos backlog_held_from(const struct backlog *backlog)
{
    return backlog->batches.count ? backlog->batches.items->since : 0;
}

void backlog_free(struct backlog *backlog)
{
    while (backlog->batches.count)
        backlog_remove_oldest(backlog);
    VEC_EACH (entries, &backlog->spare)
        VEC_FREE(entries);
    VEC_FREE(&backlog->spare);
    VEC_FREE(&backlog->batches);
}
