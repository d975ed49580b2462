/* A made-up recording with a budget, through the tracker, the store and the analysis. A server with
 * one thread and no traced calls answers in 100 us, once a millisecond:
 *
 *     0        0.1 s                    1 s         1.3 s                2 s
 *     | whole  |         none           |   slow    |        none        |
 *
 * The one request in the slow stretch runs for 300 ms. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "ingest/ingest.h"
#include "present/open.h"
#include "present/wording/warnings.h"
#include "unit.h"

#define START (100 * SECOND)
#define SERVER 7
#define QUICK (100 * MICROSECOND)
#define SLOW (300 * MILLISECOND)
#define QUICK_COUNT 1700

struct plan {
    bool has_counts;
    nanos unseen; /* the length of one more request, which is only counted; or 0 */
};

static struct event *add(struct events *events, enum event_kind kind, nanos time)
{
    struct event *event = events_add(events, kind, START + time, SERVER);
    event->cpu = 0;
    event->context = CONTEXT_TASK;
    return event;
}

static void add_detail(struct events *events, nanos time, enum detail_level level)
{
    struct event *event = events_add(events, EVENT_DETAIL, START + time, TID_UNKNOWN);
    event->detail = level;
    event->lacks_calls = true;
}

/* With no `length`, it is left unanswered. */
static void add_request(struct events *events, name_id host, nanos start, nanos length)
{
    const struct socket_facts socket = {1, host, host, 80, 40000, .handle = 5};
    events_add(events, EVENT_ARRIVAL, START + start, TID_IDLE)->socket = socket;
    add(events, EVENT_SWITCH, start + 1)->sched_switch.next.tid = SERVER;
    add(events, EVENT_RECEIVED, start + 2)->socket = socket;
    if (!length)
        return;
    add(events, EVENT_SENT, start + length)->socket =
        (struct socket_facts){.length = 9, .handle = 5};
    struct event *sleep = add(events, EVENT_SWITCH, start + length + 1);
    sleep->sched_switch.prev.tid = SERVER;
    sleep->sched_switch.leaving = LEAVING_ASLEEP;
}

static void add_count(struct events *events, name_id host, nanos length, uint32_t count)
{
    struct event *event = events_add(events, EVENT_COUNTED, START + 2 * SECOND, TID_UNKNOWN);
    event->pid = SERVER;
    event->counted = (struct counted_requests){length, 0, count, 2000000, .host = host, .port = 80};
}

static bool read_plan(void *context, struct trace *trace, struct event_sink sink,
                      struct error *error)
{
    const struct plan *plan = context;
    const name_id host = names_intern(&trace->names, "10.0.0.1");
    struct events events = {0};
    (void)error;
    trace->counters[COUNTER_CAPABILITIES] =
        CAPABILITY_SWITCHES | CAPABILITY_WAKERS | CAPABILITY_ARRIVALS;
    trace->counters[COUNTER_RECORDED_PID] = SERVER;
    trace->counters[COUNTER_END] = START + 2 * SECOND;
    add(&events, EVENT_THREAD, 0)->pid = SERVER;
    add(&events, EVENT_SOCKET, 0)->socket = (struct socket_facts){
        99, host, .local_port = 80, .descriptor = 3, .role = SOCKET_LISTENING};
    add_detail(&events, 0, DETAIL_WHOLE);
    for (nanos time = 0; time < 100 * MILLISECOND; time += MILLISECOND)
        add_request(&events, host, time + 1, QUICK);
    add_request(&events, host, 100 * MILLISECOND - 10, 0);
    add_detail(&events, 100 * MILLISECOND, DETAIL_NONE);
    add_request(&events, host, 500 * MILLISECOND, 50 * MILLISECOND); /* a stray one */
    add_detail(&events, SECOND - 10, DETAIL_SLOW);
    add_request(&events, host, SECOND, SLOW);
    add_detail(&events, SECOND + SLOW + 10, DETAIL_NONE);
    if (plan->has_counts) {
        add_count(&events, host, QUICK, QUICK_COUNT);
        add_count(&events, host, SLOW, 1);
        add_count(&events, host, plan->unseen, plan->unseen != 0);
    }
    const bool taken = sink.take(sink.receiver, events.items, events.count);
    VEC_FREE(&events);
    return taken;
}

static void analyse(struct plan plan, struct analysis *analysis)
{
    const struct program_choice choice = {0};
    struct error error = {0};
    const struct label path = label("%s/whywait-unit-%d.ww", P_tmpdir, getpid());
    struct store *store = ingest_open_draft(&(struct ingest_source){read_plan, &plan, false},
                                            path.text, &choice, &error);
    assert_string_equal(error.text, "");
    assert_true(analysis_open(analysis, store, &choice, &error));
    assert_int_equal(analysis->diagnosis.services.count, 1);
}

