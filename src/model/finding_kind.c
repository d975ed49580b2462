#include "model/finding_kind.h"

const struct finding_kind_info FINDING_KINDS[] = {
    [FINDING_DEADLOCK] =
        {"deadlock",
         .advice = "Take locks in one order everywhere, and release them on every way out.",
         .stops_every_thread = true},
    [FINDING_INVERSION] =
        {"priority-inversion",
         .advice = "Use PTHREAD_PRIO_INHERIT, or do not share the lock across priorities.",
         .stops_every_thread = true},
    [FINDING_QUOTA] = {"cpu-quota", .advice = "", .stops_every_thread = true},
    [FINDING_COLLECTOR] = {"collector", .advice = "", .stops_every_thread = true},
    [FINDING_SUSPEND] = {"suspend", .advice = "", .stops_every_thread = true},
    [FINDING_TIMEOUT] = {"timeout",
                         .advice = "Shorten the time limit, or have the wait ended by an event."},
    [FINDING_SPINNING] = {"spinning",
                          .advice = "Block instead of spinning, or shorten what is spun for."},
    [FINDING_CONTENTION] = {"lock-contention",
                            .advice =
                                "Move work and waiting out from under the lock, or split it."},
    [FINDING_FULL_POOL] = {"full-pool",
                           .advice = "Let more threads work at a time, or make each task shorter."},
    [FINDING_LIMIT] =
        {"limit",
         .advice =
             "Allow more calls at a time (a larger pool of connections), or make each shorter."},
    [FINDING_MANY_CALLS] = {"many-calls", .advice = "Fetch it all in one call (a join, a batch or "
                                                    "a pipeline), or make the calls side by side."},
    [FINDING_MISSED_PERIOD] = {"missed-period",
                               .advice =
                                   "Keep blocking calls and long computations out of the loop."},
    [FINDING_IMBALANCE] = {"load-imbalance",
                           .advice = "Cut the work finer, and hand it out as threads come free."},
    [FINDING_POLLING] = {"polling",
                         .advice = "Wait on a condition, a semaphore or a descriptor instead."},
    [FINDING_OVERHEAD] = {"overhead", .advice = "Hand work over in batches, to threads that stay."},
    [FINDING_NETWORK] =
        {"network",
         .advice = "Raise the backlog that the server passes to listen, and net.core.somaxconn if "
                   "that caps it; or accept sooner, with more workers."},
    [FINDING_MEMORY] = {"memory", .advice = ""},
    [FINDING_KERNEL] = {"kernel", .advice = ""},
    [FINDING_IO] = {"io", .advice = "Batch it, cache it, or overlap it with other work."},
    [FINDING_OVERSUBSCRIPTION] = {"oversubscription", .advice = ""},
    [FINDING_QUEUEING] = {"queueing",
                          .advice = "Shorten that work, or give it threads of its own."},
    [FINDING_SERIAL] = {"serial",
                        .advice = "Share that phase among threads, or overlap it with the next."},
    [FINDING_SLEEP] = {"sleep", .advice = ""},
    [FINDING_SLOW_CODE] = {"slow-code", .advice = ""},
    [FINDING_UNEXPLAINED] = {"unexplained", .advice = ""},
    [FINDING_HARMLESS] = {"harmless", .advice = ""},
};

const enum finding_kind FINDING_KINDS_IN_ORDER[] = {
    FINDING_HARMLESS,         FINDING_DEADLOCK,   FINDING_INVERSION,  FINDING_QUOTA,
    FINDING_COLLECTOR,        FINDING_SUSPEND,    FINDING_MANY_CALLS, FINDING_TIMEOUT,
    FINDING_SPINNING,         FINDING_CONTENTION, FINDING_FULL_POOL,  FINDING_LIMIT,
    FINDING_MISSED_PERIOD,    FINDING_IMBALANCE,  FINDING_POLLING,    FINDING_OVERHEAD,
    FINDING_MEMORY,           FINDING_KERNEL,     FINDING_NETWORK,    FINDING_IO,
    FINDING_OVERSUBSCRIPTION, FINDING_QUEUEING,   FINDING_SERIAL,     FINDING_SLEEP,
    FINDING_SLOW_CODE,        FINDING_UNEXPLAINED};
