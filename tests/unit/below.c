/* Causes below the program that a test cannot provoke on every machine: cgroup v2, several CPUs
 * under one quota, and steal time. */
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "record/proc/cgroups.h"
#include "record/proc/steal.h"
#include "track/tracker.h"
#include "unit.h"

#define MS MILLISECOND
#define NEIGHBOUR 900

static void write_file(const char *folder, const char *name, const char *text)
{
    FILE *file = fopen(label("%s/%s", folder, name).text, "we");
    assert_non_null(file);
    fputs(text, file);
    fclose(file);
}

/* `mounted` has lines of a mountinfo file. */
static struct cgroup locate(struct cgroups *cgroups, const char *mounted, char *listing,
                            const char *controller)
{
    char path[] = "/tmp/whywait-mountinfo-XXXXXX";
    close(mkstemp(path));
    write_file("", path, mounted);
    struct cgroup_mounts mounts = {0};
    struct cgroup cgroup = cgroups_parse(cgroups, listing, controller);
    cgroup_mounts_read(&mounts, cgroups->names, path, "");
    cgroup_mounts_locate(&mounts, cgroups->names, &cgroup);
    cgroup_mounts_free(&mounts);
    unlink(path);
    return cgroup;
}

static struct label version_2_at(const char *top, const char *folder)
{
    return label("46 36 0:42 %s %s rw shared:9 - cgroup2 cgroup2 rw\n", top, folder);
}

static void check_folder(const char *mounted, const char *line, const char *folder)
{
    struct names names = {0};
    struct cgroups cgroups = {.names = &names};
    const struct cgroup cgroup = locate(&cgroups, mounted, label("%s\n", line).text, "cpu");
    assert_string_equal(names_text(&names, cgroup.folder), folder);
    names_free(&names);
}

TEST(a_cgroup_is_looked_for_only_in_a_mount_that_holds_it)
{
    check_folder(version_2_at("/", "/cg").text, "0::/", "/cg");
    check_folder(version_2_at("/", "/c\\040g").text, "0::/a/b", "/c g/a/b");
    check_folder(version_2_at("/", "/cg").text, "0::/../app", "");
    check_folder(version_2_at("/..", "/cg").text, "0::/../app", "/cg/app");
    check_folder(version_2_at("/..", "/cg").text, "0::/../../app", "");
    check_folder(version_2_at("/../..", "/cg").text, "0::/../app", "");
    check_folder(version_2_at("/docker/a", "/cg").text, "0::/docker/a", "/cg");
    check_folder(version_2_at("/docker/a", "/cg").text, "0::/docker/ab", "");
    const struct label hidden =
        label("%s%s", version_2_at("/..", "/cg").text, version_2_at("/", "/cg").text);
    check_folder(hidden.text, "0::/../app", "");
    check_folder("1 0 0:1 / /set rw - cgroup cgroup rw,cpuset\n2 0 0:2 / /cpu rw - cgroup cgroup "
                 "rw,cpu,cpuacct\n",
                 "2:cpuset:/b\n1:cpu,cpuacct:/a\n0::/c", "/cpu/a");
}

TEST(an_inherited_fractional_quota_of_cgroup_v2_is_reported)
{
    char mount[] = "/tmp/whywait-cgroups-XXXXXX";
    assert_non_null(mkdtemp(mount));
    mkdir(label("%s/pod", mount).text, 0700);
    write_file(mount, "pod/cpu.max", "150000 100000\n");
    write_file(mount, "pod/cpu.stat", "usage_usec 1\nnr_throttled 1\nthrottled_usec 500\n");
    struct names names = {0};
    struct events events = {0};
    struct cgroups cgroups = {.names = &names};
    char listing[] = "3:cpuset:/other\n0::/pod/app\n";
    const struct cgroup cgroup = locate(&cgroups, version_2_at("/", mount).text, listing, "cpu");
    assert_int_equal(cgroups_follow(&cgroups, cgroup, &events), 2);
    write_file(mount, "pod/cpu.stat", "usage_usec 1\nnr_throttled 2\nthrottled_usec 30500\n");
    cgroups_report(&cgroups, &events);
    unlink(label("%s/pod/cpu.max", mount).text);
    unlink(label("%s/pod/cpu.stat", mount).text);
    rmdir(label("%s/pod", mount).text);
    rmdir(mount);
    cgroups_report(&cgroups, &events);

    assert_int_equal(events.count, 2);
    assert_int_equal(events.items[1].throttled.time, 30 * MS);
    assert_string_equal(names_text(&names, events.items[1].throttled.cgroup), "/pod");
    assert_string_equal(names_text(&names, events.items[1].throttled.limit),
                        "limit 1.5 CPUs: 150 ms in every 100 ms");
    assert_int_equal(cgroups.followed.count, 0);
    cgroups_free(&cgroups);
    names_free(&names);
    VEC_FREE(&events);
}

