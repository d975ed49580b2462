/* Which virtual thread has read a request, and which socket a parked one waits for. The kernel sees
 * only their carriers. So the four native methods through which the JDK reads and writes sockets
 * are wrapped. The wrappers only fill in tables, which the agent's own thread reads. */
#include <dlfcn.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include "record/jvm/agent/virtual.h"

/* What those methods return if the socket is not ready. */
#define UNAVAILABLE (-2)
/* Those that share a slot only hide each other now and then. */
#define SOCKET_SLOTS 65536
#define THREAD_SLOTS 16384

enum method {
    READ,
    READ_VECTOR,
    WRITE,
    WRITE_VECTOR,
    METHOD_COUNT,
};

typedef jint(JNICALL *plain_call)(JNIEnv *, jclass, jobject file, jlong address, jint length);
typedef jlong(JNICALL *vector_call)(JNIEnv *, jclass, jobject file, jlong address, jint count);

static void *real[METHOD_COUNT];
static jclass dispatcher_class;
static jfieldID descriptor_field;
static bool is_hooked;

/* By descriptor. `read_at` is when the first unanswered data was read, and 0 once the watcher has
 * seen that. It stands apart because the watcher looks through all of it. */
static _Atomic int64_t read_at[SOCKET_SLOTS];
static struct {
    _Atomic uint64_t reader; /* 0 once it has answered */
    _Atomic int32_t descriptor;
} sockets[SOCKET_SLOTS];
static jobjectArray readers;
static _Atomic uint32_t slots_used;

/* By the thread's id. */
static struct {
    _Atomic uint64_t id;
    _Atomic int64_t time;
    _Atomic int32_t descriptor;
} blocked[THREAD_SLOTS];

static void note_read(JNIEnv *jni, jthread self, uint64_t id, int32_t descriptor)
{
    const uint32_t slot = (uint32_t)descriptor % SOCKET_SLOTS;
    if (sockets[slot].reader == id)
        return;
    JNI(SetObjectArrayElement, readers, (jsize)slot, self);
    atomic_store_explicit(&sockets[slot].descriptor, descriptor, memory_order_relaxed);
    atomic_store_explicit(&sockets[slot].reader, id, memory_order_relaxed);
    atomic_store_explicit(&read_at[slot], notes_now(), memory_order_release);
    if (slot >= slots_used)
        slots_used = slot + 1;
}

static void note_blocked(uint64_t id, int32_t descriptor)
{
    atomic_store_explicit(&blocked[id % THREAD_SLOTS].id, 0, memory_order_relaxed);
    atomic_store_explicit(&blocked[id % THREAD_SLOTS].descriptor, descriptor, memory_order_release);
    atomic_store_explicit(&blocked[id % THREAD_SLOTS].time, notes_now(), memory_order_release);
    atomic_store_explicit(&blocked[id % THREAD_SLOTS].id, id, memory_order_release);
}

/* Passes the call's result on. With any result but these it may have thrown. */
static jlong after_call(JNIEnv *jni, jobject file, bool reads, jlong result)
{
    if (result <= 0 && result != UNAVAILABLE)
        return result;
    const int32_t descriptor = JNI(GetIntField, file, descriptor_field);
    if (result > 0 && !reads) {
        const uint32_t slot = (uint32_t)descriptor % SOCKET_SLOTS;
        atomic_store_explicit(&read_at[slot], 0, memory_order_relaxed);
        atomic_store_explicit(&sockets[slot].reader, 0, memory_order_relaxed);
        return result;
    }
    jthread self = java_current_thread(jni);
    if (!threads_is_virtual(jni, self))
        return result;
    if (result > 0)
        note_read(jni, self, threads_id(jni, self), descriptor);
    else
        note_blocked(threads_id(jni, self), descriptor);
    return result;
}

#define WRAPPER(name, type, call, method)                                                          \
    static type JNICALL name(JNIEnv *jni, jclass class, jobject file, jlong address, jint size)    \
    {                                                                                              \
        return (type)after_call(jni, file, (method) < WRITE,                                       \
                                ((call)real[method])(jni, class, file, address, size));            \
    }
WRAPPER(read_plain, jint, plain_call, READ)
WRAPPER(read_vector, jlong, vector_call, READ_VECTOR)
WRAPPER(write_plain, jint, plain_call, WRITE)
WRAPPER(write_vector, jlong, vector_call, WRITE_VECTOR)

#define METHOD(name, result, wrapper)                                                              \
    {                                                                                              \
        "Java_sun_nio_ch_SocketDispatcher_" name,                                                  \
        {                                                                                          \
            name, "(Ljava/io/FileDescriptor;JI)" result, wrapper                                   \
        }                                                                                          \
    }
