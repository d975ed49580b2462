#include "record/recorder.h"

#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "record/command.h"
#include "record/jvm/jit_watch.h"
#include "record/jvm/jvm_attach.h"
#include "record/perf/perf.h"
#include "record/proc/proc_watch.h"
#include "record/python/python_watch.h"
#include "record/scheduling.h"
#include "record/tracefs/ftrace.h"
#include "record/tracefs/thinning.h"
#include "record/watchdog.h"

#define ROUND (20 * MILLISECOND)
/* A thread can be held up between reading the clock and publishing its note. */
#define FENCE_LAG (100 * MILLISECOND)
#define ACCOUNTS_EVERY (250 * MILLISECOND)
/* Reading the accounts of many threads is slow, so it gets one part in this many of the time. */
#define ACCOUNTS_TIME_SHARE 200
/* However long a recording runs, its names take no more than this. */
#define NAME_PAGES_MAX 512

struct recorder {
    struct record_request request;
    int32_t pid; /* 0 for the whole machine */
    struct trace facts;
    struct symbols symbols;
    struct command_lines command_lines;
    struct proc_snapshot proc_snapshot;
    struct proc_watch proc_watch;
    struct python_watch python_watch;
    struct jit_watch jit_watch;
    struct descriptors descriptors;
    struct thinning thinning;
    struct child child;
    struct ftrace *ftrace;
    struct perf *perf;
    struct preload_host *library;
    struct watchdog *watchdog;
    struct error warning;
    struct signals signals;
    nanos began, drained, accounts_due;
    int stop_signal;
    bool timed_out;
};

static void list_threads(const struct ids *pids, struct ids *tids)
{
    VEC_EACH (pid, pids)
        proc_list_threads(*pid, tids);
}

static void list_targets(const struct recorder *recorder, struct ids *pids)
{
    if (!recorder->pid)
        proc_list_processes(pids);
    else if (recorder->child.pid)
        VEC_PUSH(pids, recorder->child.pid);
    else
        proc_list_family(recorder->pid, pids);
}

/* Those that are being recorded now, as far as their forks have been seen. */
static void list_members(const struct recorder *recorder, struct ids *pids)
{
    const struct spaces *spaces = &recorder->symbols.spaces;
    const nanos now = nanos_now();
    for (size_t i = 0; i < spaces->histories.count; i++) {
        const struct space space = {spaces_pid(spaces, i), now};
        if (space.pid != getpid() && spaces_descends(spaces, space) && proc_is_alive(space.pid))
            VEC_PUSH(pids, space.pid);
    }
}

/* A thread made while the list was being read has no traced parent, so look again. */
static bool follow_targets(struct recorder *recorder, struct error *error)
{
    bool done = true;
    for (int pass = 0; done && recorder->pid && pass < (recorder->child.pid ? 1 : 2); pass++) {
        struct ids pids = {0};
        struct ids tids = {0};
        list_targets(recorder, &pids);
        list_threads(&pids, &tids);
        done = ftrace_follow(recorder->ftrace, &tids, error);
        VEC_FREE(&pids);
        VEC_FREE(&tids);
    }
    return done;
}

static void open_perf(struct recorder *recorder, struct error *error)
{
    struct ids pids = {0};
    struct ids tids = {0};
    list_targets(recorder, &pids);
    list_threads(&pids, &tids);
    const struct perf_request request = {recorder->pid ? &tids : NULL, recorder->ftrace != NULL,
                                         !recorder->request.no_samples};
    recorder->perf = perf_open(&recorder->facts, &recorder->symbols, &request, error);
    VEC_FREE(&pids);
    VEC_FREE(&tids);
}