TEST(the_tightest_memory_limit_of_cgroup_v2_is_named)
{
    char mount[] = "/tmp/whywait-cgroups-XXXXXX";
    static const char *const FILES[][2] = {{"pod/memory.max", "1073741824\n"},
                                           {"pod/memory.high", "536870912\n"},
                                           {"pod/app/memory.max", "2147483648\n"},
                                           {"pod/app/memory.high", "max\n"}};
    assert_non_null(mkdtemp(mount));
    mkdir(label("%s/pod", mount).text, 0700);
    mkdir(label("%s/pod/app", mount).text, 0700);
    for (size_t i = 0; i < COUNT_OF(FILES); i++)
        write_file(mount, FILES[i][0], FILES[i][1]);
    struct names names = {0};
    struct cgroups cgroups = {.names = &names};
    char listing[] = "3:cpu:/other\n0::/pod/app\n";
    const struct cgroup cgroup = locate(&cgroups, version_2_at("/", mount).text, listing, "memory");
    const struct memory_limit limit = cgroups_memory_limit(&cgroups, cgroup);
    for (size_t i = 0; i < COUNT_OF(FILES); i++)
        unlink(label("%s/%s", mount, FILES[i][0]).text);
    rmdir(label("%s/pod/app", mount).text);
    rmdir(label("%s/pod", mount).text);
    rmdir(mount);

    assert_string_equal(names_text(&names, limit.cgroup), "/pod");
    assert_string_equal(names_text(&names, limit.size),
                        "limit 512 MiB, the tightest of 2 that apply");
    assert_int_equal(cgroups_memory_limit(&cgroups, cgroup).cgroup, 0);
    names_free(&names);
}

struct scene {
    struct trace trace;
    struct events events;
    nanos by_reason[REASON_KIND_COUNT];
    nanos by_state[STATE_COUNT]; /* of thread 1 */
};

static void add_slice(void *receiver, struct track track, const struct slice *slice)
{
    struct scene *scene = receiver;
    if (track.kind == TRACK_THREAD && trace_thread(&scene->trace, track.owner)->tid == 1)
        scene->by_state[slice->state] += slice->end - slice->start;
    if (track.kind == TRACK_THREAD && slice->state == STATE_PREEMPTED &&
        trace_thread(&scene->trace, track.owner)->tid != NEIGHBOUR)
        scene->by_reason[reasons_get(&scene->trace.reasons, slice->reason).kind] +=
            slice->end - slice->start;
}

static void preempt(struct scene *scene, nanos time, uint16_t cpu, int32_t prev, int32_t next)
{
    struct event *event = events_add(&scene->events, EVENT_SWITCH, time, prev);
    event->cpu = cpu;
    event->sched_switch.prev.tid = prev;
    event->sched_switch.next.tid = next;
}

/* Threads 1 and 2 are a process in /pod/app, and each has a CPU. */
static void begin_scene(struct scene *scene)
{
    trace_init(&scene->trace);
    scene->trace.counters[COUNTER_CAPABILITIES] = CAPABILITY_WAKERS | CAPABILITY_CPU_LIMITS;
    for (int32_t tid = 1; tid <= 2; tid++) {
        events_add(&scene->events, EVENT_THREAD, 0, tid)->pid = 1;
        preempt(scene, 0, (uint16_t)(tid - 1), TID_IDLE, tid);
    }
    events_add(&scene->events, EVENT_PROCESS, 0, 1)->process.cgroup =
        names_intern(&scene->trace.names, "/pod/app");
}

static void report(struct scene *scene, nanos time, const char *cgroup, nanos throttled)
{
    struct event *event = events_add(&scene->events, EVENT_THROTTLED, time, TID_UNKNOWN);
    event->throttled.cgroup = names_intern(&scene->trace.names, cgroup);
    event->throttled.ended_by = time + 20 * MS;
    event->throttled.time = throttled;
}

static void play(struct scene *scene)
{
    struct tracker *tracker =
        tracker_new(&scene->trace, (struct slice_sink){add_slice, scene}, (struct job_sink){0});
    const struct event_sink sink = tracker_sink(tracker);
    sink.take(sink.receiver, scene->events.items, scene->events.count);
    tracker_finish(tracker);
    tracker_free(tracker);
    trace_free(&scene->trace);
    VEC_FREE(&scene->events);
}

/* Both threads are throttled until 100 ms, and a neighbour keeps the CPU of one for 5 ms more. */
static void play_throttling(struct scene *scene, const char *limited)
{
    begin_scene(scene);
    report(scene, 0, limited, 0);
    preempt(scene, 20 * MS, 0, 1, NEIGHBOUR);
    preempt(scene, 30 * MS, 1, 2, NEIGHBOUR + 1);
    report(scene, 90 * MS, limited, 150 * MS);
    preempt(scene, 100 * MS, 1, NEIGHBOUR + 1, 2);
    preempt(scene, 105 * MS, 0, NEIGHBOUR, 1);
    scene->events.items[scene->events.count - 2].sched_switch.leaving = LEAVING_ASLEEP;
    play(scene);
}

TEST(throttled_time_is_told_from_the_wait_behind_a_neighbour)
{
    struct scene scene = {0};
    play_throttling(&scene, "/pod");
    assert_int_equal(scene.by_reason[REASON_QUOTA], 150 * MS);
    assert_int_equal(scene.by_reason[REASON_NONE], 5 * MS);
}

