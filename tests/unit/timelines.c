/* A trace in which a source states the timelines of tasks, beside threads whose states the tracker
 * infers from the kernel's events. */
#include <string.h>
#include <unistd.h>

#include "base/buffer.h"
#include "db/cursor.h"
#include "ingest/ingest.h"
#include "track/tracker.h"
#include "unit.h"

#define MS MILLISECOND
#define PID 10
#define CARRIER 11

struct scene {
    struct trace trace;
    struct tracker *tracker;
    struct events events;
    VEC(struct sent_slice {
        struct track track;
        struct slice slice;
    })
    sent;
};

static void keep_slice(void *receiver, struct track track, const struct slice *slice)
{
    struct scene *scene = receiver;
    VEC_PUSH(&scene->sent, (struct sent_slice){track, *slice});
}

static void begin(struct scene *scene)
{
    trace_init(&scene->trace);
    scene->tracker =
        tracker_new(&scene->trace, (struct slice_sink){keep_slice, scene}, (struct job_sink){0});
}

static void send_events(struct scene *scene)
{
    const struct event_sink sink = tracker_sink(scene->tracker);
    sink.take(sink.receiver, scene->events.items, scene->events.count);
    scene->events.count = 0;
}

static void finish(struct scene *scene)
{
    send_events(scene);
    tracker_finish(scene->tracker);
    tracker_free(scene->tracker);
    assert_true(trace_check_lifetimes(&scene->trace, &(struct error){0}));
}

static void scene_free(struct scene *scene)
{
    trace_free(&scene->trace);
    VEC_FREE(&scene->events);
    VEC_FREE(&scene->sent);
}

static void add_switch(struct scene *scene, nanos time, uint16_t cpu, int32_t prev, int32_t next)
{
    struct event *event = events_add(&scene->events, EVENT_SWITCH, time, prev);
    event->cpu = cpu;
    event->pid = prev ? PID : TID_UNKNOWN;
    event->sched_switch.prev.tid = prev;
    event->sched_switch.next.tid = next;
    event->sched_switch.leaving = LEAVING_ASLEEP;
}

static struct event *add_state(struct scene *scene, nanos time, int32_t tid, enum verb verb)
{
    struct event *event = events_add(&scene->events, EVENT_STATED, time, tid);
    event->pid = PID;
    event->stated = (struct stated){.verb = verb, .since = time};
    return event;
}

static thread_id thread_named(const struct scene *scene, const char *name)
{
    for (thread_id id = 1; id < trace_thread_limit(&scene->trace); id++)
        if (strcmp(trace_thread_name(&scene->trace, id), name) == 0)
            return id;
    fail_msg("no thread is named %s", name);
    return 0;
}

/* Each slice is its state, its length in ms, and any other thread that it names. */
static void assert_track(const struct scene *scene, struct track track, const char *expected)
{
    struct buffer text = {0};
    VEC_EACH (sent, &scene->sent) {
        const struct slice *slice = &sent->slice;
        if (sent->track.kind != track.kind || sent->track.owner != track.owner)
            continue;
        const thread_id other = track.kind == TRACK_CPU ? slice->thread : slice->waker;
        buffer_printf(&text, "%s %d", STATE_NAMES[slice->state],
                      (int)((slice->end - slice->start) / MS));
        if (other)
            buffer_printf(&text, " (%s)", trace_thread_name(&scene->trace, other));
        buffer_printf(&text, "; ");
    }
    assert_string_equal(buffer_text(&text), expected);
    VEC_FREE(&text);
}

static void assert_thread(const struct scene *scene, const char *name, const char *expected)
{
    assert_track(scene, track_of_thread(thread_named(scene, name)), expected);
}

TEST(a_stated_task_lies_beside_the_inferred_threads_of_its_process)
{
    struct scene scene = {0};
    const int32_t task = stated_tid(CARRIER); /* a task's number may be any thread's tid */
    begin(&scene);
    add_switch(&scene, 1 * MS, 0, TID_IDLE, CARRIER);
    add_state(&scene, 2 * MS, task, VERB_RUN);
    add_state(&scene, 4 * MS, task, VERB_BLOCK);
    add_switch(&scene, 5 * MS, 0, CARRIER, PID);
    struct event *wake = add_state(&scene, 8 * MS, task, VERB_WAKE);
    wake->stated.waker = PID;
    wake->stated.ended_by = WAKE_THREAD;
    struct event *waking = events_add(&scene.events, EVENT_WAKING, 9 * MS, PID);
    waking->cpu = 0;
    waking->context = CONTEXT_TASK;
    waking->task.ref.tid = CARRIER;
    add_switch(&scene, 10 * MS, 0, PID, CARRIER);
    add_state(&scene, 11 * MS, task, VERB_RUN);
    events_add(&scene.events, EVENT_SAMPLE, 12 * MS, task);
    add_state(&scene, 13 * MS, CARRIER,
              VERB_BLOCK); /* nobody may state what a kernel's thread does */
    add_switch(&scene, 15 * MS, 0, CARRIER, TID_IDLE);
    finish(&scene);

    assert_thread(&scene, "task 11",
                  "running 2; waiting 4 (tid 10); woken 3 (tid 10); running 4; ");
    assert_thread(&scene, "tid 11", "running 4; waiting 4 (tid 10); woken 1 (tid 10); running 5; ");
    const struct thread *stated = trace_thread(&scene.trace, thread_named(&scene, "task 11"));
    const struct thread *carrier = trace_thread(&scene.trace, thread_named(&scene, "tid 11"));
    assert_int_equal(stated->process, carrier->process);
    assert_int_equal(stated->samples, 1);
    assert_int_equal(carrier->samples, 0);
    scene_free(&scene);
}