static bool open_kernel(struct recorder *recorder, struct error *error)
{
    const struct record_request *request = &recorder->request;
    struct error no_ftrace = {"--no-kernel was given"};
    struct error no_perf = no_ftrace;
    if (!request->no_kernel)
        recorder->ftrace =
            ftrace_open(&recorder->facts, request->buffer_mb, !recorder->pid, &no_ftrace);
    if (!recorder->ftrace && !recorder->pid)
        return FAIL(error, "cannot record the whole machine: %s", no_ftrace.text);
    if (recorder->ftrace && !follow_targets(recorder, error))
        return false;
    if (!request->no_kernel)
        open_perf(recorder, &no_perf);
    if (!recorder->ftrace && !recorder->perf && !recorder->library)
        return FAIL(error, "nothing to record with: %s; %s; try sudo", no_ftrace.text,
                    no_perf.text);
    if (recorder->ftrace ? !recorder->perf : geteuid() == 0 && !request->no_kernel)
        recorder->warning = recorder->ftrace ? no_perf : no_ftrace;
    recorder->facts.counters[COUNTER_WALL_CLOCK] = nanos_wall_offset();
    recorder->facts.counters[COUNTER_CAPTURE_LEVEL] = recorder->ftrace ? CAPTURE_KERNEL
                                                      : recorder->perf ? CAPTURE_SWITCHES
                                                                       : CAPTURE_LIBRARY;
    return true;
}

static bool find_target(struct recorder *recorder, struct error *error)
{
    const struct record_request *request = &recorder->request;
    if (!request->command) {
        recorder->pid = request->pid ? proc_status_number(request->pid, "Tgid") : 0;
        if (recorder->pid && request->agent)
            jvm_attach_family(recorder->pid, &recorder->warning);
        return recorder->pid || !request->pid || FAIL(error, "no process %d", request->pid);
    }
    command_lines_expect(&recorder->command_lines, request->command);
    if (!request->no_preload)
        recorder->library = preload_host_open(request->user ? request->user->pw_uid : geteuid(),
                                              &recorder->warning);
    if (!child_prepare(&recorder->child, request->command, request->user, recorder->library,
                       &recorder->signals, &recorder->warning, error))
        return false;
    recorder->pid = request->whole_machine ? 0 : recorder->child.pid;
    return true;
}

static void take_first_snapshot(struct recorder *recorder, struct events *out)
{
    struct ids pids = {0};
    list_targets(recorder, &pids);
    VEC_EACH (pid, &pids)
        (*pid == recorder->child.pid ? spaces_adopt : spaces_read)(
            &recorder->symbols.spaces, (struct space){*pid, recorder->began - SECOND});
    if (recorder->child.pid && recorder->pid)
        proc_snapshot_identify(&recorder->proc_snapshot, recorder->pid, recorder->began, out);
    else
        recorder_snapshot(recorder, recorder->began, out);
    VEC_EACH (pid, &pids)
        if (*pid != getpid())
            proc_snapshot_account(&recorder->proc_snapshot, *pid, out);
    VEC_FREE(&pids);
}

bool recorder_start(struct recorder **result, const struct record_request *request,
                    struct events *out, struct error *error)
{
    struct recorder *recorder = *result = mem_alloc(1, sizeof *recorder);
    struct trace *facts = &recorder->facts;
    recorder->request = *request;
    trace_init(facts);
    facts->names.pages_max = NAME_PAGES_MAX;
    recorder->symbols.own_kernel = recorder->symbols.is_live = true;
    recorder->jit_watch = (struct jit_watch){facts, &recorder->symbols, .seen = 0};
    recorder->proc_snapshot =
        (struct proc_snapshot){facts,
                               &recorder->symbols,
                               &recorder->command_lines,
                               {.abi = NATIVE_ABI},
                               {.names = &facts->names, .mount = CGROUPS_MOUNT}};
    recorder->python_watch =
        (struct python_watch){facts, &recorder->symbols, .takes_samples = !request->no_samples};
    recorder->command_lines =
        (struct command_lines){&facts->names, .keeps_all = request->keeps_arguments};
    recorder->thinning.trace = facts;
    recorder->proc_watch.snapshot = &recorder->proc_snapshot;
    recorder->descriptors.names = recorder->descriptors.sockets.names = &facts->names;
    signals_hold(&recorder->signals);
    if (!find_target(recorder, error))
        return false;

