/* The kernel's scheduler, system-call and socket events, through two tracefs instances of our own.
 * The main one is filtered to the program's threads. The other has what that filter would hide:
 * arrivals, which happen in interrupts, and the switches of other programs. Nothing outside the two
 * is changed. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "importers/tracepoints/table.h"
#include "record/proc/proc_snapshot.h"
#include "record/sizes.h"
#include "record/source.h"
#include "record/tracefs/arrival_filter.h"
#include "record/tracefs/budget.h"
#include "record/tracefs/cleanup.h"
#include "record/tracefs/instance.h"
#include "record/tracefs/thinning.h"
#include "record/tracefs/tracefs_mount.h"

struct tracefs {
    struct source_context context;
    bool is_whole_machine;
    bool is_beside_bpf; /* so it records only what that leaves out */
    bool is_saving;     /* beside BPF, the frequent ones of those are off */
    int mount;
    int cleanup; /* from cleanup_arrange */
    struct instance *main;
    struct instance *unfiltered; /* NULL if it could not be made */
    struct tep_handle *formats;
    struct tracepoints *tracepoints;
    struct arrival_filter arrivals;
    struct thinning thinning;
    bool has_budget;
    struct budget budget;
    struct tracing tracing; /* as the kernel has been told */
    bool has_stand_ins;     /* they stay once enabled, since sockets are then known by handles */
    nanos calls_changed;    /* when system calls were last switched on or off */
    bool has_resumed;       /* detail has begun again since the last round */
};

static struct event_name name_of(const struct tracepoint *row)
{
    return (struct event_name){row->system, row->name};
}

/* Then every CPU's track is whole, as it is anyway when the main instance has no filter. */
static bool has_unfiltered_switches(const struct tracefs *tracefs)
{
    return tracefs->unfiltered && !tracefs->is_whole_machine;
}

/* NULL if the tracepoint is not to be recorded. */
static struct instance *instance_for(const struct tracefs *tracefs, const struct tracepoint *row)
{
    if (tracefs->is_beside_bpf && row->in_bpf)
        return NULL;
    switch (row->recorded) {
    case RECORDED_NEVER:
        return NULL;
    case RECORDED_UNFILTERED:
        return tracefs->unfiltered;
    case RECORDED_WIDELY:
        return has_unfiltered_switches(tracefs) ? tracefs->unfiltered : tracefs->main;
    case RECORDED_WHOLE_MACHINE:
        return tracefs->is_whole_machine ? tracefs->main : NULL;
    default:
        return tracefs->main;
    }
}

static void enable_call(const struct instance *instance, const struct call *call)
{
    const struct label entry = label("sys_enter_%s", call_traced_name(call));
    const struct label exit = label("sys_exit_%s", call_traced_name(call));
    if (instance_enable(instance, (struct event_name){"syscalls", entry.text}, NULL))
        instance_enable(instance, (struct event_name){"syscalls", exit.text}, NULL);
}

static void switch_call(const struct instance *instance, const struct call *call, bool on)
{
    const struct label entry = label("sys_enter_%s", call_traced_name(call));
    const struct label exit = label("sys_exit_%s", call_traced_name(call));
    /* In this order, no call is seen to begin and never end unless it is held up. */
    const char *const order[] = {on ? exit.text : entry.text, on ? entry.text : exit.text};
    for (size_t i = 0; i < COUNT_OF(order); i++)
        instance_switch_event(instance, (struct event_name){"syscalls", order[i]}, on);
}

