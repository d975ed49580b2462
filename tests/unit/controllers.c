/* The recorder's controllers, each against a model of the kernel on small and large machines. */
#include <string.h>

#include "record/perf/stack_ration.h"
#include "record/sizes.h"
#include "record/tracefs/arrival_filter.h"
#include "record/tracefs/thinning.h"
#include "unit.h"

#define ROUND (20 * MILLISECOND)
#define ROUNDS_A_SECOND (SECOND / ROUND)
#define CPUS_MAX 256

/* How many CPUs each has. */
static const uint32_t MACHINES[] = {2, 64, CPUS_MAX};

/* As in the kernel, the first switch after a change of the period is a sample on every CPU. */
struct sampler {
    struct stack_ration ration;
    uint64_t until_sample[CPUS_MAX]; /* switches that pass before the next one */
};

struct sampled {
    uint64_t stacks, estimated_switches;
};

static struct sampled sample_for(struct sampler *sampler, uint32_t seconds, uint32_t busy_cpus,
                                 uint64_t switches_a_second_each)
{
    struct stack_ration *ration = &sampler->ration;
    struct sampled total = {0};
    for (uint32_t round = 0; round < seconds * ROUNDS_A_SECOND; round++) {
        const uint64_t switches = switches_a_second_each / ROUNDS_A_SECOND;
        for (uint32_t cpu = 0; cpu < busy_cpus; cpu++) {
            uint64_t *next = &sampler->until_sample[cpu];
            const uint64_t samples =
                *next < switches ? (switches - *next - 1) / ration->period + 1 : 0;
            *next = *next + samples * ration->period - switches;
            total.stacks += samples;
            total.estimated_switches += stack_ration_count(ration, cpu, samples, true);
        }
        if (stack_ration_end_round(ration, ROUND))
            memset(sampler->until_sample, 0, sizeof sampler->until_sample);
        assert_in_range(ration->period, 1, STACK_PERIOD_MAX);
    }
    return total;
}

static void check_ration(uint32_t cpus, uint32_t busy_cpus, uint64_t rate)
{
    const uint32_t seconds = 60;
    const uint64_t switches = seconds * busy_cpus * rate;
    const uint64_t allowed = seconds * STACKS_A_SECOND;
    struct sampler sampler = {0};
    stack_ration_init(&sampler.ration, cpus);
    sample_for(&sampler, 2, busy_cpus, rate);
    const struct sampled steady = sample_for(&sampler, seconds, busy_cpus, rate);
    assert_in_range(steady.stacks, allowed / 2, allowed * 5 / 4);
    assert_in_range(steady.estimated_switches, switches * 4 / 5, switches * 101 / 100);

    /* Once the program calms down, every switch has its stack again. */
    sample_for(&sampler, 5, 2, 100);
    assert_int_equal(sample_for(&sampler, 1, 2, 100).stacks, 200);
    stack_ration_free(&sampler.ration);
}

TEST(stacks_keep_to_their_ration_on_any_machine)
{
    for (size_t machine = 0; machine < COUNT_OF(MACHINES); machine++) {
        const uint32_t cpus = MACHINES[machine];
        for (uint64_t rate = 5000; rate <= 500000; rate *= 10) {
            check_ration(cpus, cpus, rate);
            check_ration(cpus, 2, rate);
        }
    }
    check_ration(CPUS_MAX, CPUS_MAX, 50);
}

TEST(a_short_burst_of_switches_keeps_every_stack)
{
    for (size_t machine = 0; machine < COUNT_OF(MACHINES); machine++) {
        const uint32_t cpus = MACHINES[machine];
        struct sampler sampler = {0};
        stack_ration_init(&sampler.ration, cpus);
        assert_int_equal(sample_for(&sampler, 1, 2, 900).stacks, 1800);
        assert_int_equal(sample_for(&sampler, 10, 2, 400).stacks, 8000);
        assert_false(sampler.ration.has_begun);
        stack_ration_free(&sampler.ration);
    }
}

TEST(a_flood_of_lost_stacks_leaves_the_period_in_range)
{
    struct stack_ration ration;
    stack_ration_init(&ration, CPUS_MAX);
    for (int round = 0; round < 1000; round++) {
        for (uint32_t cpu = 0; cpu < CPUS_MAX; cpu++)
            stack_ration_count(&ration, cpu, UINT32_MAX, true);
        stack_ration_end_round(&ration, 0);
    }
    assert_int_equal(ration.period, STACK_PERIOD_MAX);
    stack_ration_free(&ration);
}

