/* Usage: generate SEED EVENTS THREADS OBJECTS. Writes tracefs text in which threads on four CPUs
 * hand off through futexes. Now and then a thread keeps its turn for long, which makes stalls. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define CPUS 4
#define PID 1000
#define EVENTS_A_HANDOFF 6

static uint64_t state;
static uint64_t now = UINT64_C(1000000000); /* in microseconds */

static uint64_t below(uint64_t limit)
{
    state = state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (state >> 33) % limit;
}

static void begin(uint64_t thread, unsigned cpu)
{
    now += below(3);
    printf("%10s%05u-%-7u (%7u) [%03u] ..... %5u.%06u: ", "worker-", (unsigned)(thread % 100000),
           (unsigned)(PID + thread), PID, cpu, (unsigned)(now / 1000000),
           (unsigned)(now % 1000000));
}

static void call_futex(uint64_t thread, unsigned cpu, uint64_t object, unsigned op)
{
    begin(thread, cpu);
    printf("sys_futex(uaddr: %llx, op: %x, val: %x, utime: 0, uaddr2: 0, val3: 0)\n",
           0x7f0000000000ULL + object * 64, op, op == 0x81);
}

static void hand_off(unsigned cpu, uint64_t from, uint64_t to, uint64_t woken_on, uint64_t waits_on)
{
    call_futex(from, cpu, woken_on, 0x81);
    begin(from, cpu);
    printf("sched_waking: comm=worker-%05u pid=%u prio=120 target_cpu=%03u\n",
           (unsigned)(to % 100000), (unsigned)(PID + to), cpu);
    begin(from, cpu);
    puts("sys_futex -> 0x1");
    call_futex(from, cpu, waits_on, 0x80);
    begin(from, cpu);
    printf("sched_switch: prev_comm=worker-%05u prev_pid=%u prev_prio=120 prev_state=S ==> "
           "next_comm=worker-%05u next_pid=%u next_prio=120\n",
           (unsigned)(from % 100000), (unsigned)(PID + from), (unsigned)(to % 100000),
           (unsigned)(PID + to));
    begin(to, cpu);
    puts("sys_futex -> 0x0");
}

int main(int argc, char **argv)
{
    if (argc != 5)
        return 2;
    state = strtoull(argv[1], NULL, 10);
    const uint64_t events = strtoull(argv[2], NULL, 10);
    const uint64_t ring = strtoull(argv[3], NULL, 10) / CPUS; /* each CPU has one */
    const uint64_t objects = strtoull(argv[4], NULL, 10);
    if (ring < 2 || !objects)
        return 2;
    uint64_t *awaited = calloc(ring * CPUS, sizeof *awaited);
    if (!awaited)
        return 1;
    printf("# tracer: nop\n#\n# entries-in-buffer/entries-written: 0/0   #P:%d\n", CPUS);
    for (uint64_t i = 0; i < events / EVENTS_A_HANDOFF; i++) {
        const unsigned cpu = i % CPUS;
        const uint64_t from = i / CPUS % ring * CPUS + cpu;
        const uint64_t to = (i / CPUS + 1) % ring * CPUS + cpu;
        now += below(100000) ? 0 : 2000 + below(20000);
        awaited[from] = (objects > ring * CPUS ? i : from) % objects;
        hand_off(cpu, from, to, awaited[to], awaited[from]);
    }
    free(awaited);
    return 0;
}
