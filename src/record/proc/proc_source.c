/* /proc and /sys as a source: who the processes are, where they waited when the recording began and
 * ended, their CPU time, and what each round's events leave open. */
#include <unistd.h>

#include "record/proc/proc_watch.h"
#include "record/source.h"

#define ACCOUNTS_EVERY (250 * MILLISECOND)
/* Reading the accounts of many threads is slow, so it gets one part in this many of the time. */
#define ACCOUNTS_TIME_SHARE 200
/* The flight recorder has no use for CPU times, and wants only the names and limits. */
#define STALLS_ACCOUNTS_TIME_SHARE 2000

struct proc_source {
    struct source_context context;
    struct proc_snapshot snapshot;
    struct proc_watch watch;
    nanos began, read_until, accounts_due;
};

static void *open_source(const struct source_context *context, struct source_opening *opening)
{
    (void)opening;
    struct proc_source *source = mem_alloc(1, sizeof *source);
    source->context = *context;
    source->snapshot = (struct proc_snapshot){.trace = context->trace,
                                              .symbols = context->symbols,
                                              .command_lines = context->command_lines,
                                              .calls = {.abi = NATIVE_ABI},
                                              .cgroups = {.names = &context->trace->names}};
    source->watch.snapshot = &source->snapshot;
    source->watch.reads_stacks = trace_saw(context->trace, CAPABILITY_SWITCH_STACKS);
    source->watch.has_budget = request_has_budget(context->request);
    return source;
}

static void find_waits(struct proc_source *source, int32_t pid, struct events *out)
{
    const bool with_stacks = !source->context.target->is_whole_machine;
    proc_snapshot_find(&source->snapshot, pid, with_stacks, out);
}

/* `held_back` is a command that waits only for us to release it, or 0. */
static void state_processes(struct proc_source *source, const struct ids *pids, nanos since,
                            int32_t held_back, struct events *out)
{
    VEC_EACH (pid, pids) {
        proc_snapshot_identify(&source->snapshot, *pid, since, out);
        if (*pid != held_back)
            find_waits(source, *pid, out);
    }
    open_sockets_list(&source->context.descriptors->sockets, pids, since, out);
}

static void state_members(struct proc_source *source, nanos since, int32_t held_back,
                          struct events *out)
{
    struct ids pids = {0};
    target_list_members(source->context.target, &pids);
    state_processes(source, &pids, since, held_back, out);
    VEC_FREE(&pids);
}

static void start(void *state, struct round *first)
{
    struct proc_source *source = state;
    const struct target *target = source->context.target;
    struct spaces *spaces = &source->context.symbols->spaces;
    struct ids pids = {0};
    source->began = source->read_until = first->since;
    target_find_processes(target, &pids);
    VEC_EACH (pid, &pids) {
        const struct space space = {*pid, source->began - SECOND};
        if (*pid == target->command)
            spaces_adopt(spaces, space); /* Until its exec, its mappings are ours. */
        else
            spaces_read(spaces, space);
    }
    if (target_is_command(target))
        proc_snapshot_identify(&source->snapshot, target->command, source->began, first->events);
    else
        state_members(source, source->began, target->command, first->events);
    VEC_EACH (pid, &pids)
        if (*pid != getpid())
            proc_snapshot_account(&source->snapshot, *pid, first->events);
    VEC_FREE(&pids);
}

static void add_processes(void *state, const struct ids *pids, struct events *out)
{
    struct proc_source *source = state;
    VEC_EACH (pid, pids) {
        spaces_read(&source->context.symbols->spaces, (struct space){*pid, source->read_until});
        proc_watch_admit(&source->watch, *pid);
    }
    state_processes(source, pids, nanos_now(), 0, out);
    VEC_EACH (pid, pids)
        proc_snapshot_account(&source->snapshot, *pid, out);
}

static void restate(void *state, nanos since, struct events *out)
{
    struct proc_source *source = state;
    state_members(source, since, 0, out);
    proc_watch_repeat(&source->watch, since, out);
}