    /* These change only now, so that the command keeps its own. */
    scheduling_lengthen_time_slice();
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    if (!open_kernel(recorder, error))
        return false;
    recorder->proc_watch.reads_stacks = recorder->ftrace != NULL;
    facts->counters[COUNTER_RECORDED_PID] =
        recorder->child.pid ? recorder->child.pid : recorder->pid;
    facts->counters[COUNTER_RECORDER_PID] = getpid();
    facts->counters[COUNTER_WHOLE_MACHINE] = !recorder->pid;
    facts->counters[COUNTER_HEADER_CPUS] = sysconf(_SC_NPROCESSORS_ONLN);
    facts->counters[COUNTER_UNWATCHED] = 1;
    if (recorder->library)
        preload_host_start(recorder->library,
                           (struct note_context){facts, &recorder->symbols, &recorder->descriptors,
                                                 &recorder->command_lines},
                           recorder->perf != NULL);
    struct ids buffers = {0};
    if (recorder->ftrace)
        ftrace_list_buffers(recorder->ftrace, &buffers);
    recorder->watchdog = watchdog_start(&buffers);
    VEC_FREE(&buffers);
    events_add(out, EVENT_FENCE, 0, TID_UNKNOWN);
    recorder->began = recorder->drained = nanos_now();
    if (recorder->ftrace)
        ftrace_switch(recorder->ftrace, true);
    take_first_snapshot(recorder, out);
    thinning_observe(&recorder->thinning, out);
    return !recorder->child.pid || child_release(&recorder->child, error);
}

void recorder_snapshot(struct recorder *recorder, nanos since, struct events *out)
{
    struct ids pids = {0};
    list_members(recorder, &pids);
    VEC_EACH (pid, &pids) {
        if (since)
            proc_snapshot_identify(&recorder->proc_snapshot, *pid, since, out);
        /* Until it is released, the command waits only for us. */
        if (*pid != recorder->child.pid || recorder->drained != recorder->began || !since)
            proc_snapshot_find(&recorder->proc_snapshot, *pid, recorder->pid != 0, out);
    }
    if (since) {
        open_sockets_list(&recorder->descriptors.sockets, &pids, since, out);
        proc_watch_repeat(&recorder->proc_watch, since, out);
    }
    VEC_FREE(&pids);
}

static void take_accounts(struct recorder *recorder, struct events *out)
{
    const nanos began = nanos_now();
    struct ids pids = {0};
    list_members(recorder, &pids);
    VEC_EACH (pid, &pids) {
        proc_snapshot_account(&recorder->proc_snapshot, *pid, out);
        proc_snapshot_describe(&recorder->proc_snapshot, *pid, nanos_now(), out);
    }
    VEC_FREE(&pids);
    /* The intervals double at first, so that a short program's threads are seen alive. */
    const nanos interval = MIN(began - recorder->began, ACCOUNTS_EVERY);
    recorder->accounts_due = began + MAX(interval, (nanos_now() - began) * ACCOUNTS_TIME_SHARE);
}

/* A thread's CPU time vanishes with it, but stays in its process's, and then in the parent's. */
static void add_total_usage(const struct recorder *recorder, struct events *out)
{
    const nanos tick = SECOND / sysconf(_SC_CLK_TCK);
    struct event *total = events_add(out, EVENT_USAGE, nanos_now(), TID_UNKNOWN);
    struct ids pids = {0};
    list_members(recorder, &pids);
    VEC_EACH (pid, &pids) {
        struct proc_text stat;
        proc_read(&stat, "/proc/%d/stat", *pid);
        total->usage.user += tick * (atoll(proc_stat_field(&stat, STAT_USER)) +
                                     atoll(proc_stat_field(&stat, STAT_CHILDREN_USER)));
        total->usage.system += tick * (atoll(proc_stat_field(&stat, STAT_SYSTEM)) +
                                       atoll(proc_stat_field(&stat, STAT_CHILDREN_SYSTEM)));
    }
    VEC_FREE(&pids);
}

