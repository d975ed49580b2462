/* A toy scheduler that runs random threads and prints what tracefs would. */
#ifndef WW_TESTS_SIMULATION_H
#define WW_TESTS_SIMULATION_H

#include <stdio.h>

#include "base/nanos.h"

#define SIMULATED_THREADS 9
#define SIMULATED_FIRST_TID 100

struct simulation {
    uint64_t seed;
    uint32_t steps;
    uint32_t lines_dropped;           /* in a thousand */
    nanos running[SIMULATED_THREADS]; /* the truth, filled in */
};

void simulate(struct simulation *simulation, FILE *out);

#endif
