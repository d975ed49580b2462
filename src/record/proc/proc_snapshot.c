#include "record/proc/proc_snapshot.h"

#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include "record/proc/proc.h"

#define PAGE_BYTES 4096
#define STACK_PAGES 16

static struct event *add_thread(struct proc_snapshot *proc_snapshot, int32_t pid, int32_t tid,
                                nanos time, struct proc_text *stat, struct events *out)
{
    const char *name =
        proc_read(stat, "/proc/%d/task/%d/stat", pid, tid) ? strchr(stat->text, '(') : NULL;
    const char *end = strrchr(stat->text, ')');
    if (!name || end < name)
        return NULL;
    struct event *event = events_add(out, EVENT_THREAD, time, tid);
    event->pid = pid;
    event->task.ref.name =
        names_add(&proc_snapshot->trace->names, name + 1, (size_t)(end - name - 1));
    event->task.ref.priority = (int16_t)(100 + atoi(proc_stat_field(stat, STAT_PRIORITY)));
    return event;
}

void proc_snapshot_identify(struct proc_snapshot *proc_snapshot, int32_t pid, nanos time,
                            struct events *out)
{
    struct ids tids = {0};
    struct proc_text stat;
    proc_list_threads(pid, &tids);
    VEC_EACH (tid, &tids) {
        struct event *event = add_thread(proc_snapshot, pid, *tid, time, &stat, out);
        if (event && *tid == pid)
            event->task.creator = atoi(proc_stat_field(&stat, STAT_PARENT));
    }
    VEC_FREE(&tids);
    proc_snapshot_describe(proc_snapshot, pid, time, out);
}

/* Where switches are seen, the affinities of the threads that run are told in every round. */
static uint32_t cpus_allowed(const struct proc_snapshot *proc_snapshot, int32_t pid, nanos time,
                             struct events *out)
{
    const bool tells_affinities = !trace_saw(proc_snapshot->trace, CAPABILITY_MAPPINGS);
    cpu_set_t all[CPU_LIMIT / CPU_SETSIZE] = {0};
    cpu_set_t own[COUNT_OF(all)];
    struct ids tids = {0};
    proc_list_threads(pid, &tids);
    VEC_EACH (tid, &tids) {
        if (sched_getaffinity(*tid, sizeof own, own) != 0)
            continue;
        CPU_OR_S(sizeof all, all, all, own);
        if (tells_affinities)
            memcpy(&events_add(out, EVENT_AFFINITY, time, *tid)->affinity, own,
                   sizeof(struct affinity));
    }
    VEC_FREE(&tids);
    return (uint32_t)CPU_COUNT_S(sizeof all, all);
}

void proc_snapshot_describe(struct proc_snapshot *proc_snapshot, int32_t pid, nanos time,
                            struct events *out)
{
    const struct command_line line = command_lines_read(proc_snapshot->command_lines, pid);
    const struct cgroup cgroup = cgroups_of_process(&proc_snapshot->cgroups, pid);
    const uint32_t quota = cgroups_follow(&proc_snapshot->cgroups, cgroup, out);
    const uint32_t allowed = cpus_allowed(proc_snapshot, pid, time, out);
    struct event *event = events_add(out, EVENT_PROCESS, time, pid);
    event->process.arguments = line.arguments;
    event->process.works_on = line.works_on;
    event->process.cgroup = cgroup.path;
    event->process.memory_limit = cgroups_memory_limit_of_process(&proc_snapshot->cgroups, pid);
    if (proc_snapshot->cgroups.has_met_hidden)
        proc_snapshot->trace->counters[COUNTER_MISSING_EVIDENCE] |= EVIDENCE_CGROUP_LIMITS;
    if (cgroup.path || !proc_is_exiting(pid)) {
        event->process.cpus = MIN(allowed, quota);
        event->process.quota_cpus = quota;
    }
    event->process.network = (uint32_t)proc_network_of(pid);
}

void proc_snapshot_account(struct proc_snapshot *proc_snapshot, int32_t pid, struct events *out)
{
    const nanos tick = SECOND / sysconf(_SC_CLK_TCK);
    struct ids tids = {0};
    struct proc_text stat;
    proc_list_threads(pid, &tids);
    VEC_EACH (tid, &tids) {
        const nanos now = nanos_now();
        if (!add_thread(proc_snapshot, pid, *tid, now, &stat, out))
            continue;
        struct event *event = events_add(out, EVENT_USAGE, now, *tid);
        event->usage.user = atoll(proc_stat_field(&stat, STAT_USER)) * tick;
        event->usage.system = atoll(proc_stat_field(&stat, STAT_SYSTEM)) * tick;
    }
    VEC_FREE(&tids);
}

/* A page at a time, since a part that runs past the end of the memory is not read at all. */
static size_t read_memory(int32_t tid, uint64_t address, void *bytes, size_t size)
{
    struct iovec parts[STACK_PAGES + 1];
    size_t count = 0;
    for (size_t left = size; left; left -= parts[count++].iov_len) {
        const uint64_t at = address + size - left;
        parts[count] = (struct iovec){(void *)at, MIN(left, PAGE_BYTES - at % PAGE_BYTES)};
    }
    const ssize_t got = process_vm_readv(tid, &(struct iovec){bytes, size}, 1, parts, count, 0);
    return (size_t)MAX(got, 0);
}

