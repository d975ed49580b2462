/* What the files of the JVM agent share. The agent is linked to no C library, so that the one file
 * loads into a JVM on any; it calls only functions that all of them have. */
#ifndef WW_RECORD_JVM_AGENT_AGENT_H
#define WW_RECORD_JVM_AGENT_AGENT_H

#include <jvmti.h>

#include "record/jvm/agent/ring.h"

#define MICROSECOND INT64_C(1000)
#define MILLISECOND INT64_C(1000000)
#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define HASH_FACTOR UINT64_C(0x9e3779b97f4a7c15)

/* No step needs more local references than this, apart from those in a list of threads. */
#define LOCAL_REFERENCES 32

/* NULL from JDK 21 on, where it would slow virtual threads down. */
extern jvmtiEnv *jvmti;

#define TI(function, ...) ((*jvmti)->function(jvmti, __VA_ARGS__) == JVMTI_ERROR_NONE)
#define JNI(function, ...) (*jni)->function(jni, __VA_ARGS__)

/* Keeps some work to a share of one CPU. A zeroed one is ready. */
struct budget {
    _Atomic int64_t paid_until;
};

/* A note that is being put together. Only `note` needs a first value. */
struct draft {
    struct jvm_note note;
    uint64_t frames[JVM_FRAMES_MAX];
    char text[JVM_TEXT_BYTES];
};

struct thread_list {
    jthread *threads;
    jint count;
};

/* In notes.c. */
bool notes_open(void);
bool notes_are_on(void);
/* Call regularly, from one thread. False once no recorder reads them any more. */
bool notes_are_wanted(void);
/* Whether the recorder had begun to read by the last such call. It drops what came before. */
bool notes_are_read(void);
void notes_close(void);
int64_t notes_now(void);
/* Of a thread of this process, or of the current one if `tid` is 0. It is 0 once that has ended. */
int64_t notes_cpu_time(int32_t tid);
/* Begins a draft at this moment. */
void notes_begin(struct draft *draft, enum jvm_note_type type, int32_t tid);
void notes_add_text(struct draft *draft, const char *text);
/* False if there was no room. */
bool notes_send(const struct draft *draft);
bool budget_allows(const struct budget *budget, int64_t now);
void budget_charge(struct budget *budget, int64_t now, int64_t cost);
/* The time from one round of some work to the next. */
int64_t budget_next_gap(int64_t last, int64_t least, int64_t affordable);

/* In java.c. Those that give a reference or an id give NULL on any failure, take NULL for one, and
 * leave no exception behind. */
typedef void(JNICALL *java_function)(JNIEnv *jni, jobject task);
/* False unless the JVM exports the functions that stand in for JVMTI's. */
bool java_prepare(void);
/* No call may follow one that has thrown, until this has cleared the exception. */
bool java_has_thrown(JNIEnv *jni);
/* These two give global references. The second does not initialise the class. */
jclass java_class(JNIEnv *jni, const char *name);
jclass java_class_untouched(JNIEnv *jni, const char *name);
jfieldID java_field(JNIEnv *jni, jclass class, const char *name, const char *type);
jmethodID java_method(JNIEnv *jni, jclass class, const char *name, const char *type);
jobject java_get(JNIEnv *jni, jobject object, jfieldID field);
jobject java_call(JNIEnv *jni, jobject object, jmethodID method);
jobject java_call_static(JNIEnv *jni, jclass class, const char *name, const char *type);
bool java_is_a(JNIEnv *jni, jobject object, jclass class);
/* If it returns true, call PopLocalFrame. */
bool java_push_frame(JNIEnv *jni);
/* Only without JVMTI, as are the next three. */
uint32_t java_hash(JNIEnv *jni, jobject object);
jthread java_current_thread(JNIEnv *jni);
jobjectArray java_all_threads(JNIEnv *jni);
void java_rest(JNIEnv *jni, jobject monitor, int64_t milliseconds);
/* Adds its text to the draft, and deletes the reference. */
void java_add_string(JNIEnv *jni, struct draft *draft, jstring string);
/* One named "whywait", which is not yet started. */
jthread java_make_thread(JNIEnv *jni, jobject runnable);
/* Starts a daemon thread that runs `function`. The one before must have begun its own by now. */
bool java_run_in_thread(JNIEnv *jni, java_function function, bool waits);

