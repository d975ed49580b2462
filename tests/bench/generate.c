/* Usage: generate SEED EVENTS THREADS OBJECTS. Writes tracefs text in which threads on four CPUs
 * hand off through futexes. Now and then a thread keeps its turn for long, which makes stalls. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CPUS 4
#define PID 1000000
#define EVENTS_A_HANDOFF 6

static uint64_t state;
static uint64_t now = UINT64_C(1000000000); /* in microseconds */

static uint64_t below(uint64_t limit)
{
    state = state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (state >> 33) % limit;
}

static char text[1 << 20];
static char *at = text;

static void flush(void)
{
    if (fwrite(text, (size_t)(at - text), 1, stdout) != 1)
        exit(EXIT_FAILURE);
    at = text;
}

/* printf would take longer than the import. */
static inline void put(const char *words, uint64_t number, unsigned base, int digits)
{
    at = stpcpy(at, words) + digits;
    for (int i = 1; i <= digits; i++, number /= base)
        at[-i] = "0123456789abcdef"[number % base];
}

static void begin(uint64_t thread, unsigned cpu)
{
    if (at > text + sizeof text - 1024)
        flush();
    now += below(3);
    put("\n    worker-", thread, 10, 5);
    put("-", PID + thread, 10, 7);
    put(" (", PID, 10, 7);
    put(") [", cpu, 10, 3);
    put("] .....  ", now / 1000000, 10, 4);
    put(".", now, 10, 6);
}

static void call_futex(uint64_t thread, unsigned cpu, uint64_t object, unsigned op)
{
    begin(thread, cpu);
    put(": sys_futex(uaddr: 7f00", object * 64, 16, 8);
    put(", op: ", op, 16, 2);
    put(", val: ", op & 1, 16, 1);
    at = stpcpy(at, ", utime: 0, uaddr2: 0, val3: 0)");
}

static void hand_off(unsigned cpu, uint64_t from, uint64_t to, uint64_t woken_on, uint64_t waits_on)
{
    call_futex(from, cpu, woken_on, 0x81);
    begin(from, cpu);
    put(": sched_waking: comm=worker-", to, 10, 5);
    put(" pid=", PID + to, 10, 7);
    put(" prio=120 target_cpu=", cpu, 10, 3);
    begin(from, cpu);
    at = stpcpy(at, ": sys_futex -> 0x1");
    call_futex(from, cpu, waits_on, 0x80);
    begin(from, cpu);
    put(": sched_switch: prev_comm=worker-", from, 10, 5);
    put(" prev_pid=", PID + from, 10, 7);
    put(" prev_prio=120 prev_state=S ==> next_comm=worker-", to, 10, 5);
    put(" next_pid=", PID + to, 10, 7);
    at = stpcpy(at, " next_prio=120");
    begin(to, cpu);
    at = stpcpy(at, ": sys_futex -> 0x0");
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
    *at++ = '\n';
    flush();
    free(awaited);
    return 0;
}