static const struct {
    const char *symbol;
    JNINativeMethod wrapped;
} METHODS[METHOD_COUNT] = {
    [READ] = METHOD("read0", "I", read_plain),
    [READ_VECTOR] = METHOD("readv0", "J", read_vector),
    [WRITE] = METHOD("write0", "I", write_plain),
    [WRITE_VECTOR] = METHOD("writev0", "J", write_vector),
};

/* The JVM warns in the program's output if the JDK's methods are bound anew by anything but the
 * JDK's own code. So this runs as the task of a thread, where Thread.run is its caller. */
static void JNICALL bind_methods(JNIEnv *jni, jobject task)
{
    (void)task;
    for (size_t i = 0; i < METHOD_COUNT; i++) {
        JNINativeMethod method = METHODS[i].wrapped;
        method.fnPtr = is_hooked ? method.fnPtr : real[i];
        JNI(RegisterNatives, dispatcher_class, &method, 1);
        java_has_thrown(jni);
    }
}

static bool find_methods(void)
{
    void *library = dlopen("libnio.so", RTLD_LAZY | RTLD_NOLOAD);
    bool found = library;
    for (size_t i = 0; found && i < METHOD_COUNT; i++)
        found = (real[i] = dlsym(library, METHODS[i].symbol));
    return found;
}

static bool prepare(JNIEnv *jni)
{
    dispatcher_class = java_class(jni, "sun/nio/ch/SocketDispatcher");
    descriptor_field = java_field(jni, java_class(jni, "java/io/FileDescriptor"), "fd", "I");
    if (!dispatcher_class || !descriptor_field)
        return false;
    jobjectArray array =
        JNI(NewObjectArray, SOCKET_SLOTS, java_class(jni, "java/lang/Thread"), NULL);
    readers = java_has_thrown(jni) ? NULL : JNI(NewGlobalRef, array);
    return readers;
}

void sockets_hook(JNIEnv *jni)
{
    static bool was_tried;
    if (is_hooked || (!was_tried && !find_methods()))
        return;
    is_hooked = was_tried ? readers != NULL : prepare(jni);
    was_tried = true;
    if (is_hooked)
        java_run_in_thread(jni, bind_methods, true);
}

/* A wrapper may still be running, so the array stays, and only lets go of the threads. */
void sockets_unhook(JNIEnv *jni)
{
    if (!is_hooked)
        return;
    is_hooked = false;
    java_run_in_thread(jni, bind_methods, true);
    for (uint32_t slot = 0; slot < slots_used; slot++) {
        read_at[slot] = 0;
        sockets[slot].reader = 0;
        JNI(SetObjectArrayElement, readers, (jsize)slot, NULL);
    }
}

void sockets_list_unanswered(JNIEnv *jni, int64_t time,
                             void (*visit)(JNIEnv *jni, jthread reader, int32_t descriptor,
                                           int64_t read_at))
{
    const uint32_t used = slots_used;
    for (uint32_t slot = 0; slot < used; slot++) {
        int64_t since = atomic_load_explicit(&read_at[slot], memory_order_acquire);
        if (!since || since >= time || !java_push_frame(jni))
            continue;
        jthread reader = JNI(GetObjectArrayElement, readers, (jsize)slot);
        const int32_t descriptor = sockets[slot].descriptor;
        const bool agrees = reader && threads_id(jni, reader) == sockets[slot].reader;
        if (atomic_compare_exchange_strong(&read_at[slot], &since, 0) && agrees)
            visit(jni, reader, descriptor, since);
        JNI(PopLocalFrame, NULL);
    }
}

struct blocked_call sockets_last_blocked(uint64_t id)
{
    if (blocked[id % THREAD_SLOTS].id != id)
        return (struct blocked_call){0};
    const struct blocked_call call = {blocked[id % THREAD_SLOTS].descriptor,
                                      blocked[id % THREAD_SLOTS].time};
    return blocked[id % THREAD_SLOTS].id == id ? call : (struct blocked_call){0};
}

/* The port has the same place in the addresses of both versions of IP. */
static uint16_t port_of(const struct sockaddr_in6 *address)
{
    const bool has_port = address->sin6_family == AF_INET || address->sin6_family == AF_INET6;
    return has_port ? ntohs(address->sin6_port) : 0;
}

struct jvm_socket sockets_describe(int32_t descriptor)
{
    struct sockaddr_in6 local = {0};
    struct sockaddr_in6 remote = {0};
    getsockname(descriptor, (struct sockaddr *)&local, &(socklen_t){sizeof local});
    getpeername(descriptor, (struct sockaddr *)&remote, &(socklen_t){sizeof remote});
    return (struct jvm_socket){descriptor, port_of(&local), port_of(&remote)};
}
