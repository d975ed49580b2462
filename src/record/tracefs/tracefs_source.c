/* The kernel's scheduler, system-call and socket events, through two tracefs instances of our own.
 * The main one is filtered to the program's threads. The other has what that filter would hide:
 * arrivals, which happen in interrupts, and the switches of other programs. Nothing outside the two
 * is changed. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "record/proc/proc_snapshot.h"
#include "record/proc/servers.h"
#include "record/sizes.h"
#include "record/tracefs/adjusting.h"
#include "record/tracefs/cleanup.h"
#include "record/tracefs/tracefs_mount.h"

static void enable_call(const struct instance *instance, const struct call *call)
{
    const struct label entry = label("sys_enter_%s", call_traced_name(call));
    const struct label exit = label("sys_exit_%s", call_traced_name(call));
    if (instance_enable(instance, (struct event_name){"syscalls", entry.text}, NULL))
        instance_enable(instance, (struct event_name){"syscalls", exit.text}, NULL);
}

static bool enable_events(struct tracefs *tracefs)
{
    tracefs->budget.only_counts = tracefs->context.request->counts_only;
    tracefs->budget.can_do_without_calls =
        has_unfiltered_switches(tracefs) || tracefs->budget.only_counts;
    for (size_t i = 0; tracepoint_at(i); i++) {
        const struct tracepoint *row = tracepoint_at(i);
        const struct instance *instance = instance_for(tracefs, row);
        if (row->stands_in) {
            tracefs->budget.can_do_without_calls &=
                instance && instance_prepare(instance, name_of(row), row->filter);
            continue;
        }
        if (!instance || instance_enable(instance, name_of(row), row->filter))
            continue;
        if (row->required)
            return false;
        tracefs->context.trace->counters[COUNTER_MISSING_EVIDENCE] |= row->gives;
    }
    const bool needs_calls = !tracefs->is_beside_bpf && !tracefs->budget.only_counts;
    for (size_t i = 0; needs_calls && call_at(i); i++)
        if (!is_quick(call_at(i)))
            enable_call(tracefs->main, call_at(i));
    instance_learn_format(tracefs->main, (struct event_name){"ftrace", "print"});
    errno = ENOSYS;
    return !tracefs->budget.only_counts || tracefs->budget.can_do_without_calls;
}

static struct instance *open_instance(const struct tracefs *tracefs, const char *suffix,
                                      size_t total_mb)
{
    const size_t chosen_kb = (size_t)tracefs->context.request->buffer_mb * 1024;
    const size_t usual_kb =
        sizes_tracefs_buffer_kb(total_mb, (size_t)sysconf(_SC_NPROCESSORS_ONLN)) /
        (tracefs->is_beside_bpf ? BUFFER_PARTS_BESIDE_BPF : 1);
    return instance_open(cleanup_instance_name(suffix).text, chosen_kb ? chosen_kb : usual_kb,
                         tracefs->formats);
}

static bool open_instances(struct tracefs *tracefs)
{
    tracefs->mount = tracefs_mount_open();
    if (tracefs->mount < 0)
        return false;
    cleanup_remove_abandoned();
    tracefs->cleanup = cleanup_arrange(tracefs->mount);
    if (tracefs->cleanup < 0)
        return false;
    tracefs->main = open_instance(tracefs, "", MAIN_BUFFERS_MB);
    if (!tracefs->main)
        return false;
    tracefs->unfiltered = open_instance(tracefs, "-all", UNFILTERED_BUFFERS_MB);
    if (!tracefs->unfiltered && !tracefs->is_whole_machine)
        tracefs->context.trace->counters[COUNTER_MISSING_EVIDENCE] |= EVIDENCE_NEIGHBOURS;
    /* Older kernels lack these, and then do not need them. */
    instance_set(tracefs->main, "syscall_user_buf_size", "0");
    instance_set(tracefs->main, "options/copy_trace_marker", "1");
    return true;
}

/* These threads, and all that they go on to create. */
static bool follow_threads(const struct tracefs *tracefs, const struct ids *tids)
{
    struct buffer list = {0};
    VEC_EACH (tid, tids)
        buffer_printf(&list, "%d ", *tid);
    const bool done = !list.count || instance_append(tracefs->main, "set_event_pid", list.items);
    VEC_FREE(&list);
    return done;
}

