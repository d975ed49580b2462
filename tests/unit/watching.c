#include "unit.h"
#include "watch/lifetimes.h"

/* No kernel gives out pids as high as these. */
enum {
    MASTER = 5000001,
    BACKEND,
    HELPER
};

static void note_fork(struct lifetimes *lifetimes, nanos time, int32_t parent, int32_t child,
                      enum fork_kind kind)
{
    lifetimes_note(lifetimes, &(struct event){time, parent, .kind = EVENT_FORK,
                                              .task = {.ref.tid = child, .fork = kind}});
}

static size_t count_missing(const struct lifetimes *lifetimes, nanos time, struct events *events)
{
    events->count = 0;
    events_add(events, EVENT_THREAD, time, MASTER)->pid = MASTER;
    lifetimes_add_missing(lifetimes, time, events);
    return events->count - 1;
}

TEST(a_window_knows_the_processes_that_have_ended_since_its_start)
{
    struct lifetimes lifetimes = {0};
    struct events events = {0};
    lifetimes_note(&lifetimes, &(struct event){SECOND, MASTER, MASTER, .kind = EVENT_THREAD});
    note_fork(&lifetimes, 2 * SECOND, MASTER, BACKEND, FORK_PROCESS);
    note_fork(&lifetimes, 3 * SECOND, BACKEND, HELPER, FORK_THREAD);
    lifetimes_note(&lifetimes, &(struct event){5 * SECOND, HELPER, .kind = EVENT_EXIT});
    lifetimes_note(&lifetimes, &(struct event){7 * SECOND, BACKEND, .kind = EVENT_EXIT});

    assert_int_equal(count_missing(&lifetimes, SECOND, &events), 0);
    assert_int_equal(count_missing(&lifetimes, 4 * SECOND, &events), 2);
    assert_int_equal(events.items[1].task.creator, MASTER);
    assert_int_equal(events.items[2].tid, HELPER);
    assert_int_equal(events.items[2].pid, BACKEND);
    assert_int_equal(count_missing(&lifetimes, 6 * SECOND, &events), 1);
    assert_int_equal(count_missing(&lifetimes, 8 * SECOND, &events), 0);
    lifetimes_forget(&lifetimes, 6 * SECOND);
    assert_int_equal(count_missing(&lifetimes, 4 * SECOND, &events), 1);
    lifetimes_free(&lifetimes);
    VEC_FREE(&events);
}

int run_watching_tests(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_window_knows_the_processes_that_have_ended_since_its_start),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
