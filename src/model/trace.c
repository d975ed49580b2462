#include "model/trace.h"

#include <string.h>

/* More threads or objects than a batch of events can add. */
#define LIMIT_MARGIN 10000
#define LIFETIMES_MAX (NANOS_MAX / 4)

const char *const THREAD_KIND_NAMES[] = {"thread", "task", "goroutine", "virtual thread"};
const char *const LANE_KIND_NAMES[] = {"nested", "async", "counter"};

const char *const COUNTER_NAMES[] = {
    [COUNTER_EVENTS] = "events",
    [COUNTER_SWITCHES] = "switches",
    [COUNTER_WAKEUPS] = "wakeups",
    [COUNTER_FUTEX_CALLS] = "futex_calls",
    [COUNTER_SAMPLES] = "samples",
    [COUNTER_START] = "start_ns",
    [COUNTER_END] = "end_ns",
    [COUNTER_HEADER_CPUS] = "header_cpus",
    [COUNTER_SEEN_CPUS] = "seen_cpus",
    [COUNTER_LOSSES] = "losses",
    [COUNTER_LOST_EVENTS] = "lost_events",
    [COUNTER_LOST_TIME] = "lost_ns",
    [COUNTER_UNREADABLE_LINES] = "unreadable_lines",
    [COUNTER_FIRST_UNREADABLE_LINE] = "first_unreadable_line",
    [COUNTER_UNREADABLE_EVENTS] = "unreadable_events",
    [COUNTER_LATE_EVENTS] = "late_events",
    [COUNTER_OTHER_FILES_EVENTS] = "other_files_events",
    [COUNTER_OTHER_MACHINES] = "other_machines",
    [COUNTER_SWITCH_SAMPLES] = "switch_samples",
    [COUNTER_SAMPLED_SWITCHES] = "sampled_switches",
    [COUNTER_UNKNOWN_ABI] = "unknown_abi",
    [COUNTER_UNFLAGGED_WAKERS] = "unflagged_wakers",
    [COUNTER_HIDDEN_WAKERS] = "hidden_wakers",
    [COUNTER_UNITLESS_CLOCK] = "unitless_clock",
    [COUNTER_CPU_LIMIT] = "cpu_limit",
    [COUNTER_UNTIMED_SAMPLES] = "untimed_samples",
    [COUNTER_STATED] = "stated",
    [COUNTER_CAPABILITIES] = "capabilities",
    [COUNTER_RECORDED_PID] = "recorded_pid",
    [COUNTER_RECORDER_PID] = "recorder_pid",
    [COUNTER_RECORDER_TIME] = "recorder_ns",
    [COUNTER_TRIGGER_TID] = "trigger_tid",
    [COUNTER_TRIGGER_START] = "trigger_start_ns",
    [COUNTER_TRIGGER_END] = "trigger_end_ns",
    [COUNTER_WHOLE_MACHINE] = "whole_machine",
    [COUNTER_UNWATCHED] = "unwatched",
    [COUNTER_DROPPED_NOTES] = "dropped_notes",
    [COUNTER_DROPPED_SPANS] = "dropped_spans",
    [COUNTER_WALL_CLOCK] = "wall_clock_offset_ns",
    [COUNTER_CUT_SHORT] = "cut_short",
    [COUNTER_REQUESTS] = "requests",
    [COUNTER_BLURRED_REQUESTS] = "blurred_requests",
    [COUNTER_UNSEEN_ARRIVALS] = "unseen_arrivals",
    [COUNTER_DROPPED_REQUESTS] = "dropped_requests",
    [COUNTER_RATIONED_STACKS] = "rationed_stacks",
    [COUNTER_THINNED_TIME] = "thinned_ns",
    [COUNTER_NETWORK_REQUESTS] = "network_requests",
    [COUNTER_NAMED_REQUESTS] = "named_requests",
    [COUNTER_MISSING_EVIDENCE] = "missing_evidence",
};

void trace_init(struct trace *trace)
{
    *trace = (struct trace){0};
    VEC_PUSH(&trace->threads, (struct thread){0});
    VEC_PUSH(&trace->processes, (struct process){0});
    VEC_PUSH(&trace->objects, (struct object){.kind = OBJECT_UNKNOWN});
    VEC_PUSH(&trace->endpoints, (struct endpoint){0});
    VEC_PUSH(&trace->calls, 0);
    VEC_PUSH(&trace->lanes, (struct lane){0});
}

