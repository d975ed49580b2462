/* The parts of the BPF source that only count and decide, on made-up records. */
#include "record/bpf/counting.h"
#include "record/bpf/hook_budget.h"
#include "unit.h"

#define ROUND (20 * MILLISECOND)
#define START (100 * SECOND)

/* A server that fills one CPU, with so many requests a second. */
static void serve_for(struct hook_budget *budget, nanos length, uint64_t rate,
                      uint64_t foreign_calls)
{
    static const uint64_t RECORDS_A_REQUEST[COVERAGE_COUNT] = {1, 1, 2, 6};
    for (nanos time = 0; time < length; time += ROUND) {
        struct budget_round round = {ROUND, ROUND, .least = COVERAGE_READS};
        for (enum coverage each = COVERAGE_READS; each <= budget->coverage; each++) {
            round.added[each] = RECORDS_A_REQUEST[each] * rate / (SECOND / ROUND);
            round.records += round.added[each];
        }
        if (budget->coverage == COVERAGE_CALLS)
            round.foreign_calls = foreign_calls / (SECOND / ROUND);
        hook_budget_update(budget, &round);
    }
}

TEST(hooks_go_at_once_under_load_and_come_back_after_a_calm)
{
    struct hook_budget budget = {COVERAGE_ARRIVALS, .keeps_all = true};
    serve_for(&budget, ROUND, 2000, 0);
    assert_int_equal(budget.coverage, COVERAGE_CALLS);
    serve_for(&budget, 10 * ROUND, 170000, 0);
    assert_int_equal(budget.coverage, COVERAGE_READS);
    serve_for(&budget, SECOND, 170000, 0);
    assert_false(budget.keeps_all);
    serve_for(&budget, SECOND / 2, 0, 0); /* a stall */
    assert_int_equal(budget.coverage, COVERAGE_READS);
    serve_for(&budget, 4 * SECOND, 2000, 0);
    assert_int_equal(budget.coverage, COVERAGE_CALLS);
    assert_true(budget.keeps_all);
}

TEST(other_programs_calls_end_the_tracing_of_calls_and_nothing_else)
{
    struct hook_budget budget = {COVERAGE_CALLS, .keeps_all = true};
    serve_for(&budget, SECOND, 100, 20000);
    assert_int_equal(budget.coverage, COVERAGE_CALLS);
    serve_for(&budget, ROUND, 100, 3000000);
    assert_int_equal(budget.coverage, COVERAGE_ARRIVALS);
    serve_for(&budget, 4 * SECOND, 100, 3000000);
    assert_int_equal(budget.coverage, COVERAGE_ARRIVALS);
    assert_true(budget.keeps_all);
}

TEST(a_histogram_holds_every_length_closely_and_the_longest_exactly)
{
    uint64_t seed = 1;
    for (int trial = 0; trial < 1000; trial++) {
        struct histograms histograms = {0};
        struct events events = {0};
        const nanos length = 2000 + ((nanos)roll(&seed, 1000) << roll(&seed, 27));
        const uint32_t service =
            histograms_service(&histograms, (struct service_address){.port = 80});
        histograms_count(&histograms, service, 1, 0, length);
        histograms_count(&histograms, service, 1, 0, 2 * length);
        histograms_count(&histograms, service, 1, 0, length);
        histograms_report(&histograms, SECOND, &events);
        assert_int_equal(events.count, 2);
        const struct counted_requests *bin = &events.items[1].counted;
        assert_int_equal(events.items[0].counted.least, 2 * length);
        assert_int_equal(bin->count, 2);
        assert_in_range(length, bin->least, bin->least + bin->width_ns);
        assert_true(bin->width_ns <= length / 64);
        VEC_FREE(&events);
        histograms_free(&histograms);
    }
}

