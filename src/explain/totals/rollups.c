/* Makes the rollups, with which a range or a filter is added up without reading every slice.
 *
 * The program's time is cut into epochs of about equal numbers of slices. Each epoch gets a rollup:
 * its partial totals, one for each kind, thread, object and state. So does each group of 16 epochs,
 * and so does the whole. Say that thread A waits for lock L from 8 to 13, and epochs are 10 long:
 *
 *     epoch 0 to 10     A waited for L: time 2, count 1
 *     epoch 10 to 20    A waited for L: time 3, count 0
 *     the whole         A waited for L: time 5, count 1
 *
 * A wait is counted where it begins, so rollups simply add up. For the range from 5 to 25, totals.c
 * takes the second rollup as it is, and reads slices only from 5 to 10 and from 20 to 25.
 *
 * If the critical path crosses that wait, the crossing is on its track at 13, where the first epoch
 * would not find it. So the second epoch also keeps it as an open wait, and epochs are finished
 * from the last to the first, each with the open waits of the one after it. */
#include "base/invariant.h"
#include "base/parallel.h"
#include "base/progress.h"
#include "explain/totals/partial_totals.h"
#include "explain/totals/totals.h"

#define GROUP_EPOCHS 16
/* Each epoch reads one block of every thread twice, which must be a small part of it. */
#define SLICES_A_THREAD 2048

struct open_rollup {
    struct partial_totals partial_totals;
    struct map by_key;
    bool overflowed; /* a rollup would be no shorter than the slices */
};

struct maker {
    const struct analysis *analysis;
    struct rollups *rollups;
    struct moments edges;
    size_t first;               /* the first epoch of the group in hand */
    int64_t saved;              /* partial totals */
    struct partial_totals open; /* the open waits of the epoch that was last finished */
    struct open_rollup epochs[GROUP_EPOCHS];
};

static bool same_key(const struct partial_total *a, const struct partial_total *b)
{
    const bool same_kind = a->kind == b->kind && a->state == b->state;
    const bool same_threads = a->thread == b->thread && a->waker == b->waker;
    return same_kind && same_threads && a->object == b->object;
}

static void add(void *receiver, const struct partial_total *part)
{
    struct open_rollup *rollup = receiver;
    uint64_t key = (uint64_t)part->thread << 32 | part->object;
    const uint32_t scope = part->waker << 8 | (uint32_t)part->kind << 5 | part->state;
    uint32_t number = 0;
    while ((number = map_get(&rollup->by_key, scope, key)) &&
           !same_key(&rollup->partial_totals.items[number - 1], part))
        key = map_scramble(key + 1);
    if (number) {
        struct partial_total *sum = &rollup->partial_totals.items[number - 1];
        sum->time += part->time;
        sum->count += part->count;
        sum->stack = part->longest > sum->longest ? part->stack : sum->stack;
        sum->longest = MAX(sum->longest, part->longest);
    } else if (rollup->overflowed || rollup->partial_totals.count == ROLLUP_PARTIAL_TOTALS_MAX) {
        rollup->overflowed = true;
    } else {
        VEC_PUSH(&rollup->partial_totals, *part);
        if (part->kind != PARTIAL_TOTAL_OPEN)
            map_put(&rollup->by_key, scope, key, (uint32_t)rollup->partial_totals.count);
    }
}

static struct time_range range_of(struct maker *maker, size_t epoch)
{
    static const struct filter NONE = {.to = NANOS_MAX};
    const size_t at = maker->first + epoch;
    INVARIANT(epoch < GROUP_EPOCHS && at + 1 < maker->edges.count);
    return (struct time_range){maker->analysis,
                               &NONE,
                               maker->edges.items[at],
                               maker->edges.items[at + 1],
                               at == 0,
                               at + 2 == maker->edges.count,
                               add,
                               &maker->epochs[epoch]};
}

static void sum_epoch(void *context, size_t epoch, size_t worker)
{
    (void)worker;
    const struct time_range range = range_of(context, epoch);
    partial_totals_of_threads(&range);
    partial_totals_of_path(&range);
}

