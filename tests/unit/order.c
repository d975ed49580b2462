/* The things that order and join streams within bounded memory. */
#include "base/tournament.h"
#include "explain/totals/distribution.h"
#include "track/order/sorter.h"
#include "track/order/switch_stacks.h"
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

static bool collect(void *receiver, const struct event *events, size_t count)
{
    struct events *all = receiver;
    for (size_t i = 0; i < count; i++)
        VEC_PUSH(all, events[i]);
    return true;
}

static int by_time_then_tid(const void *left, const void *right)
{
    const struct event *a = left;
    const struct event *b = right;
    return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->tid, b->tid);
}

/* Long stretches in order make the sorter keep a circle, which each late event must end. */
TEST(rare_late_events_find_their_places_wherever_the_batches_end)
{
    struct events given = {0};
    struct events wanted = {0};
    uint64_t seed = 2;
    for (int32_t tid = 1; tid <= 24 * SORTER_WINDOW; tid++) {
        const bool is_late = tid % (7 * SORTER_WINDOW + 1234) == 0;
        events_add(&given, EVENT_CALL, tid - (is_late ? SORTER_WINDOW : 0), tid);
        VEC_PUSH(&wanted, *VEC_LAST(&given));
    }
    VEC_SORT(&wanted, by_time_then_tid);
    for (uint32_t most = 1; most <= 4 * SORTER_WINDOW; most *= 16) {
        struct trace trace = {0};
        struct events seen = {0};
        struct sorter *sorter = sorter_new(&trace, (struct event_sink){collect, &seen});
        const struct event_sink sink = sorter_sink(sorter);
        for (size_t at = 0, batch = 0; at < given.count; at += batch) {
            batch = 1 + (size_t)roll(&seed, most);
            batch = MIN(batch, given.count - at);
            assert_true(sink.take(sink.receiver, given.items + at, batch));
        }
        assert_true(sorter_finish(sorter));
        assert_int_equal(trace.counters[COUNTER_LATE_EVENTS], 0);
        assert_int_equal(seen.count, wanted.count);
        for (size_t i = 0; i < seen.count; i++)
            assert_int_equal(seen.items[i].tid, wanted.items[i].tid);
        sorter_free(sorter);
        VEC_FREE(&seen);
    }
    VEC_FREE(&given);
    VEC_FREE(&wanted);
}

TEST(a_tournament_of_any_size_is_won_by_the_earliest)
{
    uint64_t seed = 3;
    nanos times[20];
    for (size_t count = 1; count <= COUNT_OF(times); count++) {
        for (size_t i = 0; i < count; i++)
            times[i] = roll(&seed, 50);
        struct tournament tournament = tournament_new(times, count);
        for (int round = 0; round < 500; round++) {
            const struct due winner = *tournament.nodes;
            assert_int_equal(winner.time, times[winner.number]);
            for (size_t i = 0; i < count; i++)
                assert_true(winner.time <= times[i]);
            times[winner.number] += roll(&seed, 50);
            tournament_delay_winner(&tournament, times[winner.number]);
        }
        free(tournament.nodes);
    }
}

TEST(a_switch_gets_its_stack_wherever_the_batches_end)
{
    const struct event events[] = {
        {.time = 10, .kind = EVENT_SWITCH, .cpu = 0, .sched_switch.prev.tid = 1},
        {.time = 11, .kind = EVENT_SWITCH, .cpu = 1, .sched_switch.prev.tid = 2},
        {.time = 12, .kind = EVENT_STACK, .cpu = 0, .tid = 1, .stack = 7},
        {.time = 13, .kind = EVENT_STACK, .cpu = 1, .tid = 2, .stack = 8},
        {.time = 14, .kind = EVENT_SWITCH, .cpu = 0, .sched_switch.prev.tid = 3},
        {.time = SECOND, .kind = EVENT_STACK, .cpu = 0, .tid = 3, .stack = 9},
        {.time = SECOND, .kind = EVENT_SWITCH, .cpu = 1, .sched_switch.prev.tid = 4},
    };
    const struct trace trace = {.counters[COUNTER_CAPABILITIES] = CAPABILITY_SWITCH_STACKS};
    for (size_t batch = 1; batch <= COUNT_OF(events); batch++) {
        struct events seen = {0};
        struct switch_stacks stage = {.trace = &trace, .next = {collect, &seen}};
        const struct event_sink sink = switch_stacks_sink(&stage);
        for (size_t at = 0; at < COUNT_OF(events); at += batch)
            sink.take(sink.receiver, events + at, MIN(batch, COUNT_OF(events) - at));
        assert_true(switch_stacks_finish(&stage));
        assert_int_equal(seen.count, COUNT_OF(events));
        const stack_id wanted[] = {7, 8, 7, 8, 0, 9, 0};
        for (size_t i = 0; i < seen.count; i++)
            assert_int_equal(seen.items[i].stack, wanted[i]);
        switch_stacks_free(&stage);
        VEC_FREE(&seen);
    }
}

TEST(percentiles_are_exact_when_few)
{
    struct distribution few = {0};
    distribution_add(&few, 1000);
    distribution_add(&few, 1);
    distribution_add(&few, 7);
    distribution_finish(&few);
    assert_int_equal(few.median, 7);
    assert_int_equal(few.p99, 1000);
}

/* Every `period`th value is slow, which a sample of evenly spaced values would miss or exaggerate.
 */
TEST(percentiles_are_within_a_hundredth_in_any_order)
{
    static nanos values[60000];
    for (uint64_t period = 1; period <= 90; period += 29) {
        uint64_t seed = period;
        struct distribution all = {0};
        for (size_t i = 0; i < COUNT_OF(values); i++) {
            values[i] = i % period ? 100 * MICROSECOND + roll(&seed, 50000)
                                   : (nanos)roll(&seed, 1000) << roll(&seed, 40);
            distribution_add(&all, values[i]);
        }
        distribution_finish(&all);
        qsort(values, COUNT_OF(values), sizeof *values, nanos_ascending);
        const nanos found[] = {all.median, all.p90, all.p99};
        const nanos truth[] = {(values[29999] + values[30000]) / 2, values[53999], values[59399]};
        for (size_t i = 0; i < COUNT_OF(found); i++)
            assert_true(llabs(found[i] - truth[i]) <= truth[i] / 100);
    }
}

int run_order_tests(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(events_order_by_time_then_by_position),
        cmocka_unit_test(rare_late_events_find_their_places_wherever_the_batches_end),
        cmocka_unit_test(a_tournament_of_any_size_is_won_by_the_earliest),
        cmocka_unit_test(a_switch_gets_its_stack_wherever_the_batches_end),
        cmocka_unit_test(percentiles_are_exact_when_few),
        cmocka_unit_test(percentiles_are_within_a_hundredth_in_any_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
