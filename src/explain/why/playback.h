/* Playing back a trace: the moments at which one of some threads changes state. */
#ifndef WW_EXPLAIN_WHY_PLAYBACK_H
#define WW_EXPLAIN_WHY_PLAYBACK_H

#include "explain/why/why.h"

#define CHAIN_MAX 8

/* The threads whose changes count. Under a lock filter, only changes that concern it do. */
struct thread_set {
    VEC(thread_id) threads;
};

static inline bool thread_set_has(const struct thread_set *set, thread_id thread)
{
    VEC_EACH (member, &set->threads)
        if (*member == thread)
            return true;
    return false;
}

struct playback_moments {
    VEC(nanos) times;
};

/* Who waits for whom at one moment: each link's thread is the waker of the link before. */
struct wait_chain {
    struct slice links[CHAIN_MAX]; /* with `thread` set */
    size_t count;
};

/* The stalled thread first, then all that the stall's steps pass through and the filter allows. */
void playback_threads_of(const struct analysis *analysis, const struct why *why,
                         struct thread_set *involved);
/* Adds those that had the CPU for much of the time in which the stall's steps wanted it. */
void playback_add_rivals(const struct analysis *analysis, const struct why *why,
                         struct thread_set *involved);
/* All the moments from the stall's start to its end. Of a request or a span they are only those of
 * its own longer steps, since its threads may do much else meanwhile. */
void playback_of_stall(const struct analysis *analysis, const struct thread_set *involved,
                       const struct why *why, struct playback_moments *moments);
/* Moves `time` to the next or previous change. False if there is none. */
bool playback_step(const struct analysis *analysis, const struct thread_set *involved, bool forward,
                   nanos *time);
/* The stacks to show for a stretch of a thread's time: those of the wait that it is, or else where
 * most of its time went, beside the place of whoever held it up. It may have none. */
struct link playback_source_of(const struct analysis *analysis, struct link link);

/* If the thread wants a CPU at `time`: the turn that another has on it, with `cpu` set. Its
 * `thread` is 0 where the CPU is idle. */
bool playback_turn_ahead(const struct analysis *analysis, thread_id thread, nanos time,
                         struct slice *turn);
/* The step of the critical path at `time`, with the reason that the stored path does not keep. */
bool playback_path_step(const struct analysis *analysis, nanos time, struct slice *step);
/* The last part of a wait, which tells who ended it, also where signals interrupted it. */
struct slice playback_last_part(const struct analysis *analysis, thread_id thread,
                                const struct slice *wait);
void playback_chain(const struct analysis *analysis, thread_id thread, nanos time,
                    struct wait_chain *chain);
/* The next wait that `thread` ends at or after `time`, with `thread` set to its waiter. */
bool playback_next_woken(const struct analysis *analysis, thread_id thread, nanos time,
                         struct slice *wait);

#endif
