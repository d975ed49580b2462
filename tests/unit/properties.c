/* What must hold for any trace: seeded runs of a toy scheduler, whole and with lines missing. */

#include <unistd.h>

#include "explain/totals/totals.h"
#include "explain/why/why.h"
#include "ingest/ingest.h"
#include "present/open.h"
#include "simulation.h"
#include "unit.h"

#define SEEDS 24
#define COLUMNS 7

typedef void property(const struct analysis *analysis, const struct simulation *truth);

static void check_one(property *check, struct simulation *simulation, bool follow_holders)
{
    char path[] = "/tmp/whywait-test-XXXXXX";
    FILE *file = fdopen(mkstemp(path), "w");
    assert_non_null(file);
    simulate(simulation, file);
    assert_int_equal(fclose(file), 0);

    const struct program_choice choice = {.all = true, .follow_holders = follow_holders};
    struct error error;
    struct analysis analysis;
    struct store *store = ingest_import(path, path, &choice, &error)
                              ? ingest_open(path, &choice, &(struct error){0}, &error)
                              : NULL;
    unlink(path);
    assert_non_null(store);
    assert_true(analysis_open(&analysis, store, &choice, &error));
    check(&analysis, simulation);
    assert_true(store_check(store, &error));
    analysis_close(&analysis);
    store_close(store);
}

static void check_all(property *check)
{
    for (uint32_t seed = 1; seed <= SEEDS; seed++)
        check_one(check,
                  &(struct simulation){.seed = seed,
                                       .steps = 50 + seed * seed * (seed % 8 ? 20 : 200),
                                       .lines_dropped = seed % 3 ? 0 : seed * 5},
                  seed % 4 == 0);
}

/* Returns where the track starts. */
static nanos assert_gapless(const struct analysis *analysis, struct track track, nanos end)
{
    struct cursor cursor = CURSOR(analysis->store, track);
    for (const struct slice *slice = cursor_seek_or_last(&cursor, NANOS_MAX); slice;
         slice = cursor_previous(&cursor)) {
        assert_int_equal(slice->end, end);
        assert_true(slice->start < slice->end);
        end = slice->start;
    }
    cursor_close(&cursor);
    return end;
}

static void lives_are_tiled(const struct analysis *analysis, const struct simulation *truth)
{
    VEC_EACH (total, &analysis->totals.threads) {
        const struct thread *thread = &analysis->trace->threads.items[total->thread];
        assert_int_equal(assert_gapless(analysis, track_of_thread(total->thread), thread->end),
                         thread->start);
        if (!truth->lines_dropped) {
            assert_int_equal(total->states[STATE_RUNNING],
                             truth->running[thread->tid - SIMULATED_FIRST_TID]);
            assert_int_equal(total->states[STATE_UNKNOWN], 0);
        }
    }
}

static void levels_add_up(const struct analysis *analysis, const struct simulation *truth)
{
    (void)truth;
    const struct totals *totals = &analysis->totals;
    nanos window = totals->end - totals->start;
    nanos active = 0;
    for (enum level level = 0; level < LEVEL_COUNT; level++)
        window -= totals_level(totals, level, analysis->program.key.cpus);
    for (size_t count = 0; count < totals->at_count.count; count++)
        active += (nanos)count * totals->at_count.items[count];
    VEC_EACH (total, &totals->threads)
        for (enum state each = 0; state_is_active(each); each++)
            active -= total->states[each];
    assert_int_equal(window, 0);
    assert_int_equal(active, 0);
}

static void path_is_whole(const struct analysis *analysis, const struct simulation *truth)
{
    const nanos end = analysis->trace->threads.items[analysis->program.key.end_thread].end;
    const nanos start = assert_gapless(analysis, PATH_TRACK, end);
    assert_int_equal(totals_path(&analysis->totals), end - start);
    if (!truth->lines_dropped)
        assert_int_equal(start, analysis->program.start);
    EACH_OBJECT_TOTAL (object, &analysis->totals)
        assert_true(object->held_up <= end - analysis->program.start &&
                    (truth->lines_dropped || object->path <= object->held_up));
}

static void stalls_are_explained(const struct analysis *analysis, const struct simulation *truth)
{
    (void)truth;
    assert_true(analysis->stalls.ranked.count > 0);
    VEC_EACH (stall, &analysis->stalls.ranked) {
        struct why why;
        why_explain(analysis, stall, &why);
        nanos time = stall->start;
        VEC_EACH (step, &why.steps) {
            assert_int_equal(step->start, time);
            time = step->end;
        }
        assert_int_equal(time, stall->end);
        why_free(&why);
    }
}

static void assert_same_totals(const struct totals *a, const struct totals *b)
{
    assert_memory_equal(a->path, b->path, sizeof a->path);
    assert_int_equal(a->at_count.count, b->at_count.count);
    assert_memory_equal(a->at_count.items, b->at_count.items, a->at_count.count * sizeof(nanos));
    assert_int_equal(a->threads.count, b->threads.count);
    assert_memory_equal(a->threads.items, b->threads.items,
                        a->threads.count * sizeof *a->threads.items);
    assert_int_equal(a->objects.count, b->objects.count);
    assert_memory_equal(a->objects.ranked, b->objects.ranked,
                        a->objects.count * sizeof *a->objects.ranked);
}

