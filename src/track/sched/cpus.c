#include "track/sched/cpus.h"

#include "base/invariant.h"

/* Stretches and gaps shorter than this are the ordinary traffic of a CPU, and are not kept. */
#define STRETCH_MIN (200 * MICROSECOND)

static bool serves_interrupts(const struct cpu *cpu)
{
    return cpu->current && cpu->current->serves_interrupts;
}

static void add_open_slice(struct stretches *stretches, const struct cpu *cpu, nanos now)
{
    if (now - cpu->since >= STRETCH_MIN)
        stretches_add(stretches, (struct stretch){cpu->since, now}, STRETCH_MIN);
}

struct stretches cpus_idle_stretches(const struct cpus *cpus, uint16_t number, nanos now)
{
    struct stretches stretches = cpus->past[number].idle;
    if (cpu_is_idle(&cpus->all[number]))
        add_open_slice(&stretches, &cpus->all[number], now);
    return stretches;
}

struct stretches cpus_interrupt_stretches(const struct cpus *cpus, uint16_t number, nanos now)
{
    struct stretches stretches = cpus->past[number].interrupts;
    if (serves_interrupts(&cpus->all[number]))
        add_open_slice(&stretches, &cpus->all[number], now);
    return stretches;
}

static enum state state_of(const struct cpu *cpu)
{
    if (!cpu->known)
        return STATE_UNKNOWN;
    return cpu->current ? STATE_RUNNING : STATE_WAITING;
}

void cpus_end_slice(struct cpus *cpus, struct cpu *cpu, nanos time)
{
    const uint32_t number = (uint32_t)(cpu - cpus->all);
    INVARIANT(cpu->known || !cpu->current);
    if (cpu->seen && time > cpu->since) {
        const struct slice slice = {.start = cpu->since,
                                    .since = cpu->since,
                                    .end = time,
                                    .state = (uint8_t)state_of(cpu),
                                    .thread = cpu->current ? cpu->current->id : 0};
        cpus->sink.take(cpus->sink.receiver, (struct track){TRACK_CPU, number}, &slice);
    }
    if (cpu->current)
        cpus->past[number].last_thread = cpu->current->id;
    if (cpu_is_idle(cpu))
        add_open_slice(&cpus->past[number].idle, cpu, time);
    else if (serves_interrupts(cpu))
        add_open_slice(&cpus->past[number].interrupts, cpu, time);
    *cpu = (struct cpu){.seen = true, .since = MAX(time, cpu->since)};
}

void cpus_begin_slice(struct cpus *cpus, struct cpu *cpu, struct task *task, nanos time)
{
    if (!cpu)
        return;
    INVARIANT(!task || (task->open.state == STATE_RUNNING && task->open.cpu == cpu - cpus->all));
    cpus_end_slice(cpus, cpu, time);
    cpu->known = true;
    cpu->current = task;
}

void cpus_finish(struct cpus *cpus, struct trace *trace, nanos time)
{
    const bool has_only_samples = !trace_has_states(trace);
    int64_t named = 0;
    for (struct cpu *cpu = cpus->all; cpu < cpus->all + CPU_LIMIT; cpu++) {
        if (has_only_samples && cpu->sampled)
            trace->counters[COUNTER_SEEN_CPUS]++;
        named += cpu->named;
        if (!cpu->seen)
            continue;
        cpus_end_slice(cpus, cpu, time);
        trace->counters[COUNTER_SEEN_CPUS]++;
        trace->counters[COUNTER_CPU_LIMIT] =
            MAX(trace->counters[COUNTER_CPU_LIMIT], cpu - cpus->all + 1);
    }
    /* perf script may print no CPU column. A single name is no evidence that there are no more. */
    if (!trace->counters[COUNTER_SEEN_CPUS] && named > 1)
        trace->counters[COUNTER_SEEN_CPUS] = named;
}
