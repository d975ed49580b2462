#include "record/proc/steal.h"

#include <inttypes.h>
#include <unistd.h>

/* The file counts in ticks of 10 ms, so a share needs a long window. But events cannot be dated
 * back much further than this. */
#define WINDOW (80 * MILLISECOND)
/* One tick may have gathered over any length of time, and says nothing about this window. */
#define TICKS_MIN 2

struct cpu_steal {
    uint64_t ticks;
    uint16_t per_mille;
};

static void note_cpu(struct steal *steal, uint16_t number, uint64_t ticks, nanos now,
                     struct events *out)
{
    while (steal->cpus.count <= number)
        VEC_PUSH(&steal->cpus, (struct cpu_steal){.ticks = UINT64_MAX});
    struct cpu_steal *cpu = &steal->cpus.items[number];
    const uint64_t gained = ticks > cpu->ticks ? ticks - cpu->ticks : 0;
    const double stolen = gained >= TICKS_MIN ? (double)gained / (double)sysconf(_SC_CLK_TCK) : 0;
    const double window = (double)MAX(now - steal->read_at, 1) / SECOND;
    const uint16_t per_mille = (uint16_t)MIN(1000 * stolen / window, 1000);
    if (per_mille != cpu->per_mille) {
        struct event *event = events_add(out, EVENT_STEAL, steal->read_at, TID_UNKNOWN);
        event->steal.cpu = number;
        event->steal.per_mille = per_mille;
    }
    *cpu = (struct cpu_steal){ticks, per_mille};
}

void steal_read(struct steal *steal, FILE *stat, nanos now, struct events *out)
{
    char line[512];
    char name[16];
    uint64_t ticks = 0;
    steal->absent = true;
    while (fgets(line, sizeof line, stat) &&
           sscanf(line, "%15s %*u %*u %*u %*u %*u %*u %*u %" SCNu64, name, &ticks) == 2) {
        uint16_t number = 0;
        steal->absent &= ticks == 0;
        if (sscanf(name, "cpu%" SCNu16, &number) == 1 && number < CPU_LIMIT)
            note_cpu(steal, number, ticks, now, out);
        else if (*name != 'c')
            break;
    }
    steal->read_at = now;
}

void steal_report(struct steal *steal, struct events *out)
{
    const nanos now = nanos_now();
    FILE *stat = steal->absent || now - steal->read_at < WINDOW ? NULL : fopen("/proc/stat", "re");
    if (!stat)
        return;
    steal_read(steal, stat, now, out);
    fclose(stat);
}

void steal_free(struct steal *steal)
{
    VEC_FREE(&steal->cpus);
}
