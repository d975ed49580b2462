/* Java stacks, from JVMTI or else from Thread.getStackTrace. A note has only the ids of its frames,
 * and each frame is defined in a note of its own when it is first met. */
#include "record/jvm/agent/agent.h"

#define KNOWN_FRAMES 16384

/* The frames that the recorder has been told of. One that is pushed out is only told again. */
static _Atomic uint64_t known_frames[KNOWN_FRAMES];
static struct {
    jclass thread_class;
    jmethodID get_stack;
    jfieldID class, method, file, line;
} element;

void stacks_prepare(JNIEnv *jni)
{
    for (size_t i = 0; i < KNOWN_FRAMES; i++)
        atomic_store_explicit(&known_frames[i], 0, memory_order_relaxed);
    if (jvmti || element.line)
        return;
    jclass class = java_class(jni, "java/lang/StackTraceElement");
    element.class = java_field(jni, class, "declaringClass", "Ljava/lang/String;");
    element.method = java_field(jni, class, "methodName", "Ljava/lang/String;");
    element.file = java_field(jni, class, "fileName", "Ljava/lang/String;");
    element.line = java_field(jni, class, "lineNumber", "I");
    element.thread_class = java_class(jni, "java/lang/Thread");
    element.get_stack =
        java_method(jni, element.thread_class, "getStackTrace", "()[Ljava/lang/StackTraceElement;");
}

static _Atomic uint64_t *known_place(uint64_t id)
{
    return &known_frames[(id * HASH_FACTOR >> 32) % KNOWN_FRAMES];
}

static uint32_t line_of(jvmtiFrameInfo frame)
{
    jint count = 0;
    jvmtiLineNumberEntry *lines = NULL;
    jvmtiLineNumberEntry best = {-1, 0};
    if (!TI(GetLineNumberTable, frame.method, &count, &lines))
        return 0;
    for (jint i = 0; i < count; i++)
        if (lines[i].start_location <= frame.location &&
            lines[i].start_location > best.start_location)
            best = lines[i];
    (void)TI(Deallocate, (unsigned char *)lines);
    return (uint32_t)best.line_number;
}

static bool define_frame(JNIEnv *jni, jvmtiFrameInfo frame, uint64_t id)
{
    char *parts[3] = {NULL};
    jclass class = NULL;
    struct draft draft;
    notes_begin(&draft, JVM_NOTE_FRAME, 0);
    draft.note.id = id;
    draft.note.line = line_of(frame);
    if (!TI(GetMethodDeclaringClass, frame.method, &class))
        return false;
    (void)TI(GetClassSignature, class, &parts[0], NULL);
    (void)TI(GetMethodName, frame.method, &parts[1], NULL, NULL);
    (void)TI(GetSourceFileName, class, &parts[2]);
    JNI(DeleteLocalRef, class);
    for (size_t i = 0; i < 3; i++) {
        notes_add_text(&draft, i ? " " : "");
        notes_add_text(&draft, parts[i]);
        (void)TI(Deallocate, (unsigned char *)parts[i]);
    }
    return notes_send(&draft);
}

static void add_from_jvmti(JNIEnv *jni, struct draft *draft, jthread thread)
{
    jvmtiFrameInfo frames[JVM_FRAMES_MAX];
    jint count = 0;
    if (!TI(GetStackTrace, thread, 0, JVM_FRAMES_MAX, frames, &count))
        return;
    for (jint i = 0; i < count; i++) {
        /* A method's id is an address of 48 bits, and a place in its code takes 16. */
        const uint64_t id =
            (uint64_t)(uintptr_t)frames[i].method << 16 | (uint16_t)frames[i].location;
        if (*known_place(id) != id && define_frame(jni, frames[i], id))
            *known_place(id) = id;
        draft->frames[i] = id;
    }
    draft->note.frame_count = (uint8_t)count;
}

/* Returns the frame's id, which is a hash of its definition. */
static uint64_t define_element(JNIEnv *jni, jobject frame)
{
    struct draft draft;
    notes_begin(&draft, JVM_NOTE_FRAME, 0);
    notes_add_text(&draft, "L");
    java_add_string(jni, &draft, java_get(jni, frame, element.class));
    for (size_t i = 0; i < draft.note.text_bytes; i++)
        if (draft.text[i] == '.')
            draft.text[i] = '/';
    notes_add_text(&draft, " ");
    java_add_string(jni, &draft, java_get(jni, frame, element.method));
    notes_add_text(&draft, " ");
    java_add_string(jni, &draft, java_get(jni, frame, element.file));
    const jint line = JNI(GetIntField, frame, element.line);
    draft.note.id = draft.note.line = line > 0 ? (uint32_t)line : 0;
    for (size_t i = 0; i < draft.note.text_bytes; i++)
        draft.note.id = (draft.note.id * HASH_FACTOR) ^ (unsigned char)draft.text[i];
    if (*known_place(draft.note.id) != draft.note.id && notes_send(&draft))
        *known_place(draft.note.id) = draft.note.id;
    return draft.note.id;
}

/* The call is not virtual, since a thread of the program's own class could override it. */
static void add_from_java(JNIEnv *jni, struct draft *draft, jthread thread)
{
    if (!element.line || !element.get_stack)
        return;
    jobjectArray frames =
        JNI(CallNonvirtualObjectMethod, thread, element.thread_class, element.get_stack);
    const jint count = java_has_thrown(jni) || !frames ? 0 : JNI(GetArrayLength, frames);
    for (jint i = 0; i < count && i < JVM_FRAMES_MAX; i++) {
        jobject frame = JNI(GetObjectArrayElement, frames, i);
        draft->frames[draft->note.frame_count++] = define_element(jni, frame);
        JNI(DeleteLocalRef, frame);
    }
    JNI(DeleteLocalRef, frames);
}

void stacks_add(JNIEnv *jni, struct draft *draft, jthread thread)
{
    if (jvmti)
        add_from_jvmti(jni, draft, thread);
    else
        add_from_java(jni, draft, thread);
}
