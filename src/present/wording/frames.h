/* What to say about each moment of a trace that is played back. */
#ifndef WW_PRESENT_WORDING_FRAMES_H
#define WW_PRESENT_WORDING_FRAMES_H

#include "explain/why/playback.h"

/* What changed at exactly `time`, and the first thread that did; 0 if none did. */
thread_id frames_sentence(const struct analysis *analysis, const struct thread_set *involved,
                          nanos time, struct label *sentence);

/* What happens to the request itself at exactly `time`: "the request arrives"; or "". */
struct label frames_job_event(const struct analysis *analysis, const struct why *why, nanos time);
/* "released by saver, which waits 202.6 ms for pipe fd 5". Link `count` says what ends the last. */
struct label frames_link(const struct analysis *analysis, const struct wait_chain *chain,
                         size_t link);

#endif
