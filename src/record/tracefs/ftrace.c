#include "record/tracefs/ftrace.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/buffer.h"
#include "importers/tracepoints/table.h"
#include "record/proc/proc_snapshot.h"
#include "record/sizes.h"
#include "record/tracefs/arrival_filter.h"
#include "record/tracefs/cleanup.h"
#include "record/tracefs/instance.h"
#include "record/tracefs/tracefs_mount.h"

#define ROOT_PID_NAMESPACE 0xEFFFFFFCU

struct ftrace {
    int tracefs;
    int cleanup; /* from cleanup_arrange */
    struct instance *main;
    struct instance
        *unfiltered;           /* for what a pid filter would hide; NULL if it could not be made */
    bool unfiltered_switches;  /* they are in that instance, so that every CPU's track is whole */
    int64_t *missing_evidence; /* the trace's counter */
    struct tep_handle *formats;
    struct tracepoints *tracepoints;
    struct arrival_filter arrivals;
};

static struct event_name name_of(const struct tracepoint *row)
{
    return (struct event_name){row->system, row->name};
}

static void enable_calls(const struct instance *instance)
{
    /* These are frequent, and do not wait in practice. */
    const char *quick = " lseek fstat getrandom sched_yield ";
    for (size_t i = 0; call_at(i); i++) {
        const char *name = call_traced_name(call_at(i));
        if (!strstr(quick, label(" %s ", call_at(i)->name).text) &&
            instance_enable(
                instance, (struct event_name){"syscalls", label("sys_enter_%s", name).text}, NULL))
            instance_enable(instance,
                            (struct event_name){"syscalls", label("sys_exit_%s", name).text}, NULL);
    }
}

/* NULL if the tracepoint is not to be recorded. */
static struct instance *instance_for(const struct ftrace *ftrace, const struct tracepoint *row,
                                     bool whole_machine)
{
    if (row->recorded == RECORDED_UNFILTERED)
        return ftrace->unfiltered;
    if (row->recorded == RECORDED_WIDELY)
        return ftrace->unfiltered_switches ? ftrace->unfiltered : ftrace->main;
    const bool wanted =
        row->recorded == RECORDED_WHOLE_MACHINE ? whole_machine : row->recorded != RECORDED_NEVER;
    return wanted ? ftrace->main : NULL;
}

static bool enable_events(const struct ftrace *ftrace, bool whole_machine)
{
    for (size_t i = 0; tracepoint_at(i); i++) {
        const struct tracepoint *row = tracepoint_at(i);
        const struct instance *instance = instance_for(ftrace, row, whole_machine);
        if (!instance || instance_enable(instance, name_of(row), row->filter))
            continue;
        if (row->required)
            return false;
        *ftrace->missing_evidence |= row->gives;
    }
    enable_calls(ftrace->main);
    instance_learn_format(ftrace->main, (struct event_name){"ftrace", "print"});
    return true;
}

static long buffer_kb(uint32_t chosen_mb, long total_mb)
{
    const size_t cpus = (size_t)sysconf(_SC_NPROCESSORS_ONLN);
    return chosen_mb ? chosen_mb * 1024L : (long)sizes_tracefs_buffer_kb((size_t)total_mb, cpus);
}

static bool open_instances(struct ftrace *ftrace, uint32_t buffer_mb, bool whole_machine)
{
    cleanup_remove_abandoned();
    ftrace->cleanup = cleanup_arrange(ftrace->tracefs);
    if (ftrace->cleanup < 0)
        return false;
    ftrace->main = instance_open(cleanup_instance_name("").text,
                                 buffer_kb(buffer_mb, MAIN_BUFFERS_MB), ftrace->formats);
    if (!ftrace->main)
        return false;
    ftrace->unfiltered =
        instance_open(cleanup_instance_name("-all").text,
                      buffer_kb(buffer_mb, UNFILTERED_BUFFERS_MB), ftrace->formats);
    ftrace->unfiltered_switches = ftrace->unfiltered && !whole_machine;
    if (!ftrace->unfiltered && !whole_machine)
        *ftrace->missing_evidence |= EVIDENCE_NEIGHBOURS;
    /* Older kernels lack these, and then do not need them. */
    instance_set(ftrace->main, "syscall_user_buf_size", "0");
    instance_set(ftrace->main, "options/copy_trace_marker", "1");
    if (whole_machine)
        instance_set(ftrace->main, "set_event_notrace_pid", label("%d", getpid()).text);
    return instance_set(ftrace->main, "options/event-fork", whole_machine ? "0" : "1") &&
           enable_events(ftrace, whole_machine);
}