/* Saves the rollup, adds it to the larger one that contains it, and empties it. */
static void save_rollup(struct maker *maker, struct open_rollup *rollup, nanos from, nanos to,
                        struct open_rollup *larger)
{
    if (!rollup->overflowed) {
        store_add_partial_totals(maker->analysis->store, &rollup->partial_totals);
        VEC_PUSH(maker->rollups,
                 (struct rollup){from, to, maker->saved, (int64_t)rollup->partial_totals.count});
        maker->saved += (int64_t)rollup->partial_totals.count;
    }
    VEC_EACH (part, &rollup->partial_totals)
        if (larger && part->kind != PARTIAL_TOTAL_OPEN)
            add(larger, part);
    if (larger)
        larger->overflowed |= rollup->overflowed;
    VEC_FREE(&rollup->partial_totals);
    map_free(&rollup->by_key);
    rollup->overflowed = false;
}

/* False if an epoch had more partial totals than a rollup may hold. */
static bool make_group(struct maker *maker, size_t count, struct open_rollup *whole)
{
    struct open_rollup group = {0};
    bool all_fit = true;
    parallel_run("Adding up", count, sum_epoch, maker);
    for (size_t epoch = count; epoch-- > 0;) {
        struct open_rollup *rollup = &maker->epochs[epoch];
        const struct time_range range = range_of(maker, epoch);
        partial_totals_of_crossings(&range, range.last ? NANOS_MAX : range.to, &maker->open);
        maker->open.count = 0;
        VEC_EACH (part, &rollup->partial_totals)
            if (part->kind == PARTIAL_TOTAL_OPEN)
                VEC_PUSH(&maker->open, *part);
        all_fit &= !rollup->overflowed;
        rollup->overflowed = !all_fit;
        save_rollup(maker, rollup, range.from, range.to, &group);
    }
    save_rollup(maker, &group, maker->edges.items[maker->first],
                maker->edges.items[maker->first + count], whole);
    return all_fit;
}

/* Of two for one stretch, the epoch's comes last: only it has the open waits. */
static int by_start(const void *left, const void *right)
{
    const struct rollup *a = left;
    const struct rollup *b = right;
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(b->first, a->first);
}

static void find_edges(struct maker *maker, uint64_t epoch_slices)
{
    const struct program *program = &maker->analysis->program;
    struct moments ends = {0};
    store_find_epochs(maker->analysis->store, epoch_slices, &ends);
    VEC_PUSH(&maker->edges, program->start);
    VEC_EACH (end, &ends)
        if (*end > *VEC_LAST(&maker->edges) && *end < program->end)
            VEC_PUSH(&maker->edges, *end);
    VEC_PUSH(&maker->edges, program->end);
    VEC_FREE(&ends);
}

void rollups_make(const struct analysis *analysis, uint64_t epoch_slices, struct rollups *rollups)
{
    struct maker maker = {analysis, rollups, .first = 0};
    struct open_rollup whole = {0};
    const uint64_t threads = analysis->program.threads.count;
    rollups->count = 0;
    store_reset_rollups(analysis->store);
    find_edges(&maker, epoch_slices ? epoch_slices : MAX(threads, 64) * SLICES_A_THREAD);
    size_t end = maker.edges.count > 2 ? maker.edges.count - 1 : 0;
    for (bool going = true; end && going; end = maker.first) {
        maker.first = end - MIN(end, GROUP_EPOCHS);
        const bool all_fit = make_group(&maker, end - maker.first, &whole);
        going = all_fit && progress_check(&(struct error){0});
    }
    whole.overflowed |= end > 0 || !rollups->count;
    save_rollup(&maker, &whole, analysis->program.start, analysis->program.end, NULL);
    VEC_SORT(rollups, by_start);
    store_save_rollups(analysis->store, rollups);
    VEC_FREE(&maker.edges);
    VEC_FREE(&maker.open);
}