static bool read_scene(void *context, struct trace *trace, struct event_sink sink,
                       struct error *error)
{
    (void)trace, (void)error;
    const struct scene *scene = context;
    return sink.take(sink.receiver, scene->events.items, scene->events.count);
}

TEST(a_store_of_both_kinds_of_timeline_is_analysed_and_opens)
{
    struct scene scene = {0};
    struct error error;
    add_switch(&scene, 1 * MS, 0, TID_IDLE, PID);
    add_state(&scene, 2 * MS, stated_tid(7), VERB_BLOCK);
    add_state(&scene, 6 * MS, stated_tid(7), VERB_WAKE)->stated.waker = PID;
    add_state(&scene, 7 * MS, stated_tid(7), VERB_RUN);
    add_switch(&scene, 9 * MS, 0, PID, TID_IDLE);
    char folder[] = "/tmp/whywait-timelines-XXXXXX";
    assert_non_null(mkdtemp(folder));
    const struct label path = label("%s/mixed.ww", folder);
    const struct ingest_source source = {.read = read_scene, .context = &scene};
    const bool saved = ingest_save(&source, path.text, DRAFT_REPLACING, &error);
    struct store *store = saved ? store_open(path.text, &error) : NULL;
    unlink(path.text);
    rmdir(folder);
    assert_non_null(store);

    struct slice of_thread;
    struct slice of_task;
    assert_true(store_slice_at(store, track_of_thread(1), 4 * MS, &of_thread));
    assert_true(store_slice_at(store, track_of_thread(2), 4 * MS, &of_task));
    assert_string_equal(trace_thread_name(store_trace(store), 2), "task 7");
    assert_int_equal(of_thread.state, STATE_RUNNING);
    assert_int_equal(of_task.state, STATE_WAITING);
    assert_int_equal(of_task.waker, 1);
    store_close(store);
    VEC_FREE(&scene.events);
}

TEST(what_a_source_declares_between_events_is_kept_as_it_was_declared)
{
    struct scene scene = {0};
    struct trace *trace = &scene.trace;
    begin(&scene);
    add_switch(&scene, 1 * MS, 0, TID_IDLE, PID);
    send_events(&scene);
    const int32_t task = stated_tid(trace_thread_limit(trace));
    const object_id channel = trace_object_limit(trace);
    VEC_PUSH(&trace->threads, (struct thread){.name = names_intern(&trace->names, "consumer")});
    VEC_PUSH(&trace->objects, (struct object){.name = names_intern(&trace->names, "orders"),
                                              .kind = OBJECT_CHANNEL});
    add_state(&scene, 2 * MS, task, VERB_BLOCK)->stated.object = channel;
    add_switch(&scene, 3 * MS, 0, PID, CARRIER);
    add_switch(&scene, 6 * MS, 0, CARRIER, TID_IDLE);
    finish(&scene);

    assert_thread(&scene, "consumer", "waiting 4; ");
    assert_thread(&scene, "tid 10", "running 2; waiting 3; ");
    assert_thread(&scene, "tid 11", "running 3; ");
    assert_string_equal(trace_object_name(trace, channel), "orders");
    assert_string_equal(trace_object_name(trace, channel + 1), "untraced wait");
    scene_free(&scene);
}

TEST(a_cpu_that_the_kernel_shows_has_only_the_kernels_slices)
{
    struct scene scene = {0};
    begin(&scene);
    add_switch(&scene, 1 * MS, 0, TID_IDLE, PID);
    add_state(&scene, 2 * MS, stated_tid(1), VERB_RUN)->cpu = 0;
    add_state(&scene, 2 * MS, stated_tid(2), VERB_RUN)->cpu = 1;
    add_state(&scene, 3 * MS, stated_tid(1), VERB_EXIT);
    add_switch(&scene, 5 * MS, 0, PID, TID_IDLE);
    finish(&scene);

    assert_track(&scene, (struct track){TRACK_CPU, 0}, "running 4 (tid 10); ");
    assert_track(&scene, (struct track){TRACK_CPU, 1}, "running 3 (task 2); ");
    assert_int_equal(scene.trace.counters[COUNTER_SEEN_CPUS], 2);
    scene_free(&scene);
}

TEST(a_thread_that_stops_running_by_an_event_with_no_cpu_gives_its_cpu_up)
{
    struct scene scene = {0};
    begin(&scene);
    add_switch(&scene, 1 * MS, 0, TID_IDLE, PID);
    add_switch(&scene, 1 * MS, 1, TID_IDLE, CARRIER);
    add_switch(&scene, 2 * MS, CPU_UNKNOWN, PID, TID_IDLE);
    events_add(&scene.events, EVENT_FOUND, 3 * MS, CARRIER)->call.leaving = LEAVING_DEAD;
    events_add(&scene.events, EVENT_STEAL, 5 * MS, TID_UNKNOWN)->steal.per_mille = 500;
    finish(&scene);

    assert_track(&scene, (struct track){TRACK_CPU, 0}, "running 1 (tid 10); unknown 3; ");
    assert_track(&scene, (struct track){TRACK_CPU, 1}, "running 2 (tid 11); unknown 2; ");
    scene_free(&scene);
}

int run_timeline_tests(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stated_task_lies_beside_the_inferred_threads_of_its_process),
        cmocka_unit_test(a_store_of_both_kinds_of_timeline_is_analysed_and_opens),
        cmocka_unit_test(what_a_source_declares_between_events_is_kept_as_it_was_declared),
        cmocka_unit_test(a_cpu_that_the_kernel_shows_has_only_the_kernels_slices),
        cmocka_unit_test(a_thread_that_stops_running_by_an_event_with_no_cpu_gives_its_cpu_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
