/* A recorder goes through these states, and recorder_close may come in any of them:
 * - opening: the command's process may exist, but is held back before its exec;
 * - recording: `began` is set, and every event before `read_until` has been handed over;
 * - stopped: the sources have let go of the kernel and the program, and the command may run on. */
#include "record/recorder.h"

#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "base/invariant.h"
#include "record/command.h"
#include "record/scheduling.h"
#include "record/sources.h"
#include "record/watchdog.h"

#define ROUND (20 * MILLISECOND)
/* A round costs a little even if it is empty, and the flight recorder stays on for days. So its
 * rounds are longer while the program is calm. The kernel's buffers hold a burst of that length. */
#define CALM_ROUND (100 * MILLISECOND)
#define CALM_EVENTS_A_SECOND 20000
/* A thread can be held up between reading the clock and publishing its note. */
#define FENCE_LAG (100 * MILLISECOND)
/* However long a recording runs, its names take no more than this. */
#define NAME_PAGES_MAX 512

struct recorder {
    struct record_request request;
    struct target target;
    struct trace facts;
    struct symbols symbols;
    struct descriptors descriptors;
    struct command_lines command_lines;
    struct request_names *request_names;
    struct sources sources;
    struct child child;
    struct watchdog *watchdog;
    struct signals signals;
    nanos began, read_until, held_from, stalled_at, suspected_at;
    nanos calm_since;      /* from then on, few events have come */
    nanos cpu_time_before; /* our own, when the recording began */
    int stop_signal;
    bool timed_out;
};

static struct recorder *new_recorder(const struct record_request *request)
{
    struct recorder *recorder = mem_alloc(1, sizeof *recorder);
    struct names *names = &recorder->facts.names;
    recorder->request = *request;
    trace_init(&recorder->facts);
    names->pages_max = NAME_PAGES_MAX;
    recorder->symbols.own_kernel = true;
    recorder->symbols.is_live = true;
    recorder->target.is_whole_machine = request->whole_machine;
    recorder->target.spaces = &recorder->symbols.spaces;
    recorder->descriptors.names = names;
    recorder->descriptors.sockets.names = names;
    recorder->command_lines = (struct command_lines){names, .keeps_all = request->keeps_arguments};
    return recorder;
}

static void open_sources(struct recorder *recorder, bool early)
{
    const struct source_context context = {.request = &recorder->request,
                                           .target = &recorder->target,
                                           .trace = &recorder->facts,
                                           .symbols = &recorder->symbols,
                                           .descriptors = &recorder->descriptors,
                                           .command_lines = &recorder->command_lines,
                                           .request_names = &recorder->request_names};
    sources_open(&recorder->sources, &context, early);
}

static void enter_command(const void *sources, char **argv, struct error *warning)
{
    sources_enter_command(sources, argv, warning);
}

static bool prepare_command(struct recorder *recorder, struct error *error)
{
    const struct record_request *request = &recorder->request;
    const struct child_plan plan = {request->command, request->user, &recorder->signals,
                                    enter_command, &recorder->sources};
    command_lines_expect(&recorder->command_lines, request->command);
    if (!child_prepare(&recorder->child, &plan, error))
        return false;
    recorder->target.command = recorder->child.pid;
    return true;
}

/* Call it once the command's process is made, so that it keeps its own settings. */
static void change_own_settings(void)
{
    scheduling_lengthen_time_slice();
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
}

static bool check_capabilities(const struct recorder *recorder, struct error *error)
{
    const struct trace *facts = &recorder->facts;
    if (recorder->target.is_whole_machine && !trace_saw(facts, CAPABILITY_WAKERS))
        return FAIL(error, "cannot record the whole machine: %s",
                    sources_explain_lack(&recorder->sources, CAPABILITY_WAKERS).text);
    if (!trace_saw(facts, CAPABILITY_SWITCHES) && !trace_saw(facts, CAPABILITY_LIBRARY_CALLS))
        return FAIL(error, "nothing to record with: %s; try sudo",
                    sources_explain_lack(&recorder->sources, CAPABILITY_SWITCHES).text);
    return true;
}

static void note_facts(struct recorder *recorder)
{
    const struct target *target = &recorder->target;
    int64_t *counters = recorder->facts.counters;
    counters[COUNTER_WALL_CLOCK] = nanos_wall_offset();
    counters[COUNTER_RECORDED_PID] = target_leader(target);
    counters[COUNTER_RECORDER_PID] = getpid();
    counters[COUNTER_WHOLE_MACHINE] = target->is_whole_machine;
    counters[COUNTER_HEADER_CPUS] = sysconf(_SC_NPROCESSORS_ONLN);
    counters[COUNTER_UNWATCHED] = 1;
}

static void start_watchdog(struct recorder *recorder)
{
    struct ids buffers = {0};
    sources_list_buffers(&recorder->sources, &buffers);
    recorder->watchdog = watchdog_start(&buffers);
    VEC_FREE(&buffers);
}

