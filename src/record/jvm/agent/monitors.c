/* Which monitor a blocked thread wants, and who holds it. JVMTI tells the first only to an agent
 * that was loaded at launch. One that was attached asks the JDK's management interface, as jconsole
 * does. That loads classes, so it is put off until a wait has lasted long enough to matter. */
#include "record/jvm/agent/agent.h"

#define MANAGEMENT "java/lang/management/"

static struct management {
    bool was_sought;
    jobject threads; /* the ThreadMXBean; NULL if this JVM has none */
    jfieldID thread_id;
    jmethodID get_info, get_owner, get_lock, get_class, get_identity;
} management;

/* No call may follow one that has thrown, until the exception is cleared. */
static bool has_thrown(JNIEnv *jni)
{
    const bool thrown = (*jni)->ExceptionCheck(jni);
    (*jni)->ExceptionClear(jni);
    return thrown;
}

static jmethodID find_method(JNIEnv *jni, const char *class_name, const char *name,
                             const char *type)
{
    jclass class = JNI(FindClass, class_name);
    jmethodID method = has_thrown(jni) ? NULL : JNI(GetMethodID, class, name, type);
    return has_thrown(jni) ? NULL : method;
}

static bool find_members(JNIEnv *jni, struct management *found)
{
    jclass thread = JNI(FindClass, "java/lang/Thread");
    found->thread_id = has_thrown(jni) ? NULL : JNI(GetFieldID, thread, "tid", "J");
    return !has_thrown(jni) && found->thread_id &&
           (found->get_info = find_method(jni, MANAGEMENT "ThreadMXBean", "getThreadInfo",
                                          "(J)L" MANAGEMENT "ThreadInfo;")) &&
           (found->get_owner =
                find_method(jni, MANAGEMENT "ThreadInfo", "getLockOwnerId", "()J")) &&
           (found->get_lock = find_method(jni, MANAGEMENT "ThreadInfo", "getLockInfo",
                                          "()L" MANAGEMENT "LockInfo;")) &&
           (found->get_class =
                find_method(jni, MANAGEMENT "LockInfo", "getClassName", "()Ljava/lang/String;")) &&
           (found->get_identity =
                find_method(jni, MANAGEMENT "LockInfo", "getIdentityHashCode", "()I"));
}

static void seek_management(JNIEnv *jni)
{
    management.was_sought = true;
    jclass factory =
        find_members(jni, &management) ? JNI(FindClass, MANAGEMENT "ManagementFactory") : NULL;
    jmethodID get = has_thrown(jni) || !factory ? NULL
                                                : JNI(GetStaticMethodID, factory, "getThreadMXBean",
                                                      "()L" MANAGEMENT "ThreadMXBean;");
    jobject threads = has_thrown(jni) || !get ? NULL : JNI(CallStaticObjectMethod, factory, get);
    management.threads = has_thrown(jni) || !threads ? NULL : JNI(NewGlobalRef, threads);
}

static int32_t tid_of_id(JNIEnv *jni, const struct thread_list *all, jlong id)
{
    for (jint i = 0; i < all->count; i++)
        if (JNI(GetLongField, all->threads[i], management.thread_id) == id)
            return threads_tid(jni, all->threads[i]);
    return 0;
}

/* Returns the LockInfo, and sets the id of its owner; or NULL. */
static jobject lock_of(JNIEnv *jni, jthread thread, jlong *owner)
{
    const jlong id = JNI(GetLongField, thread, management.thread_id);
    jobject info = JNI(CallObjectMethod, management.threads, management.get_info, id);
    if (has_thrown(jni) || !info)
        return NULL;
    *owner = JNI(CallLongMethod, info, management.get_owner);
    jobject lock = has_thrown(jni) ? NULL : JNI(CallObjectMethod, info, management.get_lock);
    return has_thrown(jni) ? NULL : lock;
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
        has_thrown(jni) || !lock ? NULL : JNI(CallObjectMethod, lock, management.get_class);
    const char *name = has_thrown(jni) || !class ? NULL : JNI(GetStringUTFChars, class, NULL);
    if (has_thrown(jni) || !name)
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

void monitors_add(JNIEnv *jni, struct draft *draft, jthread thread,
                  const struct thread_list *holders)
{
    jobject monitor = NULL;
    if (JNI(PushLocalFrame, LOCAL_REFERENCES) != JNI_OK) {
        has_thrown(jni);
        return;
    }
    const bool is_told = TI(GetCurrentContendedMonitor, thread, &monitor);
    if (is_told && monitor) {
        draft->note.wait = JVM_WAIT_MONITOR;
        threads_add_object(jni, draft, monitor);
        if (holders)
            add_holder(jni, draft, monitor);
    } else if (!is_told && holders) {
        ask_management(jni, draft, thread, holders);
    }
    JNI(PopLocalFrame, NULL);
}