/* In hotspot.c. A thread or a monitor is the address of HotSpot's own structure, or 0. Each gives 0
 * or false if it cannot tell. */
void hotspot_prepare(void);
/* As in "JDK 21". It means something else before JDK 9. */
int hotspot_version(void);
int32_t hotspot_tid(uint64_t thread);
bool hotspot_is_in_native(uint64_t thread);
bool hotspot_stack_has(uint64_t thread, uint64_t address);
uint64_t hotspot_wanted_monitor(uint64_t thread);
/* The monitor that a virtual thread waits for after it has left its carrier. */
uint64_t hotspot_awaited_monitor(jthread virtual_thread);
/* From JDK 24 on a thread's Java id. Before, a thread, or an address on its stack. */
uint64_t hotspot_monitor_owner(uint64_t monitor);
/* The owner is HOTSPOT_UNNAMED_OWNER if it locked the object before there was a monitor. These then
 * tell whether it is that thread, or the virtual one with that StackChunk, whose `sp` is `top`. */
#define HOTSPOT_UNNAMED_OWNER 1
bool hotspot_thread_has_locked(uint64_t thread, uint64_t monitor);
bool hotspot_chunk_has_locked(jobject chunk, uint32_t top, uint64_t monitor);
void hotspot_add_monitor_class(struct draft *draft, uint64_t monitor);

static inline uint32_t hotspot_monitor_identity(uint64_t monitor)
{
    return (uint32_t)(monitor >> 3);
}

/* In stacks.c. Prepare for each recording. With JVMTI, a NULL `thread` is the current one. */
void stacks_prepare(JNIEnv *jni);
void stacks_add(JNIEnv *jni, struct draft *draft, jthread thread);

/* In threads.c. Looks up the fields that the others read. */
void threads_prepare(JNIEnv *jni);
/* These four give 0 if it is unknown. */
int32_t threads_own_tid(void);
int32_t threads_tid(JNIEnv *jni, jthread thread);
uint64_t threads_id(JNIEnv *jni, jthread thread);
uint64_t threads_native(JNIEnv *jni, jthread thread);
void threads_keep_tid(JNIEnv *jni, jthread thread, int32_t tid);
bool threads_is_virtual(JNIEnv *jni, jthread thread);
bool threads_is_carrier(JNIEnv *jni, jthread thread);
/* JVMTI's bits, of a thread that is not virtual. */
jint threads_state(JNIEnv *jni, jthread thread);
/* Those that are not virtual, as local references. False once the JVM is shutting down. Free the
 * list either way. */
bool threads_list(JNIEnv *jni, struct thread_list *list);
void threads_free_list(struct thread_list *list);
void threads_add_name(JNIEnv *jni, struct draft *draft, jthread thread);
void threads_note_name(JNIEnv *jni, jthread thread, int32_t tid);
/* `object` may be NULL. */
void threads_add_object(JNIEnv *jni, struct draft *draft, jobject object);
/* What a parked thread waits for, and who holds that. Either may be NULL. */
jobject threads_blocker(JNIEnv *jni, jthread thread);
jthread threads_owner(JNIEnv *jni, jobject blocker);
/* Adds those two. */
void threads_add_blocker(JNIEnv *jni, struct draft *draft, jthread thread);

/* In monitors.c. Adds the monitor that a blocked thread wants, if that is cheap to learn. Given
 * `holders`, it spares no cost, and also finds which of them has it. */
void monitors_add(JNIEnv *jni, struct draft *draft, jthread thread,
                  const struct thread_list *holders);
/* The thread that holds one of HotSpot's monitors. If that is a virtual thread of which only the id
 * is known, the result is NULL and `id` is set. */
jthread monitors_owner(JNIEnv *jni, uint64_t monitor, uint64_t *id);

/* In virtual_threads.c. Prepare only once the program has virtual threads, since it would make the
 * JDK set them up. False if the JDK's classes are not as expected. */
bool virtual_prepare(JNIEnv *jni);
/* NULL if it carries none. */
jthread virtual_mounted_on(JNIEnv *jni, jthread carrier);

/* In virtual_watch.c. Looks at the virtual threads if that is due, and returns when it next is. */
int64_t virtual_watch_look(JNIEnv *jni);
void virtual_watch_stop(JNIEnv *jni);

/* In watcher.c. Starts a thread that looks at the others, and that calls `at_end` when it stops. */
bool watcher_start(JNIEnv *jni, void (*at_end)(void));

#endif