static void finish(struct analysis *analysis)
{
    struct store *store = analysis->store;
    analysis_close(analysis);
    store_close(store);
    draft_discard();
}

TEST(counts_give_exact_figures_and_weigh_what_was_seen)
{
    struct analysis analysis;
    analyse((struct plan){.has_counts = true}, &analysis);
    const struct service_total *total = analysis.diagnosis.services.items;
    assert_false(total->is_estimate);
    assert_int_equal(total->requests, QUICK_COUNT + 1);
    assert_int_equal(total->seen, 101);
    assert_int_equal(total->p99, QUICK);
    assert_int_equal(total->max, SLOW);
    assert_int_equal(analysis.diagnosis.jobs, QUICK_COUNT + 1);
    assert_int_equal(analysis.diagnosis.slow_jobs, 1);
    assert_int_equal(analysis.diagnosis.time, QUICK_COUNT * QUICK + SLOW);
    assert_int_equal(analysis.diagnosis.findings.items->jobs, 1);
    finish(&analysis);
}

TEST(a_stretch_that_was_left_out_is_no_loss_and_has_no_state)
{
    struct analysis analysis;
    struct warnings warnings;
    struct slice slice;
    analyse((struct plan){.has_counts = true}, &analysis);
    warnings_gather(&analysis, &warnings);
    VEC_EACH (warning, &warnings)
        assert_null(strstr(warning->text, "lost"));
    const thread_id server = *analysis.program.threads.items;
    assert_true(
        store_slice_at(analysis.store, track_of_thread(server), START + 520 * MILLISECOND, &slice));
    assert_int_equal(slice.state, STATE_UNKNOWN);
    assert_int_equal(slice.start, START + 100 * MILLISECOND);
    nanos at_any_count = 0;
    VEC_EACH (time, &analysis.totals.at_count)
        at_any_count += *time;
    assert_int_equal(at_any_count, analysis_detailed_time(&analysis));
    assert_in_range(at_any_count, 400 * MILLISECOND, 401 * MILLISECOND);
    warnings_free(&warnings);
    finish(&analysis);
}

TEST(a_counted_request_unlike_any_that_was_seen_is_unexplained)
{
    struct analysis analysis;
    analyse((struct plan){true, .unseen = 20 * MILLISECOND}, &analysis);
    assert_int_equal(analysis.diagnosis.jobs, QUICK_COUNT + 2);
    assert_in_range(analysis.diagnosis.unknown_time, 20 * MILLISECOND, 21 * MILLISECOND);
    finish(&analysis);
}

TEST(without_counts_the_figures_are_estimates_from_the_fair_stretches)
{
    struct analysis analysis;
    analyse((struct plan){0}, &analysis);
    const struct service_total *total = analysis.diagnosis.services.items;
    assert_true(total->is_estimate);
    assert_in_range(total->requests, QUICK_COUNT, QUICK_COUNT + 2);
    assert_int_equal(total->p99, QUICK);
    assert_int_equal(analysis.diagnosis.jobs, 101);
    finish(&analysis);
}

TEST(an_idle_start_does_not_thin_the_estimate_of_a_busy_time)
{
    struct detail_stretch all[] = {{0, 1000, DETAIL_WHOLE},
                                   {1000, 1100, DETAIL_NONE},
                                   {1100, 1110, DETAIL_WHOLE},
                                   {1110, 1130, DETAIL_SLOW},
                                   {1130, 1170, DETAIL_NONE}};
    const struct detail_stretches stretches = {all, .count = COUNT_OF(all)};
    assert_float_equal(detail_sample_weight(&stretches, 500, 0, 1170), 1.05, 1e-6);
    assert_float_equal(detail_sample_weight(&stretches, 1105, 0, 1170), 10, 1e-6);
    assert_float_equal(detail_sample_weight(&stretches, 1120, 0, 1170), 1, 1e-6);
    assert_float_equal(detail_sample_weight(&stretches, 1105, 1050, 1110), 6, 1e-6);
}

int run_estimate_tests(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(counts_give_exact_figures_and_weigh_what_was_seen),
        cmocka_unit_test(a_stretch_that_was_left_out_is_no_loss_and_has_no_state),
        cmocka_unit_test(a_counted_request_unlike_any_that_was_seen_is_unexplained),
        cmocka_unit_test(without_counts_the_figures_are_estimates_from_the_fair_stretches),
        cmocka_unit_test(an_idle_start_does_not_thin_the_estimate_of_a_busy_time),
    };
    return cmocka_run_group_tests_name("estimates", tests, NULL, NULL);
}
