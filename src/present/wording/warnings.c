#include "present/wording/warnings.h"

#include <string.h>

#include "base/buffer.h"
#include "present/wording/missing_names.h"
#include "present/wording/request_warnings.h"

#define RECORD_WITH_PERF                                                                           \
    "perf record -a -e sched:sched_switch,sched:sched_waking,sched:sched_wakeup_new,"              \
    "sched:sched_process_fork -e 'syscalls:sys_*_futex' -- COMMAND"

/* What to change in the tool that made a trace. */
struct remedies {
    const char *buffers, *wakings, *futexes, *flags;
};

static const struct remedies *remedies_for(const struct trace *trace)
{
    static const struct remedies OF_PERFETTO = {
        "buffer_size_kb in ftrace_config, and size_kb in buffers", "sched/sched_waking",
        "raw_syscalls/sys_enter and raw_syscalls/sys_exit too",
        "a recent Perfetto stores them with compact_sched, and the events irq/* do as well"};
    static const struct remedies OF_OTHERS = {
        "buffer_size_kb, or perf record -m", "sched:sched_waking",
        "syscalls:sys_enter_futex and syscalls:sys_exit_futex too (perf record -e "
        "'syscalls:sys_*_futex')",
        "tracefs text has the flags, and call chains (perf record -g) do as well"};
    const bool is_perfetto = strcmp(names_text(&trace->names, trace->format), FORMAT_PERFETTO) == 0;
    return is_perfetto ? &OF_PERFETTO : &OF_OTHERS;
}

static const char *lack_of_switches(const struct trace *trace)
{
    if (trace->counters[COUNTER_UNREADABLE_LINES])
        return "no sched_switch event that can be read";
    return trace->counters[COUNTER_WAKEUPS] ? "wake-ups, but no sched_switch events"
                                            : "no scheduler events";
}

bool warnings_check_usable(const struct trace *trace, struct error *error)
{
    const int64_t *counters = trace->counters;
    const bool is_usable =
        trace_has_states(trace) || counters[COUNTER_SAMPLES] || counters[COUNTER_SWITCH_SAMPLES];
    if (!is_usable && counters[COUNTER_CUT_SHORT])
        return FAIL(error, "it is cut short or damaged before any scheduler event; copy it again");
    return is_usable ||
           FAIL(error,
                "%s; record sched_switch and sched_waking: sudo whywait record -- COMMAND, or %s",
                lack_of_switches(trace), RECORD_WITH_PERF);
}

static void warn_of_gaps(const struct analysis *analysis, struct warnings *warnings)
{
    const int64_t *counters = analysis->trace->counters;
    const struct usage usage = analysis->totals.usage;
    const struct label share = label_percent(usage.unknown, usage.lived);
    const int64_t lost = counters[COUNTER_LOST_EVENTS];
    /* What a cut file lacks is no fault of its buffers, and has its own warning. */
    if (!lost && counters[COUNTER_LOSSES] && counters[COUNTER_CUT_SHORT] &&
        !trace_is_recording(analysis->trace))
        return;
    if (lost || counters[COUNTER_LOSSES])
        warnings_add(
            warnings,
            "%s lost, and %s of the threads' time is unknown; record with a larger buffer (%s)",
            lost ? label_count((uint64_t)lost, "event").text : "events", share.text,
            trace_is_recording(analysis->trace) ? "sudo whywait record --buffer 64"
                                                : remedies_for(analysis->trace)->buffers);
    else if (usage.unknown > usage.lived / 100 && !trace_is_recording(analysis->trace) &&
             !analysis->trace->detail.count)
        warnings_add(warnings,
                     "%s of the threads' time is unknown, because some of their switches are "
                     "missing, as when only one process's switch-outs were recorded; choose one "
                     "program with --pid, or record all tasks (perf record -a)",
                     share.text);
}

