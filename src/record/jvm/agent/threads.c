/* What the agent can tell of a Java thread: the kernel's id for it, its state, its name, and its
 * blocker. Without JVMTI it reads their fields. */
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "record/jvm/agent/agent.h"

#define THREAD "Ljava/lang/Thread;"
#define KNOWN_TIDS 16384
#define TID_BITS 24

/* Each is NULL if this JVM does not have it. */
static struct {
    jfieldID native_thread, id, name, blocker, details, status;
    jfieldID owner;
    jmethodID get_class_name;
    jclass ownable_class, class_class, virtual_class, carrier_class;
} java;

/* A thread's Java id above its tid, by that id. */
static _Atomic uint64_t known_tids[KNOWN_TIDS];

static void prepare_without_jvmti(JNIEnv *jni, jclass thread)
{
    java.name = java_field(jni, thread, "name", "Ljava/lang/String;");
    java.details = java_field(jni, thread, "holder", "Ljava/lang/Thread$FieldHolder;");
    java.status =
        java_field(jni, java_class(jni, "java/lang/Thread$FieldHolder"), "threadStatus", "I");
    java.class_class = java_class(jni, "java/lang/Class");
    java.get_class_name = java_method(jni, java.class_class, "getName", "()Ljava/lang/String;");
    java.virtual_class = java_class_untouched(jni, "java/lang/VirtualThread");
    java.carrier_class = java_class_untouched(jni, "jdk/internal/misc/CarrierThread");
}

void threads_prepare(JNIEnv *jni)
{
    if (java.ownable_class)
        return;
    jclass thread = java_class(jni, "java/lang/Thread");
    java.native_thread = java_field(jni, thread, "eetop", "J");
    java.id = java_field(jni, thread, "tid", "J");
    java.blocker = java_field(jni, thread, "parkBlocker", "Ljava/lang/Object;");
    java.ownable_class = java_class(jni, "java/util/concurrent/locks/AbstractOwnableSynchronizer");
    java.owner = java_field(jni, java.ownable_class, "exclusiveOwnerThread", THREAD);
    if (!jvmti)
        prepare_without_jvmti(jni, thread);
}

bool threads_is_virtual(JNIEnv *jni, jthread thread)
{
    return java_is_a(jni, thread, java.virtual_class);
}

bool threads_is_carrier(JNIEnv *jni, jthread thread)
{
    return java_is_a(jni, thread, java.carrier_class);
}

uint64_t threads_id(JNIEnv *jni, jthread thread)
{
    return java.id ? (uint64_t)JNI(GetLongField, thread, java.id) : 0;
}

uint64_t threads_native(JNIEnv *jni, jthread thread)
{
    return java.native_thread ? (uint64_t)JNI(GetLongField, thread, java.native_thread) : 0;
}

/* A virtual thread moves between the kernel's threads, so the current one is always asked for. */
int32_t threads_own_tid(void)
{
    return (int32_t)syscall(SYS_gettid);
}

void threads_keep_tid(JNIEnv *jni, jthread thread, int32_t tid)
{
    const uint64_t id = threads_id(jni, thread);
    known_tids[id % KNOWN_TIDS] = id << TID_BITS | (uint32_t)tid;
}

int32_t threads_tid(JNIEnv *jni, jthread thread)
{
    const uint64_t id = threads_id(jni, thread);
    const uint64_t known = known_tids[id % KNOWN_TIDS];
    if (id && known >> TID_BITS == id)
        return (int32_t)(known % (1U << TID_BITS));
    const uint64_t native = threads_native(jni, thread);
    const int32_t tid = hotspot_tid(native);
    /* If the thread has ended meanwhile, what was read is stale. */
    if (tid <= 0 || tid >= 1 << TID_BITS || threads_native(jni, thread) != native)
        return 0;
    threads_keep_tid(jni, thread, tid);
    return tid;
}

