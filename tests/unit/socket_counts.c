/* Counting requests from the tracepoints of sockets. */
#include "record/tracefs/socket_counts.h"

#include "unit.h"

#define PORT 80
#define START (100 * SECOND)

static void add(struct events *events, enum event_kind kind, nanos micros, uint32_t connection,
                uint16_t length)
{
    const bool has_key = kind == EVENT_ARRIVAL || kind == EVENT_RECEIVED;
    events_add(events, kind, START + micros * MICROSECOND, 1)->socket =
        (struct socket_facts){.key = has_key ? connection : 0,
                              .local_port = has_key ? PORT : 0,
                              .length = length,
                              .handle = kind == EVENT_ARRIVAL ? 0 : 1000 + connection};
}

static void ask(struct events *events, nanos micros, uint32_t connection, uint16_t length)
{
    add(events, EVENT_ARRIVAL, micros, connection, length);
    add(events, EVENT_RECEIVED, micros + 10, connection, 0);
}

struct totals {
    uint32_t requests;
    nanos longest;
};

/* It frees the events. */
static struct totals count(struct events *events)
{
    struct socket_counts counts = {.histograms.since = START};
    struct events out = {0};
    struct totals totals = {0};
    map_put(&counts.ports, 0, PORT, 1);
    assert_true(socket_counts_take(&counts, events));
    socket_counts_interrupt(&counts);
    socket_counts_report(&counts, 2 * START, &out);
    VEC_EACH (event, &out) {
        totals.requests += event->counted.count;
        totals.longest = MAX(totals.longest, event->counted.least);
    }
    socket_counts_free(&counts);
    VEC_FREE(&out);
    VEC_FREE(events);
    return totals;
}

TEST(a_counted_request_lasts_from_its_arrival_to_its_last_send_in_any_order_of_events)
{
    struct events events = {0};
    add(&events, EVENT_SENT, 9000, 1, 500);
    add(&events, EVENT_SENT, 300, 1, 500);
    ask(&events, 20000, 1, 100);
    add(&events, EVENT_SENT, 20100, 1, 500);
    ask(&events, 0, 1, 100);
    const struct totals totals = count(&events);
    assert_int_equal(totals.requests, 2);
    assert_int_equal(totals.longest, 9 * MILLISECOND);
}

TEST(the_last_words_of_tls_are_not_counted)
{
    struct events events = {0};
    for (uint32_t connection = 1; connection <= 2; connection++) {
        for (nanos micros = 0; micros <= 5000; micros += 5000) {
            ask(&events, micros, connection, 100);
            add(&events, EVENT_SENT, micros + 100, connection, 500);
        }
    }
    ask(&events, 400000, 1, 24);
    for (uint32_t connection = 1; connection <= 2; connection++) {
        add(&events, EVENT_SENT, 400050, connection, 24);
        add(&events, EVENT_CLOSED, 400060, connection, 0);
    }
    const struct totals totals = count(&events);
    assert_int_equal(totals.requests, 4);
    assert_int_equal(totals.longest, 100 * MICROSECOND);
}

TEST(an_open_request_outlasts_the_sweeping_of_other_connections)
{
    const uint32_t others = 17000;
    struct events events = {0};
    ask(&events, 0, 1, 100);
    for (uint32_t other = 2; other < 2 + others; other++)
        add(&events, EVENT_ARRIVAL, 100, other, 0);
    struct socket_counts counts = {.histograms.since = START};
    struct events out = {0};
    map_put(&counts.ports, 0, PORT, 1);
    socket_counts_take(&counts, &events);
    socket_counts_report(&counts, 2 * START, &out);
    assert_int_equal(counts.sockets.count, 1);
    events.count = 0;
    add(&events, EVENT_SENT, START / MICROSECOND, 1, 500);
    socket_counts_take(&counts, &events);
    socket_counts_report(&counts, 3 * START, &out);
    assert_int_equal(out.count, 1);
    assert_int_equal(out.items->counted.least, START);
    socket_counts_free(&counts);
    VEC_FREE(&out);
    VEC_FREE(&events);
}

int run_socket_count_tests(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(
            a_counted_request_lasts_from_its_arrival_to_its_last_send_in_any_order_of_events),
        cmocka_unit_test(the_last_words_of_tls_are_not_counted),
        cmocka_unit_test(an_open_request_outlasts_the_sweeping_of_other_connections),
    };
    return cmocka_run_group_tests_name("socket_counts", tests, NULL, NULL);
}
