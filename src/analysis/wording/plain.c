#include "analysis/wording/plain.h"

const char *const LEVEL_WORDS[] = {
    [LEVEL_IDLE] = "no thread",     [LEVEL_SERIAL] = "one thread", [LEVEL_UNDER] = "CPUs to spare",
    [LEVEL_FULL] = "all CPUs busy", [LEVEL_OVER] = "too few CPUs",
};

const char *const BEHAVIOUR_WORDS[] = {
    [BEHAVIOUR_CRUISE] = "running",          [BEHAVIOUR_IMPACT] = "holding up another",
    [BEHAVIOUR_OVERHEAD] = "waking up",      [BEHAVIOUR_BLOCKING] = "waiting",
    [BEHAVIOUR_PREEMPTED] = "wanting a CPU", [BEHAVIOUR_UNKNOWN] = "unseen",
};

struct label plain_cpu_split(nanos user, nanos system)
{
    if (!user && !system)
        return (struct label){0};
    return label(" (%s user, %s system)", label_percent(user, user + system).text,
                 label_percent(system, user + system).text);
}
