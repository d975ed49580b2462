/* What the agent can tell of a Java thread: the kernel's id for it, its name, and its blocker. */
#include <dlfcn.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "record/jvm/agent/agent.h"

/* Each is NULL, or negative, if this JVM does not have it. */
static jfieldID native_thread_field, blocker_field, owner_field;
static jclass ownable_class;
static int64_t os_thread_offset = -1, tid_offset = -1;

static uint64_t exported_number(const char *name)
{
    const uint64_t *number = dlsym(RTLD_DEFAULT, name);
    return number ? *number : 0;
}

/* HotSpot exports the layout of its own structures, for debuggers. */
static void find_offsets(void)
{
    const char *entry = (const char *)exported_number("gHotSpotVMStructs");
    const uint64_t stride = exported_number("gHotSpotVMStructEntryArrayStride");
    const uint64_t type_at = exported_number("gHotSpotVMStructEntryTypeNameOffset");
    const uint64_t field_at = exported_number("gHotSpotVMStructEntryFieldNameOffset");
    const uint64_t offset_at = exported_number("gHotSpotVMStructEntryOffsetOffset");
    for (; entry && stride && *(const char *const *)(entry + type_at); entry += stride) {
        const char *type = *(const char *const *)(entry + type_at);
        const char *field = *(const char *const *)(entry + field_at);
        const int64_t offset = *(const int64_t *)(entry + offset_at);
        if (field && strcmp(field, "_osthread") == 0)
            os_thread_offset = offset;
        else if (field && strcmp(type, "OSThread") == 0 && strcmp(field, "_thread_id") == 0)
            tid_offset = offset;
    }
}

static jfieldID find_field(JNIEnv *jni, jclass class, const char *name, const char *type)
{
    (*jni)->ExceptionClear(jni);
    jfieldID field = class ? JNI(GetFieldID, class, name, type) : NULL;
    (*jni)->ExceptionClear(jni);
    return field;
}

void threads_prepare(JNIEnv *jni)
{
    if (ownable_class)
        return;
    jclass thread = JNI(FindClass, "java/lang/Thread");
    native_thread_field = find_field(jni, thread, "eetop", "J");
    blocker_field = find_field(jni, thread, "parkBlocker", "Ljava/lang/Object;");
    jclass ownable = JNI(FindClass, "java/util/concurrent/locks/AbstractOwnableSynchronizer");
    owner_field = find_field(jni, ownable, "exclusiveOwnerThread", "Ljava/lang/Thread;");
    ownable_class = ownable ? JNI(NewGlobalRef, ownable) : NULL;
    find_offsets();
}

static int32_t stored_tid(jthread thread)
{
    void *stored = NULL;
    return TI(GetThreadLocalStorage, thread, &stored) ? (int32_t)(intptr_t)stored : 0;
}

/* A virtual thread moves between the kernel's threads, so the current one is always asked for. */
int32_t threads_own_tid(void)
{
    return (int32_t)syscall(SYS_gettid);
}

/* The thread may end meanwhile, so its memory is read in a way that cannot fault. */
static bool read_memory(uint64_t address, void *bytes, size_t size)
{
    const struct iovec to = {bytes, size};
    const struct iovec from = {(void *)address, size};
    return syscall(SYS_process_vm_readv, syscall(SYS_getpid), &to, 1L, &from, 1L, 0L) == (long)size;
}

int32_t threads_tid(JNIEnv *jni, jthread thread)
{
    int32_t tid = stored_tid(thread);
    if (tid || !native_thread_field || os_thread_offset < 0 || tid_offset < 0)
        return tid;
    const uint64_t native = (uint64_t)JNI(GetLongField, thread, native_thread_field);
    uint64_t os_thread = 0;
    const bool found =
        native && read_memory(native + (uint64_t)os_thread_offset, &os_thread, sizeof os_thread) &&
        read_memory(os_thread + (uint64_t)tid_offset, &tid, sizeof tid);
    /* Storing it fails if the thread has ended, and what was read is then stale. */
    return found && TI(SetThreadLocalStorage, thread, (void *)(intptr_t)tid) ? tid : 0;
}

void threads_note_name(JNIEnv *jni, jthread thread, int32_t tid)
{
    jvmtiThreadInfo info;
    struct draft draft;
    if (!TI(GetThreadInfo, thread, &info))
        return;
    notes_begin(&draft, JVM_NOTE_NAME, tid);
    notes_add_text(&draft, info.name);
    notes_send(&draft);
    (void)TI(Deallocate, (unsigned char *)info.name);
    JNI(DeleteLocalRef, info.thread_group);
    JNI(DeleteLocalRef, info.context_class_loader);
}

void threads_add_object(JNIEnv *jni, struct draft *draft, jobject object)
{
    jint hash = 0;
    char *signature = NULL;
    if (!object || !TI(GetObjectHashCode, object, &hash))
        return;
    draft->note.id = (uint32_t)hash;
    jclass class = JNI(GetObjectClass, object);
    /* The monitor of a static method is its class, whose own name says more than "Class". */
    if (TI(GetClassSignature, object, &signature, NULL))
        notes_add_text(draft, "class ");
    else
        (void)TI(GetClassSignature, class, &signature, NULL);
    notes_add_text(draft, signature);
    (void)TI(Deallocate, (unsigned char *)signature);
    JNI(DeleteLocalRef, class);
}

void threads_add_blocker(JNIEnv *jni, struct draft *draft, jthread thread)
{
    jobject blocker = blocker_field ? JNI(GetObjectField, thread, blocker_field) : NULL;
    if (!blocker)
        return;
    threads_add_object(jni, draft, blocker);
    jthread owner = owner_field && ownable_class && JNI(IsInstanceOf, blocker, ownable_class)
                        ? JNI(GetObjectField, blocker, owner_field)
                        : NULL;
    draft->note.holder = owner ? threads_tid(jni, owner) : 0;
    JNI(DeleteLocalRef, owner);
    JNI(DeleteLocalRef, blocker);
}