struct ftrace *ftrace_open(struct trace *trace, uint32_t buffer_mb, bool whole_machine,
                           struct error *error)
{
    struct stat status;
    if (stat("/proc/self/ns/pid", &status) == 0 && status.st_ino != ROOT_PID_NAMESPACE) {
        error_format(error, "tracefs does not know a container's pids");
        return NULL;
    }
    struct ftrace *ftrace = mem_alloc(1, sizeof *ftrace);
    *ftrace = (struct ftrace){.tracefs = -1, .cleanup = -1, .formats = mem_check(tep_alloc())};
    ftrace->missing_evidence = &trace->counters[COUNTER_MISSING_EVIDENCE];
    tep_set_file_bigendian(ftrace->formats,
                           tep_is_bigendian() ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN);
    tep_set_long_size(ftrace->formats, sizeof(long));
    ftrace->tracepoints = tracepoints_new(ftrace->formats, trace, NATIVE_ABI);

    ftrace->tracefs = tracefs_mount_open();
    if (ftrace->tracefs >= 0 && open_instances(ftrace, buffer_mb, whole_machine))
        return ftrace;
    error_format(error, "cannot use tracefs: %s", geteuid() ? "it needs root" : strerror(errno));
    ftrace_close(ftrace);
    return NULL;
}

bool ftrace_follow(struct ftrace *ftrace, const struct ids *tids, struct error *error)
{
    struct buffer list = {0};
    VEC_EACH (tid, tids)
        buffer_printf(&list, "%d ", *tid);
    const bool done = list.count && instance_append(ftrace->main, "set_event_pid", list.items);
    VEC_FREE(&list);
    return done || FAIL(error, "cannot tell tracefs which threads to follow: %s", strerror(errno));
}

void ftrace_switch(struct ftrace *ftrace, bool on)
{
    /* In this order, nothing is read whose arrival could not have been seen. */
    struct instance *const order[] = {on ? ftrace->unfiltered : ftrace->main,
                                      on ? ftrace->main : ftrace->unfiltered};
    for (size_t i = 0; i < COUNT_OF(order); i++)
        if (order[i])
            instance_switch(order[i], on);
}

void ftrace_switch_call(struct ftrace *ftrace, const char *name, bool on)
{
    /* In this order, no call is seen to begin and never end unless it is held up. */
    const char *const order[] = {on ? "exit" : "enter", on ? "enter" : "exit"};
    const struct call *call = call_by_name(name);
    for (size_t i = 0; call && i < COUNT_OF(order); i++)
        instance_switch_event(
            ftrace->main,
            (struct event_name){"syscalls",
                                label("sys_%s_%s", order[i], call_traced_name(call)).text},
            on);
}

void ftrace_list_buffers(const struct ftrace *ftrace, struct ids *descriptors)
{
    instance_list_buffers(ftrace->main, descriptors);
    if (ftrace->unfiltered)
        instance_list_buffers(ftrace->unfiltered, descriptors);
}

void ftrace_drain(struct ftrace *ftrace, nanos until, struct events *out)
{
    instance_drain(ftrace->main, ftrace->tracepoints, until, out);
    if (!ftrace->unfiltered)
        return;
    size_t kept = out->count;
    instance_drain(ftrace->unfiltered, ftrace->tracepoints, until, out);
    if (ftrace->unfiltered_switches)
        return;
    /* A loss here hides no thread's state. It shows as requests whose arrival was unseen. */
    for (size_t i = kept; i < out->count; i++)
        if (out->items[i].kind != EVENT_LOST)
            out->items[kept++] = out->items[i];
    out->count = kept;
}

static void set_arrival_filters(const struct ftrace *ftrace)
{
    struct buffer ports = {0};
    arrival_filter_write(&ftrace->arrivals, &ports);
    for (const struct tracepoint *row = SOCKET_TRACEPOINTS; row->name; row++) {
        if (row->kind != EVENT_ARRIVAL || row->only_unix)
            continue;
        struct buffer filter = {0};
        buffer_printf(&filter, ports.count ? "%s && (%s)" : "%s", row->filter, ports.items);
        instance_filter_event(ftrace->unfiltered, name_of(row), filter.items);
        VEC_FREE(&filter);
    }
    VEC_FREE(&ports);
}

void ftrace_filter_arrivals(struct ftrace *ftrace, const struct events *events)
{
    if (!ftrace->unfiltered)
        return;
    const bool wanted_unix = arrival_filter_wants_unix(&ftrace->arrivals);
    if (arrival_filter_update(&ftrace->arrivals, events, nanos_now()))
        set_arrival_filters(ftrace);
    if (wanted_unix == arrival_filter_wants_unix(&ftrace->arrivals))
        return;
    for (const struct tracepoint *row = SOCKET_TRACEPOINTS; row->name; row++)
        if (row->only_unix)
            instance_switch_event(instance_for(ftrace, row, false), name_of(row), !wanted_unix);
}

void ftrace_close(struct ftrace *ftrace)
{
    if (!ftrace)
        return;
    instance_close(ftrace->unfiltered);
    instance_close(ftrace->main);
    if (ftrace->cleanup >= 0)
        cleanup_cancel(ftrace->cleanup);
    if (ftrace->tracefs >= 0)
        close(ftrace->tracefs);
    tracepoints_free(ftrace->tracepoints);
    tep_free(ftrace->formats);
    free(ftrace);
}
