/* Reads the fields of java.lang.VirtualThread, which are found by name. */
#include "record/jvm/agent/virtual.h"

#define VIRTUAL_THREAD "java/lang/VirtualThread"
#define CONTINUATION "jdk/internal/vm/Continuation"
#define CONTAINER "jdk/internal/vm/ThreadContainer"
#define LATCH "java/util/concurrent/CountDownLatch"
#define STREAM "java/util/stream/Stream"

/* The bits above these say that somebody is reading its stack. */
#define STATE_LIMIT 256
#define CONTAINER_DEPTH_MAX 16

/* Not every version has each of these. In the others the thread runs, or is about to stop. */
static const struct {
    const char *name;
    struct sight sight;
} STATES[] = {
    {"NEW", {.step = JVM_NOTE_TASK_READY}},
    {"STARTED", {.step = JVM_NOTE_TASK_READY}},
    {"RUNNABLE", {.step = JVM_NOTE_TASK_READY}},
    {"UNPARKED", {.step = JVM_NOTE_TASK_READY}},
    {"YIELDED", {.step = JVM_NOTE_TASK_READY}},
    {"UNBLOCKED", {.step = JVM_NOTE_TASK_READY}},
    {"PARKED", {JVM_NOTE_TASK_WAIT, .wait = JVM_WAIT_PARK}},
    {"PINNED", {JVM_NOTE_TASK_WAIT, .wait = JVM_WAIT_PARK}},
    {"TIMED_PARKED", {JVM_NOTE_TASK_WAIT, JVM_WAIT_PARK, .is_timed = true}},
    {"TIMED_PINNED", {JVM_NOTE_TASK_WAIT, JVM_WAIT_PARK, .is_timed = true}},
    {"BLOCKED", {JVM_NOTE_TASK_WAIT, .wait = JVM_WAIT_MONITOR}},
    {"WAIT", {JVM_NOTE_TASK_WAIT, .wait = JVM_WAIT_NOTIFY}},
    {"TIMED_WAIT", {JVM_NOTE_TASK_WAIT, JVM_WAIT_NOTIFY, .is_timed = true}},
    {"TERMINATED", {.step = JVM_NOTE_TASK_END}},
};

static struct sight sights[STATE_LIMIT]; /* by state */

static struct {
    jfieldID state, carrier, continuation, timer, termination, latch_sync;
    jfieldID chunk, chunk_top;
    jfieldID mounted, target, target_thread;
    jfieldID runner;
    jclass target_class, future_class, latch_class;
    jobject root;
    jmethodID threads, children, to_array;
} java;

static void learn_states(JNIEnv *jni, jclass class)
{
    for (size_t i = 0; i < STATE_LIMIT; i++)
        sights[i] = (struct sight){.step = JVM_NOTE_TASK_RUN};
    for (size_t i = 0; i < COUNT_OF(STATES); i++) {
        jfieldID constant = JNI(GetStaticFieldID, class, STATES[i].name, "I");
        if (!java_has_thrown(jni))
            sights[(uint32_t)JNI(GetStaticIntField, class, constant) % STATE_LIMIT] =
                STATES[i].sight;
    }
}

static void find_continuations(JNIEnv *jni, jclass virtual)
{
    jclass continuation = java_class(jni, CONTINUATION);
    java.continuation = java_field(jni, virtual, "cont", "L" CONTINUATION ";");
    java.chunk = java_field(jni, continuation, "tail", "Ljdk/internal/vm/StackChunk;");
    java.chunk_top = java_field(jni, java_class(jni, "jdk/internal/vm/StackChunk"), "sp", "I");
    java.target = java_field(jni, continuation, "target", "Ljava/lang/Runnable;");
    java.target_class = java_class(jni, VIRTUAL_THREAD "$VThreadContinuation$1");
    java.target_thread = java_field(jni, java.target_class, "val$vthread", "L" VIRTUAL_THREAD ";");
    java.mounted =
        java_field(jni, java_class(jni, "java/lang/Thread"), "cont", "L" CONTINUATION ";");
}

