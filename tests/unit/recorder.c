/* What keeps the recorder's own work small. */
#include "record/allowance.h"
#include "symbols/spaces.h"
#include "unit.h"

TEST(an_allowance_gives_a_burst_and_then_its_share)
{
    const struct allowance_terms terms = {.share = 100, .burst = 5 * MILLISECOND};
    struct allowance allowance = {0};
    nanos worked = 0;
    for (nanos now = 60 * SECOND; now < 70 * SECOND; now += MILLISECOND) {
        if (now == 60 * SECOND + 10 * MILLISECOND)
            assert_in_range(worked, terms.burst, terms.burst + MILLISECOND);
        if (allowance_is_spent(allowance, now))
            continue;
        allowance_charge(&allowance, terms, now, MILLISECOND);
        worked += MILLISECOND;
    }
    assert_in_range(worked, 104 * MILLISECOND, 106 * MILLISECOND);
}

/* No kernel gives out pids as high as these. */
enum {
    PARENT = 5000001,
    CHILD
};

static void map_library(struct spaces *spaces, struct space space, const char *path)
{
    spaces_map(spaces, space,
               &(struct module_origin){.path = path, .start = 0x10000, .end = 0x20000}, 0);
}

static const char *library_at(struct spaces *spaces, int32_t pid, nanos time)
{
    const struct location location = spaces_locate_code(spaces, (struct space){pid, time}, 0x12345);
    return location.module ? spaces_module(spaces, location)->origin.path : "";
}

TEST(a_remembered_page_answers_only_for_its_process_and_its_time)
{
    struct spaces spaces = {0};
    map_library(&spaces, (struct space){PARENT, 10}, "/missing/first.so");
    assert_string_equal(library_at(&spaces, PARENT, 50), "/missing/first.so");
    assert_string_equal(library_at(&spaces, PARENT, 5), "");
    assert_string_equal(library_at(&spaces, CHILD, 50), "");
    spaces_fork(&spaces, (struct space){CHILD, 20}, PARENT);
    map_library(&spaces, (struct space){PARENT, 30}, "/missing/second.so");
    for (int again = 0; again < 2; again++) {
        assert_string_equal(library_at(&spaces, PARENT, 50), "/missing/second.so");
        assert_string_equal(library_at(&spaces, PARENT, 25), "/missing/first.so");
        assert_string_equal(library_at(&spaces, CHILD, 50), "/missing/first.so");
    }
    spaces_exec(&spaces, (struct space){CHILD, 40});
    assert_string_equal(library_at(&spaces, CHILD, 50), "");
    spaces_free(&spaces);
}

int run_recorder_tests(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_allowance_gives_a_burst_and_then_its_share),
        cmocka_unit_test(a_remembered_page_answers_only_for_its_process_and_its_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