static bool *random_set(uint64_t *seed, size_t count)
{
    bool *set = roll(seed, 2) ? mem_alloc(count, sizeof *set) : NULL;
    for (size_t id = 1; set && id < count; id++)
        set[id] = roll(seed, 2);
    return set;
}

/* Often the edge of a rollup, where mistakes would hide. */
static nanos random_time(uint64_t *seed, const struct analysis *analysis)
{
    const struct program *program = &analysis->program;
    const struct rollups *rollups = &analysis->rollups;
    return rollups->count && roll(seed, 2)
               ? rollups->items[roll(seed, (uint32_t)rollups->count)].start
               : program->start +
                     roll(seed, (uint32_t)((program->end - program->start) / MICROSECOND)) *
                         MICROSECOND;
}

static void rollups_agree(const struct analysis *analysis, const struct simulation *truth)
{
    uint64_t seed = truth->seed;
    struct analysis plain = *analysis;
    struct analysis digested = *analysis;
    digested.rollups = (struct rollups){0};
    rollups_make(analysis, 1, &digested.rollups);
    assert_true(digested.rollups.count > 3 || truth->steps < 9000);
    for (int round = 0; round < 30; round++) {
        struct totals slow;
        struct totals quick;
        plain.filter = digested.filter =
            (struct filter){round % 3 ? random_time(&seed, &digested) : 0,
                            round % 4 ? random_time(&seed, &digested) : NANOS_MAX,
                            random_set(&seed, analysis->trace->threads.count),
                            .objects = random_set(&seed, analysis->trace->objects.count)};
        totals_compute(&plain, &slow);
        totals_compute(&digested, &quick);
        assert_same_totals(&slow, &quick);
        totals_free(&slow);
        totals_free(&quick);
        filter_clear(&plain.filter);
    }
    VEC_FREE(&digested.rollups);
}

static void mixes_add_up(const struct analysis *analysis, const struct simulation *truth)
{
    (void)truth;
    const nanos step = (analysis->program.end - analysis->program.start) / COLUMNS + 1;
    VEC_EACH (total, &analysis->totals.threads) {
        struct state_times cells[COLUMNS] = {0};
        store_state_times(analysis->store, &(struct track){TRACK_THREAD, total->thread}, 1,
                          (struct columns){analysis->program.start, step, COLUMNS}, cells);
        for (enum state each = 0; each < STATE_COUNT; each++) {
            nanos error = total->states[each];
            for (size_t column = 0; column < COUNT_OF(cells); column++)
                error -= cells[column].states[each];
            assert_true(llabs(error) <= (nanos)COUNT_OF(cells));
        }
    }
}

/* Going backwards passes by the cache of blocks, so it can check the seeks that use it. */
static void seeks_agree(const struct analysis *analysis, const struct simulation *truth)
{
    uint64_t seed = truth->seed;
    VEC_EACH (id, &analysis->program.threads) {
        struct cursor cursor = CURSOR(analysis->store, track_of_thread(*id));
        VEC(struct slice) all = {0};
        for (const struct slice *slice = cursor_seek_or_last(&cursor, NANOS_MAX); slice;
             slice = cursor_previous(&cursor))
            VEC_PUSH(&all, *slice);
        for (size_t tries = 0; tries < MIN(all.count, 500); tries++) {
            const struct slice *wanted = &all.items[roll(&seed, (uint32_t)all.count)];
            const struct slice *found =
                cursor_seek(&cursor, tries % 2 ? wanted->start : wanted->end - 1);
            assert_true(found && found->start == wanted->start);
        }
        VEC_FREE(&all);
        cursor_close(&cursor);
    }
}

TEST(seeks_in_any_order_find_their_slice)
{
    check_all(seeks_agree);
}

TEST(rollups_give_the_totals_that_slices_give)
{
    check_all(rollups_agree);
}

TEST(a_drawn_row_holds_all_the_threads_time)
{
    check_all(mixes_add_up);
}

TEST(slices_tile_each_life)
{
    check_all(lives_are_tiled);
}

TEST(levels_sum_to_the_window)
{
    check_all(levels_add_up);
}

TEST(the_path_has_no_gap)
{
    check_all(path_is_whole);
}

TEST(steps_tile_each_stall)
{
    check_all(stalls_are_explained);
}

int run_property_tests(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(slices_tile_each_life),
        cmocka_unit_test(levels_sum_to_the_window),
        cmocka_unit_test(the_path_has_no_gap),
        cmocka_unit_test(steps_tile_each_stall),
        cmocka_unit_test(seeks_in_any_order_find_their_slice),
        cmocka_unit_test(rollups_give_the_totals_that_slices_give),
        cmocka_unit_test(a_drawn_row_holds_all_the_threads_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
