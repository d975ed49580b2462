/* A CPU's turns are summed up in a binary tree, which is built when a long stretch is first asked
 * about. Each node keeps its heaviest runners, and the rest as one. With leaves of 4 turns:
 *
 *     height 1    [A 5, B 2, others 1]          [...]
 *     height 0    [A 3, B 1]  [A 2, B 1, C 1]   [...]  [...]
 *     turns        A B A A     C A B A          ...
 *
 * A stretch is made of single turns at its two ends, and of the highest nodes that fit between. */
#include "explain/totals/turn_sums.h"

#include "base/invariant.h"
#include "explain/totals/tally.h"

/* A leaf has this many turns for each thread that it may name, so the tree is small beside them. */
#define TURNS_A_NAME 4
#define HEIGHTS 32

struct runners {
    struct runner *items;
    size_t count, capacity;
};

struct node {
    nanos start, end;
    size_t first, count; /* among the tree's runners */
};

struct turn_tree {
    size_t named;
    VEC(struct node) nodes[HEIGHTS];
    struct runners runners;
    /* Of the node that is being made. */
    struct runners open;
    struct map by_thread;
    nanos start;
    size_t turns;
};

static void add_runner(struct runner *sum, const struct runner *part)
{
    sum->turns += part->turns;
    sum->time += part->time;
    sum->longest = MAX(sum->longest, part->longest);
}

static void add_to_open(struct turn_tree *tree, const struct runner *runner)
{
    const uint32_t number = map_get(&tree->by_thread, 0, runner->thread);
    if (number) {
        add_runner(&tree->open.items[number - 1], runner);
        return;
    }
    VEC_PUSH(&tree->open, *runner);
    map_put(&tree->by_thread, 0, runner->thread, (uint32_t)tree->open.count);
}

static int heaviest_first(const void *left, const void *right)
{
    const struct runner *a = left;
    const struct runner *b = right;
    return a->time != b->time ? COMPARE(b->time, a->time) : COMPARE(a->thread, b->thread);
}

static void close_node(struct turn_tree *tree, size_t height, nanos start, nanos end)
{
    INVARIANT(height < HEIGHTS && start <= end);
    const size_t first = tree->runners.count;
    struct runner others = {.thread = OTHER_THREADS};
    VEC_SORT(&tree->open, heaviest_first);
    VEC_EACH (runner, &tree->open) {
        if (runner->thread != OTHER_THREADS && tree->runners.count - first < tree->named)
            VEC_PUSH(&tree->runners, *runner);
        else
            add_runner(&others, runner);
    }
    if (others.turns)
        VEC_PUSH(&tree->runners, others);
    VEC_PUSH(&tree->nodes[height], (struct node){start, end, first, tree->runners.count - first});
    tree->open.count = 0;
    map_free(&tree->by_thread);
}

/* Each second node of a height completes one of the next. */
static void close_parents(struct turn_tree *tree)
{
    for (size_t height = 0; height + 1 < HEIGHTS && tree->nodes[height].count % 2 == 0; height++) {
        const struct node *pair = VEC_LAST(&tree->nodes[height]) - 1;
        for (const struct node *node = pair; node < pair + 2; node++)
            for (size_t i = 0; i < node->count; i++)
                add_to_open(tree, &tree->runners.items[node->first + i]);
        close_node(tree, height + 1, pair[0].start, pair[1].end);
    }
}

static void add_turn(void *context, uint32_t cpu, const struct slice *turn, nanos time)
{
    (void)cpu;
    struct turn_tree *tree = context;
    if (tree->turns++ == 0)
        tree->start = turn->start;
    if (turn->state != STATE_WAITING)
        add_to_open(tree, &(struct runner){turn->thread, 1, time, time});
    if (tree->turns < tree->named * TURNS_A_NAME)
        return;
    tree->turns = 0;
    close_node(tree, 0, tree->start, turn->end);
    close_parents(tree);
}

static const struct turn_tree *tree_of(struct turn_sums *sums, uint32_t cpu)
{
    while (sums->by_cpu.count <= cpu)
        VEC_PUSH(&sums->by_cpu, NULL);
    struct turn_tree *tree = sums->by_cpu.items[cpu];
    if (tree)
        return tree;
    tree = sums->by_cpu.items[cpu] = mem_alloc(1, sizeof *tree);
    tree->named = sums->named;
    scan_track(sums->analysis, (struct track){TRACK_CPU, cpu}, add_turn, tree);
    VEC_FREE(&tree->open);
    map_free(&tree->by_thread);
    return tree;
}

/* The highest node that begins at `from` and ends by `to`; or NULL. */
static const struct node *node_from(const struct turn_tree *tree, nanos from, nanos to)
{
    size_t place = VEC_COUNT_UP_TO(&tree->nodes[0], start, from - 1);
    const struct node *found = NULL;
    for (size_t height = 0; height < HEIGHTS && place < tree->nodes[height].count; height++) {
        const struct node *node = &tree->nodes[height].items[place];
        if (node->start != from || node->end > to)
            break;
        found = node;
        place /= 2;
    }
    return found;
}

void turn_sums_visit(struct turn_sums *sums, uint32_t cpu, nanos from, nanos to,
                     runner_visitor *visit, void *context)
{
    struct slice turn;
    for (size_t turns = 0; from < to; turns++) {
        const struct turn_tree *tree =
            turns >= sums->named * TURNS_A_NAME ? tree_of(sums, cpu) : NULL;
        const struct node *node = tree ? node_from(tree, from, to) : NULL;
        if (node) {
            for (size_t i = 0; i < node->count; i++)
                visit(context, &tree->runners.items[node->first + i]);
            from = node->end;
            continue;
        }
        if (!store_slice_at(sums->analysis->store, (struct track){TRACK_CPU, cpu}, from, &turn))
            return;
        const nanos time = MIN(turn.end, to) - from;
        if (turn.state != STATE_WAITING)
            visit(context, &(struct runner){turn.thread, 1, time, time});
        from = turn.end;
    }
}

void turn_sums_free(struct turn_sums *sums)
{
    VEC_EACH (tree, &sums->by_cpu) {
        for (size_t height = 0; *tree && height < HEIGHTS; height++)
            VEC_FREE(&(*tree)->nodes[height]);
        if (*tree)
            VEC_FREE(&(*tree)->runners);
        free(*tree);
    }
    VEC_FREE(&sums->by_cpu);
}
