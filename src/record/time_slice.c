#include "record/time_slice.h"

#include <linux/sched.h>
#include <linux/sched/types.h>
#include <sys/syscall.h>
#include <unistd.h>

/* On a crowded CPU the recorder waits in proportion to its slice, which limits this. */
#define LENGTHENING 4

void time_slice_lengthen(void)
{
    struct sched_attr attr = {0};
    if (syscall(SYS_sched_getattr, 0, &attr, sizeof attr, 0) != 0 ||
        attr.sched_policy != SCHED_NORMAL || !attr.sched_runtime)
        return;
    attr.sched_runtime *= LENGTHENING;
    syscall(SYS_sched_setattr, 0, &attr, 0);
}