static void warn_of_damage(const struct trace *trace, struct warnings *warnings)
{
    const int64_t *counters = trace->counters;
    if (counters[COUNTER_UNREADABLE_LINES])
        warnings_add(
            warnings, "%s skipped; the first is line %lld",
            label_count((uint64_t)counters[COUNTER_UNREADABLE_LINES], "unreadable line").text,
            (long long)counters[COUNTER_FIRST_UNREADABLE_LINE]);
    if (counters[COUNTER_UNREADABLE_EVENTS])
        warnings_add(
            warnings, "%s skipped; %s",
            label_count((uint64_t)counters[COUNTER_UNREADABLE_EVENTS], "unreadable event").text,
            trace_is_recording(trace) ? "the journal is damaged, or a newer whywait wrote it"
                                      : "the file is damaged");
    if (counters[COUNTER_OTHER_MACHINES])
        warnings_add(warnings, "the events of other machines, such as guests, are left out; record "
                               "in one of those to see it");
    if (counters[COUNTER_OTHER_FILES_EVENTS])
        warnings_add(warnings,
                     "%s of other files left out, since those may be of other machines; give "
                     "whywait one trace.dat at a time",
                     label_count((uint64_t)counters[COUNTER_OTHER_FILES_EVENTS], "event").text);
    if (counters[COUNTER_LATE_EVENTS])
        warnings_add(warnings,
                     "%s came too far out of order and got later times; sort the trace by time",
                     label_count((uint64_t)counters[COUNTER_LATE_EVENTS], "event").text);
    if (counters[COUNTER_UNITLESS_CLOCK])
        warnings_add(warnings, "the trace's clock is a counter, not time: each tick is shown as 1 "
                               "ns; record with trace_clock set to mono");
}

static void warn_of_missing_evidence(int64_t missing, struct warnings *warnings)
{
    if (missing & EVIDENCE_KERNEL_LOCKS)
        warnings_add(warnings, "the kernel lacks lock:contention_begin (Linux 5.19), so its own "
                               "locks are known only from stacks");
    if (missing & EVIDENCE_MIGRATIONS)
        warnings_add(warnings, "the kernel lacks sched:sched_migrate_task, so a thread that was "
                               "moved may seem to queue behind the wrong one");
    if (missing & EVIDENCE_PYTHON_LAYOUT)
        warnings_add(warnings, "a Python interpreter shows only its C frames, since Python's own "
                               "are read in CPython 3.10 to 3.15, built with the GIL");
    if (missing & EVIDENCE_ASYNCIO_LAYOUT)
        warnings_add(warnings,
                     "a Python interpreter shows no tasks of asyncio, since it keeps them "
                     "in a way that is not known");
    if (missing & EVIDENCE_PYTHON_ACCESS)
        warnings_add(warnings, "a Python interpreter shows only its C frames, since its memory may "
                               "not be read; record with sudo to see Python's");
    if (missing & EVIDENCE_GO_LAYOUT)
        warnings_add(warnings,
                     "a Go program shows only its threads, since its runtime's layout did "
                     "not check out; goroutines are read from Go 1.19 on");
    if (missing & EVIDENCE_GO_ACCESS)
        warnings_add(warnings, "a Go program shows only its threads, since its memory may not be "
                               "read; record with sudo to see its goroutines");
    if (missing & EVIDENCE_JAVA_FRAMES)
        warnings_add(warnings, "a JVM had no agent, so Java stacks, the classes of locks and whole "
                               "thread names are missing; record -p PID --agent loads one");
    if (missing & EVIDENCE_JAVA_NOTES)
        warnings_add(warnings, "the JVM agent dropped notes, so some waits lack their Java stacks");
    if (missing & EVIDENCE_JAVASCRIPT_NAMES)
        warnings_add(warnings,
                     "Node wrote no perf map, so JavaScript functions have no names; start "
                     "it with --perf-basic-prof-only-functions "
                     "--interpreted-frames-native-stack, or under whywait record");
    if (missing & EVIDENCE_CGROUP_LIMITS)
        warnings_add(
            warnings,
            "a cgroup lies outside whywait's cgroup namespace, so its limits on CPU time and "
            "memory are not known; run whywait in the host's (docker run --cgroupns host)");
    if (missing & EVIDENCE_NEIGHBOURS)
        warnings_add(warnings, "a second tracefs instance could not be made, so it is not always "
                               "known who else had a CPU; try a smaller --buffer");
}