static void find_holders(JNIEnv *jni, jclass virtual)
{
    java.termination = java_field(jni, virtual, "termination", "L" LATCH ";");
    java.latch_sync = java_field(jni, java_class(jni, LATCH), "sync", "L" LATCH "$Sync;");
    java.latch_class = java_class(jni, LATCH "$Sync");
    java.future_class = java_class(jni, "java/util/concurrent/FutureTask");
    java.runner = java_field(jni, java.future_class, "runner", "Ljava/lang/Thread;");
}

bool virtual_prepare(JNIEnv *jni)
{
    static bool was_tried;
    jclass class = was_tried ? NULL : java_class(jni, VIRTUAL_THREAD);
    was_tried = true;
    if (class) {
        learn_states(jni, class);
        java.state = java_field(jni, class, "state", "I");
        java.carrier = java_field(jni, class, "carrierThread", "Ljava/lang/Thread;");
        java.timer = java_field(jni, class, "timeoutTask", "Ljava/util/concurrent/Future;");
        find_continuations(jni, class);
        find_holders(jni, class);
        jclass container = java_class(jni, CONTAINER);
        java.root = JNI(NewGlobalRef, java_call_static(jni, java_class(jni, CONTAINER "s"), "root",
                                                       "()L" CONTAINER ";"));
        java.threads = java_method(jni, container, "threads", "()L" STREAM ";");
        java.children = java_method(jni, container, "children", "()L" STREAM ";");
        java.to_array =
            java_method(jni, java_class(jni, STREAM), "toArray", "()[Ljava/lang/Object;");
    }
    return java.state && java.carrier;
}

jthread virtual_mounted_on(JNIEnv *jni, jthread carrier)
{
    jobject continuation = java_get(jni, carrier, java.mounted);
    jobject target = java_get(jni, continuation, java.target);
    jthread thread = java_is_a(jni, target, java.target_class)
                         ? java_get(jni, target, java.target_thread)
                         : NULL;
    JNI(DeleteLocalRef, target);
    JNI(DeleteLocalRef, continuation);
    return thread;
}

static struct sight state_of(JNIEnv *jni, jthread thread)
{
    return sights[(uint32_t)JNI(GetIntField, thread, java.state) % STATE_LIMIT];
}

/* A virtual thread keeps its carrier while it waits for a monitor: always before JDK 24, and since
 * then if it has native frames. Returns HotSpot's monitor, or 0. */
static uint64_t wanted_monitor(JNIEnv *jni, jthread thread)
{
    jthread carrier = java_get(jni, thread, java.carrier);
    if (!carrier)
        return state_of(jni, thread).wait == JVM_WAIT_MONITOR
                   ? hotspot_awaited_monitor(JNI(NewLocalRef, thread))
                   : 0;
    const bool is_blocked =
        threads_state(jni, carrier) & JVMTI_THREAD_STATE_BLOCKED_ON_MONITOR_ENTER;
    return is_blocked ? hotspot_wanted_monitor(threads_native(jni, carrier)) : 0;
}

/* Where its stack is saved while it is on no carrier; or NULL. */
static jobject chunk_of(JNIEnv *jni, jthread thread, uint32_t *top)
{
    jobject chunk = java_get(jni, java_get(jni, thread, java.continuation), java.chunk);
    *top = chunk && java.chunk_top ? (uint32_t)JNI(GetIntField, chunk, java.chunk_top) : 0;
    return chunk;
}

/* The depth of its saved stack, and the timer that will end its wait. */
static uint32_t mark_of(JNIEnv *jni, jthread thread, bool is_timed)
{
    uint32_t top = 0;
    chunk_of(jni, thread, &top);
    return top ^ (is_timed ? java_hash(jni, java_get(jni, thread, java.timer)) : 0);
}