static bool filter_threads(const struct tracefs *tracefs)
{
    const struct target *target = tracefs->context.target;
    if (tracefs->is_whole_machine) {
        instance_set(tracefs->main, "set_event_notrace_pid", label("%d", getpid()).text);
        return instance_set(tracefs->main, "options/event-fork", "0");
    }
    bool done = instance_set(tracefs->main, "options/event-fork", "1");
    /* A thread made while the list was being read has no traced parent, so look again. */
    const int looks = target_is_command(target) ? 1 : 2;
    for (int look = 0; done && look < looks; look++) {
        struct ids tids = {0};
        target_find_threads(target, &tids);
        errno = ESRCH; /* With an empty filter, every thread would be traced. */
        done = tids.count && follow_threads(tracefs, &tids);
        VEC_FREE(&tids);
    }
    return done;
}

static void detach(void *state)
{
    struct tracefs *tracefs = state;
    instance_close(tracefs->unfiltered);
    instance_close(tracefs->main);
    if (tracefs->cleanup >= 0)
        cleanup_cancel(tracefs->cleanup);
    if (tracefs->mount >= 0)
        close(tracefs->mount);
}

static void close_source(void *state)
{
    struct tracefs *tracefs = state;
    thinning_free(&tracefs->thinning);
    budget_free(&tracefs->budget);
    socket_counts_free(&tracefs->counts);
    tracepoints_free(tracefs->tracepoints);
    tep_free(tracefs->formats);
    free(tracefs);
}

static struct tracefs *new_tracefs(const struct source_context *context)
{
    struct tracefs *tracefs = mem_alloc(1, sizeof *tracefs);
    *tracefs = (struct tracefs){.context = *context,
                                .is_whole_machine = context->target->is_whole_machine,
                                .is_beside_bpf = trace_saw(context->trace, CAPABILITY_SWITCHES),
                                .mount = -1,
                                .cleanup = -1,
                                .formats = mem_check(tep_alloc()),
                                .thinning.trace = context->trace,
                                .has_budget = request_has_budget(context->request) &&
                                              !trace_saw(context->trace, CAPABILITY_SWITCHES),
                                .tracing.has_calls = true};
    tep_set_file_bigendian(tracefs->formats,
                           tep_is_bigendian() ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN);
    tep_set_long_size(tracefs->formats, sizeof(long));
    tracefs->tracepoints = tracepoints_new(tracefs->formats, context->trace, NATIVE_ABI);
    return tracefs;
}

/* The flight recorder and the watching of one service analyse windows, which need no counts. */
static bool should_count(const struct tracefs *tracefs)
{
    if (!tracefs->has_budget || !tracefs->budget.can_do_without_calls ||
        tracefs->context.request->stall || tracefs->budget.only_counts)
        return false;
    struct ids pids = {0};
    target_find_processes(tracefs->context.target, &pids);
    const bool serves_tcp = servers_listening(&pids).on_tcp;
    VEC_FREE(&pids);
    return serves_tcp;
}

static void *open_source(const struct source_context *context, struct source_opening *opening)
{
    if (context->request->no_kernel) {
        error_format(&opening->problem, "--no-kernel was given");
        return NULL;
    }
    if (context->request->counts_only && trace_saw(context->trace, CAPABILITY_COUNTS))
        return NULL;
    opening->is_unexpected = geteuid() == 0;
    if (proc_is_in_pid_namespace()) {
        error_format(&opening->problem, "tracefs does not know a container's pids");
        return NULL;
    }
    struct tracefs *tracefs = new_tracefs(context);
    if (open_instances(tracefs) && enable_events(tracefs) && filter_threads(tracefs)) {
        tracefs->tracing.counts = tracefs->budget.tracing.counts = should_count(tracefs);
        if (!tracefs->unfiltered)
            opening->gives &= ~(uint32_t)(CAPABILITY_ARRIVALS | CAPABILITY_TCP_STATES);
        return tracefs;
    }
    error_format(&opening->problem, "cannot use tracefs: %s",
                 geteuid() ? "it needs root" : strerror(errno));
    detach(tracefs);
    close_source(tracefs);
    return NULL;
}