TEST(another_cgroups_throttling_explains_nothing)
{
    struct scene scene = {0};
    play_throttling(&scene, "/po");
    assert_int_equal(scene.by_reason[REASON_QUOTA], 0);
}

static void read_steal(struct scene *scene, struct steal *steal, nanos time, int first, int second)
{
    struct label text = label("cpu  1 1 1 1 1 1 1 %d 0 0\ncpu0 1 1 1 1 1 1 1 %d 0 0\n"
                              "cpu1 1 1 1 1 1 1 1 %d 0 0\nintr 1 1 1 1 1 1 1 1 1\n",
                              first + second, first, second);
    FILE *stat = fmemopen(text.text, strlen(text.text), "r");
    steal_read(steal, stat, time, &scene->events);
    fclose(stat);
}

TEST(steal_time_is_taken_from_whoever_ran_and_a_lone_tick_is_not)
{
    struct scene scene = {0};
    struct steal steal = {0};
    begin_scene(&scene);
    read_steal(&scene, &steal, 0, 70, 70);
    read_steal(&scene, &steal, 100 * MS, 73, 71);
    read_steal(&scene, &steal, 200 * MS, 73, 71);
    preempt(&scene, 200 * MS, 0, 1, TID_IDLE);
    play(&scene);
    steal_free(&steal);
    assert_in_range(scene.by_reason[REASON_STEAL], 29 * MS, 30 * MS);
}

TEST(a_thread_queues_beside_an_idle_cpu_only_if_it_may_use_that)
{
    for (uint64_t allowed = 1; allowed <= 3; allowed += 2) {
        struct scene scene = {0};
        begin_scene(&scene);
        events_add(&scene.events, EVENT_AFFINITY, 0, 1)->affinity.words[0] = allowed;
        preempt(&scene, 10 * MS, 0, 1, NEIGHBOUR);
        preempt(&scene, 15 * MS, 1, 2, TID_IDLE);
        VEC_LAST(&scene.events)->sched_switch.leaving = LEAVING_ASLEEP;
        preempt(&scene, 30 * MS, 0, NEIGHBOUR, 1);
        play(&scene);
        assert_int_equal(scene.by_reason[REASON_IDLE_CPU], allowed == 3 ? 15 * MS : 0);
    }
}

static struct event *add_on_first_cpu(struct scene *scene, enum event_kind kind, nanos time)
{
    struct event *event = events_add(&scene->events, kind, time, 1);
    event->cpu = 0;
    return event;
}

/* Here and below, the kernel does not trace the switch away from the neighbour. */
TEST(a_sample_shows_that_a_thread_has_its_cpu_back)
{
    struct scene scene = {0};
    begin_scene(&scene);
    preempt(&scene, 10 * MS, 0, 1, NEIGHBOUR);
    add_on_first_cpu(&scene, EVENT_SAMPLE, 14 * MS);
    preempt(&scene, 100 * MS, 0, 1, TID_IDLE);
    play(&scene);
    assert_int_equal(scene.by_state[STATE_UNKNOWN], 4 * MS);
    assert_int_equal(scene.by_state[STATE_RUNNING], 96 * MS);
}

TEST(a_woken_thread_gets_its_cpu_when_its_call_returns)
{
    struct scene scene = {0};
    begin_scene(&scene);
    const name_id call = names_intern(&scene.trace.names, "nanosleep");
    add_on_first_cpu(&scene, EVENT_CALL, 9 * MS)->call.name = call;
    preempt(&scene, 10 * MS, 0, 1, NEIGHBOUR);
    VEC_LAST(&scene.events)->sched_switch.leaving = LEAVING_ASLEEP;
    struct event *waking = events_add(&scene.events, EVENT_WAKING, 20 * MS, 2);
    waking->cpu = 1;
    waking->task.ref.tid = 1;
    add_on_first_cpu(&scene, EVENT_RETURN, 28 * MS)->call.name = call;
    preempt(&scene, 100 * MS, 0, 1, TID_IDLE);
    play(&scene);
    assert_int_equal(scene.by_state[STATE_UNKNOWN], 0);
    assert_int_equal(scene.by_state[STATE_WOKEN], 8 * MS);
}

int run_below_tests(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cgroup_is_looked_for_only_in_a_mount_that_holds_it),
        cmocka_unit_test(an_inherited_fractional_quota_of_cgroup_v2_is_reported),
        cmocka_unit_test(the_tightest_memory_limit_of_cgroup_v2_is_named),
        cmocka_unit_test(throttled_time_is_told_from_the_wait_behind_a_neighbour),
        cmocka_unit_test(a_sample_shows_that_a_thread_has_its_cpu_back),
        cmocka_unit_test(a_woken_thread_gets_its_cpu_when_its_call_returns),
        cmocka_unit_test(another_cgroups_throttling_explains_nothing),
        cmocka_unit_test(steal_time_is_taken_from_whoever_ran_and_a_lone_tick_is_not),
        cmocka_unit_test(a_thread_queues_beside_an_idle_cpu_only_if_it_may_use_that),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
