/* Timelines whose source says what they do, so that nothing is to be inferred: all those of an
 * events file, or a runtime's tasks beside the kernel's threads. */
#ifndef WW_TRACK_STATED_H
#define WW_TRACK_STATED_H

#include "track/sched/cpus.h"
#include "track/threads/thread_track.h"

/* Zeroed but for its first two fields, it is ready. */
struct stated_timelines {
    const struct thread_tracks *tracks;
    const struct cpus *kernels_cpus; /* a CPU that the kernel's events show is left to them */
    VEC(bool) placed;                /* by thread id: its open slice came with a CPU and a rival */
    int64_t events, runs;
    struct stated_cpu {
        bool seen;
        thread_id current, left; /* `left` is who gave the CPU up at `since` */
        nanos since;
    } cpus[CPU_LIMIT];
};

/* Takes an EVENT_STATED, which introduces its timeline if that is new. */
void stated_take(struct stated_timelines *timelines, const struct event *event);
/* Call with each sample and span of a stated task. */
void stated_note_sighting(struct stated_timelines *timelines, struct task *task, nanos time);
/* Ends the open slices, and counts what the source has not. The trace lasts from `start` to `end`.
 */
void stated_finish(struct stated_timelines *timelines, nanos start, nanos end);
void stated_free(struct stated_timelines *timelines);

#endif
