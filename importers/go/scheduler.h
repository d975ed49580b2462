/* Follows Go's scheduler through the events of a trace, and states what each goroutine does. */
#ifndef WW_IMPORTERS_GO_SCHEDULER_H
#define WW_IMPORTERS_GO_SCHEDULER_H

#include "importers/go/generation.h"
#include "importers/go/rows.h"

/* One of the kernel's threads. */
struct go_thread {
    uint64_t goroutine;           /* that is on it; or 0 */
    uint16_t processor;           /* the P that it last had, which stands for a CPU */
    const struct go_cursor *next; /* at its next event in this generation; or NULL */
};

/* Zeroed but for `generation` and its rows' sites, it is ready. */
struct go_scheduler {
    const struct go_generation *generation;
    struct go_rows rows;
    VEC(struct go_thread) threads;
    struct map thread_by_id;
    struct map task_names; /* of the open tasks of trace.NewTask, by id */
};

/* Valid until another thread is first asked for. */
struct go_thread *go_scheduler_thread(struct go_scheduler *scheduler, uint64_t id);
/* Takes the statuses in the generation, which all speak of its beginning. */
void go_scheduler_begin(struct go_scheduler *scheduler);
/* Threads' clocks may disagree a little. False if an event of another must come before this one. */
bool go_scheduler_is_ready(const struct go_scheduler *scheduler, const struct go_event *event);
/* Takes the cursor's event. False if it makes no sense here, and was left out. */
bool go_scheduler_take(struct go_scheduler *scheduler, const struct go_cursor *cursor);
void go_scheduler_finish(struct go_scheduler *scheduler);
void go_scheduler_free(struct go_scheduler *scheduler);

#endif
