/* Calls into the JVM that need no JVMTI. */
#include <dlfcn.h>
#include <stdarg.h>

#include "record/jvm/agent/agent.h"

#define TASK_CLASS "whywait/Task"

/* The class file of `final class whywait.Task implements Runnable { public native void run(); }`.
 * It has no constructor, since AllocObject needs none. */
static const char TASK_CLASS_FILE[] =
    "\xca\xfe\xba\xbe\0\0\0\x34"   /* for Java 8 */
    "\0\x09"                       /* eight constants */
    "\1\0\x0c" TASK_CLASS "\7\0\1" /* 1 and 2 */
    "\1\0\x10"
    "java/lang/Object\7\0\3" /* 3 and 4 */
    "\1\0\x12"
    "java/lang/Runnable\7\0\5"            /* 5 and 6 */
    "\1\0\3run\1\0\3()V"                  /* 7 and 8 */
    "\0\x30\0\2\0\4\0\1\0\6"              /* its flags, name, superclass and one interface */
    "\0\0\0\1\x01\x01\0\7\0\x08\0\0\0\0"; /* no fields, one method and no attributes */

static struct {
    jint(JNICALL *hash)(JNIEnv *jni, jobject object);
    jclass(JNICALL *find_boot_class)(JNIEnv *jni, const char *name);
    jthread(JNICALL *current_thread)(JNIEnv *jni, jclass unused);
    jobjectArray(JNICALL *all_threads)(JNIEnv *jni, jclass unused);
    void(JNICALL *wait)(JNIEnv *jni, jobject object, jlong milliseconds);
} exported;

bool java_prepare(void)
{
    exported.hash = dlsym(RTLD_DEFAULT, "JVM_IHashCode");
    exported.find_boot_class = dlsym(RTLD_DEFAULT, "JVM_FindClassFromBootLoader");
    exported.current_thread = dlsym(RTLD_DEFAULT, "JVM_CurrentThread");
    exported.all_threads = dlsym(RTLD_DEFAULT, "JVM_GetAllThreads");
    exported.wait = dlsym(RTLD_DEFAULT, "JVM_MonitorWait");
    return exported.hash && exported.find_boot_class && exported.current_thread &&
           exported.all_threads && exported.wait;
}

bool java_has_thrown(JNIEnv *jni)
{
    const bool thrown = (*jni)->ExceptionCheck(jni);
    if (thrown)
        (*jni)->ExceptionClear(jni);
    return thrown;
}

static jclass keep(JNIEnv *jni, jclass local)
{
    jclass global = java_has_thrown(jni) || !local ? NULL : JNI(NewGlobalRef, local);
    JNI(DeleteLocalRef, local);
    return global;
}

jclass java_class(JNIEnv *jni, const char *name)
{
    return keep(jni, JNI(FindClass, name));
}

jclass java_class_untouched(JNIEnv *jni, const char *name)
{
    return keep(jni, exported.find_boot_class(jni, name));
}

jfieldID java_field(JNIEnv *jni, jclass class, const char *name, const char *type)
{
    jfieldID field = class ? JNI(GetFieldID, class, name, type) : NULL;
    return java_has_thrown(jni) ? NULL : field;
}

jmethodID java_method(JNIEnv *jni, jclass class, const char *name, const char *type)
{
    jmethodID method = class ? JNI(GetMethodID, class, name, type) : NULL;
    return java_has_thrown(jni) ? NULL : method;
}

jobject java_get(JNIEnv *jni, jobject object, jfieldID field)
{
    return object && field ? JNI(GetObjectField, object, field) : NULL;
}

jobject java_call(JNIEnv *jni, jobject object, jmethodID method)
{
    jobject result = object && method ? JNI(CallObjectMethod, object, method) : NULL;
    return java_has_thrown(jni) ? NULL : result;
}

jobject java_call_static(JNIEnv *jni, jclass class, const char *name, const char *type)
{
    jmethodID method = class ? JNI(GetStaticMethodID, class, name, type) : NULL;
    jobject result =
        java_has_thrown(jni) || !method ? NULL : JNI(CallStaticObjectMethod, class, method);
    return java_has_thrown(jni) ? NULL : result;
}

bool java_is_a(JNIEnv *jni, jobject object, jclass class)
{
    return object && class && JNI(IsInstanceOf, object, class);
}

