/* The agent's entry points, and what JVMTI lets it note on the program's own threads before JDK 21:
 * each wait for a monitor, each park and sleep, and each collection. If anything is missing it
 * stays off, and it never fails to load, since that would stop the JVM from starting. */
#include "record/jvm/agent/agent.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>
#include <time.h>

/* JNI's version 21, which the headers of an older JDK lack. */
#define JNI_WITH_VIRTUAL_THREADS 0x00150000
/* A stack that took longer than this was interrupted, and that time is not its cost. */
#define STACK_COST_MAX (MILLISECOND / 10)

jvmtiEnv *jvmti;

static const jvmtiEvent EVENTS[] = {JVMTI_EVENT_THREAD_START,
                                    JVMTI_EVENT_MONITOR_CONTENDED_ENTER,
                                    JVMTI_EVENT_MONITOR_CONTENDED_ENTERED,
                                    JVMTI_EVENT_MONITOR_WAIT,
                                    JVMTI_EVENT_MONITOR_WAITED,
                                    JVMTI_EVENT_GARBAGE_COLLECTION_START,
                                    JVMTI_EVENT_GARBAGE_COLLECTION_FINISH};

static _Atomic bool started; /* from when the watcher is about to run until it has stopped */
static struct budget stacks;
static int64_t collection_began;
static void(JNICALL *real_park)(JNIEnv *jni, jobject unsafe, jboolean absolute, jlong time);
static void(JNICALL *real_sleep)(JNIEnv *jni, jclass class, jlong time);

/* Returns the thread's tid, or 0 if nothing was noted. */
static int32_t note_wait(JNIEnv *jni, enum jvm_wait wait, jobject monitor)
{
    struct draft draft;
    jthread self = NULL;
    if (!started || !notes_are_on())
        return 0;
    notes_begin(&draft, JVM_NOTE_WAIT, threads_own_tid());
    draft.note.wait = wait;
    if (budget_allows(&stacks, draft.note.time)) {
        stacks_add(jni, &draft, NULL);
        const int64_t cost = notes_now() - draft.note.time;
        budget_charge(&stacks, draft.note.time, cost < STACK_COST_MAX ? cost : STACK_COST_MAX);
    }
    threads_add_object(jni, &draft, monitor);
    if (wait == JVM_WAIT_PARK && TI(GetCurrentThread, &self)) {
        threads_add_blocker(jni, &draft, self);
        JNI(DeleteLocalRef, self);
    }
    return notes_send(&draft) ? draft.note.tid : 0;
}

static void note_wait_end(int32_t tid)
{
    struct draft draft;
    if (!tid)
        return;
    notes_begin(&draft, JVM_NOTE_WAIT_END, tid);
    notes_send(&draft);
}

static void JNICALL park(JNIEnv *jni, jobject unsafe, jboolean absolute, jlong time)
{
    const int32_t tid = note_wait(jni, JVM_WAIT_PARK, NULL);
    real_park(jni, unsafe, absolute, time);
    note_wait_end(tid);
}

static void JNICALL sleep_for(JNIEnv *jni, jclass class, jlong time)
{
    const int32_t tid = note_wait(jni, JVM_WAIT_SLEEP, NULL);
    real_sleep(jni, class, time);
    note_wait_end(tid);
}

/* JVMTI fixes the parameters of its callbacks. */
#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters, readability-non-const-parameter)

/* JVMTI has no event for a park or a sleep, but lets their native methods be wrapped. */
static void JNICALL on_bind(jvmtiEnv *environment, JNIEnv *jni, jthread thread, jmethodID method,
                            void *address, void **new_address)
{
    char *name = NULL;
    char *type = NULL;
    char *owner = NULL;
    jclass class = NULL;
    if (!jni || !TI(GetMethodName, method, &name, &type, NULL))
        return;
    const bool parks = !real_park && strcmp(name, "park") == 0 && strcmp(type, "(ZJ)V") == 0;
    const bool sleeps = !real_sleep && strncmp(name, "sleep", 5) == 0 && strcmp(type, "(J)V") == 0;
    if ((parks || sleeps) && TI(GetMethodDeclaringClass, method, &class) &&
        TI(GetClassSignature, class, &owner, NULL)) {
        if (parks && strcmp(owner, "Ljdk/internal/misc/Unsafe;") == 0) {
            real_park = address;
            *new_address = park;
        } else if (sleeps && strcmp(owner, "Ljava/lang/Thread;") == 0) {
            real_sleep = address;
            *new_address = sleep_for;
        }
    }
    (void)TI(Deallocate, (unsigned char *)name);
    (void)TI(Deallocate, (unsigned char *)type);
    (void)TI(Deallocate, (unsigned char *)owner);
}

static void JNICALL on_thread_start(jvmtiEnv *environment, JNIEnv *jni, jthread thread)
{
    const int32_t tid = threads_own_tid();
    threads_keep_tid(jni, thread, tid);
    threads_note_name(jni, thread, tid);
}

static void JNICALL on_enter(jvmtiEnv *environment, JNIEnv *jni, jthread thread, jobject monitor)
{
    note_wait(jni, JVM_WAIT_MONITOR, monitor);
}

static void JNICALL on_entered(jvmtiEnv *environment, JNIEnv *jni, jthread thread, jobject monitor)
{
    note_wait_end(threads_own_tid());
}

static void JNICALL on_wait(jvmtiEnv *environment, JNIEnv *jni, jthread thread, jobject monitor,
                            jlong limit)
{
    note_wait(jni, JVM_WAIT_NOTIFY, monitor);
}

static void JNICALL on_waited(jvmtiEnv *environment, JNIEnv *jni, jthread thread, jobject monitor,
                              jboolean timed_out)
{
    note_wait_end(threads_own_tid());
}

