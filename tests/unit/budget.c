/* The budget on tracefs, and the order of top's services. Both only decide. */
#include "record/tracefs/budget.h"

#include "unit.h"
#include "watch/machine/ranking.h"

#define ROUND (20 * MILLISECOND)
#define PORT 80

/* A server whose requests each make a read and a send, and six events more with system calls. */
struct load {
    struct budget budget;
    nanos now;
    nanos times[DETAIL_LEVEL_COUNT], with_calls;
};

static void play(struct load *load, struct events *events)
{
    load->times[load->budget.tracing.detail] += ROUND;
    load->with_calls += load->budget.tracing.has_calls ? ROUND : 0;
    budget_update(&load->budget, events, load->now, load->now + ROUND);
    load->now += ROUND;
    VEC_FREE(events);
}

static void tell(struct load *load, enum event_kind kind, struct socket_facts socket)
{
    struct events events = {0};
    events_add(&events, kind, load->now, 1)->socket = socket;
    play(load, &events);
}

static struct load begin_server(void)
{
    struct load load = {.budget.can_do_without_calls = true, .now = SECOND};
    tell(&load, EVENT_SOCKET, (struct socket_facts){.local_port = PORT, .role = SOCKET_LISTENING});
    return load;
}

static void serve(struct load *load, int64_t requests_a_second, nanos length)
{
    const struct socket_facts socket = {.local_port = PORT, .handle = 1};
    for (const nanos end = load->now + length; load->now < end;) {
        const struct tracing tracing = load->budget.tracing;
        struct events events = {0};
        const bool is_blind = tracing.detail == DETAIL_NONE && !tracing.counts;
        const int64_t seen = is_blind ? 0 : requests_a_second * ROUND / SECOND;
        for (int64_t i = 0; i < seen; i++) {
            events_add(&events, EVENT_RECEIVED, load->now + ROUND - 2, 1)->socket = socket;
            events_add(&events, EVENT_SENT, load->now + ROUND - 1, 1)->socket = socket;
            for (int call = 0; tracing.has_calls && call < 6; call++)
                events_add(&events, EVENT_CALL, load->now, 1);
        }
        play(load, &events);
    }
}

TEST(a_plain_server_gets_no_system_calls_and_loses_nothing_while_it_fits)
{
    struct load load = begin_server();
    serve(&load, 30000, 5 * SECOND);
    assert_int_equal(load.with_calls, 0);
    assert_int_equal(load.times[DETAIL_NONE], 0);
    budget_free(&load.budget);
}

TEST(a_server_that_calls_peers_has_system_calls_while_they_fit)
{
    struct load load = begin_server();
    tell(&load, EVENT_SOCKET, (struct socket_facts){.role = SOCKET_CALLING});
    serve(&load, 1000, SECOND);
    assert_true(load.budget.tracing.has_calls);
    serve(&load, 40000, 5 * SECOND);
    assert_false(load.budget.tracing.has_calls);
    assert_int_equal(load.times[DETAIL_NONE], 0);
    serve(&load, 1000, 2 * SECOND);
    assert_true(load.budget.tracing.has_calls);
    budget_free(&load.budget);
}

TEST(above_the_budget_detail_is_in_proportion_to_it)
{
    nanos detailed[2];
    for (int64_t i = 0; i < 2; i++) {
        struct load load = begin_server();
        serve(&load, 150000 << i, 20 * SECOND);
        detailed[i] = load.times[DETAIL_WHOLE];
        assert_int_equal(load.times[DETAIL_SLOW], 0);
        budget_free(&load.budget);
    }
    assert_in_range(detailed[0], 5 * SECOND, 12 * SECOND);
    assert_in_range(detailed[1], detailed[0] * 45 / 100, detailed[0] * 55 / 100);
}

TEST(requests_are_counted_until_their_sockets_alone_are_too_dear)
{
    struct load load = begin_server();
    load.budget.tracing.counts = true;
    serve(&load, 25000, 5 * SECOND);
    assert_true(load.budget.tracing.counts);
    serve(&load, 150000, SECOND);
    serve(&load, 1000, 5 * SECOND);
    assert_false(load.budget.tracing.counts);
    budget_free(&load.budget);
}

TEST(a_window_stays_open_for_a_slow_request_but_not_for_ever)
{
    struct load load = begin_server();
    tell(&load, EVENT_RECEIVED, (struct socket_facts){.local_port = PORT, .handle = 2});
    serve(&load, 150000, 5 * SECOND);
    assert_in_range(load.times[DETAIL_SLOW], SECOND / 2, 2 * SECOND);
    assert_true(load.times[DETAIL_NONE] > SECOND);
    budget_free(&load.budget);
}