struct sight virtual_sight(JNIEnv *jni, jthread thread)
{
    struct sight sight = state_of(jni, thread);
    const bool may_want_monitor = sight.step == JVM_NOTE_TASK_RUN || sight.wait == JVM_WAIT_MONITOR;
    const uint64_t monitor = may_want_monitor ? wanted_monitor(jni, thread) : 0;
    if (monitor)
        return (struct sight){JVM_NOTE_TASK_WAIT, JVM_WAIT_MONITOR,
                              .object = hotspot_monitor_identity(monitor)};
    if (sight.step == JVM_NOTE_TASK_WAIT) {
        sight.object = java_hash(jni, threads_blocker(jni, thread));
        /* One that is woken, and finds its lock taken again, is still in the same wait. */
        sight.mark = sight.object ? 0 : mark_of(jni, thread, sight.is_timed);
    } else if (sight.step == JVM_NOTE_TASK_RUN) {
        jthread carrier = java_get(jni, thread, java.carrier);
        sight.carrier = carrier ? threads_tid(jni, carrier) : 0;
    }
    return sight;
}

void virtual_add_object(JNIEnv *jni, struct draft *draft, jthread thread, const struct sight *sight)
{
    if (sight->wait == JVM_WAIT_MONITOR)
        hotspot_add_monitor_class(draft, wanted_monitor(jni, thread));
    else
        threads_add_object(jni, draft, threads_blocker(jni, thread));
}

jthread virtual_holder(JNIEnv *jni, jthread thread, const struct sight *sight, uint64_t *id)
{
    if (sight->wait == JVM_WAIT_MONITOR) {
        const uint64_t monitor = wanted_monitor(jni, thread);
        const bool is_same = hotspot_monitor_identity(monitor) == sight->object;
        return is_same ? monitors_owner(jni, monitor, id) : NULL;
    }
    jobject blocker = threads_blocker(jni, thread);
    if (java_hash(jni, blocker) != sight->object)
        return NULL;
    return java_is_a(jni, blocker, java.future_class) ? java_get(jni, blocker, java.runner)
                                                      : threads_owner(jni, blocker);
}

struct clue virtual_clue(JNIEnv *jni, jthread waiter, const struct sight *sight)
{
    if (sight->wait != JVM_WAIT_MONITOR) {
        const bool is_latch = java_is_a(jni, threads_blocker(jni, waiter), java.latch_class);
        return (struct clue){.latch = is_latch ? sight->object : 0};
    }
    const uint64_t monitor = wanted_monitor(jni, waiter);
    const bool is_unnamed = hotspot_monitor_owner(monitor) == HOTSPOT_UNNAMED_OWNER;
    return (struct clue){.monitor = is_unnamed ? monitor : 0};
}

bool virtual_fits_clue(JNIEnv *jni, jthread thread, struct clue clue)
{
    if (clue.latch) {
        jobject latch = java_get(jni, thread, java.termination);
        return java_hash(jni, java_get(jni, latch, java.latch_sync)) == clue.latch;
    }
    uint32_t top = 0;
    jobject chunk = chunk_of(jni, thread, &top);
    return chunk && !java_get(jni, thread, java.carrier) &&
           hotspot_chunk_has_locked(chunk, top, clue.monitor);
}

static jobjectArray members_of(JNIEnv *jni, jobject container, jmethodID method, jint *count)
{
    jobjectArray all = java_call(jni, java_call(jni, container, method), java.to_array);
    *count = all ? JNI(GetArrayLength, all) : 0;
    return all;
}

/* Each executor and each scope of tasks is a container within the root. */
// NOLINTNEXTLINE(misc-no-recursion): its depth is bounded
static void list_container(JNIEnv *jni, jobject container, int depth,
                           void (*visit)(JNIEnv *jni, jthread thread))
{
    jint count = 0;
    jobjectArray threads = members_of(jni, container, java.threads, &count);
    for (jint i = 0; i < count && java_push_frame(jni); i++) {
        jthread thread = JNI(GetObjectArrayElement, threads, i);
        if (threads_is_virtual(jni, thread))
            visit(jni, thread);
        JNI(PopLocalFrame, NULL);
    }
    jobjectArray children = members_of(jni, container, java.children, &count);
    for (jint i = 0; i < count && depth < CONTAINER_DEPTH_MAX && java_push_frame(jni); i++) {
        list_container(jni, JNI(GetObjectArrayElement, children, i), depth + 1, visit);
        JNI(PopLocalFrame, NULL);
    }
}

void virtual_list(JNIEnv *jni, void (*visit)(JNIEnv *jni, jthread thread))
{
    list_container(jni, java.root, 0, visit);
}