jint threads_state(JNIEnv *jni, jthread thread)
{
    jint state = 0;
    if (jvmti)
        return TI(GetThreadState, thread, &state) ? state : 0;
    jobject details = java_get(jni, thread, java.details);
    state = details && java.status ? JNI(GetIntField, details, java.status) : 0;
    JNI(DeleteLocalRef, details);
    const bool is_in_native =
        state & JVMTI_THREAD_STATE_RUNNABLE && hotspot_is_in_native(threads_native(jni, thread));
    return is_in_native ? state | JVMTI_THREAD_STATE_IN_NATIVE : state;
}

bool threads_list(JNIEnv *jni, struct thread_list *list)
{
    *list = (struct thread_list){0};
    if (jvmti) {
        const bool listed = TI(GetAllThreads, &list->count, &list->threads);
        JNI(EnsureLocalCapacity, 2 * list->count + LOCAL_REFERENCES);
        return !java_has_thrown(jni) && listed;
    }
    jobjectArray all = java_all_threads(jni);
    const jint count = all ? JNI(GetArrayLength, all) : 0;
    JNI(EnsureLocalCapacity, count + LOCAL_REFERENCES);
    list->threads = java_has_thrown(jni) ? NULL : calloc((size_t)count + 1, sizeof(jthread));
    for (; list->threads && list->count < count; list->count++)
        list->threads[list->count] = JNI(GetObjectArrayElement, all, list->count);
    return true;
}

void threads_free_list(struct thread_list *list)
{
    if (jvmti)
        (void)TI(Deallocate, (unsigned char *)list->threads);
    else
        free(list->threads);
}

void threads_add_name(JNIEnv *jni, struct draft *draft, jthread thread)
{
    jvmtiThreadInfo info;
    if (!jvmti) {
        java_add_string(jni, draft, java_get(jni, thread, java.name));
    } else if (TI(GetThreadInfo, thread, &info)) {
        notes_add_text(draft, info.name);
        (void)TI(Deallocate, (unsigned char *)info.name);
        JNI(DeleteLocalRef, info.thread_group);
        JNI(DeleteLocalRef, info.context_class_loader);
    }
}

void threads_note_name(JNIEnv *jni, jthread thread, int32_t tid)
{
    struct draft draft;
    notes_begin(&draft, JVM_NOTE_NAME, tid);
    threads_add_name(jni, &draft, thread);
    if (draft.note.text_bytes)
        notes_send(&draft);
}

/* The monitor of a static method is its class, whose own name says more than "Class". */
static void add_class(JNIEnv *jni, struct draft *draft, jobject object, jclass class)
{
    char *signature = NULL;
    if (!jvmti) {
        const bool is_class = java_is_a(jni, object, java.class_class);
        notes_add_text(draft, is_class ? "class L" : "L");
        java_add_string(jni, draft, java_call(jni, is_class ? object : class, java.get_class_name));
        return;
    }
    if (TI(GetClassSignature, object, &signature, NULL))
        notes_add_text(draft, "class ");
    else
        (void)TI(GetClassSignature, class, &signature, NULL);
    notes_add_text(draft, signature);
    (void)TI(Deallocate, (unsigned char *)signature);
}

void threads_add_object(JNIEnv *jni, struct draft *draft, jobject object)
{
    if (!object)
        return;
    jint hash = 0;
    if (jvmti)
        (void)TI(GetObjectHashCode, object, &hash);
    draft->note.id = jvmti ? (uint32_t)hash : java_hash(jni, object);
    jclass class = JNI(GetObjectClass, object);
    add_class(jni, draft, object, class);
    JNI(DeleteLocalRef, class);
}

jobject threads_blocker(JNIEnv *jni, jthread thread)
{
    return java_get(jni, thread, java.blocker);
}

jthread threads_owner(JNIEnv *jni, jobject blocker)
{
    return java_is_a(jni, blocker, java.ownable_class) ? java_get(jni, blocker, java.owner) : NULL;
}

void threads_add_blocker(JNIEnv *jni, struct draft *draft, jthread thread)
{
    jobject blocker = threads_blocker(jni, thread);
    threads_add_object(jni, draft, blocker);
    jthread owner = threads_owner(jni, blocker);
    draft->note.holder = owner ? threads_tid(jni, owner) : 0;
    JNI(DeleteLocalRef, owner);
    JNI(DeleteLocalRef, blocker);
}
