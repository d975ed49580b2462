/* When a cgroup's CPU quota kept its threads off each CPU. */
#ifndef WW_TRACK_SCHED_THROTTLING_H
#define WW_TRACK_SCHED_THROTTLING_H

#include "track/sched/stretches.h"
#include "track/threads/tasks.h"

/* A zeroed one knows of no quota. */
struct throttling {
    VEC(struct limited_cgroup) cgroups;
    struct map by_path; /* from a limited cgroup's path to 1 + its place in `cgroups` */
    struct map nearest; /* from any cgroup's path to 2 + that of the nearest above it; 1 if none */
};

struct throttled {
    const struct stretches *when; /* NULL if never; valid until the next call */
    reason_id reason;
};

/* Takes an EVENT_THROTTLED. */
void throttling_on_report(struct throttling *throttling, struct trace *trace,
                          const struct event *event);
/* Notes the open running slice of `task`, which ends at `now`. */
void throttling_note_run(struct throttling *throttling, struct trace *trace,
                         const struct task *task, nanos now);
/* When `task` was throttled on the CPU of its open runnable slice, which ends at `now`. */
struct throttled throttling_explain(struct throttling *throttling, struct trace *trace,
                                    const struct task *task, nanos now);
/* The reason of the nearest cgroup that limits `task`; blank if none is known. */
struct reason throttling_limit_of(struct throttling *throttling, struct trace *trace,
                                  const struct task *task);
void throttling_free(struct throttling *throttling);

#endif
