#include "record/ftrace.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/mount.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <tracefs.h>
#include <unistd.h>

#include "base/buffer.h"
#include "importers/tracepoints.h"
#include "importers/tracepoints/table.h"
#include "record/proc_snapshot.h"

#define ROOT_PID_NAMESPACE 0xEFFFFFFCU
#define BUFFERS_MAX_MB 256

struct ring {
    struct tracefs_cpu *cpu;
    uint16_t number;
    nanos last;
};

struct ftrace {
    int mount;
    int lifeline; /* when this closes, however that happens, the kernel stops the tracing */
    struct tracefs_instance *instance;
    struct tep_handle *formats;
    struct tracepoints *tracepoints;
    struct kbuffer *reader;
    VEC(struct ring) rings;
    VEC(uint8_t) page;
};

static struct ftrace *to_close;
static pid_t closer;

static void close_at_exit(void)
{
    if (closer == getpid())
        ftrace_close(to_close);
}

/* libtracefs would mount it for good. This mount is attached nowhere, and ends with us. */
static int mount_privately(void)
{
    const int context = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);
    const bool made =
        context >= 0 && syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) == 0;
    const int mount = made ? (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, 0) : -1;
    if (context >= 0)
        close(context);
    return mount;
}

static bool adopt(const char *folder)
{
    return eaccess(label("%s/instances", folder).text, W_OK) == 0 &&
           tracefs_set_tracing_dir(label("%s", folder).text) == 0;
}

/* Before Linux 5.2, or for a member of tracefs's group, the system's own mount has to serve. */
static bool find_tracefs(int mount)
{
    return adopt(label("/proc/self/fd/%d", mount).text) || adopt("/sys/kernel/tracing") ||
           adopt("/sys/kernel/debug/tracing");
}

/* The kernel refuses to remove one whose files are open, which guards against a reused pid. */
static int remove_if_abandoned(const char *name, void *unused)
{
    (void)unused;
    int pid = 0;
    unsigned long long stamp = 0;
    if (sscanf(name, "whywait-%d-%llx", &pid, &stamp) != 2)
        return 0;
    struct proc_text stat;
    proc_read(&stat, "/proc/%d/stat", pid);
    if (strtoull(proc_stat_field(&stat, 22), NULL, 10) == stamp &&
        *proc_stat_field(&stat, 3) != 'Z')
        return 0;
    struct tracefs_instance *instance = tracefs_instance_alloc(NULL, name);
    if (instance)
        tracefs_instance_destroy(instance);
    tracefs_instance_free(instance);
    return 0;
}

static bool set(const struct ftrace *ftrace, const char *file, const char *value)
{
    return tracefs_instance_file_write(ftrace->instance, file, value) >= 0;
}

static bool learn_format(const struct ftrace *ftrace, const char *system, const char *name)
{
    int size = 0;
    char *format = tracefs_event_file_read(ftrace->instance, system, name, "format", &size);
    const bool learnt =
        format && tep_parse_event(ftrace->formats, format, (unsigned long)size, system) == 0;
    free(format);
    return learnt;
}

static bool enable(const struct ftrace *ftrace, const char *system, const char *name)
{
    return learn_format(ftrace, system, name) &&
           set(ftrace, label("events/%s/%s/enable", system, name).text, "1");
}

static void enable_calls(const struct ftrace *ftrace)
{
    /* These are frequent, and do not wait in practice. */
    const char *quick = " lseek fstat getrandom sched_yield ";
    for (size_t i = 0; call_at(i); i++) {
        const char *name = call_at(i)->name;
        if (!strstr(quick, label(" %s ", name).text) &&
            enable(ftrace, "syscalls", label("sys_enter_%s", name).text))
            enable(ftrace, "syscalls", label("sys_exit_%s", name).text);
    }
}

static bool enable_events(const struct ftrace *ftrace, bool whole_machine)
{
    for (size_t i = 0; tracepoint_at(i); i++) {
        const struct tracepoint *row = tracepoint_at(i);
        const bool wanted = row->recorded == RECORDED_WHOLE_MACHINE
                                ? whole_machine
                                : row->recorded != RECORDED_NEVER;
        if (wanted && !enable(ftrace, row->system, row->name) && row->recorded == RECORDED_OR_FAIL)
            return false;
    }
    enable_calls(ftrace);
    learn_format(ftrace, "ftrace", "print");
    return true;
}