static void list_buffers(void *state, struct ids *descriptors)
{
    const struct tracefs *tracefs = state;
    instance_list_buffers(tracefs->main, descriptors);
    if (tracefs->unfiltered)
        instance_list_buffers(tracefs->unfiltered, descriptors);
}

/* It looks twice, for the same reason as at the start. */
static void add_processes(void *state, const struct ids *pids, struct events *out)
{
    (void)out;
    for (int look = 0; look < 2; look++) {
        struct ids tids = {0};
        VEC_EACH (pid, pids)
            proc_list_threads(*pid, &tids);
        follow_threads(state, &tids);
        VEC_FREE(&tids);
    }
}

static void drain_unfiltered(const struct tracefs *tracefs, nanos until, struct events *out)
{
    size_t kept = out->count;
    instance_drain(tracefs->unfiltered, tracefs->tracepoints, until, out);
    if (has_unfiltered_switches(tracefs))
        return;
    /* A loss here hides no thread's state. It shows as requests whose arrival was unseen. */
    for (size_t i = kept; i < out->count; i++)
        if (out->items[i].kind != EVENT_LOST)
            out->items[kept++] = out->items[i];
    out->count = kept;
}

/* The calls' tracepoints are switched one by one, and meanwhile some calls have only one end. */
static void drop_stray_calls(const struct tracefs *tracefs, struct events *events, size_t first)
{
    const bool are_traced = traces_calls(tracefs->tracing);
    size_t kept = first;
    for (const struct event *event = events->items + first; event < events->items + events->count;
         event++) {
        const bool is_call = event->kind == EVENT_CALL || event->kind == EVENT_RETURN;
        if (!is_call || are_traced == (event->time >= tracefs->calls_changed))
            events->items[kept++] = *event;
    }
    events->count = kept;
}

static void read_round(void *state, struct round *round)
{
    struct tracefs *tracefs = state;
    const size_t first = round->events->count;
    instance_drain(tracefs->main, tracefs->tracepoints, round->until, round->events);
    if (tracefs->calls_changed >= round->since && round->events->count)
        drop_stray_calls(tracefs, round->events, first);
    if (tracefs->has_budget) {
        round->detail = tracefs->tracing.detail;
        round->lacks_calls = !tracefs->tracing.has_calls;
        round->has_resumed = tracefs->has_resumed;
        tracefs->has_resumed = false;
    }
    if (tracefs->unfiltered)
        drain_unfiltered(tracefs, round->until, round->events);
    descriptors_look_up(tracefs->context.descriptors, round->events);
}

/* The unfiltered instance starts first and stops last, so that nothing is read from a socket whose
 * arrival could not have been seen. */
static void start(void *state, struct round *first)
{
    struct tracefs *tracefs = state;
    const bool only_counts = tracefs->budget.only_counts;
    tracefs->counts =
        (struct socket_counts){only_counts, only_counts ? tracefs->context.request->stall : 0,
                               .histograms.since = first->since};
    if (tracefs->tracing.counts)
        adjusting_add_stand_ins(tracefs);
    if (tracefs->unfiltered)
        instance_switch(tracefs->unfiltered, true);
    instance_switch(tracefs->main, true);
}

static void stop(void *state)
{
    struct tracefs *tracefs = state;
    tracefs->has_stopped = true;
    instance_switch(tracefs->main, false);
    if (tracefs->unfiltered)
        instance_switch(tracefs->unfiltered, false);
}

const struct source TRACEFS_SOURCE = {
    .name = "tracefs",
    .gives = CAPABILITY_SWITCHES | CAPABILITY_WAKERS | CAPABILITY_SYSTEM_CALLS |
             CAPABILITY_DESCRIPTORS | CAPABILITY_ARRIVALS | CAPABILITY_TCP_STATES,
    .open = open_source,
    .list_buffers = list_buffers,
    .start = start,
    .add_processes = add_processes,
    .read = read_round,
    .adjust = adjusting_after_round,
    .stop = stop,
    .detach = detach,
    .close = close_source,
};
