/* Finds out where threads sleep and on which files, as soon as their records are read. By the time
 * that those leave the backlog, the threads have moved on and the files are closed. */
#ifndef WW_RECORD_BPF_SLEEPERS_H
#define WW_RECORD_BPF_SLEEPERS_H

#include "record/allowance.h"
#include "record/bpf/conversion.h"
#include "record/proc/proc_snapshot.h"

/* Set `snapshot`'s trace, symbols and ABI, and `conversion`, and zero the rest. */
struct sleepers {
    struct proc_snapshot snapshot;
    struct conversion *conversion;
    VEC(struct sleeper) asleep;
    struct map by_tid;
    struct map paths; /* by device and inode */
    struct allowance for_stacks, for_paths;
};

/* A stack_taker, for the stacks that the kernel copies. */
void sleepers_take_stack(void *sleepers, const struct sleeper_stack *stack);
/* Where the kernel copies none, these two read the stacks of long sleeps from /proc. */
void sleepers_on_switch(struct sleepers *sleepers, const struct record *record);
void sleepers_read_stacks(struct sleepers *sleepers, struct events *out);
/* For a RECORD_FILE; 0 if it cannot be had. */
name_id sleepers_find_path(struct sleepers *sleepers, const struct record *record);
void sleepers_free(struct sleepers *sleepers);

#endif