static bool configure(struct ftrace *ftrace, uint32_t buffer_mb, bool whole_machine)
{
    const long cpus = sysconf(_SC_NPROCESSORS_CONF);
    const long kb = 1024 * (buffer_mb ? buffer_mb : CLAMP(BUFFERS_MAX_MB / cpus, 2, 8));
    /* Older kernels lack these, and then do not need them. */
    set(ftrace, "syscall_user_buf_size", "0");
    set(ftrace, "options/copy_trace_marker", "1");
    set(ftrace, "options/stacktrace", "0");
    set(ftrace, "options/userstacktrace", "0");
    if (whole_machine)
        set(ftrace, "set_event_notrace_pid", label("%d", getpid()).text);
    ftrace->lifeline =
        tracefs_instance_file_open(ftrace->instance, "free_buffer", O_WRONLY | O_CLOEXEC);
    /* Only in overwrite mode does a page say that events before it were lost. */
    if (!set(ftrace, "tracing_on", "0") || !set(ftrace, "options/disable_on_free", "1") ||
        !set(ftrace, "trace_clock", "mono") || !set(ftrace, "options/overwrite", "1") ||
        !set(ftrace, "options/event-fork", whole_machine ? "0" : "1") ||
        !set(ftrace, "buffer_size_kb", label("%ld", kb).text) ||
        !enable_events(ftrace, whole_machine))
        return false;
    for (int number = 0; number < MIN(cpus, CPU_LIMIT); number++) {
        struct tracefs_cpu *cpu = tracefs_cpu_open(ftrace->instance, number, true);
        if (!cpu)
            continue;
        VEC_PUSH(&ftrace->rings, (struct ring){cpu, (uint16_t)number, 0});
        ftrace->page.count = (size_t)tracefs_cpu_read_size(cpu);
    }
    /* libtracefs gives the size without the page's header. */
    ftrace->page.count = MAX(ftrace->page.count, (size_t)getpagesize());
    VEC_RESERVE(&ftrace->page, ftrace->page.count * 2);
    return ftrace->rings.count > 0;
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
    *ftrace = (struct ftrace){
        .mount = mount_privately(), .lifeline = -1, .formats = mem_check(tep_alloc())};
    tracefs_set_loglevel(TEP_LOG_NONE);
    tep_set_loglevel(TEP_LOG_NONE);
    tep_set_file_bigendian(ftrace->formats,
                           tep_is_bigendian() ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN);
    tep_set_long_size(ftrace->formats, sizeof(long));
    ftrace->tracepoints = tracepoints_new(ftrace->formats, trace, NATIVE_ABI);
    ftrace->reader =
        mem_check(kbuffer_alloc(KBUFFER_LSIZE_SAME_AS_HOST, KBUFFER_ENDIAN_SAME_AS_HOST));
    if (!closer)
        atexit(close_at_exit);
    to_close = ftrace;
    closer = getpid();

    struct proc_text stat;
    proc_read(&stat, "/proc/self/stat");
    if (find_tracefs(ftrace->mount)) {
        tracefs_instances_walk(remove_if_abandoned, NULL);
        ftrace->instance = tracefs_instance_create(
            label("whywait-%d-%llx", getpid(), strtoull(proc_stat_field(&stat, 22), NULL, 10))
                .text);
    }
    if (ftrace->instance && configure(ftrace, buffer_mb, whole_machine))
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
    const bool done = list.count && tracefs_instance_file_append(ftrace->instance, "set_event_pid",
                                                                 list.items) == (int)list.count;
    VEC_FREE(&list);
    return done || FAIL(error, "cannot tell tracefs which threads to follow: %s", strerror(errno));
}

void ftrace_switch(struct ftrace *ftrace, bool on)
{
    set(ftrace, "tracing_on", on ? "1" : "0");
}

void ftrace_switch_futexes(struct ftrace *ftrace, bool on)
{
    /* In this order, no call is seen to begin and never end unless it sleeps. */
    set(ftrace,
        on ? "events/syscalls/sys_exit_futex/enable" : "events/syscalls/sys_enter_futex/enable",
        on ? "1" : "0");
    set(ftrace,
        on ? "events/syscalls/sys_enter_futex/enable" : "events/syscalls/sys_exit_futex/enable",
        on ? "1" : "0");
}

void ftrace_drain(struct ftrace *ftrace, nanos until, struct events *out)
{
    VEC_EACH (ring, &ftrace->rings)
        while (ring->last < until && tracefs_cpu_read(ring->cpu, ftrace->page.items, true) > 0)
            tracepoints_decode_page(ftrace->tracepoints, ftrace->reader, ftrace->page.items,
                                    ftrace->page.capacity, ring->number, &ring->last, out);
}

void ftrace_close(struct ftrace *ftrace)
{
    if (!ftrace)
        return;
    to_close = NULL;
    VEC_EACH (ring, &ftrace->rings)
        tracefs_cpu_close(ring->cpu);
    if (ftrace->lifeline >= 0)
        close(ftrace->lifeline);
    if (ftrace->instance)
        tracefs_instance_destroy(ftrace->instance);
    tracefs_instance_free(ftrace->instance);
    if (ftrace->mount >= 0)
        close(ftrace->mount);
    tracepoints_free(ftrace->tracepoints);
    tep_free(ftrace->formats);
    kbuffer_free(ftrace->reader);
    VEC_FREE(&ftrace->rings);
    VEC_FREE(&ftrace->page);
    free(ftrace);
}
