/* Keeps the stretches and the counts of a recording that has a budget, and makes the rest of the
 * tracker let go of everything where detail ends. model/detail.h says what they mean. */
#ifndef WW_TRACK_DETAIL_H
#define WW_TRACK_DETAIL_H

#include "track/sched/sched.h"

/* Zeroed but for `sched`, it is ready. */
struct detail {
    struct sched *sched;
    enum detail_level level;
    nanos since;         /* when that level began; 0 if it has held from the start */
    nanos counts_merged; /* counts within one span of this length share their rows; or 0 */
};

void detail_on_change(struct detail *detail, enum detail_level level, nanos trace_start);
void detail_on_counted(struct detail *detail, const struct event *event);
void detail_finish(struct detail *detail);

#endif
