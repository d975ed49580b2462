/* What must hold for any trace: seeded runs of a toy scheduler, whole and with lines missing. */
#include <unistd.h>

#include "analysis/why.h"
#include "ingest/ingest.h"
#include "simulation.h"
#include "unit.h"

#define SEEDS 24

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
    struct store *store =
        ingest_import(path, path, &choice, &error) ? ingest_open(path, &choice, &error) : NULL;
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
                                       .steps = 50 + seed * seed * 20,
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
    VEC_EACH (object, &analysis->totals.objects)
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
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
