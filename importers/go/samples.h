/* Samples of the goroutines that run.
 *
 * A trace has real ones only if the program was being profiled too. Otherwise they are made at
 * regular times, so that each stands for as much running as any other. Their stacks are the best
 * that the trace tells: where the goroutine assists the collector or calls C, else where it is
 * about to be preempted, else only the function that it began in. */
#ifndef WW_IMPORTERS_GO_SAMPLES_H
#define WW_IMPORTERS_GO_SAMPLES_H

#include "importers/go/scheduler.h"

/* A zeroed one is ready for a generation. */
struct go_samples {
    size_t count; /* of the real ones that were taken, or of the times at which some were made */
    nanos due;
};

/* Adds those from before these ticks. */
void go_samples_take(struct go_samples *samples, struct go_scheduler *scheduler, uint64_t ticks);

#endif
