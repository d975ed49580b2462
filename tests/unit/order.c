/* The two things that put streams in order within bounded memory. */
#include "analysis/totals/median.h"
#include "track/sorter.h"
#include "unit.h"

struct witness {
    struct event last;
    int32_t count;
};

static bool check_order(void *receiver, const struct event *events, size_t count)
{
    struct witness *witness = receiver;
    for (const struct event *event = events; event < events + count; event++) {
        assert_true(event->time > witness->last.time ||
                    (event->time == witness->last.time && event->tid > witness->last.tid));
        witness->last = *event;
        witness->count++;
    }
    return true;
}

TEST(events_order_by_time_then_by_position)
{
    struct trace trace;
    trace_init(&trace);
    struct witness witness = {0};
    struct sorter *sorter = sorter_new(&trace, (struct event_sink){check_order, &witness});
    const struct event_sink sink = sorter_sink(sorter);
    uint64_t seed = 1;
    const int32_t count = 8 * SORTER_WINDOW;
    for (int32_t tid = 1; tid <= count; tid++)
        sink.take(sink.receiver, &(struct event){.time = tid / 4 + roll(&seed, 500), .tid = tid},
                  1);
    sink.take(sink.receiver, &(struct event){.time = 0, .tid = count + 1}, 1);
    assert_true(sorter_finish(sorter));
    assert_int_equal(witness.count, count + 1);
    assert_int_equal(trace.counters[COUNTER_LATE_EVENTS], 1);
    sorter_free(sorter);
    trace_free(&trace);
}

TEST(a_median_is_exact_when_short_and_close_when_long)
{
    struct median few = {0};
    struct median many = {0};
    median_add(&few, 1000);
    median_add(&few, 1);
    median_add(&few, 7);
    assert_int_equal(median_finish(&few), 7);
    for (nanos value = 0; value < 1000000; value++)
        median_add(&many, value);
    assert_in_range(median_finish(&many), 495000, 505000);
}

int run_order_tests(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(events_order_by_time_then_by_position),
        cmocka_unit_test(a_median_is_exact_when_short_and_close_when_long),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
