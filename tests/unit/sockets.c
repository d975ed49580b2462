/* Sockets' events in any order, as a damaged trace could have them. */
#include <errno.h>

#include "importers/kernel.h"
#include "track/tracker.h"
#include "unit.h"

#define THREADS 4
#define DESCRIPTORS 6

struct checker {
    const struct trace *trace;
    int64_t requests, calls;
};

static void check_request(void *receiver, const struct job *job)
{
    struct checker *checker = receiver;
    checker->requests++;
    checker->calls += job_count_calls(job);
    assert_in_range(job->taken, job->start, job->end);
    VEC_EACH (work, &job->work) {
        const bool follows_own = work > job->work.items && work[-1].thread == work->thread;
        assert_in_range(work->start, follows_own ? work[-1].end + 1 : job->taken, work->end - 1);
        assert_in_range(work->end, job->taken, job->end);
    }
    assert_in_range(job->service, 1, checker->trace->endpoints.count - 1);
    VEC_EACH (call, &job->calls) {
        assert_in_range(call->start, job->taken, call->end);
        assert_in_range(call->end, call == job->calls.items ? 0 : call[-1].end, job->end);
        assert_in_range(call->peer, 1, checker->trace->endpoints.count - 1);
    }
}

static void ignore_slice(void *receiver, struct track track, const struct slice *slice)
{
    (void)receiver, (void)track, (void)slice;
}

static void add_socket_event(struct trace *trace, uint64_t *seed, struct event event,
                             struct events *out)
{
    const uint16_t key = (uint16_t)(1 + roll(seed, DESCRIPTORS));
    const bool serves = key % 2;
    event.socket = (struct socket_facts){.key = key,
                                         .local_host = names_intern(&trace->names, "10.0.0.1"),
                                         .remote_host = names_intern(&trace->names, "10.0.0.9"),
                                         .local_port = serves ? 80 : 40000 + key,
                                         .remote_port = serves ? 40000 + key : 5432,
                                         .descriptor = (int32_t)roll(seed, DESCRIPTORS) - 1,
                                         .role = (enum socket_role)(1 + roll(seed, SOCKET_CALLING)),
                                         .is_unix = roll(seed, 8) == 0,
                                         .handle = roll(seed, 2) ? key : 0};
    VEC_PUSH(out, event);
}

static void add_call(struct trace *trace, uint64_t *seed, struct event event, struct events *out)
{
    static const char *const NAMES[] = {"read",       "read",       "read",  "read",   "write",
                                        "write",      "write",      "write", "accept", "connect",
                                        "close",      "dup",        "dup2",  "splice", "listen",
                                        "epoll_wait", "close_range"};
    static const int64_t RESULTS[] = {0, 1, 2, 3, 4, 5, -EAGAIN, -EINPROGRESS, -EINTR};
    struct event call = event;
    call.kind = EVENT_CALL;
    event_identify_call(&call,
                        kernel_call_identity(&trace->names, NAMES[roll(seed, COUNT_OF(NAMES))]));
    call.call.first = roll(seed, DESCRIPTORS);
    call.call.other = (int32_t)roll(seed, DESCRIPTORS);
    VEC_PUSH(out, call);
    event.kind = roll(seed, 8) ? EVENT_RECEIVED : EVENT_SOCKET;
    if (roll(seed, 3) == 0)
        add_socket_event(trace, seed, event, out);
    call.kind = EVENT_RETURN;
    call.call.result = RESULTS[roll(seed, COUNT_OF(RESULTS))];
    if (roll(seed, 4))
        VEC_PUSH(out, call);
}

