#include "simulation.h"

#include "unit.h"

#define CPUS 3
#define LOCKS 3
#define IDLE (-1)

enum mode {
    UNBORN,
    RUNNABLE,
    RUNNING,
    ASLEEP,
    ON_LOCK, /* plus the lock's number */
};

struct machine {
    struct simulation *simulation;
    FILE *out;
    nanos now;
    int cpu;
    int current[CPUS];
    enum mode modes[SIMULATED_THREADS];
    const char *calls[SIMULATED_THREADS];
};

static uint32_t dice(const struct machine *machine, uint32_t limit)
{
    return roll(&machine->simulation->seed, limit);
}

static int tid_of(int thread)
{
    return thread == IDLE ? 0 : SIMULATED_FIRST_TID + thread;
}

static void print(const struct machine *machine, const char *flags, struct label payload)
{
    if (dice(machine, 1000) >= machine->simulation->lines_dropped)
        fprintf(machine->out, "t-%d [%03d] %s %s: %s\n", tid_of(machine->current[machine->cpu]),
                machine->cpu, flags, nanos_moment(machine->now, MICROSECOND).text, payload.text);
}

static int find(const struct machine *machine, enum mode mode)
{
    const uint32_t first = dice(machine, SIMULATED_THREADS);
    for (uint32_t i = first; i < first + SIMULATED_THREADS; i++)
        if (machine->modes[i % SIMULATED_THREADS] == mode)
            return (int)(i % SIMULATED_THREADS);
    return IDLE;
}

static void leave(struct machine *machine, enum mode mode)
{
    const int prev = machine->current[machine->cpu];
    const int next = find(machine, RUNNABLE);
    if (next == IDLE && mode == RUNNABLE)
        return;
    print(machine, "d..2.",
          label("sched_switch: prev_comm=t prev_pid=%d prev_prio=120 prev_state=%c ==> "
                "next_comm=t next_pid=%d next_prio=120",
                tid_of(prev), mode == RUNNABLE ? 'R' : 'S', tid_of(next)));
    machine->current[machine->cpu] = next;
    if (prev != IDLE)
        machine->modes[prev] = mode;
    if (next == IDLE)
        return;
    machine->modes[next] = RUNNING;
    if (machine->calls[next])
        print(machine, ".....", label("sys_%s -> 0x0", machine->calls[next]));
    machine->calls[next] = NULL;
}

static void wake(struct machine *machine, enum mode mode, const char *flags, const char *event)
{
    const int thread = find(machine, mode);
    if (thread == IDLE)
        return;
    machine->modes[thread] = RUNNABLE;
    print(machine, flags,
          label("%s: comm=t pid=%d prio=120 target_cpu=000", event, tid_of(thread)));
}

static void futex(const struct machine *machine, uint32_t lock, int op)
{
    /* Lock 0 expects 0, so it is no mutex and the path treats it differently. */
    print(machine, ".....",
          label("sys_futex(uaddr: 601%u00, op: %x, val: %d, utime: 0, uaddr2: 0, val3: 0)", lock,
                op, lock ? 2 : 0));
}

static void act(struct machine *machine)
{
    const int thread = machine->current[machine->cpu];
    const uint32_t lock = dice(machine, LOCKS);
    const uint32_t choice = dice(machine, thread == IDLE ? 2 : 9);
    if (choice == 0) {
        wake(machine, ASLEEP, "d.h2.", "sched_waking");
    } else if (choice == 1) {
        leave(machine, RUNNABLE);
    } else if (choice == 2) {
        wake(machine, UNBORN, "d..2.", "sched_wakeup_new");
    } else if (choice == 3) {
        machine->calls[thread] = "nanosleep";
        print(machine, ".....", label("sys_nanosleep(rqtp: 0, rmtp: 0)"));
        leave(machine, ASLEEP);
    } else if (choice == 4 && thread != 0) {
        machine->calls[thread] = "futex";
        futex(machine, lock, 0x80);
        leave(machine, (enum mode)(ON_LOCK + lock));
    } else {
        futex(machine, lock, 0x81);
        wake(machine, (enum mode)(ON_LOCK + lock), "d..2.", "sched_waking");
        print(machine, ".....", label("sys_futex -> 0x1"));
    }
}

void simulate(struct simulation *simulation, FILE *out)
{
    struct machine machine = {simulation, out, SECOND, 0, {IDLE, IDLE, IDLE}, {RUNNABLE}, {0}};
    leave(&machine, RUNNABLE);
    for (uint32_t step = 0; step < simulation->steps; step++) {
        /* Often none, since equal times are where mistakes hide. */
        const nanos elapsed = dice(&machine, 3) ? dice(&machine, 900) * MICROSECOND : 0;
        machine.now += elapsed;
        for (int cpu = 0; cpu < CPUS; cpu++)
            if (machine.current[cpu] != IDLE)
                simulation->running[machine.current[cpu]] += elapsed;
        machine.cpu = (int)dice(&machine, CPUS);
        act(&machine);
    }
    print(&machine, ".....", label("sys_getpid()"));
}
