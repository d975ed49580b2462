/* The memory in which the JVM agent leaves notes for the recorder. The agent makes it as a sealed
 * memfd, which the recorder finds among the JVM's descriptors, so it works in a container too. The
 * program can write anything here, so the recorder trusts none of it.
 *
 * A thread reserves room by moving `written` on, fills it, and sets the note's `words` last. The
 * recorder zeroes what it has read before it moves `read` on. */
#ifndef WW_RECORD_JVM_AGENT_RING_H
#define WW_RECORD_JVM_AGENT_RING_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#define JVM_AGENT_FILE "libwhywait-jvm.so"
/* The number changes with the layout, since a JVM keeps the first agent that it loaded. */
#define JVM_RING_NAME "whywait-jvm-2"
#define JVM_RING_WORDS (1U << 19)
#define JVM_FRAMES_MAX 64
#define JVM_TEXT_BYTES 512

enum __attribute__((packed)) jvm_note_type {
    JVM_NOTE_FRAME,      /* defines `id` as `line`, and a class, method and file joined by spaces */
    JVM_NOTE_NAME,       /* the thread's */
    JVM_NOTE_WAIT,       /* a `wait` begins, for the object `id`, whose class is the text */
    JVM_NOTE_WAIT_END,   /* of the thread's last JVM_NOTE_WAIT */
    JVM_NOTE_FOUND,      /* the thread did not run from `since` on; the rest is as for a wait */
    JVM_NOTE_RUNNING,    /* it was running these frames, and was last looked at `since` */
    JVM_NOTE_COLLECTION, /* it kept the program stopped for a collection, from `since` on */
    /* The rest are of the virtual thread `task`, and hold from `since` on. */
    JVM_NOTE_TASK_NAME,
    JVM_NOTE_TASK_RUN, /* on the thread `tid` */
    JVM_NOTE_TASK_READY,
    JVM_NOTE_TASK_WAIT, /* as JVM_NOTE_WAIT, perhaps in a call on `socket` */
    JVM_NOTE_TASK_UNSEEN,
    JVM_NOTE_TASK_END,
    JVM_NOTE_TASK_HOLDER,     /* of the object `id`: the virtual thread `other`, or else `holder` */
    JVM_NOTE_TASK_CONNECTION, /* it has read a message from `socket` */
    JVM_NOTE_TYPE_COUNT,
};

enum __attribute__((packed)) jvm_wait {
    JVM_WAIT_UNKNOWN,
    JVM_WAIT_MONITOR,
    JVM_WAIT_NOTIFY,
    JVM_WAIT_PARK,
    JVM_WAIT_SLEEP,
};

struct jvm_socket {
    int32_t descriptor; /* 0 for none */
    uint16_t local_port, remote_port;
};

/* The ids of its frames follow it, innermost first, and then its text. */
struct jvm_note {
    uint16_t words; /* of the whole note; 0 until it is complete */
    uint16_t text_bytes;
    uint8_t frame_count;
    enum jvm_note_type type;
    enum jvm_wait wait;
    uint8_t slack_ms;    /* how far `since` may be from the truth */
    int32_t tid, holder; /* as the JVM sees them */
    uint32_t line;
    struct jvm_socket socket;
    uint8_t is_timed;
    int64_t time, since;
    uint64_t id;
    uint64_t task, other;
};

union jvm_note_words {
    struct jvm_note note;
    uint64_t words[sizeof(struct jvm_note) / 8 + JVM_FRAMES_MAX + JVM_TEXT_BYTES / 8];
};

#define JVM_HEAD_WORDS (sizeof(struct jvm_note) / 8)

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): busy counters have their own lines
struct jvm_ring {
    _Atomic uint32_t rounds; /* that the recorder has read; the agent stops if this stands still */
    _Atomic bool ended;      /* the recorder has left */
    _Atomic uint64_t dropped;
    _Atomic uint64_t read;
    _Alignas(64) _Atomic uint64_t written;
    _Alignas(64) _Atomic uint64_t words[JVM_RING_WORDS];
};

#endif
