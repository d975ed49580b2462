/* A thread that looks at the others about a hundred times a second. It notes the Java stacks of
 * those that run, for the CPU samples, and of those that have begun to wait, which covers I/O and
 * the waits that nothing else reports. A thread's CPU clock tells whether it has moved. */
#include <time.h>

#include "record/jvm/agent/agent.h"

#define LOOK_EVERY_MS 10
/* Looking gets one part in this many of one CPU. With many threads it happens less often. */
#define LOOK_SHARE 50
/* Finding a monitor's holder stops the whole program for a moment, so only a long wait is worth it.
 */
#define ASK_HOLDER_AFTER (200 * MILLISECOND)
#define NAME_EVERY (1000 * MILLISECOND)
/* Before this version, reading one thread's stack stops them all. */
#define FIRST_WITH_HANDSHAKES 16
#define WATCHED_MAX 16384

struct watched {
    int32_t tid;
    bool found, asked_holder; /* in the wait that it is in */
    int64_t cpu_time;
    int64_t still_since, named_at;
};

struct watcher {
    JNIEnv *jni;
    int64_t last_round;
    struct thread_list all; /* in this round */
    struct budget fresh_waits, holders;
    bool has_asked; /* for a holder */
};

/* By tid. Two that share a place are only looked at more often. */
static struct watched watched_threads[WATCHED_MAX];
static void (*stop_agent)(void);

/* The kernel defines the id of a thread's CPU clock in terms of its tid. 0 if it has ended. */
static int64_t cpu_time_of(int32_t tid)
{
    const unsigned per_thread_scheduler_clock = 6;
    struct timespec time = {0};
    clock_gettime((clockid_t)(~(unsigned)tid << 3 | per_thread_scheduler_clock), &time);
    return time.tv_sec * 1000 * MILLISECOND + time.tv_nsec;
}

static jint state_of(jthread thread)
{
    jint state = 0;
    return TI(GetThreadState, thread, &state) ? state : 0;
}

static void add_wait(struct watcher *watcher, struct draft *draft, jthread thread, jint state,
                     bool asks_holder)
{
    if (state & JVMTI_THREAD_STATE_PARKED) {
        draft->note.wait = JVM_WAIT_PARK;
        threads_add_blocker(watcher->jni, draft, thread);
    } else if (state & JVMTI_THREAD_STATE_SLEEPING) {
        draft->note.wait = JVM_WAIT_SLEEP;
    } else if (state & JVMTI_THREAD_STATE_BLOCKED_ON_MONITOR_ENTER) {
        const int64_t began = notes_now();
        monitors_add(watcher->jni, draft, thread, asks_holder ? &watcher->all : NULL);
        /* The first question may load classes, which later ones do not. */
        const int64_t cost = notes_now() - began;
        if (asks_holder)
            budget_charge(&watcher->holders, began, watcher->has_asked ? cost : 0);
        watcher->has_asked |= asks_holder;
    }
}

/* Notes its stack, as that of a wait or of running code, unless it changed between the two. */
static void look_closely(struct watcher *watcher, jthread thread, struct watched *watched,
                         jint state, bool asks_holder)
{
    struct draft draft;
    notes_begin(&draft, JVM_NOTE_FOUND, watched->tid);
    draft.note.since = watched->still_since;
    add_wait(watcher, &draft, thread, state, asks_holder);
    notes_add_stack(watcher->jni, &draft, thread);
    draft.note.time = notes_now();
    const bool moved = cpu_time_of(watched->tid) != watched->cpu_time;
    const bool runs =
        state & JVMTI_THREAD_STATE_RUNNABLE && (moved || !(state & JVMTI_THREAD_STATE_IN_NATIVE));
    if (state_of(thread) != state || (moved && !runs))
        return;
    if (runs) {
        draft.note.type = JVM_NOTE_RUNNING;
        draft.note.since = watcher->last_round;
    }
    watched->found = !runs;
    watched->asked_holder = asks_holder;
    notes_send(&draft);
}

