/* A thread that looks at the others about a hundred times a second. It notes the Java stacks of
 * those that run, for the CPU samples, and of those that have begun to wait, which covers I/O and
 * the waits that nothing else reports. A thread's CPU clock tells whether it has moved. */
#include "record/jvm/agent/agent.h"

#define LOOK_EVERY (10 * MILLISECOND)
/* Looking gets one part in this many of one CPU. With many threads it happens less often. */
#define LOOK_SHARE 50
/* Virtual threads have a share of their own besides. */
#define LOOK_SHARE_BESIDE_VIRTUAL 150
/* With JVMTI, finding a monitor's holder stops the whole program for a moment, so only a long wait
 * is worth it.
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
    bool has_virtual_threads;
    int64_t gap, due; /* of the next round */
};

/* By tid. Two that share a place are only looked at more often. */
static struct watched watched_threads[WATCHED_MAX];
static void (*stop_agent)(void);
static jrawMonitorID pause;

/* `mounted` is the virtual thread that it carries, or else itself. */
static void add_wait(struct watcher *watcher, struct draft *draft, jthread thread, jthread mounted,
                     jint state, bool asks_holder)
{
    if (state & JVMTI_THREAD_STATE_PARKED) {
        draft->note.wait = JVM_WAIT_PARK;
        threads_add_blocker(watcher->jni, draft, mounted);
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
    jthread mounted = virtual_mounted_on(watcher->jni, thread);
    add_wait(watcher, &draft, thread, mounted ? mounted : thread, state, asks_holder);
    stacks_add(watcher->jni, &draft, mounted ? mounted : thread);
    draft.note.time = notes_now();
    const bool moved = notes_cpu_time(watched->tid) != watched->cpu_time;
    const bool runs =
        state & JVMTI_THREAD_STATE_RUNNABLE && (moved || !(state & JVMTI_THREAD_STATE_IN_NATIVE));
    if (threads_state(watcher->jni, thread) != state || (moved && !runs))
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
    const int64_t cpu_time = notes_cpu_time(tid);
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
    const jint state = threads_state(watcher->jni, thread);
    const bool is_worth_holder = !jvmti || now - watched->still_since > ASK_HOLDER_AFTER;
    const bool asks_holder = state & JVMTI_THREAD_STATE_BLOCKED_ON_MONITOR_ENTER &&
                             is_worth_holder && budget_allows(&watcher->holders, now);
    const bool runs_java = (state & (JVMTI_THREAD_STATE_RUNNABLE | JVMTI_THREAD_STATE_IN_NATIVE)) ==
                           JVMTI_THREAD_STATE_RUNNABLE;
    /* Most waits that have just begun will be short, and a busy program has many. */
    const bool is_fresh_wait = moved && !runs_java;
    if ((watched->found && !asks_holder) ||
        (is_fresh_wait && !budget_allows(&watcher->fresh_waits, now)))
        return;
    const int64_t cpu_before = notes_cpu_time(0);
    JNIEnv *jni = watcher->jni;
    if (!java_push_frame(jni))
        return;
    look_closely(watcher, thread, watched, state, asks_holder);
    JNI(PopLocalFrame, NULL);
    if (is_fresh_wait)
        budget_charge(&watcher->fresh_waits, now, notes_cpu_time(0) - cpu_before);
}

/* False once the JVM is shutting down. */
static bool look_at_all(struct watcher *watcher)
{
    JNIEnv *jni = watcher->jni;
    const int32_t own_tid = threads_own_tid();
    struct thread_list *all = &watcher->all;
    if (!java_push_frame(jni))
        return false;
    const bool listed = threads_list(jni, all);
    for (jint i = 0; listed && i < all->count; i++) {
        if (!watcher->has_virtual_threads && threads_is_carrier(jni, all->threads[i]))
            watcher->has_virtual_threads = virtual_prepare(jni);
        const int32_t tid = threads_tid(jni, all->threads[i]);
        if (tid > 0 && tid != own_tid)
            look_at(watcher, all->threads[i], tid);
    }
    threads_free_list(all);
    JNI(PopLocalFrame, NULL);
    return listed;
}

static bool stacks_stop_all(void)
{
    jint version = 0;
    return jvmti && TI(GetVersionNumber, &version) &&
           (version & JVMTI_VERSION_MASK_MAJOR) >> JVMTI_VERSION_SHIFT_MAJOR <
               FIRST_WITH_HANDSHAKES;
}

/* False once the JVM is shutting down. */
static bool do_round(struct watcher *watcher)
{
    const int64_t began = notes_now();
    const int64_t cpu_before = notes_cpu_time(0);
    if (notes_are_read() && !look_at_all(watcher))
        return false;
    const int64_t cost = stacks_stop_all() ? notes_now() - began : notes_cpu_time(0) - cpu_before;
    watcher->last_round = began;
    const int64_t share = watcher->has_virtual_threads ? LOOK_SHARE_BESIDE_VIRTUAL : LOOK_SHARE;
    watcher->gap = budget_next_gap(watcher->gap, LOOK_EVERY, cost * share);
    watcher->due = notes_now() + watcher->gap;
    return true;
}

/* It rests on one of the JVM's monitors, since an exiting JVM waits for threads in native code. It
 * is exported so that its thread can be told from the program's by its name in any build. */
JNIEXPORT void JNICALL whywait_watch(JNIEnv *jni, jobject task);
__attribute__((noinline)) void JNICALL whywait_watch(JNIEnv *jni, jobject task)
{
    struct watcher watcher = {jni, .last_round = notes_now()};
    for (size_t i = 0; i < WATCHED_MAX; i++)
        if (watched_threads[i].tid)
            watched_threads[i].tid = 0;
    while (notes_are_wanted()) {
        /* A rest is a whole number of milliseconds, so this shares its waking with the next look.
         */
        if (notes_now() + MILLISECOND >= watcher.due && !do_round(&watcher))
            return;
        const int64_t due = watcher.has_virtual_threads ? virtual_watch_look(jni) : watcher.due;
        const int64_t rest = (due < watcher.due ? due : watcher.due) - notes_now();
        const int64_t rest_ms = rest > 0 ? rest / MILLISECOND + 1 : 1;
        if (jvmti)
            (void)TI(RawMonitorWait, pause, rest_ms);
        else
            java_rest(jni, task, rest_ms);
    }
    virtual_watch_stop(jni);
    stop_agent();
}

static void JNICALL run_agent_thread(jvmtiEnv *environment, JNIEnv *jni, void *unused)
{
    (void)unused;
    (*environment)->RawMonitorEnter(environment, pause);
    whywait_watch(jni, NULL);
    (*environment)->RawMonitorExit(environment, pause);
}

bool watcher_start(JNIEnv *jni, void (*at_end)(void))
{
    stop_agent = at_end;
    if (!jvmti)
        return java_run_in_thread(jni, whywait_watch, false);
    jthread thread = java_make_thread(jni, NULL);
    return thread && (pause || TI(CreateRawMonitor, "whywait", &pause)) &&
           TI(RunAgentThread, thread, run_agent_thread, NULL, JVMTI_THREAD_NORM_PRIORITY);
}
