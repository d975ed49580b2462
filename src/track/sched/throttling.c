/* No tracepoint says that a thread is throttled: it just stays runnable. But cpu.stat gains the
 * throttled time, summed over the CPUs, at the moment when it ends. The recorder reads that file
 * every round, and dates each gain back to the reading before. So a report comes first, and the
 * waits that it explains end after it:
 *
 *     thread    ====run====.............runnable..............====run====
 *     readings                                     report: 80 ms |         |
 *
 * On each CPU the throttling is taken to begin when the cgroup last did real work there, or when
 * the first of its threads became runnable. It ends when one of them runs again, and no more time
 * is ever handed out than was reported. cpu.stat counts once for each CPU, and the waits once for
 * each thread, so their sums agree only while at most one thread waits on each CPU. */
#include "track/sched/throttling.h"

#include <string.h>

#include "base/invariant.h"

/* Since Linux 6.18 a throttled thread still runs until it would leave the kernel. A run shorter
 * than this may be such a one, and does not show that the cgroup had quota. */
#define REAL_WORK_MIN (200 * MICROSECOND)

struct cgroup_on_cpu {
    nanos last_worked;
    struct stretches throttled;
    uint32_t report; /* that the last stretch came from */
    nanos earliest;  /* that the last stretch can have begun */
};

struct limited_cgroup {
    name_id path;
    reason_id reason;
    uint32_t reports;
    nanos ended_by;   /* the throttling of the last report was over by then */
    nanos unassigned; /* of that report's time */
    VEC(struct cgroup_on_cpu) cpus;
};

void throttling_on_report(struct throttling *throttling, struct trace *trace,
                          const struct event *event)
{
    const name_id path = event->throttled.cgroup;
    if (!map_get(&throttling->by_path, 0, path)) {
        VEC_PUSH(&throttling->cgroups, (struct limited_cgroup){.path = path});
        map_put(&throttling->by_path, 0, path, (uint32_t)throttling->cgroups.count);
        map_free(&throttling->nearest);
    }
    struct limited_cgroup *cgroup =
        &throttling->cgroups.items[map_get(&throttling->by_path, 0, path) - 1];
    cgroup->reason = reasons_add(
        &trace->reasons,
        (struct reason){.kind = REASON_QUOTA, .subject = path, .detail = event->throttled.limit});
    cgroup->reports++;
    cgroup->ended_by = event->throttled.ended_by;
    cgroup->unassigned = event->throttled.time;
}

static bool is_below(const char *path, const char *ancestor)
{
    const size_t length = strlen(ancestor);
    if (length == 0 || strncmp(path, ancestor, length) != 0)
        return false;
    if (ancestor[length - 1] == '/')
        return path[length] != '\0';
    return path[length] == '/';
}

/* The nearest limited cgroup above the one at `path`, or NULL. */
static struct limited_cgroup *limited_above(struct throttling *throttling,
                                            const struct trace *trace, name_id path)
{
    uint32_t known = map_get(&throttling->nearest, 0, path);
    if (!known) {
        size_t longest = 0;
        known = 1;
        for (uint32_t i = 0; i < throttling->cgroups.count; i++) {
            const char *ancestor = names_text(&trace->names, throttling->cgroups.items[i].path);
            if (strlen(ancestor) > longest && is_below(names_text(&trace->names, path), ancestor)) {
                longest = strlen(ancestor);
                known = i + 2;
            }
        }
        map_put(&throttling->nearest, 0, path, known);
    }
    return known > 1 ? &throttling->cgroups.items[known - 2] : NULL;
}

static struct limited_cgroup *limited_of(struct throttling *throttling, const struct trace *trace,
                                         const struct task *task)
{
    if (!throttling->cgroups.count)
        return NULL;
    const name_id path = trace_process(trace, trace_thread(trace, task->id)->process)->cgroup;
    const uint32_t own = map_get(&throttling->by_path, 0, path);
    return own ? &throttling->cgroups.items[own - 1] : limited_above(throttling, trace, path);
}

static struct cgroup_on_cpu *on_cpu(struct limited_cgroup *cgroup, uint16_t cpu)
{
    INVARIANT(cpu < CPU_LIMIT);
    while (cgroup->cpus.count <= cpu)
        VEC_PUSH(&cgroup->cpus, (struct cgroup_on_cpu){0});
    return &cgroup->cpus.items[cpu];
}

void throttling_note_run(struct throttling *throttling, struct trace *trace,
                         const struct task *task, nanos now)
{
    if (now - task->open.start < REAL_WORK_MIN)
        return;
    for (struct limited_cgroup *cgroup = limited_of(throttling, trace, task); cgroup;
         cgroup = limited_above(throttling, trace, cgroup->path))
        on_cpu(cgroup, task->open.cpu)->last_worked = now;
}

static nanos take_time(struct limited_cgroup *cgroup, nanos wanted)
{
    const nanos taken = CLAMP(wanted, 0, cgroup->unassigned);
    cgroup->unassigned -= taken;
    return taken;
}

/* Gives the CPU as much of the last report's time as this wait for it shows. */
static void assign_time(struct limited_cgroup *cgroup, struct cgroup_on_cpu *cpu,
                        struct stretch wait)
{
    struct stretch *last = stretches_last(&cpu->throttled);
    const nanos end = MIN(wait.end, cgroup->ended_by);
    if (cpu->report == cgroup->reports && wait.start < last->end) {
        /* Another thread was first to run again, but this one may have waited since earlier. */
        last->start -= take_time(cgroup, last->start - MAX(wait.start, cpu->earliest));
        /* Or the other ran only in the kernel, and the throttling went on. */
        if (cpu->last_worked <= last->start)
            last->end += take_time(cgroup, end - last->end);
        return;
    }
    const nanos earliest = MAX(cpu->last_worked, last->end);
    const nanos start = MAX(wait.start, earliest);
    if (end - start < REAL_WORK_MIN || !cgroup->unassigned)
        return;
    stretches_add(&cpu->throttled, (struct stretch){start, start + take_time(cgroup, end - start)},
                  -1);
    cpu->report = cgroup->reports;
    cpu->earliest = earliest;
}

struct throttled throttling_explain(struct throttling *throttling, struct trace *trace,
                                    const struct task *task, nanos now)
{
    const struct stretch wait = {task->open.start, now};
    struct throttled best = {0};
    nanos most = 0;
    for (struct limited_cgroup *cgroup = limited_of(throttling, trace, task); cgroup;
         cgroup = limited_above(throttling, trace, cgroup->path)) {
        struct cgroup_on_cpu *cpu = on_cpu(cgroup, task->open.cpu);
        assign_time(cgroup, cpu, wait);
        const nanos overlap = stretches_overlap(&cpu->throttled, wait);
        if (overlap > most) {
            most = overlap;
            best = (struct throttled){&cpu->throttled, cgroup->reason};
        }
    }
    return best;
}

struct reason throttling_limit_of(struct throttling *throttling, struct trace *trace,
                                  const struct task *task)
{
    const struct limited_cgroup *cgroup = limited_of(throttling, trace, task);
    return reasons_get(&trace->reasons, cgroup ? cgroup->reason : 0);
}

void throttling_free(struct throttling *throttling)
{
    VEC_EACH (cgroup, &throttling->cgroups)
        VEC_FREE(&cgroup->cpus);
    VEC_FREE(&throttling->cgroups);
    map_free(&throttling->by_path);
    map_free(&throttling->nearest);
}