static void add_anything(struct trace *trace, uint64_t *seed, nanos time, struct events *out)
{
    static const enum event_kind RARE[] = {EVENT_FORK, EVENT_EXEC, EVENT_EXIT, EVENT_LOST};
    const int32_t tid = 1 + (int32_t)roll(seed, THREADS);
    const int32_t other = 1 + (int32_t)roll(seed, THREADS);
    struct event event = {.time = time, .tid = tid, .pid = TID_UNKNOWN, .cpu = (uint16_t)tid};
    const uint32_t choice = roll(seed, 100);
    static const enum event_kind BARE[] = {EVENT_RECEIVED, EVENT_SENT, EVENT_CLOSED, EVENT_SOCKET};
    if (choice < 1) {
        event.kind = EVENT_DETAIL;
        event.detail = roll(seed, 4) ? DETAIL_WHOLE : DETAIL_NONE;
        event.lacks_calls = roll(seed, 2);
        VEC_PUSH(out, event);
    } else if (choice < 10) {
        event.kind = BARE[roll(seed, COUNT_OF(BARE))];
        add_socket_event(trace, seed, event, out);
    } else if (choice < 70) {
        add_call(trace, seed, event, out);
    } else if (choice < 80) {
        event.kind = EVENT_ARRIVAL;
        add_socket_event(trace, seed, event, out);
    } else if (choice < 90) {
        event.sched_switch.prev.tid = tid;
        event.sched_switch.leaving = LEAVING_ASLEEP;
        VEC_PUSH(out, event);
    } else {
        event.kind = choice < 99 ? EVENT_WAKING : RARE[roll(seed, COUNT_OF(RARE))];
        if (event.kind != EVENT_LOST) {
            event.task.ref.tid =
                event.kind == EVENT_WAKING || event.kind == EVENT_FORK ? other : tid;
            event.task.fork = (enum fork_kind)roll(seed, FORK_PROCESS + 1);
        }
        VEC_PUSH(out, event);
    }
}

TEST(whatever_the_events_requests_keep_their_order)
{
    struct checker checker = {0};
    for (uint64_t run = 1; run <= 300; run++) {
        uint64_t seed = run;
        struct trace trace;
        struct events events = {0};
        trace_init(&trace);
        checker.trace = &trace;
        for (nanos time = SECOND; events.count < 2000; time += roll(&seed, 3) * MICROSECOND)
            add_anything(&trace, &seed, time, &events);
        struct tracker *tracker = tracker_new(&trace, (struct slice_sink){ignore_slice, NULL},
                                              (struct job_sink){check_request, &checker});
        const struct event_sink sink = tracker_sink(tracker);
        assert_true(sink.take(sink.receiver, events.items, events.count));
        tracker_finish(tracker);
        tracker_free(tracker);
        trace_free(&trace);
        VEC_FREE(&events);
    }
    assert_true(checker.requests > 1000 && checker.calls > 10);
}

static void ignore_job(void *receiver, const struct job *job)
{
    (void)receiver, (void)job;
}

static void add_listener(struct trace *trace, int32_t pid, uint32_t network, const char *host,
                         struct events *out)
{
    events_add(out, EVENT_THREAD, SECOND, pid)->pid = pid;
    events_add(out, EVENT_PROCESS, SECOND, pid)->process.network = network;
    events_add(out, EVENT_SOCKET, SECOND, pid)->socket =
        (struct socket_facts){.key = (uint64_t)pid,
                              .local_host = names_intern(&trace->names, host),
                              .local_port = 80,
                              .descriptor = 3,
                              .role = SOCKET_LISTENING};
}

TEST(one_address_in_two_networks_is_two_services)
{
    struct trace trace;
    struct events events = {0};
    trace_init(&trace);
    add_listener(&trace, 1, 7001, "0.0.0.0", &events);
    add_listener(&trace, 2, 7002, "0.0.0.0", &events);
    add_listener(&trace, 3, 7001, "0.0.0.0", &events);
    add_listener(&trace, 4, 7001, "10.0.0.1", &events);
    add_listener(&trace, 5, 7002, "10.0.0.1", &events);
    struct tracker *tracker = tracker_new(&trace, (struct slice_sink){ignore_slice, NULL},
                                          (struct job_sink){ignore_job, NULL});
    const struct event_sink sink = tracker_sink(tracker);
    assert_true(sink.take(sink.receiver, events.items, events.count));
    tracker_finish(tracker);
    static const char *const NAMES[] = {"0.0.0.0:80", "0.0.0.0:80 #2", "10.0.0.1:80"};
    assert_int_equal(trace.endpoints.count, 1 + COUNT_OF(NAMES));
    for (endpoint_id id = 1; id <= COUNT_OF(NAMES); id++)
        assert_string_equal(names_text(&trace.names, trace_endpoint(&trace, id)->name),
                            NAMES[id - 1]);
    tracker_free(tracker);
    trace_free(&trace);
    VEC_FREE(&events);
}

int run_socket_tests(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(whatever_the_events_requests_keep_their_order),
        cmocka_unit_test(one_address_in_two_networks_is_two_services)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
