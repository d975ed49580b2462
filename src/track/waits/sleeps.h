/* What this folder is told when a thread goes to sleep or wakes. Each function puts together the
 * evidence of the others: traced calls, the preload library's notes, and a runtime's agent. */
#ifndef WW_TRACK_WAITS_SLEEPS_H
#define WW_TRACK_WAITS_SLEEPS_H

#include "track/waits/managed.h"
#include "track/waits/releases.h"

struct sleeps {
    nanos detail_began; /* after the last stretch without detail; or 0 */
    bool lacks_calls;   /* none is traced just now */
    struct waits *waits;
    struct stack_hints *stack_hints;
    struct managed managed;
    struct releases releases;
};

void sleeps_init(struct sleeps *sleeps, struct waits *waits, struct stack_hints *stack_hints);
void sleeps_free(struct sleeps *sleeps);

void sleeps_on_switch_in(struct task *task);
/* Call however the task leaves its CPU, and before sleeps_begin. */
void sleeps_on_switch_out(struct sleeps *sleeps, struct task *task);
/* Opens a waiting slice. */
void sleeps_begin(struct sleeps *sleeps, struct task *task, enum leaving leaving, stack_id stack,
                  nanos now);

/* These two end the open wait, and leave the task woken. The first returns true if the wake-up was
 * logged only where it arrived, and nothing else shows the waker. */
bool sleeps_end_by(struct sleeps *sleeps, struct task *task, const struct waking *waking);
/* The task runs at `now`, with no wake-up seen since it went to sleep. */
void sleeps_end_unseen(struct sleeps *sleeps, struct task *task, nanos now);
/* The wake-up is for the wait that the task has just left, or for one that it is about to begin. */
void sleeps_wake_running(struct sleeps *sleeps, struct task *task, const struct waking *waking);

/* Takes an EVENT_FOUND of a task that is not gone. */
void sleeps_on_found(struct sleeps *sleeps, struct task *task, const struct event *event);
/* The task was seen to run with `site` as its innermost frame. */
void sleeps_note_site(struct sleeps *sleeps, struct task *task, stack_id site, nanos now);
/* The task is about to leave its CPU at this stack. */
void sleeps_note_next_stack(struct task *task, stack_id stack, nanos now);
/* For an EVENT_BLOCKED about the task. It must come before the wake-up. */
void sleeps_on_blocked(struct sleeps *sleeps, struct task *task, const struct event *event);

#endif
