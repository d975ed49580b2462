/* Loops that a timer paces. A round lasts from the moment at which the timer ends the loop's wait
 * until the loop is back in that wait, so a wait for a CPU is part of the round:
 *
 *     timer     v           v           v           v           v
 *     thread    ###.........####........--######################..##.......
 *               round       round       a late round */
#ifndef WW_EXPLAIN_SITES_PACING_H
#define WW_EXPLAIN_SITES_PACING_H

#include "explain/analysis.h"

struct paced_round {
    nanos start, end;
    nanos sleep; /* that followed it, if the timer both began the round and ended that; or 0 */
};

struct paced_loop {
    thread_id thread;
    nanos period;  /* 0 if the thread has no such loop */
    nanos typical; /* the median round */
    /* It sleeps until a deadline. Other loops sleep for a fixed time, or do not show which. */
    bool has_deadlines;
    /* Sleeps of well over a period. It took a break, or was woken late, which includes a wait for a
     * CPU where wake-ups are not seen. */
    uint32_t long_sleeps;
    nanos longest_sleep;
    VEC(struct paced_round) rounds;
    struct map places; /* where it waits for its timer, by sites_place_key */
};

/* Over the thread's whole life, whatever the filter. The caller frees it. */
struct paced_loop paced_loop_find(const struct analysis *analysis, thread_id thread);
void paced_loop_free(struct paced_loop *loop);
/* Whether the loop is there to keep time, and not only to look at something now and then. */
bool paced_loop_keeps_time(const struct paced_loop *loop);
bool paced_round_is_late(const struct paced_loop *loop, const struct paced_round *round);

bool pacing_is_ended_by_timer(const struct object *object, const struct slice *wait);
/* Whether it is a loop's wait for its next deadline. Its end is a fixed moment, and its length is
 * only what the round left over. */
bool pacing_is_wait_for_deadline(const struct analysis *analysis, thread_id thread,
                                 const struct slice *wait);
/* Whether it is the long sleep of a thread that has started a loop, and is to end it afterwards. */
bool pacing_times_the_run(const struct analysis *analysis, thread_id thread,
                          const struct slice *wait);
/* Whether the thread is mostly in such a wait for that time, or waits for a thread that is in turn
 * in such a wait. So the stages before and after a player's sink wait, and so does a main thread
 * for the end of the stream. */
bool pacing_explains_wait(const struct analysis *analysis, thread_id thread, nanos start,
                          nanos end);

#endif
