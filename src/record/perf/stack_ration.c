/* The rate of switches is known only from the samples, each of which stands for `period` of them.
 * But setting a period forces the next switch on every CPU to be a sample. With 64 CPUs and a
 * change in every round, that alone is 3,200 stacks a second. If each were taken for a whole
 * period, the estimate would grow with the period and the period with the estimate, without end.
 * So:
 * - a forced sample stands for one switch;
 * - the period changes only after a measurement, which lasts for several stacks of each CPU.
 *
 * The period is always between 1 and STACK_PERIOD_MAX. */
#include "record/perf/stack_ration.h"

#include "base/invariant.h"

/* A burst this much above the rate, such as a program's start, does not yet begin the ration. */
#define BURST_STACKS_MAX 1000
/* A measurement ends after this many stacks, or after the time that they should have taken. */
#define MEASURED_STACKS_MIN 20
#define MEASURED_STACKS_PER_CPU 8
/* The rate of switches is averaged over about this long. */
#define SMOOTHING_TIME (60 * MILLISECOND)
/* A period that stayed the same could keep step with a loop and always miss one of its waits, so
 * it goes round this many neighbouring values. */
#define PERIOD_VARIANTS 3
/* A recording that must save gets one part in this many of the stacks. */
#define SAVING_PARTS 5

static uint32_t stacks_a_second(const struct stack_ration *ration)
{
    return ration->is_saving ? STACKS_A_SECOND / SAVING_PARTS : STACKS_A_SECOND;
}

void stack_ration_init(struct stack_ration *ration, uint32_t cpus)
{
    *ration = (struct stack_ration){
        .period = 1, .cpus = cpus, .is_next_forced = mem_alloc(cpus, sizeof(bool))};
}

uint64_t stack_ration_count(struct stack_ration *ration, uint32_t cpu, uint64_t samples,
                            bool have_stacks)
{
    INVARIANT(cpu < ration->cpus);
    if (!samples)
        return 0;
    const uint64_t forced = ration->is_next_forced[cpu];
    const uint64_t switches = forced + (samples - forced) * ration->period;
    ration->is_next_forced[cpu] = false;
    if (have_stacks) {
        ration->round_stacks += samples;
        ration->measurement.stacks += samples;
        ration->measurement.switches += switches;
    }
    return switches;
}

static void begin_after_burst(struct stack_ration *ration, nanos length)
{
    const double allowed = stacks_a_second(ration) * (double)length / SECOND;
    ration->excess = MAX(ration->excess + (double)ration->round_stacks - allowed, 0);
    ration->round_stacks = 0;
    ration->has_begun |= ration->excess > BURST_STACKS_MAX;
}

static bool is_measurement_over(const struct stack_ration *ration)
{
    const uint32_t enough = MAX(MEASURED_STACKS_MIN, MEASURED_STACKS_PER_CPU * ration->cpus);
    return ration->measurement.stacks >= enough ||
           ration->measurement.length >= enough * (SECOND / stacks_a_second(ration));
}

static void end_measurement(struct stack_ration *ration)
{
    const double length = (double)MAX(ration->measurement.length, MILLISECOND);
    const double rate = (double)ration->measurement.switches * SECOND / length;
    const double weight = MIN(length / SMOOTHING_TIME, 1);
    ration->switch_rate += (rate - ration->switch_rate) * weight;
    ration->measurement = (struct stack_measurement){0};
    ration->measurements++;
}

static uint64_t wanted_period(const struct stack_ration *ration)
{
    const double least = ration->switch_rate / stacks_a_second(ration) + 1;
    if (least < 2)
        return 1;
    const double varied = least + ration->measurements % PERIOD_VARIANTS;
    return (uint64_t)MIN(varied, STACK_PERIOD_MAX);
}

bool stack_ration_end_round(struct stack_ration *ration, nanos length)
{
    begin_after_burst(ration, length);
    ration->measurement.length += length;
    if (!is_measurement_over(ration))
        return false;
    end_measurement(ration);
    const uint64_t wanted = wanted_period(ration);
    if (!ration->has_begun || wanted == ration->period)
        return false;
    INVARIANT(wanted >= 1 && wanted <= STACK_PERIOD_MAX);
    ration->period = wanted;
    for (uint32_t cpu = 0; cpu < ration->cpus; cpu++)
        ration->is_next_forced[cpu] = true;
    return true;
}

void stack_ration_free(struct stack_ration *ration)
{
    free(ration->is_next_forced);
}
