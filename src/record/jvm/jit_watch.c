#include "record/jvm/jit_watch.h"

#include <fnmatch.h>
#include <string.h>

#include "record/proc/proc.h"

struct jit_process {
    int32_t pid;
    struct jvm_reader *agent;
};

static bool has_module(struct jit_watch *watch, int32_t pid, const char *pattern)
{
    struct spaces *spaces = &watch->symbols->spaces;
    uint64_t bias = 0;
    VEC_EACH (module, &spaces->modules)
        if (fnmatch(pattern, basename((*module)->origin.path), 0) == 0 &&
            spaces_find_module(spaces, (struct space){pid, nanos_now()}, *module, &bias))
            return true;
    return false;
}

static bool is_jvm(struct jit_watch *watch, int32_t pid)
{
    return has_module(watch, pid, "libjvm.so*");
}

static bool is_node(struct jit_watch *watch, int32_t pid)
{
    return has_module(watch, pid, "libnode.so*") || has_module(watch, pid, "node");
}

/* The agent is loaded before a JVM generates any code, so it is there by now or not at all. */
static void add_process(struct jit_watch *watch, int32_t pid)
{
    if (!is_jvm(watch, pid))
        return;
    struct jvm_reader *agent = jvm_reader_open(pid, watch->trace, watch->symbols);
    if (agent)
        VEC_PUSH(&watch->processes, (struct jit_process){pid, agent});
    else if (proc_is_alive(pid) && !proc_is_exiting(pid))
        watch->trace->counters[COUNTER_MISSING_EVIDENCE] |= EVIDENCE_JAVA_FRAMES;
}

/* Node has opened its map by the time that it generates code. */
static void check_names(struct jit_watch *watch, const struct generator *generator)
{
    if (!is_node(watch, generator->pid))
        return;
    perf_map_read(generator->map);
    if (!perf_map_is_expected(generator->map) && !proc_is_exiting(generator->pid))
        watch->trace->counters[COUNTER_MISSING_EVIDENCE] |= EVIDENCE_JAVASCRIPT_NAMES;
}

void jit_watch_round(struct jit_watch *watch, nanos began, struct events *out)
{
    for (; watch->seen < watch->symbols->spaces.generators.count; watch->seen++) {
        const struct generator *generator = &watch->symbols->spaces.generators.items[watch->seen];
        add_process(watch, generator->pid);
        check_names(watch, generator);
    }
    size_t kept = 0;
    VEC_EACH (process, &watch->processes) {
        const bool lives = proc_is_alive(process->pid);
        jvm_reader_drain(process->agent, began, out);
        if (lives)
            watch->processes.items[kept++] = *process;
        else
            jvm_reader_close(process->agent);
    }
    watch->processes.count = kept;
}

void jit_watch_stop(struct jit_watch *watch)
{
    const struct spaces *spaces = &watch->symbols->spaces;
    VEC_EACH (process, &watch->processes)
        jvm_reader_close(process->agent);
    VEC_FREE(&watch->processes);
    VEC_EACH (generator, &spaces->generators)
        perf_map_read(generator->map);
    for (size_t i = 0; i < spaces->histories.count; i++)
        if (!proc_is_alive(spaces_pid(spaces, i)))
            perf_map_remove_marked(spaces_pid(spaces, i));
}
