/* What is said of tasks, where the words for threads would mislead. */
#ifndef WW_PRESENT_WORDING_TASKS_H
#define WW_PRESENT_WORDING_TASKS_H

#include "base/buffer.h"
#include "explain/analysis.h"

/* "goroutine"; for a plain thread, "thread". */
const char *tasks_noun(const struct analysis *analysis, thread_id thread);
/* "9 threads", or with tasks "9 threads, 14 goroutines". */
struct label tasks_count_timelines(const struct analysis *analysis);
/* Whether a task waited for the cause's culprit, or is one itself and waits for who knows whom. */
bool tasks_is_awaited_by_task(const struct analysis *analysis, const struct cause *cause);
/* What follows "wait" in the headline of such a cause: "for a channel". NULL for any other. */
const char *tasks_headline_object(const struct analysis *analysis, const struct cause *cause);
/* " (seen)" or " (inferred)", of whoever held a task up; "" for any other cause. */
const char *tasks_certainty(const struct analysis *analysis, const struct cause *cause);
/* NULL if there is nothing to say that is special to tasks. */
const char *tasks_advice(const struct analysis *analysis, const struct finding *finding);

#endif
