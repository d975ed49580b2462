/* What the recorder makes of the agent's notes of virtual threads. */
#include "record/jvm/jvm_tasks.h"
#include "unit.h"

#define SEMAPHORE "Ljava/util/concurrent/Semaphore$NonfairSync;"
#define LOCK "Ljava/util/concurrent/locks/ReentrantLock$NonfairSync;"
#define OBJECT 77

enum {
    WAITER = 10,
    HOLDER,
    DECOY
};

struct scene {
    struct trace trace;
    struct symbols symbols;
    struct jvm_tasks *tasks;
    struct events events;
};

static void begin(struct scene *scene)
{
    *scene = (struct scene){0};
    trace_init(&scene->trace);
    scene->tasks = jvm_tasks_new(1, &scene->trace, &scene->symbols);
}

static void end(struct scene *scene)
{
    jvm_tasks_free(scene->tasks);
    VEC_FREE(&scene->events);
    symbols_free(&scene->symbols);
    trace_free(&scene->trace);
}

/* `method` at that line calls `callee`. */
static stack_id stack_of(struct scene *scene, const char *method, uint32_t line, const char *callee)
{
    struct trace *trace = &scene->trace;
    const struct frame outer = {.function = names_intern(&trace->names, method), .line = line};
    const struct frame inner = {.function = names_intern(&trace->names, callee)};
    const stack_id caller =
        symbols_raw_known(&scene->symbols, 0, stacks_add(&trace->stacks, &outer));
    return symbols_raw_known(&scene->symbols, caller, stacks_add(&trace->stacks, &inner));
}

static const struct task_note *say(struct scene *scene, struct jvm_note note, int ms,
                                   const char *class, stack_id stack)
{
    note.time = note.since = SECOND + ms * MILLISECOND;
    note.slack_ms = 3;
    jvm_tasks_take(scene->tasks, &note, class, stack, &scene->events);
    return &VEC_LAST(&scene->events)->note;
}

/* It waits for OBJECT if that has a class, and otherwise sleeps. */
static void wait_in(struct scene *scene, uint64_t task, int from, int to, const char *class,
                    const char *method, uint32_t line)
{
    const char *callee = *class ? "java.util.concurrent.locks.LockSupport.park"
                                : "java.lang.VirtualThread.sleepNanos";
    say(scene,
        (struct jvm_note){.type = JVM_NOTE_TASK_WAIT,
                          .wait = JVM_WAIT_PARK,
                          .id = *class ? OBJECT : 0,
                          .task = task},
        from, class, stack_of(scene, method, line, callee));
    say(scene, (struct jvm_note){.type = JVM_NOTE_TASK_END, .task = task}, to, "", 0);
}

/* The last holder that is inferred; or 0. */
static uint64_t inferred_holder(struct scene *scene)
{
    scene->events.count = 0;
    jvm_tasks_end_round(scene->tasks, 100 * SECOND, true, &scene->events);
    return scene->events.count ? VEC_LAST(&scene->events)->note.other : 0;
}

TEST(a_wait_has_the_kind_that_its_frames_and_its_blocker_tell)
{
    static const struct {
        const char *method, *callee, *class;
        enum task_wait wait;
    } CASES[] = {
        {"Shop.post", "java.util.concurrent.locks.ReentrantLock.lock", LOCK, TASK_WAIT_MUTEX},
        {"Shop.post", "java.util.concurrent.Semaphore.acquire", SEMAPHORE, TASK_WAIT_SEMAPHORE},
        {"java.util.concurrent.ArrayBlockingQueue.take", "park", LOCK, TASK_WAIT_MUTEX},
        {"java.util.concurrent.ArrayBlockingQueue.take", "park", "LCondition;", TASK_WAIT_RECEIVE},
        {"db.HikariPool.getConnection", "java.util.concurrent.SynchronousQueue.poll", "LQueue;",
         TASK_WAIT_POOL},
        {"sun.nio.ch.NioSocketImpl.implRead", "sun.nio.ch.Poller.poll", "", TASK_WAIT_NETWORK},
        {"Shop.post", "java.lang.VirtualThread.sleepNanos", "", TASK_WAIT_TIMER},
    };
    struct scene scene;
    begin(&scene);
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        const struct jvm_note note = {.type = JVM_NOTE_TASK_WAIT,
                                      .wait = JVM_WAIT_PARK,
                                      .id = *CASES[i].class ? OBJECT + i : 0,
                                      .task = WAITER};
        const stack_id stack = stack_of(&scene, CASES[i].method, 1, CASES[i].callee);
        assert_int_equal(say(&scene, note, 0, CASES[i].class, stack)->wait, CASES[i].wait);
    }
    end(&scene);
}

TEST(a_permits_holder_is_further_on_in_the_method_and_ends_with_the_wait)
{
    struct scene scene;
    begin(&scene);
    wait_in(&scene, WAITER, 10, 100, SEMAPHORE, "Shop.post", 20);
    wait_in(&scene, HOLDER, 0, 100, "", "Shop.post", 21);
    wait_in(&scene, DECOY, 0, 150, "", "Shop.post", 21);
    assert_int_equal(inferred_holder(&scene), HOLDER);
    end(&scene);
}

TEST(one_that_only_ends_with_the_wait_is_not_named_until_it_does_so_again)
{
    struct scene scene;
    begin(&scene);
    for (int round = 0; round < 2; round++) {
        wait_in(&scene, WAITER, 1000 * round, 1000 * round + 100, SEMAPHORE, "Shop.post", 20);
        wait_in(&scene, HOLDER, 1000 * round, 1000 * round + 100, "", "Shop.audit", 40);
        assert_int_equal(inferred_holder(&scene), round ? HOLDER : 0);
    }
    end(&scene);
}

TEST(one_that_mostly_ends_alone_is_not_named)
{
    struct scene scene;
    begin(&scene);
    for (int round = 0; round < 10; round++)
        wait_in(&scene, DECOY, 100 * round, 100 * round + 90, "", "Shop.post", 25);
    wait_in(&scene, WAITER, 900, 990, SEMAPHORE, "Shop.post", 20);
    assert_int_equal(inferred_holder(&scene), 0);
    end(&scene);
}

TEST(nothing_is_inferred_of_a_lock_whose_holder_was_seen)
{
    struct scene scene;
    begin(&scene);
    say(&scene,
        (struct jvm_note){.type = JVM_NOTE_TASK_HOLDER, .id = OBJECT, .task = 1, .other = 2}, 20,
        "", 0);
    wait_in(&scene, WAITER, 10, 100, LOCK, "Shop.post", 20);
    wait_in(&scene, DECOY, 0, 100, "", "Shop.post", 21);
    assert_int_equal(inferred_holder(&scene), 0);
    end(&scene);
}

int run_virtual_thread_tests(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_wait_has_the_kind_that_its_frames_and_its_blocker_tell),
        cmocka_unit_test(a_permits_holder_is_further_on_in_the_method_and_ends_with_the_wait),
        cmocka_unit_test(one_that_only_ends_with_the_wait_is_not_named_until_it_does_so_again),
        cmocka_unit_test(one_that_mostly_ends_alone_is_not_named),
        cmocka_unit_test(nothing_is_inferred_of_a_lock_whose_holder_was_seen),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
