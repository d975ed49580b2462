#include "track/cpus.h"

#include "base/invariant.h"

void cpus_end_slice(struct cpus *cpus, struct cpu *cpu, nanos time)
{
    const uint32_t number = (uint32_t)(cpu - cpus->all);
    INVARIANT(cpu->known || !cpu->current);
    if (cpu->seen && time > cpu->since) {
        const enum state occupied = cpu->current ? STATE_RUNNING : STATE_WAITING;
        const struct slice slice = {.start = cpu->since,
                                    .since = cpu->since,
                                    .end = time,
                                    .state = (uint8_t)(cpu->known ? occupied : STATE_UNKNOWN),
                                    .thread = cpu->current ? cpu->current->id : 0};
        cpus->sink.take(cpus->sink.receiver, (struct track){TRACK_CPU, number}, &slice);
    }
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
    for (struct cpu *cpu = cpus->all; cpu < cpus->all + CPU_LIMIT; cpu++) {
        if (!cpu->seen)
            continue;
        cpus_end_slice(cpus, cpu, time);
        trace->counters[COUNTER_SEEN_CPUS]++;
        trace->counters[COUNTER_CPU_LIMIT] = cpu - cpus->all + 1;
    }
}
