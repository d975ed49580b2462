/* Events that tell something about a thread without saying that it runs or stops. */
#ifndef WW_TRACK_ANNOTATIONS_H
#define WW_TRACK_ANNOTATIONS_H

#include "track/jobs/spans.h"
#include "track/threads/cpu_times.h"
#include "track/waits/managed.h"
#include "track/waits/releases.h"

struct annotations {
    struct waits *waits;
    struct stack_hints *stack_hints;
    struct managed managed;
    struct releases releases;
    struct spans spans;
    struct cpu_times command_times; /* of a recorded command and all its children */
};

void annotations_init(struct annotations *annotations, struct waits *waits,
                      struct stack_hints *stack_hints);
/* Takes the kinds from EVENT_SAMPLE on. */
void annotations_take(struct annotations *annotations, const struct event *event);
void annotations_free(struct annotations *annotations);

#endif
