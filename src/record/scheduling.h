/* The recorder's own place in the kernel's scheduler. */
#ifndef WW_RECORD_SCHEDULING_H
#define WW_RECORD_SCHEDULING_H

#include <stdbool.h>
#include <stdint.h>

/* A thread's policy and its parameters, as the kernel's struct sched_attr has them. That struct
 * cannot be used beside the C library's <sched.h>. */
struct scheduling {
    uint32_t policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t time_slice;
};

/* Of the calling thread. False unless it is scheduled as most are, with a share of the CPUs. */
bool scheduling_get_ordinary(struct scheduling *scheduling);
/* `tid` is 0 for the calling thread. */
bool scheduling_set(int32_t tid, struct scheduling scheduling);
/* Lets the program's threads go ahead of the calling one, and of what it starts from then on. From
 * Linux 6.12 on, a thread that wakes takes the CPU from one whose time slice is longer than its
 * own. A longer slice does not lessen the recorder's share of a busy CPU, as a lower priority
 * would. */
void scheduling_lengthen_time_slice(void);
/* Puts a thread ahead of all ordinary ones, and of those with a lower `rank`, which begins at 1.
 * Where the kernel refuses that, the thread gets the largest share. What it starts gets neither. */
bool scheduling_put_first(int32_t tid, uint32_t rank);

#endif
