/* What the agent's files for virtual threads share. JVMTI could tell of each mount, but slows
 * every one of them. So the agent's own thread reads the threads' fields now and then, and only the
 * reads and writes of sockets run any code of ours. */
#ifndef WW_RECORD_JVM_AGENT_VIRTUAL_H
#define WW_RECORD_JVM_AGENT_VIRTUAL_H

#include "record/jvm/agent/agent.h"

/* What a virtual thread was doing at one moment. */
struct sight {
    enum jvm_note_type step; /* JVM_NOTE_TASK_RUN, _READY, _WAIT or _END */
    enum jvm_wait wait;
    bool is_timed;
    int32_t carrier; /* the tid of the thread that it runs on; or 0 */
    uint32_t object; /* the identity of what it waits for; or 0 */
    uint32_t mark;   /* differs between two waits, as far as anything does */
};

static inline bool sight_equals(const struct sight *a, const struct sight *b)
{
    return a->step == b->step && a->wait == b->wait && a->carrier == b->carrier &&
           a->object == b->object && a->mark == b->mark;
}

/* What tells the thread that another waits for. Both are 0 if nothing does. */
struct clue {
    uint32_t latch;   /* the identity of one that may be opened by a thread's end */
    uint64_t monitor; /* that a thread has locked without naming itself */
};

/* In virtual_threads.c. All leave local references behind. */
struct sight virtual_sight(JNIEnv *jni, jthread thread);
/* Adds the class of what it waits for. */
void virtual_add_object(JNIEnv *jni, struct draft *draft, jthread thread,
                        const struct sight *sight);
/* The thread that holds its lock or computes its future. If only that thread's id is known, the
 * result is NULL and `id` is set. */
jthread virtual_holder(JNIEnv *jni, jthread thread, const struct sight *sight, uint64_t *id);
/* Where that gives nothing, the holder may still be found by trying each thread. */
struct clue virtual_clue(JNIEnv *jni, jthread waiter, const struct sight *sight);
bool virtual_fits_clue(JNIEnv *jni, jthread thread, struct clue clue);
/* Calls `visit` for each virtual thread, in a frame of local references of its own. */
void virtual_list(JNIEnv *jni, void (*visit)(JNIEnv *jni, jthread thread));

/* In virtual_sockets.c. */
struct blocked_call {
    int32_t descriptor; /* 0 if the thread has made none */
    int64_t time;
};

/* Does nothing once it has succeeded, or while the JVM has no sockets. */
void sockets_hook(JNIEnv *jni);
void sockets_unhook(JNIEnv *jni);
/* Calls `visit` once for each message that a virtual thread read before `time` and has not yet
 * answered, in a frame of local references of its own. */
void sockets_list_unanswered(JNIEnv *jni, int64_t time,
                             void (*visit)(JNIEnv *jni, jthread reader, int32_t descriptor,
                                           int64_t read_at));
/* The thread's last read or write that found its socket not ready. */
struct blocked_call sockets_last_blocked(uint64_t id);
struct jvm_socket sockets_describe(int32_t descriptor);

#endif
