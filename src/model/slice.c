#include "model/slice.h"

#include "base/mem.h"

const char *const STATE_NAMES[] = {"running", "woken", "preempted", "waiting", "unknown"};
const char *const LEVEL_NAMES[] = {"idle", "serial", "under", "full", "over"};
const char *const BEHAVIOUR_NAMES[] = {"cruise",   "impact",    "overhead",
                                       "blocking", "preempted", "unknown"};
const char *const WAKE_SOURCE_NAMES[] = {"unknown",    "thread",     "timer",
                                         "disk",       "network",    "interrupt",
                                         "unresolved", "unfinished", "created"};

const char *const SLICE_FLAG_NAMES[] = {"inferred", "timed-out", "retry", "uninterruptible",
                                        "woken-along"};

int slice_by_start(const void *left, const void *right)
{
    return COMPARE(((const struct slice *)left)->start, ((const struct slice *)right)->start);
}

enum level level_of(uint32_t active, uint32_t cpus)
{
    if (active <= 1)
        return active ? LEVEL_SERIAL : LEVEL_IDLE;
    if (active == cpus)
        return LEVEL_FULL;
    return active < cpus ? LEVEL_UNDER : LEVEL_OVER;
}

const char *slice_certainty(const struct slice *wait)
{
    if (wait->ended_by == WAKE_UNKNOWN || wait->ended_by == WAKE_UNFINISHED)
        return "unknown";
    return wait->flags & SLICE_INFERRED ? "inferred" : "seen";
}