TEST(a_program_that_is_no_server_on_tcp_keeps_its_system_calls)
{
    struct load load = {.budget.can_do_without_calls = true, .now = SECOND};
    serve(&load, 150000, 5 * SECOND);
    assert_int_equal(load.with_calls, 5 * SECOND - ROUND);
    assert_true(load.times[DETAIL_NONE] > 3 * SECOND);
    budget_free(&load.budget);
}

enum {
    PROXY = 1,
    APPLICATION,
    DATABASE,
    CACHE,
};

/* Each has its number as its pid and its port. The application calls the two after it. */
static struct machine_view make_machine(void)
{
    struct machine_view machine = {0};
    struct machine_services *services = &machine.services;
    for (int32_t number = PROXY; number <= CACHE; number++) {
        VEC_PUSH(&services->all, (struct machine_service){0});
        VEC_PUSH(&VEC_LAST(&services->all)->roots, number);
        VEC_PUSH(&VEC_LAST(&services->all)->ports, number);
        map_put(&services->by_address, 0, address_of_port(0, (uint16_t)number), (uint32_t)number);
    }
    const struct machine_service *all = services->all.items;
    machine_services_note_call(services, &all[PROXY - 1], &all[APPLICATION - 1]);
    machine_services_note_call(services, &all[APPLICATION - 1], &all[DATABASE - 1]);
    machine_services_note_call(services, &all[APPLICATION - 1], &all[CACHE - 1]);
    VEC_PUSH(&machine.census.periods, (struct census_period){SECOND, 2 * SECOND, SECOND});
    return machine;
}

static void count(struct machine_view *machine, uint16_t service, nanos length, uint32_t requests)
{
    VEC_PUSH(
        &machine->census.tallies,
        (struct request_tally){2 * SECOND, address_of_port(0, service), length, requests, false});
}

static struct service_row first_row(struct machine_view *machine)
{
    struct service_rows rows = {0};
    service_rows_make(machine, 50 * MILLISECOND, 2 * SECOND, &rows);
    const struct service_row first = *rows.items;
    VEC_FREE(&rows);
    VEC_FREE(&machine->census.tallies);
    VEC_FREE(&machine->census.periods);
    unanswered_free(&machine->unanswered);
    machine_services_free(&machine->services);
    return first;
}

TEST(during_a_row_lock_the_database_comes_first)
{
    struct machine_view machine = make_machine();
    count(&machine, PROXY, SECOND, 40);
    count(&machine, APPLICATION, 900 * MILLISECOND, 40);
    count(&machine, CACHE, 50 * MICROSECOND, 9000);
    count(&machine, DATABASE, MILLISECOND, 300);
    VEC_PUSH(&machine.unanswered.all, (struct unanswered_request){address_of_port(0, DATABASE),
                                                                  .since = SECOND, .in_a_row = 1});
    const struct service_row first = first_row(&machine);
    assert_int_equal(first.waits.pid, DATABASE);
    assert_int_equal(first.slow, 1);
    assert_int_equal(first.p99, MILLISECOND);
    assert_int_equal((int)first.rate, 300);
}

TEST(a_peer_s_hiccup_and_its_long_polls_do_not_explain_a_slow_application)
{
    struct machine_view machine = make_machine();
    count(&machine, APPLICATION, SECOND, 4);
    count(&machine, DATABASE, 60 * MILLISECOND, 1);
    count(&machine, CACHE, SECOND, 20);
    VEC_PUSH(&machine.unanswered.all, (struct unanswered_request){address_of_port(0, CACHE),
                                                                  .since = SECOND, .in_a_row = 3});
    assert_int_equal(first_row(&machine).waits.pid, APPLICATION);
}

int run_budget_tests(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_plain_server_gets_no_system_calls_and_loses_nothing_while_it_fits),
        cmocka_unit_test(a_server_that_calls_peers_has_system_calls_while_they_fit),
        cmocka_unit_test(above_the_budget_detail_is_in_proportion_to_it),
        cmocka_unit_test(requests_are_counted_until_their_sockets_alone_are_too_dear),
        cmocka_unit_test(a_window_stays_open_for_a_slow_request_but_not_for_ever),
        cmocka_unit_test(a_program_that_is_no_server_on_tcp_keeps_its_system_calls),
        cmocka_unit_test(during_a_row_lock_the_database_comes_first),
        cmocka_unit_test(a_peer_s_hiccup_and_its_long_polls_do_not_explain_a_slow_application),
    };
    return cmocka_run_group_tests_name("budget", tests, NULL, NULL);
}