static void drain(struct recorder *recorder, nanos until, struct events *out)
{
    if (recorder->ftrace) {
        ftrace_drain(recorder->ftrace, until, out);
        descriptors_look_up(&recorder->descriptors, out);
    }
    if (recorder->perf)
        perf_drain(recorder->perf, until, out);
    for (size_t i = 0, count = out->count; i < count; i++) {
        if (out->items[i].kind != EVENT_EXEC)
            continue;
        if (!recorder->perf)
            spaces_read(&recorder->symbols.spaces,
                        (struct space){out->items[i].tid, out->items[i].time});
        proc_snapshot_describe(&recorder->proc_snapshot, out->items[i].tid, nanos_now(), out);
    }
    const uint64_t notes =
        recorder->library ? preload_host_drain(recorder->library, until, out) : 0;
    jit_watch_round(&recorder->jit_watch, recorder->began, out);
    if (recorder->perf)
        proc_watch_round(&recorder->proc_watch, recorder->drained, until, out);
    open_sockets_look_up(&recorder->descriptors.sockets, out);
    if (recorder->ftrace && recorder->pid) {
        ftrace_filter_arrivals(recorder->ftrace, out);
        thinning_update(&recorder->thinning,
                        (struct thinning_round){out, until - recorder->drained, notes});
        VEC_EACH (change, &recorder->thinning.changes) {
            ftrace_switch_call(recorder->ftrace, names_text(&recorder->facts.names, change->name),
                               change->is_traced);
            if (!change->is_traced && !change->is_noted)
                events_add(out, EVENT_UNTRACED, nanos_now(), TID_UNKNOWN)->call.name = change->name;
        }
    }
    if (recorder->thinning.in_storm && recorder->perf)
        perf_throttle_stacks(recorder->perf);
    python_watch_search(&recorder->python_watch);
    recorder->drained = until;
}

static bool await_signal(struct recorder *recorder, nanos time)
{
    return signals_await(&recorder->signals, recorder->child.reaped ? 0 : recorder->child.pid,
                         time);
}

static bool target_has_ended(const struct recorder *recorder)
{
    struct proc_text stat;
    if (recorder->child.pid || !recorder->pid)
        return recorder->child.pid && child_has_exited(&recorder->child);
    return !proc_read(&stat, "/proc/%d/stat", recorder->pid) ||
           (*proc_stat_field(&stat, STAT_STATE) == 'Z' &&
            atoi(proc_stat_field(&stat, STAT_THREADS)) <= 1);
}

/* Returns early, with true, if a signal to stop comes. */
static bool await_round(struct recorder *recorder, nanos until, struct events *out)
{
    for (nanos due; (due = python_watch_due(&recorder->python_watch)) < until;) {
        if (await_signal(recorder, MAX(due - nanos_now(), 0)))
            return true;
        python_watch_read(&recorder->python_watch, out);
    }
    return await_signal(recorder, MAX(until - nanos_now(), 0));
}

bool recorder_poll(struct recorder *recorder, struct events *out)
{
    const nanos end =
        recorder->request.duration ? recorder->began + recorder->request.duration : NANOS_MAX;
    watchdog_expect_round(recorder->watchdog, recorder->drained + ROUND);
    if (await_round(recorder, MIN(recorder->drained + ROUND, end), out))
        recorder->stop_signal = recorder->signals.last;
    if (recorder->stop_signal || target_has_ended(recorder))
        return false;
    recorder->timed_out = nanos_now() >= end;
    if (recorder->timed_out)
        return false;
    if (nanos_now() >= recorder->accounts_due)
        take_accounts(recorder, out);
    drain(recorder, nanos_now(), out);
    events_add(out, EVENT_FENCE, recorder->drained - FENCE_LAG, TID_UNKNOWN);
    return true;
}