static nanos own_cpu_time(void)
{
    struct timespec time = {0};
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
    return time.tv_sec * SECOND + time.tv_nsec;
}

bool recorder_start(struct recorder **result, const struct record_request *request,
                    struct events *out, struct error *error)
{
    struct recorder *recorder = *result = new_recorder(request);
    signals_hold(&recorder->signals);
    if (!selection_begin(&recorder->target.selection, &recorder->request.selectors, error))
        return false;
    open_sources(recorder, true);
    if (request->command && !prepare_command(recorder, error))
        return false;
    change_own_settings();
    open_sources(recorder, false);
    if (!check_capabilities(recorder, error))
        return false;
    note_facts(recorder);
    start_watchdog(recorder);
    events_add(out, EVENT_FENCE, 0, TID_UNKNOWN);
    recorder->began = recorder->read_until = recorder->calm_since = nanos_now();
    recorder->cpu_time_before = own_cpu_time();
    struct round first = {recorder->began, recorder->began, .events = out};
    sources_start(&recorder->sources, &first);
    return !recorder->child.pid || child_release(&recorder->child, error);
}

void recorder_snapshot(struct recorder *recorder, nanos since, struct events *out)
{
    sources_restate(&recorder->sources, since, out);
}

static bool stays_on(const struct recorder *recorder)
{
    return recorder->request.only_stalls && !recorder->request.command;
}

/* A source that counts requests says when one stalls. Otherwise any request might. */
static bool suspects_stall(const struct recorder *recorder, const struct round *round)
{
    if (trace_saw(&recorder->facts, CAPABILITY_COUNTS))
        return round->has_stall || recorder->target.is_whole_machine;
    VEC_EACH (event, round->events)
        if (event->kind == EVENT_RECEIVED)
            return true;
    return recorder->calm_since == round->until;
}

static bool is_quiet(const struct recorder *recorder, nanos until)
{
    const bool begins_second = until / SECOND != recorder->read_until / SECOND;
    return stays_on(recorder) && !recorder->request.full && !begins_second &&
           until - MAX(recorder->suspected_at, recorder->began) > SECOND;
}

/* Returns the time before which no more events will come. */
static nanos read_round(struct recorder *recorder, nanos until, struct events *out)
{
    INVARIANT(recorder->began && until >= recorder->read_until);
    struct round round = {recorder->read_until, until, .events = out,
                          .is_quiet = is_quiet(recorder, until)};
    const size_t before = out->count;
    sources_read(&recorder->sources, &round);
    const size_t events = out->count - before;
    const bool is_calm = round.detail != DETAIL_NONE &&
                         (nanos)events * (SECOND / CALM_EVENTS_A_SECOND) <= until - round.since;
    recorder->calm_since = is_calm ? recorder->calm_since : until;
    if (stays_on(recorder) && suspects_stall(recorder, &round))
        recorder->suspected_at = until;
    recorder->stalled_at = round.has_stall ? until : recorder->stalled_at;
    recorder->held_from = round.held_from ? round.held_from : NANOS_MAX;
    recorder->read_until = until;
    return MIN(until - FENCE_LAG, recorder->held_from);
}

/* Returns early, with true, if a signal to stop comes. */
static bool await_signal(struct recorder *recorder, nanos until)
{
    const pid_t command = recorder->child.reaped ? 0 : recorder->child.pid;
    return signals_await(&recorder->signals, command, MAX(until - nanos_now(), 0));
}

/* Likewise. */
static bool await_round(struct recorder *recorder, nanos until, struct events *out)
{
    watchdog_expect_round(recorder->watchdog, until);
    for (nanos due; (due = sources_sample_due(&recorder->sources)) < until;) {
        if (await_signal(recorder, due))
            return true;
        sources_sample(&recorder->sources, due, out);
    }
    return await_signal(recorder, until);
}

static bool has_program_ended(const struct recorder *recorder)
{
    if (recorder->child.pid)
        return child_has_exited(&recorder->child);
    return target_has_ended(&recorder->target);
}

static void follow_services(struct recorder *recorder, struct events *out)
{
    struct ids pids = {0};
    target_find_newcomers(&recorder->target, &pids);
    if (pids.count)
        sources_add_processes(&recorder->sources, &pids, out);
    VEC_FREE(&pids);
}

/* The analysis takes the end of the recorded pid for the end of the program. */
static void keep_leader_alive(struct recorder *recorder)
{
    const int32_t leader = target_leader(&recorder->target);
    if (leader)
        recorder->facts.counters[COUNTER_RECORDED_PID] = leader;
}

static nanos length_of_round(const struct recorder *recorder)
{
    const bool is_calm = recorder->read_until - recorder->calm_since > SECOND;
    return stays_on(recorder) && is_calm ? CALM_ROUND : ROUND;
}

