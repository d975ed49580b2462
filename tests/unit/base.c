#include <locale.h>
#include <stdatomic.h>
#include <unistd.h>

#include "base/map.h"
#include "base/nanos.h"
#include "base/parallel.h"
#include "base/text.h"
#include "model/names.h"
#include "unit.h"

TEST(spans_keep_four_digits)
{
    assert_string_equal(nanos_span(0).text, "0");
    assert_string_equal(nanos_span(999970).text, "1.000 ms");
    assert_string_equal(nanos_span(999940).text, "999.9 us");
    assert_string_equal(nanos_span(202812345).text, "202.8 ms");
    assert_string_equal(nanos_span(1300 * MILLISECOND).text, "1.300 s");
    assert_string_equal(nanos_moment(100 * SECOND + 9 * MILLISECOND, MICROSECOND).text,
                        "100.009000");
}

TEST(times_parse_exactly_or_not_at_all)
{
    nanos value = 0;
    assert_true(nanos_parse("1610.288597123", &value));
    assert_int_equal(value, 1610288597123);
    assert_true(nanos_parse("1.5ms", &value));
    assert_int_equal(value, 1500000);
    static const char *const BAD[] = {"", "ms", "-1", "1x", "1e99", "99999999999999999999"};
    for (size_t i = 0; i < COUNT_OF(BAD); i++)
        assert_false(nanos_parse(BAD[i], &value));
}

static void assert_fits(const char *raw, int cells, const char *shown)
{
    struct buffer out = {0};
    assert_true(text_fit(&out, raw, cells) <= cells);
    assert_string_equal(buffer_text(&out), shown);
    VEC_FREE(&out);
}

TEST(controls_and_broken_bytes_become_visible)
{
    assert_fits("a\x1b[2J", 40, "a\\x1b[2J");
    assert_fits("cut\xe6\x97", 40, "cut\\xe6\\x97");
    assert_true(text_width("\xe2\x80\xae") > 1); // NOLINT(misc-misleading-bidirectional)
}

TEST(text_is_cut_by_cells)
{
    assert_non_null(setlocale(LC_CTYPE, "C.UTF-8"));
    assert_int_equal(text_width("日本語"), 6);
    assert_fits("日本語", 4, "日…");
    assert_int_equal(text_wrap("one two three", 8), 7);
}

TEST(a_map_keeps_scopes_apart_as_it_grows)
{
    struct map map = {0};
    for (uint32_t i = 1; i <= 10000; i++)
        map_put(&map, i % 2, (uint64_t)(i / 2) << 32, i);
    for (uint32_t i = 1; i <= 10000; i++)
        assert_int_equal(map_get(&map, i % 2, (uint64_t)(i / 2) << 32), i);
    assert_int_equal(map_get(&map, 2, 0), 0);
    map_free(&map);
}

TEST(equal_names_share_an_id)
{
    struct names names = {0};
    const name_id worker = names_intern(&names, "worker");
    assert_int_equal(names_add(&names, "worker-1", 6), worker);
    assert_int_not_equal(names_intern(&names, "work"), worker);
    assert_int_equal(names_intern(&names, ""), 0);
    assert_string_equal(names_text(&names, worker), "worker");
    names_free(&names);
}

#define QUICK_ITEMS 40

static void count_item(void *runs, size_t item, size_t worker)
{
    ((size_t *)runs)[MIN(item, QUICK_ITEMS)] += 1 + (worker >= PARALLEL_MAX);
}

/* Helpers here finish before the others have been started. */
TEST(each_quick_item_is_run_once)
{
    setenv("WHYWAIT_THREADS", "8", true);
    for (int round = 0; round < 200; round++) {
        size_t runs[QUICK_ITEMS + 1] = {0};
        parallel_run("Counting", QUICK_ITEMS, count_item, runs);
        for (size_t item = 0; item <= QUICK_ITEMS; item++)
            assert_int_equal(runs[item], item < QUICK_ITEMS);
    }
    unsetenv("WHYWAIT_THREADS");
}

struct nested_runs {
    atomic_bool inner_began, was_helped;
};

static void note_helper(void *context, size_t item, size_t worker)
{
    struct nested_runs *runs = context;
    (void)item;
    runs->inner_began = true;
    if (worker)
        runs->was_helped = true;
    if (!runs->was_helped)
        usleep(1000);
}

/* One item keeps its CPU until the other's inner run has begun, so that begins with no helper. */
static void run_outer_item(void *context, size_t item, size_t worker)
{
    struct nested_runs *runs = context;
    (void)worker;
    if (item)
        parallel_run("Inner", 10000, note_helper, runs);
    while (!runs->inner_began)
        usleep(1000);
}

TEST(a_run_takes_a_cpu_that_is_freed_after_it_began)
{
    struct nested_runs runs = {0};
    setenv("WHYWAIT_THREADS", "2", true);
    parallel_run("Outer", 2, run_outer_item, &runs);
    unsetenv("WHYWAIT_THREADS");
    assert_true(runs.was_helped);
}

int run_base_tests(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spans_keep_four_digits),
        cmocka_unit_test(times_parse_exactly_or_not_at_all),
        cmocka_unit_test(controls_and_broken_bytes_become_visible),
        cmocka_unit_test(text_is_cut_by_cells),
        cmocka_unit_test(a_map_keeps_scopes_apart_as_it_grows),
        cmocka_unit_test(equal_names_share_an_id),
        cmocka_unit_test(each_quick_item_is_run_once),
        cmocka_unit_test(a_run_takes_a_cpu_that_is_freed_after_it_began),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
