/* Chooses N, where every Nth switch gets a stack, so that about STACKS_A_SECOND are copied however
 * many switches and CPUs there are. It only counts: the caller talks to the kernel. */
#ifndef WW_RECORD_STACK_RATION_H
#define WW_RECORD_STACK_RATION_H

#include <stdbool.h>

#include "base/mem.h"
#include "base/nanos.h"

/* To copy and unwind a stack takes some ten microseconds, so this is about one percent of a CPU. */
#define STACKS_A_SECOND 1000
/* This is enough for a thousand million switches a second, which no machine makes. */
#define STACK_PERIOD_MAX 1000000

struct stack_ration {
    uint64_t period;
    bool has_begun; /* until then the period is 1 */
    bool is_saving; /* the caller sets it */
    uint32_t cpus;
    bool *is_next_forced; /* for each CPU: the period has changed since its last sample */
    double excess;        /* before it begins: stacks that were taken beyond its rate */
    uint64_t round_stacks;
    struct stack_measurement {
        nanos length;
        uint64_t stacks, switches;
    } measurement;
    double switch_rate; /* a second, smoothed */
    uint32_t measurements;
};

void stack_ration_init(struct stack_ration *ration, uint32_t cpus);
/* Counts samples of one CPU, which is numbered from 0 among those online. Returns how many switches
 * they stand for. The kernel's own threads have no stack to copy, so theirs cost nothing. */
uint64_t stack_ration_count(struct stack_ration *ration, uint32_t cpu, uint64_t samples,
                            bool have_stacks);
/* Returns whether the period has changed, which the kernel must then be told for every CPU. */
bool stack_ration_end_round(struct stack_ration *ration, nanos length);
void stack_ration_free(struct stack_ration *ration);

#endif
