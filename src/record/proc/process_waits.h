/* What each process of the machine loses to waiting, from /proc alone. It needs no privilege, and
 * starts no tracing. */
#ifndef WW_RECORD_PROCESS_WAITS_H
#define WW_RECORD_PROCESS_WAITS_H

#include <stdbool.h>

#include "base/label.h"
#include "base/map.h"
#include "base/mem.h"
#include "base/nanos.h"

/* Times are summed over the process's threads, for each second that passed. */
struct process_wait {
    int32_t pid;
    uint32_t threads;
    struct label command;
    nanos running;
    nanos for_cpu;   /* this includes what a quota holds back */
    nanos throttled; /* its cgroup's, which it may share; no more than `for_cpu` */
    nanos for_disk;  /* an estimate, from the threads seen in uninterruptible sleep */
};

/* One that is zeroed is ready. */
struct process_waits {
    bool keeps_arguments;            /* whole command lines, and not only their safe words */
    VEC(struct process_wait) ranked; /* those that lose most first, then the busiest */
    VEC(struct task_reading) readings;
    struct map reading_by_tid;
    nanos read_at;
};

/* Compares with the last call. After the first, `ranked` is empty. */
void process_waits_read(struct process_waits *waits);
void process_waits_free(struct process_waits *waits);

#endif
