/* Makes a digest of each epoch, of each group of epochs, and of the whole. It goes backwards, since
 * an epoch needs the waits that the next leaves open. */
#include "analysis/addends.h"
#include "base/parallel.h"
#include "base/progress.h"

#define GROUP_EPOCHS 16
/* Each epoch reads one block of every thread twice, which must be a small part of it. */
#define SLICES_A_THREAD 2048

struct draft {
    struct addends addends;
    struct map by_key;
    bool overflowed; /* a digest would be no shorter than the slices */
};

struct maker {
    const struct analysis *analysis;
    struct digests *digests;
    struct moments edges;
    size_t first; /* epoch of the group in hand */
    int64_t saved;
    struct addends open;
    struct draft epochs[GROUP_EPOCHS];
};

static bool same_key(const struct addend *a, const struct addend *b)
{
    return a->kind == b->kind && a->state == b->state && a->thread == b->thread &&
           a->waker == b->waker && a->object == b->object;
}

static void add(void *receiver, const struct addend *addend)
{
    struct draft *draft = receiver;
    uint64_t key = (uint64_t)addend->thread << 32 | addend->object;
    const uint32_t scope = addend->waker << 8 | (uint32_t)addend->kind << 5 | addend->state;
    uint32_t number = 0;
    while ((number = map_get(&draft->by_key, scope, key)) &&
           !same_key(&draft->addends.items[number - 1], addend))
        key = map_scramble(key + 1);
    if (number) {
        struct addend *sum = &draft->addends.items[number - 1];
        sum->time += addend->time;
        sum->count += addend->count;
        sum->stack = addend->most > sum->most ? addend->stack : sum->stack;
        sum->most = GREATER(sum->most, addend->most);
    } else if (!(draft->overflowed |= draft->addends.count == DIGEST_ADDENDS_MAX)) {
        VEC_PUSH(&draft->addends, *addend);
        if (addend->kind != ADDEND_OPEN)
            map_put(&draft->by_key, scope, key, (uint32_t)draft->addends.count);
    }
}

static struct piece piece_of(struct maker *maker, size_t epoch)
{
    static const struct filter NONE = {.to = NANOS_MAX};
    const size_t at = maker->first + epoch;
    return (struct piece){maker->analysis,
                          &NONE,
                          maker->edges.items[at],
                          maker->edges.items[at + 1],
                          at == 0,
                          at + 2 == maker->edges.count,
                          add,
                          &maker->epochs[epoch]};
}

static void draft_epoch(void *context, size_t epoch, size_t worker)
{
    (void)worker;
    const struct piece piece = piece_of(context, epoch);
    addends_of_threads(&piece);
    addends_of_path(&piece);
}

/* Keeps the draft, adds it to the larger one, and empties it. */
static void settle(struct maker *maker, struct draft *draft, nanos from, nanos to,
                   struct draft *larger)
{
    if (!draft->overflowed) {
        store_add_addends(maker->analysis->store, &draft->addends);
        VEC_PUSH(maker->digests,
                 (struct digest){from, to, maker->saved, (int64_t)draft->addends.count});
        maker->saved += (int64_t)draft->addends.count;
    }
    VEC_EACH (addend, &draft->addends)
        if (larger && addend->kind != ADDEND_OPEN)
            add(larger, addend);
    if (larger)
        larger->overflowed |= draft->overflowed;
    VEC_FREE(&draft->addends);
    map_free(&draft->by_key);
    draft->overflowed = false;
}

/* False if an epoch had too much to digest. */
static bool make_group(struct maker *maker, size_t count, struct draft *whole)
{
    struct draft group = {0};
    bool whole_epochs = true;
    parallel_run("Adding up", count, draft_epoch, maker);
    for (size_t epoch = count; epoch-- > 0;) {
        struct draft *draft = &maker->epochs[epoch];
        const struct piece piece = piece_of(maker, epoch);
        addends_of_crossings(&piece, piece.last ? NANOS_MAX : piece.to, &maker->open);
        maker->open.count = 0;
        VEC_EACH (addend, &draft->addends)
            if (addend->kind == ADDEND_OPEN)
                VEC_PUSH(&maker->open, *addend);
        whole_epochs &= !draft->overflowed;
        draft->overflowed = !whole_epochs;
        settle(maker, draft, piece.from, piece.to, &group);
    }
    settle(maker, &group, maker->edges.items[maker->first],
           maker->edges.items[maker->first + count], whole);
    return whole_epochs;
}

/* Of two for one stretch, the epoch's comes last: only it has the open waits. */
static int by_start(const void *left, const void *right)
{
    const struct digest *a = left;
    const struct digest *b = right;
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

void digests_make(const struct analysis *analysis, uint64_t epoch_slices, struct digests *digests)
{
    struct maker maker = {analysis, digests, .first = 0};
    struct draft whole = {0};
    const uint64_t threads = analysis->program.threads.count;
    digests->count = 0;
    store_reset_digests(analysis->store);
    find_edges(&maker, epoch_slices ? epoch_slices : GREATER(threads, 64) * SLICES_A_THREAD);
    size_t end = maker.edges.count > 2 ? maker.edges.count - 1 : 0;
    for (bool going = true; end && going; end = maker.first) {
        maker.first = end - LESSER(end, GROUP_EPOCHS);
        going = make_group(&maker, end - maker.first, &whole) && progress_check(&(struct error){0});
    }
    whole.overflowed |= end > 0 || !digests->count;
    settle(&maker, &whole, analysis->program.start, analysis->program.end, NULL);
    VEC_SORT(digests, by_start);
    store_save_digests(analysis->store, digests);
    VEC_FREE(&maker.edges);
    VEC_FREE(&maker.open);
}
