/* Plays a workload again, with changes, on any number of CPUs. */
#ifndef WW_EXPLAIN_WHATIF_REPLAY_H
#define WW_EXPLAIN_WHATIF_REPLAY_H

#include "explain/whatif/workload.h"

struct replay {
    nanos elapsed; /* 0 if it never ends */
    nanos undone;  /* the CPU time that other threads had still to run at its end */
};

/* With the changes, on `cpus`. */
struct replay workload_replay(const struct workload *workload, const struct analysis *analysis,
                              const struct changes *changes, uint32_t cpus);

#endif
