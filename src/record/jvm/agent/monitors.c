/* Which monitor a blocked thread wants, and who holds it. JVMTI tells the first only to an agent
 * that was loaded at launch. One that was attached asks the JDK's management interface, as jconsole
 * does. That loads classes, so it is put off until a wait has lasted long enough to matter. Without
 * JVMTI, HotSpot's own structures tell both. */
#include "record/jvm/agent/agent.h"

#define MANAGEMENT "java/lang/management/"
#define FIRST_WITH_OWNER_IDS 24
/* The owners below this are marks, such as that of a monitor which is being removed. */
#define FIRST_OWNER 3

static struct management {
    bool was_sought;
    jobject threads; /* the ThreadMXBean; NULL if this JVM has none */
    jmethodID get_info, get_owner, get_lock, get_class, get_identity;
} management;

static void seek_management(JNIEnv *jni)
{
    struct management *found = &management;
    jclass info = java_class(jni, MANAGEMENT "ThreadInfo");
    jclass lock = java_class(jni, MANAGEMENT "LockInfo");
    found->was_sought = true;
    found->get_info = java_method(jni, java_class(jni, MANAGEMENT "ThreadMXBean"), "getThreadInfo",
                                  "(J)L" MANAGEMENT "ThreadInfo;");
    found->get_owner = java_method(jni, info, "getLockOwnerId", "()J");
    found->get_lock = java_method(jni, info, "getLockInfo", "()L" MANAGEMENT "LockInfo;");
    found->get_class = java_method(jni, lock, "getClassName", "()Ljava/lang/String;");
    found->get_identity = java_method(jni, lock, "getIdentityHashCode", "()I");
    const bool has_info = found->get_info && found->get_owner && found->get_lock;
    if (has_info && found->get_class && found->get_identity)
        found->threads = JNI(NewGlobalRef,
                             java_call_static(jni, java_class(jni, MANAGEMENT "ManagementFactory"),
                                              "getThreadMXBean", "()L" MANAGEMENT "ThreadMXBean;"));
}

static int32_t tid_of_id(JNIEnv *jni, const struct thread_list *all, jlong id)
{
    for (jint i = 0; i < all->count; i++)
        if ((jlong)threads_id(jni, all->threads[i]) == id)
            return threads_tid(jni, all->threads[i]);
    return 0;
}

/* Returns the LockInfo, and sets the id of its owner; or NULL. */
static jobject lock_of(JNIEnv *jni, jthread thread, jlong *owner)
{
    const jlong id = (jlong)threads_id(jni, thread);
    jobject info = JNI(CallObjectMethod, management.threads, management.get_info, id);
    if (java_has_thrown(jni) || !info)
        return NULL;
    *owner = JNI(CallLongMethod, info, management.get_owner);
    jobject lock = java_has_thrown(jni) ? NULL : JNI(CallObjectMethod, info, management.get_lock);
    return java_has_thrown(jni) ? NULL : lock;
}

static void ask_management(JNIEnv *jni, struct draft *draft, jthread thread,
                           const struct thread_list *all)
{
    if (!management.was_sought)
        seek_management(jni);
    jlong owner = 0;
    jobject lock = management.threads ? lock_of(jni, thread, &owner) : NULL;
    const jint identity = lock ? JNI(CallIntMethod, lock, management.get_identity) : 0;
    jstring class =
        java_has_thrown(jni) || !lock ? NULL : JNI(CallObjectMethod, lock, management.get_class);
    const char *name = java_has_thrown(jni) || !class ? NULL : JNI(GetStringUTFChars, class, NULL);
    if (java_has_thrown(jni) || !name)
        return;
    draft->note.wait = JVM_WAIT_MONITOR;
    draft->note.id = (uint32_t)identity;
    draft->note.holder = tid_of_id(jni, all, owner);
    notes_add_text(draft, "L");
    notes_add_text(draft, name);
    JNI(ReleaseStringUTFChars, class, name);
}

static void add_holder(JNIEnv *jni, struct draft *draft, jobject monitor)
{
    jvmtiMonitorUsage usage;
    if (!TI(GetObjectMonitorUsage, monitor, &usage))
        return;
    JNI(EnsureLocalCapacity, usage.waiter_count + usage.notify_waiter_count + LOCAL_REFERENCES);
    draft->note.holder = usage.owner ? threads_tid(jni, usage.owner) : 0;
    (void)TI(Deallocate, (unsigned char *)usage.waiters);
    (void)TI(Deallocate, (unsigned char *)usage.notify_waiters);
}

static bool is_owner(JNIEnv *jni, jthread thread, uint64_t monitor, uint64_t owner)
{
    const uint64_t native = threads_native(jni, thread);
    if (owner == HOTSPOT_UNNAMED_OWNER)
        return hotspot_thread_has_locked(native, monitor);
    if (hotspot_version() >= FIRST_WITH_OWNER_IDS)
        return threads_id(jni, thread) == owner;
    return native == owner || hotspot_stack_has(native, owner);
}

/* Of the threads that are not virtual; or NULL. */
static jthread find_owner(JNIEnv *jni, uint64_t monitor, const struct thread_list *all)
{
    const uint64_t owner = hotspot_monitor_owner(monitor);
    for (jint i = 0; owner && i < all->count; i++)
        if (is_owner(jni, all->threads[i], monitor, owner))
            return all->threads[i];
    return NULL;
}

jthread monitors_owner(JNIEnv *jni, uint64_t monitor, uint64_t *id)
{
    const uint64_t owner = hotspot_monitor_owner(monitor);
    const bool is_id = hotspot_version() >= FIRST_WITH_OWNER_IDS && owner >= FIRST_OWNER;
    struct thread_list all;
    if (!owner)
        return NULL;
    threads_list(jni, &all);
    jthread thread = find_owner(jni, monitor, &all);
    threads_free_list(&all);
    /* Any other kind of owner stands for whatever the thread runs, which may be a virtual one. */
    jthread mounted = is_id ? NULL : virtual_mounted_on(jni, thread);
    if (hotspot_monitor_owner(monitor) != owner)
        return NULL;
    *id = is_id && !thread ? owner : 0;
    return mounted ? mounted : thread;
}

static void ask_hotspot(JNIEnv *jni, struct draft *draft, jthread thread,
                        const struct thread_list *holders)
{
    const uint64_t monitor = hotspot_wanted_monitor(threads_native(jni, thread));
    if (!monitor)
        return;
    hotspot_add_monitor_class(draft, monitor);
    jthread owner = holders ? find_owner(jni, monitor, holders) : NULL;
    draft->note.wait = JVM_WAIT_MONITOR;
    draft->note.id = hotspot_monitor_identity(monitor);
    draft->note.holder = owner ? threads_tid(jni, owner) : 0;
}

void monitors_add(JNIEnv *jni, struct draft *draft, jthread thread,
                  const struct thread_list *holders)
{
    jobject monitor = NULL;
    if (!java_push_frame(jni))
        return;
    const bool is_told = jvmti && TI(GetCurrentContendedMonitor, thread, &monitor);
    if (!jvmti) {
        ask_hotspot(jni, draft, thread, holders);
    } else if (is_told && monitor) {
        draft->note.wait = JVM_WAIT_MONITOR;
        threads_add_object(jni, draft, monitor);
        if (holders)
            add_holder(jni, draft, monitor);
    } else if (!is_told && holders) {
        ask_management(jni, draft, thread, holders);
    }
    JNI(PopLocalFrame, NULL);
}
