/* Frames: the moments at which one of some threads changes state, and what to say about each. */
#ifndef WW_ANALYSIS_WALK_PLAYBACK_H
#define WW_ANALYSIS_WALK_PLAYBACK_H

#include "analysis/walk/why.h"

#define CHAIN_MAX 8

/* The threads whose changes count. Under a lock filter, only changes that concern it do. */
struct thread_set {
    VEC(thread_id) threads;
};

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
/* All the frames from the stall's start to its end. */
void playback_of_stall(const struct analysis *analysis, const struct thread_set *involved,
                       const struct stall *stall, struct playback_moments *frames);
/* Moves `time` to the next or previous frame. False if there is none. */
bool playback_step(const struct analysis *analysis, const struct thread_set *involved, bool forward,
                   nanos *time);
/* What changed at exactly `time`, and the first thread that did; 0 if none did. */
thread_id playback_sentence(const struct analysis *analysis, const struct thread_set *involved,
                            nanos time, struct label *sentence);

void playback_chain(const struct analysis *analysis, thread_id thread, nanos time,
                    struct wait_chain *chain);
/* "released by saver, which waits 202.6 ms for pipe fd 5". Link `count` says what ends the last. */
struct label playback_link(const struct analysis *analysis, const struct wait_chain *chain,
                           size_t link);
/* The next wait that `thread` ends at or after `time`, with `thread` set to its waiter. */
bool playback_next_woken(const struct analysis *analysis, thread_id thread, nanos time,
                         struct slice *wait);

#endif