void trace_free(struct trace *trace)
{
    names_free(&trace->names);
    stacks_free(&trace->stacks);
    VEC_FREE(&trace->threads);
    VEC_FREE(&trace->processes);
    VEC_FREE(&trace->objects);
    lazy_free(trace->lazy_objects);
    trace->lazy_objects = NULL;
    VEC_FREE(&trace->endpoints);
    VEC_FREE(&trace->overflows);
    reasons_free(&trace->reasons);
    titles_free(&trace->titles);
    VEC_FREE(&trace->calls);
    VEC_FREE(&trace->lanes);
    VEC_FREE(&trace->detail);
    VEC_FREE(&trace->request_counts);
    VEC_FREE(&trace->unnamed_globals);
}

const char *trace_thread_name(const struct trace *trace, thread_id thread)
{
    return names_text(&trace->names, trace->threads.items[thread].name);
}

const char *trace_object_name(const struct trace *trace, object_id object)
{
    return names_text(&trace->names, trace_object(trace, object)->name);
}

const char *trace_call_name(const struct trace *trace, call_id call)
{
    return names_text(&trace->names, trace->calls.items[call]);
}

const char *trace_process_title(const struct trace *trace, process_id process, nanos time)
{
    const name_id title = titles_find(&trace->titles, process, time);
    return names_text(&trace->names, title ? title : trace_process(trace, process)->arguments);
}

/* Stores of formats 1 and 2, and their exports, say only which of three sources was the best. */
static int64_t capabilities_of_sight(int64_t sight)
{
    enum {
        SIGHT_TRACEFS = 1,
        SIGHT_PERF_EVENTS,
        SIGHT_PRELOAD_LIBRARY,
    };
    const int64_t always = CAPABILITY_PROCESSES | CAPABILITY_CPU_LIMITS | CAPABILITY_DESCRIPTORS;
    const int64_t with_perf = always | CAPABILITY_SWITCHES | CAPABILITY_MAPPINGS;
    switch (sight) {
    case SIGHT_TRACEFS:
        return with_perf | CAPABILITY_WAKERS | CAPABILITY_SYSTEM_CALLS | CAPABILITY_ARRIVALS |
               CAPABILITY_SWITCH_STACKS;
    case SIGHT_PERF_EVENTS:
        return with_perf;
    case SIGHT_PRELOAD_LIBRARY:
        return always | CAPABILITY_LIBRARY_CALLS;
    default:
        return 0;
    }
}

void trace_load_counter(struct trace *trace, const char *name, int64_t value)
{
    if (strcmp(name, "sight") == 0)
        trace->counters[COUNTER_CAPABILITIES] = capabilities_of_sight(value);
    const bool is_possible = value >= 0 && value <= NANOS_MAX;
    for (enum counter i = 0; i < COUNTER_COUNT; i++)
        if (strcmp(COUNTER_NAMES[i], name) == 0)
            trace->counters[i] = is_possible ? value : 0;
}

void trace_count_request(struct trace *trace, const struct job *request)
{
    trace->counters[COUNTER_REQUESTS]++;
    trace->counters[COUNTER_NETWORK_REQUESTS] += request->network.count != 0;
    trace->counters[COUNTER_BLURRED_REQUESTS] += (request->flags & JOB_BLURRED) != 0;
    trace->counters[COUNTER_UNSEEN_ARRIVALS] += (request->flags & JOB_ARRIVAL_UNSEEN) != 0;
    trace->counters[COUNTER_NAMED_REQUESTS] += request->name != 0;
}

stack_id trace_add_request_name(struct trace *trace, name_id name)
{
    return name ? stacks_add(&trace->stacks, &(struct frame){.function = name}) : 0;
}

bool trace_nears_limits(const struct trace *trace)
{
    return trace->threads.count > THREADS_MAX - LIMIT_MARGIN ||
           trace->objects.count > OBJECTS_MAX - LIMIT_MARGIN;
}

bool trace_check_limits(const struct trace *trace, struct error *error)
{
    if (trace->threads.count > THREADS_MAX)
        return FAIL(error, "it has more than the limit of %d threads; trace a shorter time",
                    THREADS_MAX);
    return trace->objects.count <= OBJECTS_MAX ||
           FAIL(error, "it has more than the limit of %d objects; trace a shorter time",
                OBJECTS_MAX);
}

/* So that no sum over threads can overflow. */
bool trace_check_lifetimes(const struct trace *trace, struct error *error)
{
    nanos sum = 0;
    VEC_EACH (thread, &trace->threads) {
        sum += MAX(thread->end - thread->start, thread->running);
        if (sum > LIFETIMES_MAX || thread->samples > LIFETIMES_MAX / THREADS_MAX)
            return FAIL(error, "its threads together live longer than the limit of 36 years; is a "
                               "timestamp damaged?");
    }
    return true;
}
