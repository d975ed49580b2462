/* Writes notes for the recorder. Nothing here makes a system call, allocates, locks or changes
 * errno, so wrappers work in a sandbox, inside malloc and in signal handlers. */
#ifndef WW_RECORD_PRELOAD_LOG_H
#define WW_RECORD_PRELOAD_LOG_H

#include <pthread.h>

#include "record/preload/library/real.h"
#include "record/preload/library/shared.h"
#include "record/preload/library/stack.h"

#define WRITER_COUNTERS 32

/* It lies on a page that any kind of fork leaves zeroed in the child. So a child of which the C
 * library was not told, and whose tid it therefore has wrong, notes nothing. */
struct log_process {
    _Atomic bool on;
    int32_t pid;
    /* How many threads are writing a note. They are spread out so as not to fight over a line. */
    struct {
        _Alignas(64) _Atomic uint32_t count;
    } writers[WRITER_COUNTERS];
};

struct log {
    struct log_process *process;
    struct shared_control *control; /* NULL unless this process is being recorded */
    struct shared_buffers *buffers;
    uint64_t pid_namespace;
    int (*read_clock)(clockid_t clock, struct timespec *time);
    bool paused;  /* `buffers` may be unmapped */
    bool stopped; /* for good, and in children too */
};

extern struct log log_state;

static inline bool log_is_on(void)
{
    return log_state.process->on &&
           atomic_load_explicit(&log_state.control->recording, memory_order_relaxed);
}

/* Only while the log is on, since a sandbox may forbid the clock. */
int64_t log_now(void);
/* The kernel's id for a thread of this process, or 0 if it has ended. */
int32_t log_tid_of(pthread_t thread);
int32_t log_own_tid(void);

/* Sets the note's stack if there is a `caller`, and its time unless that is set. `text` has
 * `text_bytes`. Returns false if the note was dropped. */
bool log_note(struct note *note, const struct caller *caller, const char *text);
/* Adds at most `most` bytes of a string. */
bool log_text(struct note *note, const char *text, uint16_t most);
/* Ends a NOTE_WAIT or a NOTE_CALL. */
void log_done(enum wrapped call, int64_t result);

/* The thread's next note is its last, but for those of later destructors. */
void log_end_thread(void);
/* In a child of fork, forgets what belongs to the parent's thread. */
void log_forget_thread(void);
void log_stop(void);
/* Waits until no thread uses `buffers`. If it returns true, call log_resume. */
bool log_pause(void);
void log_resume(void);

#endif
