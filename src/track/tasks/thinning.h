/* Bounds the memory that the notes of a long recording take. */
#ifndef WW_TRACK_TASKS_THINNING_H
#define WW_TRACK_TASKS_THINNING_H

#include "track/tasks/state.h"

/* About 300 MB. */
#define NOTES_MAX ((size_t)1 << 22)

/* Call after each note that is logged. */
void thinning_count_note(struct task_log *log, nanos now);

#endif
