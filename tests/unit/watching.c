#include "unit.h"
#include "watch/lifetimes.h"
#include "watch/long_sleeps.h"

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

/* The futex that BACKEND was found waiting for at that time; 0 if it was awake. */
static uint64_t awaited_at(const struct long_sleeps *sleeps, nanos time)
{
    struct events found = {0};
    long_sleeps_add_found(sleeps, time, &found);
    assert_in_range(found.count, 0, 1);
    const uint64_t futex = found.count ? found.items[0].call.first : 0;
    VEC_EACH (event, &found) {
        assert_int_equal(event->time, time);
        assert_int_equal(event->stack, futex); /* as add_sleep gave it */
    }
    VEC_FREE(&found);
    return futex;
}

static void add_sleep(struct events *round, nanos time, uint32_t futex)
{
    events_add(round, EVENT_CALL, time - 1, BACKEND)->call.first = futex;
    event_make_half_switch(events_add(round, EVENT_SWITCH, time, BACKEND), false, LEAVING_ASLEEP);
    events_add(round, EVENT_STACK, time + 1, BACKEND)->stack = futex;
}

static void add_wake(struct events *round, nanos time)
{
    events_add(round, EVENT_RETURN, time + 1, BACKEND);
    events_add(round, EVENT_WAKING, time, MASTER)->task.ref.tid = BACKEND;
}

TEST(a_window_knows_the_sleeps_that_began_before_it)
{
    struct long_sleeps sleeps = {0};
    struct events round = {0};
    add_sleep(&round, 50, 7);
    add_sleep(&round, 10, 6);
    add_wake(&round, 20);
    long_sleeps_note(&sleeps, &round);
    round.count = 0;
    add_sleep(&round, 350, 8);
    add_wake(&round, 300);
    long_sleeps_note(&sleeps, &round);
    assert_int_equal(awaited_at(&sleeps, 40), 0);
    assert_int_equal(awaited_at(&sleeps, 100), 7);
    assert_int_equal(awaited_at(&sleeps, 320), 0);
    assert_int_equal(awaited_at(&sleeps, 400), 8);
    long_sleeps_forget(&sleeps, 320);
    assert_int_equal(sleeps.ended.count, 0);
    long_sleeps_free(&sleeps);
    VEC_FREE(&round);
}

int run_watching_tests(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_window_knows_the_processes_that_have_ended_since_its_start),
        cmocka_unit_test(a_window_knows_the_sleeps_that_began_before_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