static void look_at(struct watcher *watcher, jthread thread, int32_t tid)
{
    struct watched *watched = &watched_threads[(uint32_t)tid % WATCHED_MAX];
    const int64_t cpu_time = cpu_time_of(tid);
    const int64_t now = notes_now();
    const bool moved = watched->tid != tid || watched->cpu_time != cpu_time;
    if (moved)
        *watched = (struct watched){tid, .cpu_time = cpu_time, .still_since = now,
                                    .named_at = watched->tid == tid ? watched->named_at : 0};
    if (moved && now - watched->named_at > NAME_EVERY) {
        threads_note_name(watcher->jni, thread, tid);
        watched->named_at = now;
    }
    if (watched->found && watched->asked_holder)
        return;
    const jint state = state_of(thread);
    const bool asks_holder = state & JVMTI_THREAD_STATE_BLOCKED_ON_MONITOR_ENTER &&
                             now - watched->still_since > ASK_HOLDER_AFTER &&
                             budget_allows(&watcher->holders, now);
    const bool runs_java = (state & (JVMTI_THREAD_STATE_RUNNABLE | JVMTI_THREAD_STATE_IN_NATIVE)) ==
                           JVMTI_THREAD_STATE_RUNNABLE;
    /* Most waits that have just begun will be short, and a busy program has many. */
    const bool is_fresh_wait = moved && !runs_java;
    if ((watched->found && !asks_holder) ||
        (is_fresh_wait && !budget_allows(&watcher->fresh_waits, now)))
        return;
    const int64_t cpu_before = cpu_time_of(0);
    look_closely(watcher, thread, watched, state, asks_holder);
    if (is_fresh_wait)
        budget_charge(&watcher->fresh_waits, now, cpu_time_of(0) - cpu_before);
}

/* False once the JVM is shutting down. */
static bool look_at_all(struct watcher *watcher)
{
    JNIEnv *jni = watcher->jni;
    const int32_t own_tid = threads_own_tid();
    struct thread_list *all = &watcher->all;
    *all = (struct thread_list){0};
    if (JNI(PushLocalFrame, LOCAL_REFERENCES) != JNI_OK)
        return false;
    const bool listed = TI(GetAllThreads, &all->count, &all->threads);
    JNI(EnsureLocalCapacity, 2 * all->count + LOCAL_REFERENCES);
    for (jint i = 0; listed && i < all->count; i++) {
        const int32_t tid = threads_tid(jni, all->threads[i]);
        if (tid > 0 && tid != own_tid)
            look_at(watcher, all->threads[i], tid);
    }
    (void)TI(Deallocate, (unsigned char *)all->threads);
    JNI(PopLocalFrame, NULL);
    return listed;
}

/* One round that learns many names or loads classes must not put off the next for long. */
static int64_t next_rest_ms(int64_t last_ms, int64_t cost)
{
    const int64_t affordable = cost * LOOK_SHARE / MILLISECOND;
    return affordable < LOOK_EVERY_MS ? LOOK_EVERY_MS
           : affordable > 2 * last_ms ? 2 * last_ms
                                      : affordable;
}

/* It pauses on one of the JVM's monitors, since an exiting JVM waits for threads in native code. */
static void JNICALL watch(jvmtiEnv *environment, JNIEnv *jni, void *pause)
{
    struct watcher watcher = {jni, .last_round = notes_now()};
    jint version = 0;
    (*environment)->GetVersionNumber(environment, &version);
    const bool stops_all =
        (version & JVMTI_VERSION_MASK_MAJOR) >> JVMTI_VERSION_SHIFT_MAJOR < FIRST_WITH_HANDSHAKES;
    for (size_t i = 0; i < WATCHED_MAX; i++)
        if (watched_threads[i].tid)
            watched_threads[i].tid = 0;
    (void)TI(RawMonitorEnter, pause);
    for (int64_t rest_ms = LOOK_EVERY_MS; notes_are_wanted();) {
        const int64_t began = notes_now();
        const int64_t cpu_before = cpu_time_of(0);
        if (notes_are_read() && !look_at_all(&watcher))
            return;
        watcher.last_round = began;
        const int64_t cost = stops_all ? notes_now() - began : cpu_time_of(0) - cpu_before;
        rest_ms = next_rest_ms(rest_ms, cost);
        (void)TI(RawMonitorWait, pause, rest_ms);
    }
    (void)TI(DestroyRawMonitor, pause);
    stop_agent();
}

/* It joins the JVM's own group of threads, so that the program does not count it as its own. */
static jthread make_thread(JNIEnv *jni)
{
    jint count = 0;
    jthreadGroup *groups = NULL;
    jclass class = JNI(FindClass, "java/lang/Thread");
    jmethodID make =
        class ? JNI(GetMethodID, class, "<init>", "(Ljava/lang/ThreadGroup;Ljava/lang/String;)V")
              : NULL;
    jstring name = make ? JNI(NewStringUTF, "whywait") : NULL;
    jthread thread = name && TI(GetTopThreadGroups, &count, &groups) && count
                         ? JNI(NewObject, class, make, groups[0], name)
                         : NULL;
    (void)TI(Deallocate, (unsigned char *)groups);
    (*jni)->ExceptionClear(jni);
    return thread;
}

bool watcher_start(JNIEnv *jni, void (*at_end)(void))
{
    jrawMonitorID pause = NULL;
    jthread thread = make_thread(jni);
    stop_agent = at_end;
    return thread && TI(CreateRawMonitor, "whywait", &pause) &&
           TI(RunAgentThread, thread, watch, pause, JVMTI_THREAD_NORM_PRIORITY);
}
