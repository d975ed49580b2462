/* Reads from /proc and /sys, while a recording runs, what each round's events leave open:
 * - where the program's threads sleep, if they got no stack at their switch;
 * - which files their page faults are for;
 * - which CPUs they may use, how long their cgroups were throttled, and what a hypervisor took;
 * - the process and cgroup of each neighbour that had a CPU, and nothing else about it.
 * No thread is stopped, and a round's work is bounded. */
#ifndef WW_RECORD_PROC_WATCH_H
#define WW_RECORD_PROC_WATCH_H

#include "record/allowance.h"
#include "record/proc/mapped_files.h"
#include "record/proc/proc_snapshot.h"
#include "record/proc/steal.h"

/* One that is zeroed but for these first five is ready. */
struct proc_watch {
    struct proc_snapshot *snapshot;
    bool reads_stacks, has_budget;
    bool lacks_calls; /* so a sleep is looked at even if it got a stack */
    bool is_quiet;    /* the round is, so its events are only noted */
    VEC(struct watched_thread) threads;
    struct map by_tid;        /* to 1 + a place in `threads` */
    size_t next_to_place;     /* the place of the thread whose cgroup was last looked at */
    size_t next_to_check;     /* and of the one that was last checked to be alive */
    nanos looked_at;          /* the end of the last round that was not quiet */
    struct map cgroup_hashes; /* by pid, as they were then */
    struct allowance short_sleeps, long_sleeps; /* for reading their stacks */
    struct steal steal;
    struct mapped_files mapped_files;
};

/* `events` holds the round from `since` to `until`, from all sources, and gains what was read. */
void proc_watch_round(struct proc_watch *watch, nanos since, nanos until, struct events *events);
/* Switches went unseen until `time`, so any thread may be asleep since then. */
void proc_watch_resume(struct proc_watch *watch, nanos time);
/* A process that may have been a neighbour is now part of the program. */
void proc_watch_admit(struct proc_watch *watch, int32_t pid);
/* For a recording that begins afresh at `since`: says again what is known of the threads. */
void proc_watch_repeat(const struct proc_watch *watch, nanos since, struct events *out);
void proc_watch_free(struct proc_watch *watch);

#endif
