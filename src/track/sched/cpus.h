/* Who runs on each CPU, and the track of slices that says so. */
#ifndef WW_TRACK_SCHED_CPUS_H
#define WW_TRACK_SCHED_CPUS_H

#include "track/sched/stretches.h"
#include "track/threads/task.h"

struct cpu {
    bool seen;
    bool sampled; /* it had a sample, which matters only if no CPU was seen otherwise */
    bool named;   /* a wake-up named it, which likewise matters only then */
    bool known;   /* `current` can be trusted; NULL then means idle */
    struct task *current;
    struct task *left; /* it left at `since`, and no event said who came next */
    nanos since;
    enum wake_source hard_irq, soft_irq; /* WAKE_UNKNOWN outside one */
};

static inline bool cpu_is_idle(const struct cpu *cpu)
{
    return cpu->known && !cpu->current;
}

/* What outlasts a CPU's open slice. */
struct cpu_past {
    struct stretches idle;
    struct stretches interrupts; /* when it ran the kernel's threads that serve them */
    thread_id last_thread;       /* that ran on it */
    nanos stolen_since;
    uint16_t stolen_per_mille;
};

struct cpus {
    struct slice_sink sink;
    struct cpu all[CPU_LIMIT];
    struct cpu_past past[CPU_LIMIT];
};

/* NULL for CPU_UNKNOWN. */
static inline struct cpu *cpus_find(struct cpus *cpus, uint16_t number)
{
    return number < CPU_LIMIT ? &cpus->all[number] : NULL;
}

/* Ends the CPU's open slice at `time`. After it, who runs there is unknown. */
void cpus_end_slice(struct cpus *cpus, struct cpu *cpu, nanos time);
/* From `time` on the CPU runs `task`, or is idle if that is NULL. A NULL `cpu` is ignored. */
void cpus_begin_slice(struct cpus *cpus, struct cpu *cpu, struct task *task, nanos time);
/* When the CPU was lately idle, or serving interrupts, up to `now`. */
struct stretches cpus_idle_stretches(const struct cpus *cpus, uint16_t number, nanos now);
struct stretches cpus_interrupt_stretches(const struct cpus *cpus, uint16_t number, nanos now);
/* Ends every open slice, and counts the CPUs in `trace`. */
void cpus_finish(struct cpus *cpus, struct trace *trace, nanos time);

#endif
