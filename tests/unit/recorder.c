/* What keeps the recorder's own work small. */
#include <sched.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "record/allowance.h"
#include "record/watchdog.h"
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

static bool is_raised(void)
{
    return (sched_getscheduler(0) & SCHED_RESET_ON_FORK) != 0;
}

static bool is_child_raised(void)
{
    const pid_t child = fork();
    if (child == 0)
        _exit(sched_getscheduler(0) == SCHED_FIFO || getpriority(PRIO_PROCESS, 0) < 0);
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    return status != 0;
}

/* A pipe stands for the buffer. */
TEST(a_late_recorder_goes_first_only_while_a_buffer_is_filling)
{
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    const int usual_policy = sched_getscheduler(0);
    struct watchdog *watchdog = watchdog_start(&(struct ids){ends, 1, 1});
    if (watchdog) {
        usleep(50000);
        assert_false(is_raised());
        assert_int_equal(write(ends[1], "", 1), 1);
        for (int tries = 0; tries < 10000 && !is_raised(); tries++)
            usleep(1000);
        assert_true(is_raised());
        assert_false(is_child_raised());
        watchdog_expect_round(watchdog, nanos_now() + 60 * SECOND);
        watchdog_stop(watchdog);
        assert_int_equal(sched_getscheduler(0), usual_policy);
    }
    close(ends[0]);
    close(ends[1]);
    if (!watchdog)
        skip(); /* It needs root. */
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
        cmocka_unit_test(a_late_recorder_goes_first_only_while_a_buffer_is_filling),
        cmocka_unit_test(a_remembered_page_answers_only_for_its_process_and_its_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