TEST(the_kernels_buffers_stay_within_512_mb)
{
    for (size_t machine = 0; machine < COUNT_OF(MACHINES); machine++) {
        const uint32_t cpus = MACHINES[machine];
        const size_t ring = sizes_perf_ring_bytes(cpus);
        const size_t each_kb = sizes_tracefs_buffer_kb(MAIN_BUFFERS_MB, cpus) +
                               sizes_tracefs_buffer_kb(UNFILTERED_BUFFERS_MB, cpus) +
                               3 * ring / 1024;
        assert_in_range(each_kb * cpus, 44 * 1024, 512 * 1024);
        assert_int_equal(ring & (ring - 1), 0);
        assert_in_range(sizes_samples_a_second(cpus), 49, 249);
        assert_int_equal(sizes_samples_a_second(cpus) % 2, 1);
    }
}

/* One thread on each CPU makes that many calls. */
static void add_calls(struct events *events, uint32_t cpus, uint32_t each, name_id name,
                      enum call_family family)
{
    for (uint32_t i = 0; i < cpus * each; i++) {
        struct event *event = events_add(events, EVENT_CALL, 0, (int32_t)(1 + i / each));
        event->call.name = name;
        event->call.family = family;
    }
}

/* Returns how many changes these rounds brought. Those of the last round are in `thinning`. */
static size_t thin_for(struct thinning *thinning, int rounds, const struct events *events,
                       uint64_t futex_notes)
{
    size_t changes = 0;
    for (int round = 0; round < rounds; round++) {
        thinning_update(thinning, (struct thinning_round){events, ROUND, futex_notes});
        changes += thinning->changes.count;
    }
    return changes;
}

TEST(quick_calls_go_untraced_once_and_come_back_at_the_first_sleep)
{
    for (size_t machine = 0; machine < COUNT_OF(MACHINES); machine++) {
        const uint32_t cpus = MACHINES[machine];
        struct trace trace;
        trace_init(&trace);
        struct thinning thinning = {.trace = &trace};
        struct events events = {0};
        const name_id read = names_intern(&trace.names, "read");
        add_calls(&events, cpus, 900 / cpus, read, CALL_READ);
        assert_int_equal(thin_for(&thinning, 10, &events, 0), 0);
        add_calls(&events, cpus, 200, read, CALL_READ);
        assert_int_equal(thin_for(&thinning, 10, &events, 0), 1);
        assert_int_equal(trace.counters[COUNTER_THINNED_TIME], 8 * ROUND);

        struct event *sleep = events_add(&events, EVENT_SWITCH, 0, (int32_t)cpus);
        event_make_half_switch(sleep, false, LEAVING_ASLEEP);
        assert_int_equal(thin_for(&thinning, 1, &events, 0), 1);
        assert_true(thinning.changes.items[0].is_traced);
        assert_int_equal(thinning.changes.items[0].name, read);
        assert_int_equal(thin_for(&thinning, 10, &events, 0), 0);

        events.count--;
        events_add(&events, EVENT_SOCKET, 0, 1);
        assert_int_equal(thin_for(&thinning, 10, &events, 0), 0);
        VEC_FREE(&events);
        thinning_free(&thinning);
        trace_free(&trace);
    }
}

TEST(futex_calls_go_untraced_only_while_notes_stand_in_for_them)
{
    for (size_t machine = 0; machine < COUNT_OF(MACHINES); machine++) {
        const uint32_t cpus = MACHINES[machine];
        struct trace trace;
        trace_init(&trace);
        struct thinning thinning = {.trace = &trace};
        struct events events = {0};
        add_calls(&events, cpus, 2000, names_intern(&trace.names, "futex"), CALL_FUTEX);
        const uint64_t calls = events.count;
        assert_int_equal(thin_for(&thinning, 3, &events, calls * 3 / 4), 0);
        assert_int_equal(thin_for(&thinning, 3, &events, calls), 1);
        assert_true(thinning.in_storm);
        /* A rate just under that which began the storm does not end it. */
        events.count = 0;
        assert_int_equal(thin_for(&thinning, 3, &events, 90000 / ROUNDS_A_SECOND), 0);
        assert_int_equal(thin_for(&thinning, 1, &events, 40000 / ROUNDS_A_SECOND), 1);
        assert_true(thinning.changes.items[0].is_traced);
        VEC_FREE(&events);
        thinning_free(&thinning);
        trace_free(&trace);
    }
}