/* Adds a round with so many records. Returns the detail of the batch that then leaves. */
static enum detail_level pass_round(struct backlog *backlog, nanos *now, size_t records,
                                    nanos slow_since, enum urgency urgency)
{
    struct batch *batch = backlog_add(backlog, *now);
    batch->until = *now += ROUND;
    VEC_RESERVE(&batch->entries, records);
    batch->entries.count = records;
    batch->reads = (uint32_t)records / 3;
    if (slow_since)
        backlog_want(backlog, slow_since, *now, urgency);
    const struct batch *due = backlog_next_due(backlog, *now);
    const enum detail_level detail = due ? due->detail : DETAIL_NONE;
    if (due)
        backlog_remove_oldest(backlog);
    return detail;
}

TEST(a_long_stall_keeps_its_detail_though_long_polls_have_used_their_share)
{
    struct backlog backlog = {0};
    nanos now = START;
    size_t kept = 0;
    for (int round = 0; round < 1000; round++)
        kept += pass_round(&backlog, &now, 6000, now, URGENCY_LOW) == DETAIL_SLOW;
    assert_in_range(kept, 30, 150);
    /* It is found out 100 ms after it began, and lasts for five seconds. */
    const nanos began = now - 100 * MILLISECOND;
    while (now < began + 5 * SECOND) {
        const nanos leaving = backlog_held_from(&backlog);
        const enum detail_level detail = pass_round(&backlog, &now, 6000, began, URGENCY_HIGH);
        assert_true(leaving < began || detail == DETAIL_SLOW);
    }
    backlog_free(&backlog);
}

TEST(a_server_that_stops_keeps_its_detail_though_no_request_is_seen_to_wait)
{
    struct backlog backlog = {0};
    nanos now = START;
    while (now < START + SECOND)
        assert_int_equal(pass_round(&backlog, &now, 6000, 0, URGENCY_NONE), DETAIL_NONE);
    for (const nanos stopped = now; now < stopped + 2 * SECOND;) {
        const nanos leaving = backlog_held_from(&backlog);
        const bool is_kept = pass_round(&backlog, &now, 30, 0, URGENCY_NONE) == DETAIL_SLOW;
        assert_true(is_kept || leaving < stopped - ROUND);
    }
    backlog_free(&backlog);
}

/* One served socket, of which only the reads are recorded. */
struct server {
    struct trace trace;
    struct known_sockets sockets;
    struct backlog backlog;
    struct counting counting;
    struct record_socket socket;
};

static void take(struct server *server, enum record_kind kind, nanos time)
{
    struct entry entry = {{(uint64_t)(START + time), 7, .kind = kind, .socket = server->socket},
                          .cpu = 0};
    counting_take(&server->counting, &entry);
}

static void open_server(struct server *server)
{
    *server =
        (struct server){.sockets = {.names = &server->trace.names},
                        .counting = {.sockets = &server->sockets, .backlog = &server->backlog},
                        .socket = {1, .local_port = 80, .remote_port = 40000}};
    trace_init(&server->trace);
    backlog_add(&server->backlog, START);
    struct entry introduction = {
        {.kind = RECORD_INTRODUCTION, .introduction = {1, 4096, .role = RECORD_SERVED}}, .cpu = 0};
    counting_take(&server->counting, &introduction);
}

static void ask(struct server *server, nanos arrived, nanos read)
{
    server->socket.arrived = (uint64_t)(START + arrived);
    server->socket.read += 20;
    take(server, RECORD_TCP_READ, read);
}

static void answer(struct server *server, nanos time, uint32_t bytes)
{
    server->socket.sent = (uint64_t)(START + time);
    server->socket.written += bytes;
}

static void close_server(struct server *server, uint32_t count, nanos longest)
{
    struct events events = {0};
    counting_finish(&server->counting);
    histograms_report(&server->counting.histograms, START, &events);
    assert_int_equal(events.count ? events.items->counted.least : 0, longest);
    VEC_EACH (event, &events)
        count -= event->counted.count;
    assert_int_equal(count, 0);
    VEC_FREE(&events);
    counting_free(&server->counting);
    backlog_free(&server->backlog);
    known_sockets_free(&server->sockets);
    trace_free(&server->trace);
}