/* These are frequent, and do not wait in practice. */
static bool is_quick(const struct call *call)
{
    return strstr(" lseek fstat getrandom sched_yield ", label(" %s ", call->name).text) != NULL;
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

/* The unfiltered instance starts first and stops last, so that nothing is read from a socket whose
 * arrival could not have been seen. */
static void start(void *state, struct round *first)
{
    const struct tracefs *tracefs = state;
    (void)first;
    if (tracefs->unfiltered)
        instance_switch(tracefs->unfiltered, true);
    instance_switch(tracefs->main, true);
}

static void stop(void *state)
{
    const struct tracefs *tracefs = state;
    instance_switch(tracefs->main, false);
    if (tracefs->unfiltered)
        instance_switch(tracefs->unfiltered, false);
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

static bool traces_calls(struct tracing tracing)
{
    return tracing.has_calls && tracing.detail != DETAIL_NONE;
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

static void set_arrival_filters(const struct tracefs *tracefs)
{
    struct buffer ports = {0};
    arrival_filter_write(&tracefs->arrivals, &ports);
    for (const struct tracepoint *row = SOCKET_TRACEPOINTS; row->name; row++) {
        if ((row->kind != EVENT_ARRIVAL && row->kind != EVENT_CLOSED) || row->only_unix)
            continue;
        struct buffer filter = {0};
        const bool hides_acks = row->without_acks && arrival_filter_hides_acks(&tracefs->arrivals);
        buffer_printf(&filter, ports.count ? "%s && (%s)" : "%s",
                      hides_acks ? row->without_acks : row->filter, ports.items);
        instance_filter_event(tracefs->unfiltered, name_of(row), filter.items);
        VEC_FREE(&filter);
    }
    VEC_FREE(&ports);
}

static bool is_wanted(const struct tracefs *tracefs, const struct tracepoint *row,
                      struct tracing tracing)
{
    const bool tells_of_lives = row->kind == EVENT_FORK || row->kind == EVENT_EXEC ||
                                row->kind == EVENT_EXIT || row->kind == EVENT_RENAME;
    const bool times_requests =
        row->stands_in || row->kind == EVENT_ARRIVAL || row->kind == EVENT_RECEIVED;
    if (tracefs->budget.only_counts && !times_requests)
        return false;
    if (tracing.detail == DETAIL_NONE)
        return tells_of_lives;
    const bool wants_unix = tracing.has_calls && arrival_filter_wants_unix(&tracefs->arrivals);
    if (row->only_unix)
        return wants_unix;
    if (row->not_for_tcp)
        return wants_unix || arrival_filter_wants_other_reads(&tracefs->arrivals);
    return !row->stands_in || tracefs->has_stand_ins;
}

static void switch_rows(const struct tracefs *tracefs, struct tracing tracing, bool on)
{
    for (size_t i = 0; tracepoint_at(i); i++) {
        const struct tracepoint *row = tracepoint_at(i);
        const struct instance *instance = instance_for(tracefs, row);
        if (instance && is_wanted(tracefs, row, tracing) == on)
            instance_switch_event(instance, name_of(row), on);
    }
}

static void filter_arrivals(struct tracefs *tracefs, const struct round *round)
{
    const bool wanted_unix = arrival_filter_wants_unix(&tracefs->arrivals);
    const bool wanted_others = arrival_filter_wants_other_reads(&tracefs->arrivals);
    const bool hid_acks = arrival_filter_hides_acks(&tracefs->arrivals);
    if (arrival_filter_update(&tracefs->arrivals, round->events, round->until))
        set_arrival_filters(tracefs);
    if (hid_acks)
        events_add(round->events, EVENT_TCP, nanos_now(), TID_UNKNOWN)->tcp.step =
            TCP_STEP_ACKS_UNSEEN;
    if (arrival_filter_wants_unix(&tracefs->arrivals) == wanted_unix &&
        arrival_filter_wants_other_reads(&tracefs->arrivals) == wanted_others)
        return;
    switch_rows(tracefs, tracefs->tracing, true);
    switch_rows(tracefs, tracefs->tracing, false);
}

/* What a program does through io_uring, no system call shows. */
static void follow_io_uring(struct tracefs *tracefs, const struct events *events)
{
    const name_id enter = names_intern(&tracefs->context.trace->names, IO_URING_CALL);
    VEC_EACH (event, events) {
        if ((event->kind == EVENT_CALL || event->kind == EVENT_FOUND) &&
            event->call.name == enter) {
            tracefs->has_stand_ins = true;
            switch_rows(tracefs, tracefs->tracing, true);
            return;
        }
    }
}

static void thin_calls(struct tracefs *tracefs, struct round *round)
{
    const struct names *names = &tracefs->context.trace->names;
    const nanos length = round->until - round->since;
    thinning_update(&tracefs->thinning,
                    (struct thinning_round){round->events, length, round->futex_notes});
    VEC_EACH (change, &tracefs->thinning.changes) {
        const struct call *call = call_by_name(names_text(names, change->name));
        if (call)
            switch_call(tracefs->main, call, change->is_traced);
        if (!change->is_traced && !change->is_noted)
            events_add(round->events, EVENT_UNTRACED, nanos_now(), TID_UNKNOWN)->call.name =
                change->name;
    }
    round->is_handoff_storm = tracefs->thinning.in_storm;
}

static void follow_bpf(struct tracefs *tracefs, bool is_saving)
{
    for (size_t i = 0; is_saving != tracefs->is_saving && tracepoint_at(i); i++) {
        const struct tracepoint *row = tracepoint_at(i);
        const struct instance *instance = instance_for(tracefs, row);
        if (instance && row->recorded == RECORDED_WHOLE_MACHINE)
            instance_switch_event(instance, name_of(row), !is_saving);
    }
    tracefs->is_saving = is_saving;
}

/* What is wanted is switched on before the change is dated, and the rest is switched off after. */
static void change_tracing(struct tracefs *tracefs, struct tracing next, struct events *out)
{
    const struct tracing last = tracefs->tracing;
    tracefs->has_stand_ins |= !next.has_calls;
    switch_rows(tracefs, next, true);
    for (size_t i = 0; traces_calls(next) && !traces_calls(last) && call_at(i); i++)
        if (!is_quick(call_at(i)))
            switch_call(tracefs->main, call_at(i), true);
    struct event *change = events_add(out, EVENT_DETAIL, nanos_now(), TID_UNKNOWN);
    change->detail = next.detail;
    change->lacks_calls = !next.has_calls;
    if (traces_calls(next) != traces_calls(last)) {
        tracefs->calls_changed = change->time;
        thinning_forget_untraced(&tracefs->thinning);
    }
    if (traces_calls(last) && !traces_calls(next))
        instance_set(tracefs->main, "events/syscalls/enable", "0");
    switch_rows(tracefs, next, false);
    tracefs->has_resumed = last.detail == DETAIL_NONE && next.detail != DETAIL_NONE;
    tracefs->tracing = next;
}

static void keep_to_budget(struct tracefs *tracefs, struct round *round)
{
    const struct tracing next =
        budget_update(&tracefs->budget, round->events, round->since, round->until);
    if (next.detail != tracefs->tracing.detail || next.has_calls != tracefs->tracing.has_calls)
        change_tracing(tracefs, next, round->events);
    round->detail = next.detail;
}

static void adjust(void *state, struct round *round)
{
    struct tracefs *tracefs = state;
    if (tracefs->is_beside_bpf) {
        follow_bpf(tracefs, round->is_saving);
        return;
    }
    if (!tracefs->has_stand_ins)
        follow_io_uring(tracefs, round->events);
    if (has_unfiltered_switches(tracefs))
        filter_arrivals(tracefs, round);
    if (!tracefs->is_whole_machine && traces_calls(tracefs->tracing))
        thin_calls(tracefs, round);
    if (tracefs->has_budget)
        keep_to_budget(tracefs, round);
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
    .adjust = adjust,
    .stop = stop,
    .detach = detach,
    .close = close_source,
};