bool java_push_frame(JNIEnv *jni)
{
    if (JNI(PushLocalFrame, LOCAL_REFERENCES) == JNI_OK)
        return true;
    java_has_thrown(jni);
    return false;
}

uint32_t java_hash(JNIEnv *jni, jobject object)
{
    return object ? (uint32_t)exported.hash(jni, object) : 0;
}

jthread java_current_thread(JNIEnv *jni)
{
    return exported.current_thread(jni, NULL);
}

jobjectArray java_all_threads(JNIEnv *jni)
{
    jobjectArray threads = exported.all_threads(jni, NULL);
    return java_has_thrown(jni) ? NULL : threads;
}

void java_rest(JNIEnv *jni, jobject monitor, int64_t milliseconds)
{
    if (JNI(MonitorEnter, monitor) == JNI_OK)
        exported.wait(jni, monitor, milliseconds);
    java_has_thrown(jni);
    JNI(MonitorExit, monitor);
    java_has_thrown(jni);
}

void java_add_string(JNIEnv *jni, struct draft *draft, jstring string)
{
    const char *text = string ? JNI(GetStringUTFChars, string, NULL) : NULL;
    if (!java_has_thrown(jni) && text) {
        notes_add_text(draft, text);
        JNI(ReleaseStringUTFChars, string, text);
    }
    JNI(DeleteLocalRef, string);
}

/* The JVM's own group, so that the program does not count our threads as its own. */
static jobject top_group(JNIEnv *jni, jclass thread_class)
{
    jobject self = java_call_static(jni, thread_class, "currentThread", "()Ljava/lang/Thread;");
    jobject group = java_call(
        jni, self, java_method(jni, thread_class, "getThreadGroup", "()Ljava/lang/ThreadGroup;"));
    jfieldID parent_field =
        group ? java_field(jni, JNI(GetObjectClass, group), "parent", "Ljava/lang/ThreadGroup;")
              : NULL;
    for (jobject parent; (parent = java_get(jni, group, parent_field));)
        group = parent;
    return group;
}

jthread java_make_thread(JNIEnv *jni, jobject runnable)
{
    jclass class = JNI(FindClass, "java/lang/Thread");
    jmethodID make =
        java_has_thrown(jni)
            ? NULL
            : java_method(jni, class, "<init>",
                          "(Ljava/lang/ThreadGroup;Ljava/lang/Runnable;Ljava/lang/String;)V");
    jobject group = make ? top_group(jni, class) : NULL;
    jstring name = group ? JNI(NewStringUTF, "whywait") : NULL;
    jthread thread = name ? JNI(NewObject, class, make, group, runnable, name) : NULL;
    return java_has_thrown(jni) ? NULL : thread;
}

/* An agent that was attached before may have defined the class. */
static jobject make_task(JNIEnv *jni, java_function function)
{
    static jclass class;
    if (!class)
        class = java_class_untouched(jni, TASK_CLASS);
    if (!class)
        class = keep(jni, JNI(DefineClass, TASK_CLASS, NULL, (const jbyte *)TASK_CLASS_FILE,
                              sizeof TASK_CLASS_FILE - 1));
    const JNINativeMethod run = {"run", "()V", function};
    const bool is_bound = class && JNI(RegisterNatives, class, &run, 1) == JNI_OK;
    jobject task = java_has_thrown(jni) || !is_bound ? NULL : JNI(AllocObject, class);
    return java_has_thrown(jni) ? NULL : task;
}

static bool call_on_thread(JNIEnv *jni, jthread thread, const char *name, const char *type, ...)
{
    jmethodID method = java_method(jni, JNI(GetObjectClass, thread), name, type);
    va_list arguments;
    va_start(arguments, type);
    if (method)
        JNI(CallVoidMethodV, thread, method, arguments);
    va_end(arguments);
    return !java_has_thrown(jni) && method;
}

bool java_run_in_thread(JNIEnv *jni, java_function function, bool waits)
{
    if (!java_push_frame(jni))
        return false;
    jobject task = make_task(jni, function);
    jthread thread = task ? java_make_thread(jni, task) : NULL;
    const bool has_begun = thread && call_on_thread(jni, thread, "setDaemon", "(Z)V", JNI_TRUE) &&
                           call_on_thread(jni, thread, "start", "()V");
    if (has_begun && waits)
        call_on_thread(jni, thread, "join", "()V");
    JNI(PopLocalFrame, NULL);
    return has_begun;
}