static void warn_of_no_names(const struct trace *trace, struct warnings *warnings)
{
    if (trace_saw(trace, CAPABILITY_REQUEST_NAMES) && trace->counters[COUNTER_REQUESTS] &&
        !trace->counters[COUNTER_NAMED_REQUESTS])
        warnings_add(warnings, "--names named no request: it reads HTTP/1, redis, PostgreSQL and "
                               "MySQL, but not under TLS or through io_uring");
}

static void warn_of_recording(const struct trace *trace, struct warnings *warnings)
{
    warn_of_no_names(trace, warnings);
    const int64_t *counters = trace->counters;
    const bool has_switches = trace_saw(trace, CAPABILITY_SWITCHES);
    const bool has_only_switches = has_switches && !trace_saw(trace, CAPABILITY_WAKERS);
    const bool watched = !counters[COUNTER_UNWATCHED];
    if (has_only_switches && watched)
        warnings_add(warnings,
                     "recorded without privilege, so wakers are inferred, and waits for the disk "
                     "and for other programs have no cause; record with sudo to see them");
    else if (has_only_switches)
        warnings_add(warnings, "recorded without privilege or the preload library, so waits have "
                               "no object and no waker; record with sudo to see them");
    else if (trace_is_recording(trace) && !has_switches)
        warnings_add(warnings, "%s; record with sudo to see the rest",
                     watched ? "recorded by the preload library alone, so wakers are inferred, and "
                               "time preempted or in calls that it does not wrap counts as running"
                             : "nothing was seen, since the preload library was not loaded (is the "
                               "program static?)");
    if (counters[COUNTER_DROPPED_NOTES])
        warnings_add(warnings,
                     "the preload library dropped %s, so some waits lack a stack or a waker",
                     label_count((uint64_t)counters[COUNTER_DROPPED_NOTES], "note").text);
    if (counters[COUNTER_DROPPED_SPANS])
        warnings_add(warnings, "%s left out, since too many were open at once",
                     label_count((uint64_t)counters[COUNTER_DROPPED_SPANS], "span").text);
    if (counters[COUNTER_CUT_SHORT] == CUT_AT_LIMIT)
        warnings_add(warnings,
                     "the recording reached the limit of %d threads or %d objects, and stopped "
                     "early; this is what came before",
                     THREADS_MAX, OBJECTS_MAX);
    else if (counters[COUNTER_CUT_SHORT] == CUT_UNFINISHED)
        warnings_add(warnings, "the recording has no end, because its recorder died or its journal "
                               "is damaged; this is what came before");
    else if (counters[COUNTER_CUT_SHORT])
        warnings_add(warnings, "%s; this is what came before",
                     trace_is_recording(trace)
                         ? "the disk filled up, and the recording stopped early"
                         : "the file is cut short or damaged");
}

static void warn_of_samples_alone(const struct trace *trace, struct warnings *warnings)
{
    const int64_t *counters = trace->counters;
    if (counters[COUNTER_LOST_EVENTS])
        warnings_add(warnings, "%s lost; record with a larger buffer (perf record -m)",
                     label_count((uint64_t)counters[COUNTER_LOST_EVENTS], "sample").text);
    if (counters[COUNTER_SAMPLED_SWITCHES])
        warnings_add(warnings, "the switches were sampled, so no thread's state is known: perf "
                               "record -F thins tracepoints too; leave it out, and give CPU "
                               "samples a rate of their own (-e cpu-clock/freq=99/)");
    else if (counters[COUNTER_SWITCH_SAMPLES])
        warnings_add(warnings,
                     "context-switches samples show where threads left a CPU, but not why or for "
                     "how long; add --switch-events to perf record and --show-switch-events to "
                     "perf script, or record with: whywait record -- COMMAND");
    else
        warnings_add(warnings,
                     "%s: this trace has CPU samples only, so it shows where threads ran "
                     "and not why they waited; record with: sudo whywait record -- COMMAND",
                     lack_of_switches(trace));
}

