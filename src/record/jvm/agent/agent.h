/* What the files of the JVM agent share. The agent is linked to no C library, so that the one file
 * loads into a JVM on any; it calls only functions that all of them have. */
#ifndef WW_RECORD_JVM_AGENT_AGENT_H
#define WW_RECORD_JVM_AGENT_AGENT_H

#include <jvmti.h>

#include "record/jvm/agent/ring.h"

#define MILLISECOND INT64_C(1000000)

/* No step needs more local references than this, apart from those in a list of threads. */
#define LOCAL_REFERENCES 32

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
/* Begins a draft at this moment. */
void notes_begin(struct draft *draft, enum jvm_note_type type, int32_t tid);
void notes_add_text(struct draft *draft, const char *text);
/* A NULL `thread` is the current one. */
void notes_add_stack(JNIEnv *jni, struct draft *draft, jthread thread);
/* False if there was no room. */
bool notes_send(const struct draft *draft);
bool budget_allows(const struct budget *budget, int64_t now);
void budget_charge(struct budget *budget, int64_t now, int64_t cost);

/* In threads.c. These two give 0 if it is unknown. */
int32_t threads_own_tid(void);
int32_t threads_tid(JNIEnv *jni, jthread thread);
/* Looks up the fields that the others read. */
void threads_prepare(JNIEnv *jni);
void threads_note_name(JNIEnv *jni, jthread thread, int32_t tid);
/* `object` may be NULL. */
void threads_add_object(JNIEnv *jni, struct draft *draft, jobject object);
/* Adds what a parked thread waits for, and who holds that. */
void threads_add_blocker(JNIEnv *jni, struct draft *draft, jthread thread);

/* In monitors.c. Adds the monitor that a blocked thread wants, if that is cheap to learn. Given
 * `holders`, it spares no cost, and also finds which of them has it. */
void monitors_add(JNIEnv *jni, struct draft *draft, jthread thread,
                  const struct thread_list *holders);

/* In watcher.c. Starts a thread that looks at the others, and that calls `at_end` when it stops. */
bool watcher_start(JNIEnv *jni, void (*at_end)(void));

#endif
