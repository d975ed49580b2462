#include "present/wording/plain.h"

const char *const LEVEL_WORDS[] = {
    [LEVEL_IDLE] = "no thread",   [LEVEL_SERIAL] = "one thread", [LEVEL_UNDER] = "CPUs to spare",
    [LEVEL_FULL] = "one per CPU", [LEVEL_OVER] = "too few CPUs",
};

const char *const BEHAVIOUR_WORDS[] = {
    [BEHAVIOUR_CRUISE] = "running",          [BEHAVIOUR_IMPACT] = "holding up another",
    [BEHAVIOUR_OVERHEAD] = "waking up",      [BEHAVIOUR_BLOCKING] = "waiting",
    [BEHAVIOUR_PREEMPTED] = "wanting a CPU", [BEHAVIOUR_UNKNOWN] = "unseen",
};

/* The kernel gives each tick of up to 10 ms to one side, so fewer than ten say next to nothing. */
#define CPU_SPLIT_MIN (100 * MILLISECOND)

struct label plain_cpu_split(nanos user, nanos system)
{
    if (user + system < CPU_SPLIT_MIN)
        return (struct label){0};
    return label(" (%s user, %s system)", label_percent(user, user + system).text,
                 label_percent(system, user + system).text);
}

nanos plain_cpu_time(const struct trace *trace, struct usage usage)
{
    const nanos accounted = usage.user + usage.system;
    const bool hides_preemption =
        trace_is_recording(trace) && !trace_saw(trace, CAPABILITY_SWITCHES);
    return hides_preemption && accounted >= CPU_SPLIT_MIN ? MIN(accounted, usage.running)
                                                          : usage.running;
}