/* glibc keeps the owner's tid in the mutex. Anything else has to look very like one to pass. */
static int32_t holder_of(const struct event *wait)
{
    pthread_mutex_t mutex;
    enum {
        CONTENDED = 2
    }; /* the value of a mutex that has a waiter */
    if (wait->call.family != CALL_FUTEX || wait->call.value != CONTENDED)
        return 0;
    if (read_memory(wait->tid, wait->call.first, &mutex, sizeof mutex) != sizeof mutex)
        return 0;
    const bool is_owned = mutex.__data.__nusers > 0 && mutex.__data.__owner > 0;
    if (mutex.__data.__lock != CONTENDED || !is_owned)
        return 0;
    struct ids tids = {0};
    int32_t holder = proc_status_number(wait->tid, "NSpid") == wait->tid ? mutex.__data.__owner : 0;
    if (!holder) /* in a container */
        proc_list_threads(wait->pid, &tids);
    VEC_EACH (tid, &tids)
        if (proc_status_number(*tid, "NSpid") == mutex.__data.__owner)
            holder = *tid;
    VEC_FREE(&tids);
    return holder;
}

/* Adds the frames of /proc/TID/stack inside `user`. Its lines are like "[<0>] vfs_read+0x9d/0x1a0",
 * innermost first, and it leaves out the scheduler's own. */
static stack_id add_kernel_frames(struct proc_snapshot *proc_snapshot, struct proc_text *file,
                                  stack_id user)
{
    struct names *names = &proc_snapshot->trace->names;
    if (!file->length)
        return user;
    stack_id stack = user;
    for (char *mark; (mark = strrchr(file->text, '>')); *mark = '\0') {
        const char *function = mark + strspn(mark, ">] ");
        stack = symbols_raw_kernel_function(proc_snapshot->symbols, stack,
                                            names_add(names, function, strcspn(function, ".+\n")));
    }
    return symbols_raw_kernel_function(proc_snapshot->symbols, stack,
                                       names_intern(names, "schedule"));
}

static void find_stack(struct proc_snapshot *proc_snapshot, struct event *event,
                       const struct proc_text *call, struct stack_copy copy)
{
    uint8_t bytes[STACK_PAGES * PAGE_BYTES];
    copy.bytes = bytes;
    copy.size = read_memory(event->tid, copy.sp, bytes, sizeof bytes);
    event->call.holder = holder_of(event);
    struct proc_text kernel;
    proc_read(&kernel, "/proc/%d/stack", event->tid);
    event->time = nanos_now();
    /* The copies are good only if the thread stayed where it was. */
    struct proc_text again;
    if (!proc_read(&again, "/proc/%d/syscall", event->tid) || strcmp(call->text, again.text) != 0)
        return;
    const stack_id user =
        symbols_unwind(proc_snapshot->symbols, (struct space){event->pid, event->time}, &copy);
    event->stack = add_kernel_frames(proc_snapshot, &kernel, user);
}

/* /proc/TID/syscall holds the call's number and arguments, then the stack pointer and the program
 * counter. Outside a call, as in a page fault, the number is -1 and there are no arguments. */
static void find_call(struct proc_snapshot *proc_snapshot, struct event *event, bool stacks)
{
    struct proc_text file;
    char *at = NULL;
    proc_read(&file, "/proc/%d/syscall", event->tid);
    event->time = nanos_now();
    const long number = strtol(file.text, &at, 10);
    if (at == file.text)
        return;
    if (number >= 0) {
        uint64_t arguments[CALL_ARGUMENTS];
        for (size_t i = 0; i < COUNT_OF(arguments); i++)
            arguments[i] = strtoull(at, &at, 16);
        kernel_call_numbered(&proc_snapshot->calls, &proc_snapshot->trace->names, number, event);
        kernel_call_arguments(&proc_snapshot->trace->names, arguments, event);
    }
    struct stack_copy copy = {.sp = strtoull(at, &at, 16)};
    copy.pc = strtoull(at, &at, 16);
    if (stacks)
        find_stack(proc_snapshot, event, &file, copy);
}

void proc_snapshot_find_thread(struct proc_snapshot *proc_snapshot, int32_t pid, int32_t tid,
                               bool stacks, struct events *out)
{
    struct proc_text stat;
    proc_read(&stat, "/proc/%d/task/%d/stat", pid, tid);
    const char state[] = {*proc_stat_field(&stat, STAT_STATE), '\0'};
    if (!*state || !strchr("RSDIT", *state))
        return;
    struct event *event = events_add(out, EVENT_FOUND, nanos_now(), tid);
    event->pid = pid;
    event->call.leaving = kernel_state_letters(state, false);
    if (event->call.leaving != LEAVING_RUNNABLE)
        find_call(proc_snapshot, event, stacks);
}

void proc_snapshot_find(struct proc_snapshot *proc_snapshot, int32_t pid, bool stacks,
                        struct events *out)
{
    struct ids tids = {0};
    proc_list_threads(pid, &tids);
    VEC_EACH (tid, &tids)
        proc_snapshot_find_thread(proc_snapshot, pid, *tid, stacks, out);
    VEC_FREE(&tids);
}
