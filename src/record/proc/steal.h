/* The time that a hypervisor takes from each CPU, by /proc/stat. */
#ifndef WW_RECORD_STEAL_H
#define WW_RECORD_STEAL_H

#include <stdio.h>

#include "model/event.h"

/* A zeroed one is ready. */
struct steal {
    VEC(struct cpu_steal) cpus;
    nanos read_at;
    bool absent; /* this machine has never had any */
};

/* Reads /proc/stat if that is due. */
void steal_report(struct steal *steal, struct events *out);
/* Adds an EVENT_STEAL, at the time of the last reading, for each CPU whose share has changed. */
void steal_read(struct steal *steal, FILE *stat, nanos now, struct events *out);
void steal_free(struct steal *steal);

#endif