static void close_sources(struct recorder *recorder)
{
    watchdog_stop(recorder->watchdog);
    recorder->watchdog = NULL;
    jit_watch_stop(&recorder->jit_watch);
    preload_host_close(recorder->library);
    perf_close(recorder->perf);
    ftrace_close(recorder->ftrace);
    recorder->library = NULL;
    recorder->perf = NULL;
    recorder->ftrace = NULL;
}

void recorder_stop(struct recorder *recorder, struct events *out)
{
    if (recorder->perf)
        perf_drain(recorder->perf, nanos_now(), out); /* for the latest forks */
    take_accounts(recorder, out);
    if (recorder->child.pid && recorder->pid)
        add_total_usage(recorder, out);
    recorder_snapshot(recorder, 0, out);
    if (recorder->child.pid && child_has_exited(&recorder->child))
        child_reap(&recorder->child);
    const nanos end = nanos_now();
    if (recorder->ftrace)
        ftrace_switch(recorder->ftrace, false);
    drain(recorder, end, out);
    /* The sources stop at different moments, and threads would seem to stand still between them. */
    size_t kept = 0;
    VEC_EACH (event, out) {
        if (event->time <= end || event->kind == EVENT_DESCRIPTOR || event->kind == EVENT_PROCESS) {
            event->time = MIN(event->time, end);
            out->items[kept++] = *event;
        }
    }
    out->count = kept;
    if (recorder->timed_out && recorder->child.pid && !recorder->child.reaped)
        kill(recorder->child.pid, SIGTERM);
    close_sources(recorder);
}

static struct record_end describe_end(const struct recorder *recorder)
{
    const struct child *child = &recorder->child;
    const struct signals *signals = &recorder->signals;
    const int fatal = child->status - STATUS_SIGNALLED;
    /* Ctrl-C, a closed pipe and the signals that we passed on are no fault of the library's. */
    const bool died = fatal > 0 && fatal < NSIG && fatal != SIGINT && fatal != SIGPIPE &&
                      !recorder->timed_out && !signals->last;
    const bool unloaded =
        child->status == STATUS_NOT_FOUND && recorder->facts.counters[COUNTER_UNWATCHED];
    return (struct record_end){
        .status = recorder->timed_out && fatal == SIGTERM ? 0 : child->status,
        .stop_signal = recorder->stop_signal,
        .interrupted = signals->last == SIGINT && (child->pid ? fatal == SIGINT : signals->typed),
        .suspects_library = child->runs_with_library && (died || unloaded)};
}

struct record_end recorder_close(struct recorder *recorder)
{
    close_sources(recorder);
    if (recorder->began)
        while (recorder->child.pid && !child_has_exited(&recorder->child))
            await_signal(recorder, SECOND);
    child_reap(&recorder->child);
    jit_watch_stop(&recorder->jit_watch);
    while (await_signal(recorder, 0))
        continue;
    signals_release(&recorder->signals);
    const struct record_end end = describe_end(recorder);
    cgroups_free(&recorder->proc_snapshot.cgroups);
    python_watch_free(&recorder->python_watch);
    proc_watch_free(&recorder->proc_watch);
    descriptors_free(&recorder->descriptors);
    command_lines_free(&recorder->command_lines);
    thinning_free(&recorder->thinning);
    symbols_free(&recorder->symbols);
    trace_free(&recorder->facts);
    free(recorder);
    return end;
}

struct trace *recorder_facts(struct recorder *recorder)
{
    return &recorder->facts;
}

struct symbols *recorder_symbols(struct recorder *recorder)
{
    return &recorder->symbols;
}

const char *recorder_warning(const struct recorder *recorder)
{
    return recorder->warning.text;
}

nanos recorder_began(const struct recorder *recorder)
{
    return recorder->began;
}
