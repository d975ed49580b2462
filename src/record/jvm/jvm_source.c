/* Follows the recorded processes that generate code. It reads the agents of JVMs, notes where a
 * JVM's or Node's code has no names, and removes the perf maps that were written only for us. */
#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

#include "record/jvm/jvm_attach.h"
#include "record/jvm/jvm_reader.h"
#include "record/source.h"

/* How long a Node that has just begun may take to open its map. */
#define START_UP_MAX SECOND
#define RETRY_MICROSECONDS 5000

struct jit_process {
    int32_t pid;
    struct jvm_reader *agent;
};

struct jit_watch {
    struct trace *trace;
    struct symbols *symbols;
    bool has_command, has_stopped;
    nanos began;
    size_t seen; /* of the spaces' generators */
    VEC(struct jit_process) processes;
};

static void *open_source(const struct source_context *context, struct source_opening *opening)
{
    struct jit_watch *watch = mem_alloc(1, sizeof *watch);
    watch->trace = context->trace;
    watch->symbols = context->symbols;
    watch->has_command = context->request->command;
    opening->is_unexpected = true;
    if (context->request->agent) {
        struct ids pids = {0};
        target_find_processes(context->target, &pids);
        jvm_attach_all(&pids, &opening->problem);
        VEC_FREE(&pids);
    }
    return watch;
}

static void start(void *state, struct round *first)
{
    struct jit_watch *watch = state;
    watch->began = first->since;
}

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

/* The agent is loaded before a JVM generates any code, so it is there by now or not at all.
 * The mapping of the JVM's library may still be in another CPU's buffer, so that is not asked
 * first. */
static void add_process(struct jit_watch *watch, int32_t pid)
{
    struct jvm_reader *agent = jvm_reader_open(pid, watch->trace, watch->symbols);
    if (agent)
        VEC_PUSH(&watch->processes, (struct jit_process){pid, agent});
    else if (is_jvm(watch, pid) && proc_is_alive(pid) && !proc_is_exiting(pid))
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

static void read_round(void *state, struct round *round)
{
    struct jit_watch *watch = state;
    for (; watch->seen < watch->symbols->spaces.generators.count; watch->seen++) {
        const struct generator *generator = &watch->symbols->spaces.generators.items[watch->seen];
        add_process(watch, generator->pid);
        check_names(watch, generator);
    }
    size_t kept = 0;
    VEC_EACH (process, &watch->processes) {
        const bool lives = proc_is_alive(process->pid);
        jvm_reader_drain(process->agent, watch->began, round->events);
        jvm_reader_end_round(process->agent, round->until - 1, watch->has_stopped || !lives,
                             round->events);
        if (lives)
            watch->processes.items[kept++] = *process;
        else
            jvm_reader_close(process->agent);
    }
    watch->processes.count = kept;
}

static void restate(void *state, nanos since, struct events *out)
{
    const struct jit_watch *watch = state;
    VEC_EACH (process, &watch->processes)
        jvm_reader_restate(process->agent, since, out);
}

static void stop(void *state)
{
    struct jit_watch *watch = state;
    watch->has_stopped = true;
}

/* The maps are read first, since names are still wanted from them. */
static void remove_maps_of_dead(const struct spaces *spaces)
{
    VEC_EACH (generator, &spaces->generators)
        perf_map_read(generator->map);
    for (size_t i = 0; i < spaces->histories.count; i++)
        if (!proc_is_alive(spaces_pid(spaces, i)))
            perf_map_remove_marked(spaces_pid(spaces, i), true);
}

/* A daemon may have started Node just before the recording ended. */
static void remove_maps_of_living(const struct spaces *spaces)
{
    const nanos deadline = nanos_now() + START_UP_MAX;
    for (size_t i = 0; i < spaces->histories.count; i++) {
        const int32_t pid = spaces_pid(spaces, i);
        while (proc_is_alive(pid) && !perf_map_remove_marked(pid, proc_has_ended(pid)) &&
               nanos_now() < deadline)
            usleep(RETRY_MICROSECONDS);
    }
}

static void detach(void *state)
{
    struct jit_watch *watch = state;
    VEC_EACH (process, &watch->processes)
        jvm_reader_close(process->agent);
    VEC_FREE(&watch->processes);
    remove_maps_of_dead(&watch->symbols->spaces);
}

static void close_source(void *state)
{
    struct jit_watch *watch = state;
    if (watch->has_command)
        remove_maps_of_living(&watch->symbols->spaces);
    remove_maps_of_dead(&watch->symbols->spaces);
    free(watch);
}

/* It opens early because a JVM serves the loading of an agent as a request, which is not to be
 * seen. Whether a process has an agent is found out only later, and is kept as missing evidence. */
const struct source JVM_SOURCE = {
    .opens_early = true,
    .open = open_source,
    .start = start,
    .read = read_round,
    .restate = restate,
    .stop = stop,
    .detach = detach,
    .close = close_source,
};