static void add_listener(struct events *events, uint16_t port)
{
    events_add(events, EVENT_SOCKET, 0, 1)->socket =
        (struct socket_facts){.local_port = port, .role = SOCKET_LISTENING};
}

static void add_arrivals(struct events *events, uint32_t count, uint16_t port)
{
    for (uint32_t i = 0; i < count; i++)
        events_add(events, EVENT_ARRIVAL, 0, TID_IDLE)->socket.local_port = port;
}

/* Repeats a round for a second. Returns how often the kernel's filter had to change. */
static int filter_for_a_second(struct arrival_filter *filter, struct events *events, nanos *now)
{
    int changes = 0;
    for (int round = 0; round < ROUNDS_A_SECOND; round++)
        changes += arrival_filter_update(filter, events, *now += ROUND);
    events->count = 0;
    return changes;
}

static void check_condition(const struct arrival_filter *filter, const char *expected)
{
    struct buffer condition = {0};
    arrival_filter_write(filter, &condition);
    assert_string_equal(buffer_text(&condition), expected);
    VEC_FREE(&condition);
}

TEST(only_heavy_traffic_of_other_programs_narrows_the_filter_of_arrivals)
{
    for (size_t machine = 0; machine < COUNT_OF(MACHINES); machine++) {
        const uint32_t cpus = MACHINES[machine];
        struct arrival_filter filter = {0};
        struct events events = {0};
        nanos now = SECOND;
        add_listener(&events, 80);
        add_arrivals(&events, cpus * 200, 80);
        add_arrivals(&events, 100, 5432);
        assert_int_equal(filter_for_a_second(&filter, &events, &now), 0);
        check_condition(&filter, "");
        assert_false(arrival_filter_wants_unix(&filter));

        add_arrivals(&events, cpus * 200, 5432);
        assert_int_equal(filter_for_a_second(&filter, &events, &now), 1);
        check_condition(&filter, "sport == 0 || sport == 80");

        add_listener(&events, 443);
        assert_int_equal(filter_for_a_second(&filter, &events, &now), 1);
        check_condition(&filter, "sport == 0 || sport == 80 || sport == 443");

        /* A port for each CPU may be more than a filter can name. Then all must pass again. */
        for (uint32_t cpu = 0; cpu < cpus; cpu++)
            add_listener(&events, (uint16_t)(8000 + cpu));
        assert_int_equal(filter_for_a_second(&filter, &events, &now), 1);
        check_condition(
            &filter,
            cpus > 2
                ? ""
                : "sport == 0 || sport == 80 || sport == 443 || sport == 8000 || sport == 8001");
        VEC_FREE(&events);
    }
}

static void add_acks(struct events *events, uint32_t count, uint16_t port)
{
    for (uint32_t i = 0; i < count; i++)
        events_add(events, EVENT_TCP, 0, TID_IDLE)->tcp =
            (struct tcp_facts){.local_port = port, .remote_port = 40000, .step = TCP_STEP_ACK};
}

TEST(bare_acks_are_left_out_for_a_while_when_the_program_has_too_many)
{
    struct arrival_filter filter = {0};
    struct events events = {0};
    nanos now = SECOND;
    add_listener(&events, 80);
    add_acks(&events, 100, 80);
    assert_int_equal(filter_for_a_second(&filter, &events, &now), 0);

    add_acks(&events, 1000, 80);
    assert_int_equal(filter_for_a_second(&filter, &events, &now), 1);
    assert_true(arrival_filter_hides_acks(&filter));

    for (int second = 0; second < 5; second++)
        filter_for_a_second(&filter, &events, &now);
    assert_false(arrival_filter_hides_acks(&filter));
    VEC_FREE(&events);
}

int run_controller_tests(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(stacks_keep_to_their_ration_on_any_machine),
        cmocka_unit_test(a_short_burst_of_switches_keeps_every_stack),
        cmocka_unit_test(a_flood_of_lost_stacks_leaves_the_period_in_range),
        cmocka_unit_test(the_kernels_buffers_stay_within_512_mb),
        cmocka_unit_test(quick_calls_go_untraced_once_and_come_back_at_the_first_sleep),
        cmocka_unit_test(futex_calls_go_untraced_only_while_notes_stand_in_for_them),
        cmocka_unit_test(only_heavy_traffic_of_other_programs_narrows_the_filter_of_arrivals),
        cmocka_unit_test(bare_acks_are_left_out_for_a_while_when_the_program_has_too_many),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