bool recorder_poll(struct recorder *recorder, struct events *out)
{
    const nanos duration = recorder->request.duration;
    const nanos end = duration ? recorder->began + duration : NANOS_MAX;
    if (await_round(recorder, MIN(recorder->read_until + length_of_round(recorder), end), out))
        recorder->stop_signal = recorder->signals.last;
    if (recorder->stop_signal || has_program_ended(recorder))
        return false;
    recorder->timed_out = nanos_now() >= end;
    if (recorder->timed_out)
        return false;
    follow_services(recorder, out);
    if (!is_quiet(recorder, nanos_now()))
        keep_leader_alive(recorder);
    const nanos settled = read_round(recorder, nanos_now(), out);
    events_add(out, EVENT_FENCE, settled, TID_UNKNOWN);
    return true;
}

static void detach(struct recorder *recorder)
{
    watchdog_stop(recorder->watchdog);
    recorder->watchdog = NULL;
    sources_detach(&recorder->sources);
}

/* The sources stop at different moments, and threads would seem to stand still between them. What
 * was looked up after the end is still wanted, since it names what came before. */
static void cut_at(nanos end, struct events *events)
{
    size_t kept = 0;
    VEC_EACH (event, events) {
        const bool was_found_closed = event->kind == EVENT_CLOSED && event->socket.is_unix;
        const bool was_looked_up =
            event->kind == EVENT_DESCRIPTOR || event->kind == EVENT_PROCESS || was_found_closed;
        if (event->time > end && !was_looked_up)
            continue;
        event->time = MIN(event->time, end);
        events->items[kept++] = *event;
    }
    events->count = kept;
}

void recorder_stop(struct recorder *recorder, struct events *out)
{
    struct child *child = &recorder->child;
    sources_finish(&recorder->sources, out);
    if (child->pid && child_has_exited(child))
        child_reap(child);
    const nanos end = nanos_now();
    recorder->facts.counters[COUNTER_RECORDER_TIME] = own_cpu_time() - recorder->cpu_time_before;
    sources_stop(&recorder->sources);
    read_round(recorder, end, out);
    cut_at(end, out);
    if (child->reaped)
        events_add(out, EVENT_ENDING, end, child->pid)->ending = child->ending;
    if (recorder->timed_out && child->pid && !child->reaped)
        kill(child->pid, SIGTERM);
    detach(recorder);
}

static bool suspects_library(const struct recorder *recorder)
{
    const struct child *child = &recorder->child;
    const bool had_library = trace_saw(&recorder->facts, CAPABILITY_LIBRARY_CALLS) &&
                             child->has_run && !*child->warning.text;
    if (!had_library)
        return false;
    if (child->status == STATUS_NOT_FOUND)
        return recorder->facts.counters[COUNTER_UNWATCHED] != 0;
    const int fatal = child->status - STATUS_SIGNALLED;
    const bool was_killed = fatal > 0 && fatal < NSIG;
    /* Ctrl-C, a closed pipe and the signals that we sent are no fault of the library's. */
    const bool was_by_us = recorder->timed_out || recorder->signals.last;
    return was_killed && !was_by_us && fatal != SIGINT && fatal != SIGPIPE;
}

static struct record_end describe_end(const struct recorder *recorder)
{
    const struct child *child = &recorder->child;
    const struct signals *signals = &recorder->signals;
    const bool ended_by_duration =
        recorder->timed_out && child->status == STATUS_SIGNALLED + SIGTERM;
    const bool nothing_survived =
        child->pid ? child->status == STATUS_SIGNALLED + SIGINT : signals->typed;
    const bool was_attached = recorder->began && !child->pid;
    return (struct record_end){.status = ended_by_duration ? 0 : child->status,
                               .stop_signal = recorder->stop_signal,
                               .interrupted = signals->last == SIGINT && nothing_survived,
                               .target_ended = was_attached && target_has_ended(&recorder->target),
                               .suspects_library = suspects_library(recorder)};
}

struct record_end recorder_close(struct recorder *recorder)
{
    detach(recorder);
    const bool was_released = recorder->began && recorder->child.pid;
    while (was_released && !child_has_exited(&recorder->child))
        await_signal(recorder, nanos_now() + SECOND);
    child_reap(&recorder->child);
    sources_close(&recorder->sources);
    while (await_signal(recorder, 0))
        continue;
    signals_release(&recorder->signals);
    const struct record_end end = describe_end(recorder);
    selection_free(&recorder->target.selection);
    descriptors_free(&recorder->descriptors);
    command_lines_free(&recorder->command_lines);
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

struct error recorder_warning(const struct recorder *recorder)
{
    struct error all = recorder->child.warning;
    sources_add_warnings(&recorder->sources, &all);
    return all;
}

struct label recorder_source(const struct recorder *recorder)
{
    return sources_explain_choice(&recorder->sources);
}

nanos recorder_held_from(const struct recorder *recorder)
{
    return recorder->held_from;
}

nanos recorder_stalled_at(const struct recorder *recorder)
{
    return recorder->stalled_at;
}

nanos recorder_began(const struct recorder *recorder)
{
    return recorder->began;
}
