#include "record/preload/library/log.h"

#include <time.h>

#include "record/preload/library/strings.h"

/* Long enough for a thread that was preempted in the middle of a note to finish it. */
#define PAUSE_PATIENCE_NS 100000000

static struct log_process not_recorded;
struct log log_state = {.process = &not_recorded};

static THREAD_LOCAL struct {
    volatile bool busy; /* a signal handler's notes are left out meanwhile */
    bool ended;
    int32_t tid;
    uint32_t chunk; /* counted from 1; 0 for none */
    uint32_t used;
} self;

int64_t log_now(void)
{
    struct timespec now = {0};
    log_state.read_clock(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

/* The kernel defines the id of a thread's CPU clock in terms of its tid, and the C library works it
 * out without a system call. The constructor checks that this agrees with gettid. */
int32_t log_tid_of(pthread_t thread)
{
    clockid_t clock = 0;
    return LIBC(pthread_getcpuclockid)(thread, &clock) == 0 ? ~(clock >> 3) : 0;
}

int32_t log_own_tid(void)
{
    if (!self.tid)
        self.tid = log_tid_of(LIBC(pthread_self)());
    return self.tid;
}

static void give_up_chunk(void)
{
    const uint32_t chunk = self.chunk;
    self.chunk = 0;
    if (chunk)
        atomic_store_explicit(&log_state.buffers->heads[chunk - 1].state, CHUNK_DONE,
                              memory_order_release);
}

static bool take_chunk(void)
{
    struct shared_control *control = log_state.control;
    give_up_chunk();
    while (atomic_load(&control->next_chunk) < CHUNK_COUNT) {
        const uint32_t number = atomic_fetch_add(&control->next_chunk, 1);
        struct chunk_head *head = &log_state.buffers->heads[number % CHUNK_COUNT];
        uint32_t state = CHUNK_FREE;
        if (number >= CHUNK_COUNT ||
            !atomic_compare_exchange_strong(&head->state, &state, CHUNK_OWNED))
            continue;
        uint32_t touched = atomic_load(&control->chunks_touched);
        while (touched <= number &&
               !atomic_compare_exchange_weak(&control->chunks_touched, &touched, number + 1))
            continue;
        head->tid = log_own_tid();
        head->pid = log_state.process->pid;
        head->pid_namespace = log_state.pid_namespace;
        self.used = 0;
        self.chunk = number + 1;
        return true;
    }
    atomic_fetch_add(&control->dropped, 1);
    return false;
}

static bool append(struct note *note, const struct caller *caller, const char *text)
{
    const uint32_t room = NOTE_BYTES(0) + NOTE_BYTES(note->text_bytes);
    if ((!self.chunk || self.used + room > CHUNK_BYTES) && !take_chunk())
        return false;
    /* A task made by a bare clone shares `self` with its creator, so each is read once. */
    const uint32_t chunk = self.chunk - 1;
    uint32_t used = self.used;
    if (chunk >= CHUNK_COUNT || used + room > CHUNK_BYTES)
        return false;
    uint8_t *bytes = log_state.buffers->chunks[chunk];
    struct note *stack_note = (struct note *)(bytes + used);
    if (caller)
        note->stack = stack_identify(log_state.control, log_state.buffers, caller, stack_note);
    note->time = note->time ? note->time : log_now();
    if (note->stack == STACK_JUST_NOTED) {
        stack_note->time = note->time;
        used += NOTE_BYTES(0);
    }
    *(struct note *)(bytes + used) = *note;
    if (text)
        string_copy((char *)bytes + used + sizeof *note, text, note->text_bytes);
    self.used = used += NOTE_BYTES(note->text_bytes);
    atomic_store_explicit(&log_state.buffers->heads[chunk].used, used, memory_order_release);
    if (self.ended)
        give_up_chunk();
    return true;
}

bool log_note(struct note *note, const struct caller *caller, const char *text)
{
    if (self.busy || !log_is_on())
        return false;
    self.busy = true;
    struct log_process *process = log_state.process;
    _Atomic uint32_t *writers = &process->writers[(uint32_t)log_own_tid() % WRITER_COUNTERS].count;
    atomic_fetch_add(writers, 1);
    const bool noted = process->on && append(note, caller, text);
    atomic_fetch_sub(writers, 1);
    self.busy = false;
    return noted;
}

bool log_text(struct note *note, const char *text, uint16_t most)
{
    if (!log_is_on())
        return false;
    note->text_bytes = (uint16_t)string_length(text, most);
    return log_note(note, NULL, text);
}

void log_done(enum wrapped call, int64_t result)
{
    log_note(&(struct note){.type = NOTE_DONE,
                            .call = {.name = call,
                                     .result = result > INT32_MAX ? INT32_MAX : (int32_t)result}},
             NULL, NULL);
}

void log_end_thread(void)
{
    self.ended = true;
}

void log_forget_thread(void)
{
    self.tid = 0;
    self.chunk = 0;
}

void log_stop(void)
{
    if (log_is_on())
        atomic_fetch_add(&log_state.control->dropped, 1);
    log_state.stopped = true;
    log_state.process->on = false;
}

bool log_pause(void)
{
    struct log_process *process = log_state.process;
    if (!atomic_exchange(&process->on, false))
        return false;
    log_state.paused = true;
    const int64_t deadline = log_now() + PAUSE_PATIENCE_NS;
    for (size_t i = 0; i < WRITER_COUNTERS; i++) {
        while (process->writers[i].count && log_now() < deadline)
            continue;
        if (process->writers[i].count) {
            log_resume();
            return false;
        }
    }
    return true;
}

void log_resume(void)
{
    log_state.paused = false;
    log_state.process->on = !log_state.stopped;
}
