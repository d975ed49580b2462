/* Gives each thread its EVENT_CALL and EVENT_RETURN, whether or not system calls are traced. */
#ifndef WW_RECORD_BPF_SHOWN_CALLS_H
#define WW_RECORD_BPF_SHOWN_CALLS_H

#include "importers/kernel.h"
#include "record/bpf/rings.h"

/* One of the recorded program's, as of the last record that has left the backlog. */
struct thread_state {
    int32_t tid, pid; /* the pid is 0 until it has left a CPU */
    uint16_t cpu;     /* CPU_UNKNOWN while it is on none */
    nanos seen;       /* the last moment at which it was surely running */
    nanos slept_at;   /* 0 unless it is asleep */
    bool has_stack;   /* that sleep's has been given */
    enum leaving leaving;

    struct shown_call {
        int16_t number; /* NO_CALL outside any */
        struct record_arguments arguments;
        struct call_identity identity;
        bool is_traced; /* its own record began it */
        bool has_slept, was_timed_out, was_signalled;
    } call;
    int16_t poll; /* the call that it last waited for input in, if that was a poll; or NO_CALL */
    uint64_t poll_descriptor;
    nanos polled; /* when that returned */
};

/* Zeroed but for `names` and the namer's ABI, it is ready. */
struct shown_calls {
    struct names *names;
    struct call_namer namer;
    /* For the batch that is leaving: */
    struct events *out;
    nanos since;
    bool are_traced;
    bool sees_acks; /* and the sends that they answer */
};

struct call_identity shown_calls_identity(struct shown_calls *calls, int16_t number);
/* Adds an event of the thread on its CPU. */
struct event *shown_calls_add(const struct shown_calls *calls, const struct thread_state *thread,
                              enum event_kind kind, nanos time);
/* Fills in `event->call` with the call that the thread is in. */
void shown_calls_describe(struct shown_calls *calls, const struct thread_state *thread,
                          struct event *event);

/* For RECORD_ENTER and RECORD_LEAVE. */
void shown_calls_on_enter(struct shown_calls *calls, struct thread_state *thread,
                          const struct record *record);
void shown_calls_on_leave(struct shown_calls *calls, struct thread_state *thread,
                          const struct record *record);

/* The rest do nothing while calls are traced. */

/* At that time the thread's registers showed this call, which may be NO_CALL. */
void shown_calls_see(struct shown_calls *calls, struct thread_state *thread, nanos time,
                     int16_t number, struct record_arguments arguments);
/* Its call has returned this. */
void shown_calls_end(struct shown_calls *calls, struct thread_state *thread, nanos time,
                     int64_t result);
/* Its call, if it is in one, returned soon after it was last seen. */
void shown_calls_end_unseen(struct shown_calls *calls, struct thread_state *thread);
/* It is about to read data that arrived at `arrived`. */
void shown_calls_infer_poll(struct shown_calls *calls, struct thread_state *thread, nanos time,
                            nanos arrived);
/* It has got this descriptor from a call of accept, its own or another thread's. */
void shown_calls_infer_accept(struct shown_calls *calls, struct thread_state *thread, nanos time,
                              int32_t descriptor);
/* It is woken from a sleep in its call. */
void shown_calls_on_wake(struct shown_calls *calls, struct thread_state *thread,
                         const struct record *waking);

#endif
