#include "model/results.h"

const char *const STALL_KIND_NAMES[] = {"lock", "runnable", "wait", "busy"};

const char *const FINDING_KIND_NAMES[] = {"deadlock",         "priority-inversion",
                                          "timeout",          "lock-contention",
                                          "missed-period",    "load-imbalance",
                                          "spinning",         "polling",
                                          "overhead",         "io",
                                          "oversubscription", "serial",
                                          "harmless"};
const char *const FINDING_ADVICE[] = {
    [FINDING_DEADLOCK] = "Take locks in one order everywhere, and release them on every way out.",
    [FINDING_INVERSION] = "Use PTHREAD_PRIO_INHERIT, or do not share the lock across priorities.",
    [FINDING_TIMEOUT] = "Find why the answer never came, and hold nothing while waiting for it.",
    [FINDING_CONTENTION] = "Move work and I/O out from under the lock, or split it.",
    [FINDING_MISSED_PERIOD] = "Keep blocking calls and shared locks out of the loop.",
    [FINDING_IMBALANCE] = "Cut the work finer, and hand it out as threads come free.",
    [FINDING_SPINNING] =
        "Block instead, or even out the work; for OpenMP, record with OMP_WAIT_POLICY=passive.",
    [FINDING_POLLING] = "Wait on a condition, a semaphore or a descriptor instead.",
    [FINDING_OVERHEAD] = "Hand work over in batches, to threads that stay.",
    [FINDING_IO] = "Batch it, cache it, or overlap it with other work.",
    [FINDING_OVERSUBSCRIPTION] =
        "Run no more busy threads than there are CPUs, or move the other load.",
    [FINDING_SERIAL] = "Share that phase among threads, or overlap it with the next.",
    [FINDING_HARMLESS] = "",
};

nanos totals_level(const struct totals *totals, enum level level, uint32_t cpus)
{
    nanos sum = 0;
    for (uint32_t active = 0; active < totals->at_count.count; active++)
        if (level_of(active, cpus) == level)
            sum += totals->at_count.items[active];
    return sum;
}

nanos totals_behaviour(const struct totals *totals, enum behaviour behaviour)
{
    nanos sum = 0;
    for (enum level level = 0; level < LEVEL_COUNT; level++)
        sum += totals->path[level][behaviour];
    return sum;
}

nanos totals_path(const struct totals *totals)
{
    nanos sum = 0;
    for (enum behaviour behaviour = 0; behaviour < BEHAVIOUR_COUNT; behaviour++)
        sum += totals_behaviour(totals, behaviour);
    return sum;
}

void totals_free(struct totals *totals)
{
    VEC_FREE(&totals->at_count);
    VEC_FREE(&totals->threads);
    VEC_FREE(&totals->objects);
    *totals = (struct totals){0};
}