TEST(a_request_lasts_from_its_arrival_until_its_answer_left)
{
    struct server server;
    open_server(&server);
    ask(&server, 1 * MILLISECOND, 31 * MILLISECOND);
    answer(&server, 33 * MILLISECOND, 100);
    ask(&server, 500 * MILLISECOND, 501 * MILLISECOND);
    assert_int_equal(server.backlog.batches.items->urgency, URGENCY_LOW);
    answer(&server, 502 * MILLISECOND, 100);
    take(&server, RECORD_LOOK, 520 * MILLISECOND);
    close_server(&server, 2, 32 * MILLISECOND);
}

TEST(a_message_that_gets_no_answer_does_not_start_the_next_request)
{
    struct server server;
    open_server(&server);
    ask(&server, 1 * MILLISECOND, 2 * MILLISECOND);
    ask(&server, 300 * MILLISECOND, 301 * MILLISECOND);
    answer(&server, 303 * MILLISECOND, 100);
    take(&server, RECORD_CLOSING, 400 * MILLISECOND);
    close_server(&server, 1, 3 * MILLISECOND);
}

TEST(a_look_does_not_cut_a_stream_short_and_a_farewell_does_not_lengthen_it)
{
    struct server server;
    open_server(&server);
    ask(&server, 0, 1 * MILLISECOND);
    answer(&server, 2 * MILLISECOND, 1000);
    take(&server, RECORD_LOOK, 20 * MILLISECOND);
    answer(&server, 90 * MILLISECOND, 1000);
    take(&server, RECORD_LOOK, 100 * MILLISECOND);
    answer(&server, 800 * MILLISECOND, 24);
    take(&server, RECORD_CLOSING, 801 * MILLISECOND);
    close_server(&server, 1, 90 * MILLISECOND);
}

/* Two rings of 16 records, which the test fills as the kernel would. */
struct kernel {
    struct record records[32];
    struct cpu_state cpus[2];
};

static void write_record(struct kernel *kernel, size_t cpu, nanos time)
{
    const uint64_t position = kernel->cpus[cpu].head++;
    kernel->records[cpu * 16 + position % 16] =
        (struct record){(uint64_t)time, .lap = lap_of(position, 4)};
}

TEST(rings_are_merged_by_time_and_an_overrun_is_a_loss)
{
    struct kernel kernel = {0};
    struct rings rings;
    struct entries entries = {0};
    struct events losses = {0};
    rings_open(&rings, &(struct program_maps){kernel.records, kernel.cpus, NULL, 2, 4});
    const nanos now = nanos_now();
    while (nanos_now() < now + 50) /* so that all of the records are in the past */
        continue;
    for (nanos step = 0; step < 10; step++)
        write_record(&kernel, step % 3 == 0, now + step);
    kernel.cpus[0].head++; /* as a writer does before it fills its record */
    assert_true(rings_read(&rings, &entries, &losses));
    assert_int_equal(entries.count, 10);
    VEC_EACH (entry, &entries)
        assert_int_equal(entry->record.time, now + (entry - entries.items));
    for (nanos step = 10; step < 50; step++)
        write_record(&kernel, 1, now + step);
    assert_false(rings_read(&rings, &entries, &losses));
    assert_int_equal(losses.items->lost.count + entries.count, 50);
    assert_int_equal(VEC_LAST(&entries)->record.time, now + 49);
    VEC_FREE(&entries);
    VEC_FREE(&losses);
    rings_close(&rings);
}

int run_bpf_tests(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hooks_go_at_once_under_load_and_come_back_after_a_calm),
        cmocka_unit_test(other_programs_calls_end_the_tracing_of_calls_and_nothing_else),
        cmocka_unit_test(a_histogram_holds_every_length_closely_and_the_longest_exactly),
        cmocka_unit_test(a_long_stall_keeps_its_detail_though_long_polls_have_used_their_share),
        cmocka_unit_test(a_server_that_stops_keeps_its_detail_though_no_request_is_seen_to_wait),
        cmocka_unit_test(a_request_lasts_from_its_arrival_until_its_answer_left),
        cmocka_unit_test(a_message_that_gets_no_answer_does_not_start_the_next_request),
        cmocka_unit_test(a_look_does_not_cut_a_stream_short_and_a_farewell_does_not_lengthen_it),
        cmocka_unit_test(rings_are_merged_by_time_and_an_overrun_is_a_loss),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
