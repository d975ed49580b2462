#include "model/diagnosis.h"

const char *const SITE_ROLE_NAMES[] = {"plain", "not-idle", "turns",  "likely-work",
                                       "work",  "pacing",   "clients"};
const char *const FRAMING_NAMES[] = {"timed", "standing", "unframed"};
const char *const THROUGH_NAMES[] = {"nothing", "lock", "queue", "request"};
const char *const FACT_KIND_NAMES[] = {
    [FACT_HELD_CROSSWISE] = "held-crosswise",
    [FACT_HOLDER_EXITED] = "holder-exited",
    [FACT_STUCK] = "stuck",
    [FACT_INVERSION] = "inversion",
    [FACT_LATE_ROUND] = "late-round",
    [FACT_AWAITED_FUTURES] = "awaited-futures",
    [FACT_LIMIT] = "limit",
    [FACT_SERIES] = "series",
    [FACT_HANDLER] = "handler",
    [FACT_FULL_POOL] = "full-pool",
    [FACT_POOL_QUEUE] = "pool-queue",
    [FACT_OVERSLEPT] = "overslept",
    [FACT_PUNCTUAL] = "punctual",
    [FACT_ONE_AT_A_TIME] = "one-at-a-time",
    [FACT_DEPENDENT_JOBS] = "dependent-jobs",
    [FACT_LONG_JOB] = "long-job",
    [FACT_STUCK_TASK] = "stuck-task",
    [FACT_STRAGGLER] = "straggler",
    [FACT_EMPTY_ROUNDS] = "empty-rounds",
    [FACT_TINY_TASKS] = "tiny-tasks",
    [FACT_TINY_THREADS] = "tiny-threads",
    [FACT_SPIN_SAMPLES] = "spin-samples",
    [FACT_EMPTY_WAKES] = "empty-wakes",
    [FACT_DEMAND] = "demand",
    [FACT_BUSY_POOL] = "busy-pool",
    [FACT_HARMLESS_LOCK] = "harmless-lock",
    [FACT_NETWORK_WAITS] = "network-waits",
    [FACT_ROUND_TRIP] = "round-trip",
    [FACT_NEW_CONNECTIONS] = "new-connections",
    [FACT_LISTEN_QUEUE] = "listen-queue",
    [FACT_OVERFLOWS] = "overflows",
    [FACT_LOCK_CALLS] = "lock-calls",
    [FACT_HERD] = "herd",
    [FACT_HANDING_OVER] = "handing-over",
    [FACT_ALL_WORK] = "all-work",
    [FACT_STAGE] = "stage",
};

enum finding_kind finding_kind_of(const struct finding *finding)
{
    for (size_t i = 0; i < FINDING_KIND_COUNT; i++)
        if (finding_has(finding, FINDING_KINDS_IN_ORDER[i]))
            return FINDING_KINDS_IN_ORDER[i];
    return FINDING_UNEXPLAINED;
}

static struct link link_to_worst(const struct stall *worst, const struct cause *cause)
{
    if (!worst->thread)
        return worst->object ? (struct link){.target = TO_OBJECT, .object = worst->object}
                             : EVERYTHING;
    struct link link = link_to_moment(worst->thread, worst->object, worst->start, worst->end);
    link.stack = cause->waiter.stack ? cause->waiter.stack : cause->culprit.stack;
    if (cause_runs_alone(cause))
        link.level = LEVEL_SERIAL;
    return link;
}

struct link cause_link(const struct cause *cause)
{
    return link_to_worst(&cause->worst, cause);
}

struct link finding_link(const struct finding *finding)
{
    /* Contention is many waits, which the lock's own page lists. */
    if (finding_kind_of(finding) == FINDING_CONTENTION && finding->worst.kind == STALL_LOCK &&
        finding->worst.object)
        return (struct link){.target = TO_OBJECT,
                             .object = finding->worst.object,
                             .stack = finding->causes->waiter.stack};
    struct link link = link_to_worst(&finding->worst, finding->causes);
    /* A straggler shows where it runs on after the others have finished. */
    if (finding_kind_of(finding) == FINDING_IMBALANCE)
        link.level = LEVEL_SERIAL;
    return link;
}

size_t diagnosis_faults(const struct diagnosis *diagnosis)
{
    size_t count = 0;
    while (count < diagnosis->findings.count &&
           !finding_has(&diagnosis->findings.items[count], FINDING_HARMLESS))
        count++;
    return count;
}

void diagnosis_free(struct diagnosis *diagnosis)
{
    VEC_FREE(&diagnosis->budget.parts);
    VEC_FREE(&diagnosis->services);
    VEC_FREE(&diagnosis->peers);
    VEC_FREE(&diagnosis->handlers);
    VEC_FREE(&diagnosis->causes);
    VEC_FREE(&diagnosis->findings);
    VEC_FREE(&diagnosis->facts);
    *diagnosis = (struct diagnosis){0};
}