static void take_accounts(struct proc_source *source, struct events *out)
{
    const nanos began = nanos_now();
    struct ids pids = {0};
    target_list_members(source->context.target, &pids);
    VEC_EACH (pid, &pids) {
        proc_snapshot_account(&source->snapshot, *pid, out);
        proc_snapshot_describe(&source->snapshot, *pid, nanos_now(), out);
    }
    VEC_FREE(&pids);
    /* The intervals double at first, so that a short program's threads are seen alive. */
    const nanos interval = MIN(began - source->began, ACCOUNTS_EVERY);
    const nanos share =
        source->context.request->only_stalls ? STALLS_ACCOUNTS_TIME_SHARE : ACCOUNTS_TIME_SHARE;
    source->accounts_due = began + MAX(interval, (nanos_now() - began) * share);
}

static void describe_new_programs(struct proc_source *source, struct events *events)
{
    const bool reads_maps = !trace_saw(source->context.trace, CAPABILITY_MAPPINGS);
    for (size_t i = 0, count = events->count; i < count; i++) {
        if (events->items[i].kind != EVENT_EXEC)
            continue;
        const struct space space = {events->items[i].tid, events->items[i].time};
        if (reads_maps)
            spaces_read(&source->context.symbols->spaces, space);
        proc_snapshot_describe(&source->snapshot, space.pid, nanos_now(), events);
    }
}

static void read_round(void *state, struct round *round)
{
    struct proc_source *source = state;
    source->read_until = round->until;
    describe_new_programs(source, round->events);
    source->watch.lacks_calls = round->lacks_calls;
    source->watch.is_quiet = round->is_quiet;
    if (round->has_resumed)
        proc_watch_resume(&source->watch, round->since);
    /* It tells the program's threads from their neighbours by the forks that were seen. */
    if (trace_saw(source->context.trace, CAPABILITY_MAPPINGS))
        proc_watch_round(&source->watch, round->since, round->until, round->events);
    open_sockets_look_up(&source->context.descriptors->sockets, round->events);
    if (round->until >= source->accounts_due && !round->is_quiet)
        take_accounts(source, round->events);
}

/* A thread's CPU time vanishes with it, but stays in its process's, and then in the parent's. */
static void add_total_usage(const struct ids *pids, struct events *out)
{
    const nanos tick = SECOND / sysconf(_SC_CLK_TCK);
    struct event *total = events_add(out, EVENT_USAGE, nanos_now(), TID_UNKNOWN);
    VEC_EACH (pid, pids) {
        struct proc_text stat;
        proc_read(&stat, "/proc/%d/stat", *pid);
        total->usage.user += tick * (atoll(proc_stat_field(&stat, STAT_USER)) +
                                     atoll(proc_stat_field(&stat, STAT_CHILDREN_USER)));
        total->usage.system += tick * (atoll(proc_stat_field(&stat, STAT_SYSTEM)) +
                                       atoll(proc_stat_field(&stat, STAT_CHILDREN_SYSTEM)));
    }
}

static void finish(void *state, struct events *out)
{
    struct proc_source *source = state;
    struct ids pids = {0};
    take_accounts(source, out);
    source->accounts_due = NANOS_MAX;
    target_list_members(source->context.target, &pids);
    if (target_is_command(source->context.target))
        add_total_usage(&pids, out);
    VEC_EACH (pid, &pids)
        find_waits(source, *pid, out);
    VEC_FREE(&pids);
}

static void close_source(void *state)
{
    struct proc_source *source = state;
    cgroups_free(&source->snapshot.cgroups);
    proc_watch_free(&source->watch);
    free(source);
}

const struct source PROC_SOURCE = {
    .gives = CAPABILITY_PROCESSES | CAPABILITY_CPU_LIMITS,
    .open = open_source,
    .start = start,
    .add_processes = add_processes,
    .read = read_round,
    .restate = restate,
    .finish = finish,
    .close = close_source,
};
