/* Each task's notes as stretches of one state, and what can be looked up in those. */
#ifndef WW_TRACK_TASKS_HISTORIES_H
#define WW_TRACK_TASKS_HISTORIES_H

#include "track/tasks/state.h"

void histories_sort_notes(struct history *history);
/* Makes the stretches and the runs, and gives the samples to their tasks. */
void histories_settle(struct task_log *log);

/* The stretch that includes the time; or NULL. */
struct stretch *history_stretch_at(const struct history *history, nanos time);
/* The first stretch that ends after the time; or NULL. */
struct stretch *history_stretch_from(const struct history *history, nanos time);
/* How far the end of one of its stretches may be from the truth. */
nanos history_slack_at_end(const struct history *history, const struct stretch *stretch);
/* Whether nothing ended the stretch before its process or the trace did. */
bool history_is_cut_short(const struct history *history, const struct stretch *stretch);
/* The wait that is cut short in that way; or NULL. */
const struct stretch *history_last_wait(const struct history *history);
/* The last run on the thread that began before the time; or NULL. */
const struct task_run *histories_run_before(const struct task_log *log, thread_id carrier,
                                            nanos time);

/* Visits the stretches that overlap a time. */
#define EACH_STRETCH(each, history, from, to)                                                      \
    for (struct stretch * (each) = history_stretch_from(history, from);                            \
         (each) && (each) <= VEC_LAST(&(history)->stretches) && (each)->start < (to); (each)++)

#endif