/* A wait whose call was traced, and was another, was for no futex. */
static bool may_have_waited_for_futex(const struct analysis *analysis)
{
    EACH_OBJECT_TOTAL (total, &analysis->totals) {
        const struct object *object = trace_object(analysis->trace, total->object);
        if (object->kind == OBJECT_UNKNOWN || object_is_futex(object))
            return true;
    }
    return false;
}

static void warn_of_wakers(const struct analysis *analysis, struct warnings *warnings)
{
    const int64_t *counters = analysis->trace->counters;
    const struct remedies *remedies = remedies_for(analysis->trace);
    const int64_t inferred = analysis->totals.inferred;
    if (counters[COUNTER_SAMPLED_SWITCHES]) {
        warnings_add(warnings, "the tracepoints were sampled, so only perf's own switch records "
                               "are read, and wakers are unknown; record without -F");
        return;
    }
    if (!counters[COUNTER_WAKEUPS])
        warnings_add(warnings,
                     "no wake-up events, so wakers are unknown and the path stays on one thread; "
                     "record %s too",
                     remedies->wakings);
    if (counters[COUNTER_HIDDEN_WAKERS])
        warnings_add(warnings,
                     "no waker for %s, since sched_wakeup may be logged by an interrupt on the "
                     "woken thread's CPU; record %s too",
                     label_count((uint64_t)counters[COUNTER_HIDDEN_WAKERS], "wake-up").text,
                     remedies->wakings);
    if (!counters[COUNTER_FUTEX_CALLS] && counters[COUNTER_UNKNOWN_ABI])
        warnings_add(warnings,
                     "system calls have numbers and no names, since whywait does not know "
                     "this architecture's; record syscalls:* in place of raw_syscalls:*");
    else if (!counters[COUNTER_FUTEX_CALLS] && may_have_waited_for_futex(analysis))
        warnings_add(warnings, "no futex events, so locks cannot be named; record %s",
                     remedies->futexes);
    if (inferred && counters[COUNTER_UNFLAGGED_WAKERS])
        warnings_add(warnings, "no interrupt flags, so the path rests on %s; %s",
                     label_count((uint64_t)inferred, "inferred waker").text, remedies->flags);
}

void warnings_gather(const struct analysis *analysis, struct warnings *warnings)
{
    const int64_t *counters = analysis->trace->counters;
    *warnings = (struct warnings){0};
    warn_of_damage(analysis->trace, warnings);
    warn_of_recording(analysis->trace, warnings);
    missing_names_warn(analysis, warnings);
    warn_of_missing_evidence(counters[COUNTER_MISSING_EVIDENCE], warnings);
    if (!trace_has_states(analysis->trace)) {
        warn_of_samples_alone(analysis->trace, warnings);
        return;
    }
    warn_of_gaps(analysis, warnings);
    request_warnings_gather(analysis->trace, warnings);
    if (trace_is_recording(analysis->trace) || counters[COUNTER_STATED])
        return;
    if (counters[COUNTER_SEEN_CPUS] == 1 && counters[COUNTER_HEADER_CPUS] > 1)
        warnings_add(warnings,
                     "events of only one of the %lld CPUs, so whatever ran on the others is "
                     "missing; record them all (tracing_cpumask, or perf record -a)",
                     (long long)counters[COUNTER_HEADER_CPUS]);
    if (!counters[COUNTER_SEEN_CPUS] && !counters[COUNTER_HEADER_CPUS] &&
        analysis->program.key.cpus == 1)
        warnings_add(warnings, "the trace does not say which CPUs ran what, so one is assumed; "
                               "give their number with --cpus, or run perf script with -F +cpu");
    warn_of_wakers(analysis, warnings);
}
