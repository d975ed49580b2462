/* Frames: the moments at which one of some threads changes state, and what to say about each. */
#ifndef WW_ANALYSIS_FRAMES_H
#define WW_ANALYSIS_FRAMES_H

#include "analysis/why.h"

#define CHAIN_MAX 8

/* The threads whose changes count. Under a lock filter, only changes that concern it do. */
struct cast {
    VEC(thread_id) threads;
};

struct frames {
    VEC(nanos) times;
};

/* Who waits for whom at one moment: each link's thread is the waker of the link before. */
struct wait_chain {
    struct slice links[CHAIN_MAX]; /* with `thread` set */
    size_t count;
};

/* The stalled thread first, then all that the stall's steps pass through and the filter allows. */
void frames_cast_of(const struct analysis *analysis, const struct why *why, struct cast *cast);
/* All the frames from the stall's start to its end. */
void frames_of_stall(const struct analysis *analysis, const struct cast *cast,
                     const struct stall *stall, struct frames *frames);
/* Moves `time` to the next or previous frame. False if there is none. */
bool frames_step(const struct analysis *analysis, const struct cast *cast, bool forward,
                 nanos *time);
/* What changed at exactly `time`, and the first thread that did; 0 if none did. */
thread_id frames_sentence(const struct analysis *analysis, const struct cast *cast, nanos time,
                          struct label *sentence);

void frames_chain(const struct analysis *analysis, thread_id thread, nanos time,
                  struct wait_chain *chain);
/* "released by saver, which waits 202.6 ms for pipe fd 5". Link `count` says what ends the last. */
struct label frames_link(const struct analysis *analysis, const struct wait_chain *chain,
                         size_t link);
/* The next wait that `thread` ends at or after `time`, with `thread` set to its waiter. */
bool frames_next_woken(const struct analysis *analysis, thread_id thread, nanos time,
                       struct slice *wait);

#endif