static void JNICALL on_collection(jvmtiEnv *environment)
{
    collection_began = notes_now();
}

static void JNICALL on_collected(jvmtiEnv *environment)
{
    struct draft draft;
    notes_begin(&draft, JVM_NOTE_COLLECTION, threads_own_tid());
    draft.note.since = collection_began;
    if (collection_began)
        notes_send(&draft);
    collection_began = 0;
}

static void switch_events(jvmtiEventMode mode)
{
    for (size_t i = 0; jvmti && i < COUNT_OF(EVENTS); i++)
        (void)TI(SetEventNotificationMode, mode, EVENTS[i], NULL);
}

static void stop(void)
{
    switch_events(JVMTI_DISABLE);
    notes_close();
    started = false;
}

static bool start(JNIEnv *jni)
{
    hotspot_prepare();
    threads_prepare(jni);
    stacks_prepare(jni);
    started = true;
    switch_events(JVMTI_ENABLE);
    if (!watcher_start(jni, stop))
        stop();
    return started;
}

static void JNICALL on_init(jvmtiEnv *environment, JNIEnv *jni, jthread thread)
{
    (void)TI(SetEventNotificationMode, JVMTI_DISABLE, JVMTI_EVENT_NATIVE_METHOD_BIND, NULL);
    start(jni);
}

/* None of these makes the JVM compile differently. A running JVM no longer offers them all. */
static bool add_capabilities(void)
{
    jvmtiCapabilities offered = {0};
    if (!TI(GetPotentialCapabilities, &offered))
        return false;
    const jvmtiCapabilities wanted = {
        .can_get_line_numbers = 1,
        .can_get_source_file_name = 1,
        .can_generate_monitor_events = 1,
        .can_generate_garbage_collection_events = 1,
        .can_get_monitor_info = offered.can_get_monitor_info,
        .can_get_current_contended_monitor = offered.can_get_current_contended_monitor,
        .can_generate_native_method_bind_events = offered.can_generate_native_method_bind_events,
        .can_generate_early_vmstart = offered.can_generate_early_vmstart};
    return TI(AddCapabilities, &wanted);
}

static bool connect_to(JavaVM *machine)
{
    const jvmtiEventCallbacks callbacks = {.VMInit = on_init,
                                           .ThreadStart = on_thread_start,
                                           .NativeMethodBind = on_bind,
                                           .MonitorWait = on_wait,
                                           .MonitorWaited = on_waited,
                                           .MonitorContendedEnter = on_enter,
                                           .MonitorContendedEntered = on_entered,
                                           .GarbageCollectionStart = on_collection,
                                           .GarbageCollectionFinish = on_collected};
    return (jvmti || (*machine)->GetEnv(machine, (void **)&jvmti, JVMTI_VERSION_1_2) == JNI_OK) &&
           add_capabilities() && TI(SetEventCallbacks, &callbacks, sizeof callbacks);
}

/* Asking for JVMTI makes each switch of a virtual thread take a fifth to a half longer, for as long
 * as the JVM lives. Any program may start one at any time, so no JVM that has them is asked. */
static bool may_use_jvmti(void)
{
    jint (*get_defaults)(void *) = dlsym(RTLD_DEFAULT, "JNI_GetDefaultJavaVMInitArgs");
    JavaVMInitArgs defaults = {.version = JNI_WITH_VIRTUAL_THREADS};
    return !get_defaults || get_defaults(&defaults) != JNI_OK;
}

/* Only JVMTI would tell when a JVM has started, so a thread of ours asks until it has. */
static void *start_when_ready(void *unused)
{
    jint (*list_machines)(JavaVM **, jsize, jsize *) = dlsym(RTLD_DEFAULT, "JNI_GetCreatedJavaVMs");
    JavaVM *machine = NULL;
    JNIEnv *jni = NULL;
    jsize count = 0;
    while (list_machines && list_machines(&machine, 1, &count) == JNI_OK && !count)
        nanosleep(&(struct timespec){.tv_nsec = MILLISECOND}, NULL);
    JavaVMAttachArgs how = {JNI_VERSION_1_6, "whywait", NULL};
    if (count && (*machine)->AttachCurrentThreadAsDaemon(machine, (void **)&jni, &how) == JNI_OK) {
        start(jni);
        (*machine)->DetachCurrentThread(machine);
    }
    return NULL;
}

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *machine, char *options, void *reserved)
{
    static bool was_loaded;
    pthread_t starter;
    if (was_loaded)
        return JNI_OK;
    was_loaded = true;
    if (!may_use_jvmti()) {
        if (java_prepare() && notes_open() &&
            pthread_create(&starter, NULL, start_when_ready, NULL) == 0)
            pthread_detach(starter);
    } else if (connect_to(machine) && notes_open()) {
        (void)TI(SetEventNotificationMode, JVMTI_ENABLE, JVMTI_EVENT_NATIVE_METHOD_BIND, NULL);
        (void)TI(SetEventNotificationMode, JVMTI_ENABLE, JVMTI_EVENT_VM_INIT, NULL);
    }
    return JNI_OK;
}

JNIEXPORT jint JNICALL Agent_OnAttach(JavaVM *machine, char *options, void *reserved)
{
    JNIEnv *jni = NULL;
    const bool runs = !started && (may_use_jvmti() ? connect_to(machine) : java_prepare()) &&
                      (*machine)->GetEnv(machine, (void **)&jni, JNI_VERSION_1_6) == JNI_OK &&
                      notes_open() && start(jni);
    return runs ? JNI_OK : JNI_ERR;
}
// NOLINTEND(misc-unused-parameters, readability-non-const-parameter)
