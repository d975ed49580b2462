/* The quick ways of adding up, against reading every slice. */
#include <unistd.h>

#include "explain/totals/level_times.h"
#include "explain/totals/turn_sums.h"
#include "explain/walk/handoffs.h"
#include "ingest/ingest.h"
#include "present/open.h"
#include "present/tables/flame_tree.h"
#include "simulation.h"
#include "unit.h"

#define STEPS 150000
#define STRETCHES 60
#define THREAD_LIMIT (SIMULATED_THREADS + 2)

static struct analysis analysis;

static int open_analysis(void **state)
{
    (void)state;
    char path[] = "/tmp/whywait-test-XXXXXX";
    FILE *file = fdopen(mkstemp(path), "w");
    assert_non_null(file);
    simulate(&(struct simulation){.seed = 5, .steps = STEPS}, file);
    assert_int_equal(fclose(file), 0);
    const struct program_choice choice = {.all = true};
    struct error error;
    struct store *store = ingest_import(path, path, &choice, &error)
                              ? ingest_open(path, &choice, &(struct error){0}, &error)
                              : NULL;
    unlink(path);
    return !store || !analysis_open(&analysis, store, &choice, &error);
}

static int close_analysis(void **state)
{
    (void)state;
    analysis_close(&analysis);
    store_close(analysis.store);
    return 0;
}

/* A stretch of any length from a few slices to nearly all, and what plain reading finds in it. */
struct stretch {
    nanos from, to;
    nanos by_state[SLICE_STATES];
    struct runner by_thread[THREAD_LIMIT];
    nanos others;
};

static struct stretch random_stretch(uint64_t *seed)
{
    const nanos window = analysis.totals.end - analysis.totals.start;
    const nanos from = analysis.totals.start + window / 1000 * roll(seed, 100);
    return (struct stretch){from, .to = from + ((analysis.totals.end - from) >> roll(seed, 12))};
}

static void add_runner(void *context, const struct runner *runner)
{
    struct stretch *stretch = context;
    if (runner->thread == OTHER_THREADS) {
        stretch->others += runner->time;
        return;
    }
    assert_in_range(runner->thread, 0, THREAD_LIMIT - 1);
    struct runner *sum = &stretch->by_thread[runner->thread];
    sum->turns += runner->turns;
    sum->time += runner->time;
    sum->longest = MAX(sum->longest, runner->longest);
}

static void add_slice(void *context, uint32_t owner, const struct slice *slice, nanos unused)
{
    (void)owner, (void)unused;
    struct stretch *stretch = context;
    const nanos time = nanos_overlap(slice->start, slice->end, stretch->from, stretch->to);
    stretch->by_state[slice->state] += time;
    if (time && slice->state != STATE_WAITING)
        add_runner(stretch, &(struct runner){slice->thread, 1, time, time});
}

TEST(running_sums_give_the_levels_that_slices_give)
{
    uint64_t seed = 1;
    for (int round = 0; round < STRETCHES; round++) {
        struct stretch plain = random_stretch(&seed);
        struct level_times times = {0};
        nanos quick[LEVEL_COUNT] = {0};
        size_t parts = 0;
        scan_track(&analysis, CONCURRENCY_TRACK, add_slice, &plain);
        for (; level_times_advance(&times, &analysis, 500); parts++)
            level_times_add(&times, plain.from, plain.to, quick);
        assert_true(parts > 1);
        assert_memory_equal(quick, plain.by_state, sizeof quick);
        level_times_free(&times);
    }
}

/* Returns the time that was put down to other threads. */
static nanos check_turns(size_t named)
{
    uint64_t seed = named;
    struct turn_sums sums = {&analysis, .named = named};
    nanos others = 0;
    for (int round = 0; round < STRETCHES; round++) {
        struct stretch plain = random_stretch(&seed);
        struct stretch quick = plain;
        nanos unnamed = 0;
        scan_track(&analysis, (struct track){TRACK_CPU, 0}, add_slice, &plain);
        turn_sums_visit(&sums, 0, quick.from, quick.to, add_runner, &quick);
        for (thread_id id = 0; id < THREAD_LIMIT; id++) {
            assert_true(quick.by_thread[id].time <= plain.by_thread[id].time);
            unnamed += plain.by_thread[id].time - quick.by_thread[id].time;
        }
        assert_int_equal(unnamed, quick.others);
        if (!quick.others)
            assert_memory_equal(quick.by_thread, plain.by_thread, sizeof quick.by_thread);
        others += quick.others;
    }
    assert_int_equal(sums.by_cpu.count, 1);
    turn_sums_free(&sums);
    return others;
}

TEST(sums_of_turns_are_exact_while_all_threads_are_named)
{
    assert_int_equal(check_turns(THREAD_LIMIT), 0);
}

TEST(sums_of_turns_lose_no_time_in_a_crowd)
{
    assert_true(check_turns(2) > 0);
}

TEST(an_estimated_flame_graph_is_near_the_exact_one)
{
    for (enum flame_kind kind = FLAME_WAITS; kind <= FLAME_PATH; kind++) {
        struct flame exact;
        struct flame estimate;
        flame_build(&analysis, kind, &exact);
        flame_estimate(&analysis, kind, &estimate);
        assert_true(estimate.is_estimate && !exact.is_estimate);
        for (uint32_t node = 0; node < estimate.nodes.count; node++) {
            const struct flame_node *like =
                &exact.nodes.items[flame_find_like(&exact, &estimate, node)];
            assert_int_equal(like->depth, estimate.nodes.items[node].depth);
            assert_true(llabs(like->weight - estimate.nodes.items[node].weight) <
                        exact.nodes.items->weight / 30);
        }
        flame_free(&exact);
        flame_free(&estimate);
    }
}

static nanos held_up_by(struct cursor *crossings, const struct slice *wait)
{
    for (const struct slice *crossing = cursor_seek(crossings, wait->start);
         crossing && crossing->start <= wait->end; crossing = cursor_next(crossings))
        if (crossing->thread == wait->thread && crossing->start > wait->start)
            return crossing->end - crossing->since;
    return 0;
}

TEST(each_handoff_holds_the_path_up_as_its_crossing_says)
{
    struct handoffs handoffs;
    struct cursor crossings = CURSOR(analysis.store, CROSSINGS_TRACK);
    handoffs_find(&analysis, 0, &handoffs);
    assert_true(handoffs.ranked.items->held_up > 0);
    VEC_EACH (handoff, &handoffs.ranked)
        assert_int_equal(handoff->held_up, held_up_by(&crossings, &handoff->wait));
    cursor_close(&crossings);
    VEC_FREE(&handoffs.ranked);
}

int run_shortcut_tests(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(running_sums_give_the_levels_that_slices_give),
        cmocka_unit_test(sums_of_turns_are_exact_while_all_threads_are_named),
        cmocka_unit_test(sums_of_turns_lose_no_time_in_a_crowd),
        cmocka_unit_test(each_handoff_holds_the_path_up_as_its_crossing_says),
        cmocka_unit_test(an_estimated_flame_graph_is_near_the_exact_one),
    };
    return cmocka_run_group_tests(tests, open_analysis, close_analysis);
}
