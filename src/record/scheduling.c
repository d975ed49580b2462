#include "record/scheduling.h"

#include <linux/sched.h>
#include <linux/sched/types.h>
#include <sys/syscall.h>
#include <unistd.h>

/* On a crowded CPU the recorder waits in proportion to its slice, which limits this. */
#define LENGTHENING 4
#define NICE_MIN (-20)

bool scheduling_get_ordinary(struct scheduling *scheduling)
{
    struct sched_attr attr = {0};
    if (syscall(SYS_sched_getattr, 0, &attr, sizeof attr, 0) != 0)
        return false;
    *scheduling = (struct scheduling){attr.sched_policy, attr.sched_flags, attr.sched_nice,
                                      attr.sched_priority, attr.sched_runtime};
    return attr.sched_policy == SCHED_NORMAL || attr.sched_policy == SCHED_BATCH ||
           attr.sched_policy == SCHED_IDLE;
}

bool scheduling_set(int32_t tid, struct scheduling scheduling)
{
    struct sched_attr attr = {.size = sizeof attr,
                              .sched_policy = scheduling.policy,
                              .sched_flags = scheduling.flags,
                              .sched_nice = scheduling.nice,
                              .sched_priority = scheduling.priority,
                              .sched_runtime = scheduling.time_slice};
    return syscall(SYS_sched_setattr, tid, &attr, 0) == 0;
}

void scheduling_lengthen_time_slice(void)
{
    struct scheduling own;
    if (!scheduling_get_ordinary(&own) || own.policy != SCHED_NORMAL || !own.time_slice)
        return;
    own.time_slice *= LENGTHENING;
    scheduling_set(0, own);
}

bool scheduling_put_first(int32_t tid, uint32_t rank)
{
    const struct scheduling real_time = {SCHED_FIFO, SCHED_FLAG_RESET_ON_FORK, .priority = rank};
    const struct scheduling largest_share = {SCHED_NORMAL, SCHED_FLAG_RESET_ON_FORK,
                                             .nice = NICE_MIN};
    return scheduling_set(tid, real_time) || scheduling_set(tid, largest_share);
}
