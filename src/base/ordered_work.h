/* Slots that the owner fills in turn, that any CPU works on, and that the owner takes back in the
 * same order. The owner lends a hand whenever it would otherwise wait. */
#ifndef WW_BASE_ORDERED_WORK_H
#define WW_BASE_ORDERED_WORK_H

#include "base/parallel.h"

#define ORDERED_WORK_SLOTS_MAX (PARALLEL_MAX + 1)

struct ordered_work_steps {
    bool (*fill)(void *context, size_t slot); /* false once there is no more */
    void (*work)(void *context, size_t slot);
    bool (*take)(void *context, size_t slot); /* false to stop */
};

/* `slots` is 1 to work alone; or else two more than the helpers. */
void ordered_work_run(const struct ordered_work_steps *steps, void *context, size_t slots);

#endif
