#include <string.h>

#include "present/tables/tables.h"

static const struct topic TOPICS[] = {
    {"findings", table_of_findings, "findings", "What is wrong, by the time at stake."},
    {"causes", table_of_causes, "causes", "Where all the time of the jobs went."},
    {"overhead", table_of_overhead, "overhead",
     "Running that is not the program's own work, with its object and its place."},
    {"services", table_of_services, "services",
     "The addresses that the program serves, and how long their requests took."},
    {"map", table_of_service_map, "map",
     "Which service calls which, with the rate and the latency of each."},
    {"handlers", table_of_handlers, "handlers",
     "Requests by the name that record --names read, or else by the function that their framework "
     "called. A row leads to its slowest. A quick request seldom has a stack, so its function is "
     "not seen, and percentiles are then left out."},
    {"peers", table_of_peers, "peers",
     "The addresses that requests called, and how long that took."},
    {"latency", table_of_latency, "over time",
     "How long requests took, by when they began. The shades stand for 1, 10 and 100 or more."},
    {"latency-histogram", table_of_latency_histogram, "histogram",
     "How the lengths of requests are spread."},
    {"slow-causes", table_of_slow_causes, "causes",
     "The time that each cause takes in a slow request, and in a typical one."},
    {"slowest", table_of_slowest, "slowest", "The slowest requests, each with its largest cause."},
    {"threads", table_of_threads, "threads",
     "Each thread's time on the critical path, running, wanting a CPU and waiting."},
    {"families", table_of_families, "families",
     "The same, for threads whose names differ only by a number."},
    {"processes", table_of_processes, "processes", "The same, for each process."},
    {"wakers", table_of_wakers, "wakers",
     "Who woke each thread, how long it had waited, and how long it then needed a CPU."},
    {"periods", table_of_periods, "periods",
     "The time from one activation of a thread to the next."},
    {"loops", table_of_loops, "loops",
     "Loops that a timer paces, and how long their rounds took. A row leads to its longest."},
    {"period-histogram", table_of_period_histogram, "period histogram",
     "How those times are spread."},
    {"objects", table_of_objects, "objects",
     "Held up: how long the critical path waited for it. Waiting that holds nothing up is "
     "harmless."},
    {"waits-at-work", table_of_waits_at_work, "at work",
     "What threads waited for while they had work to do. Idle waits are left out."},
    {"object-threads", table_of_object_threads, "by object", "Each object, and who waited for it."},
    {"thread-objects", table_of_thread_objects, "by thread",
     "Each thread, and what it waited for."},
    {"kinds", table_of_kinds, "by kind", "Objects added up by their kind."},
    {"sites", table_of_sites, "by site",
     "Objects added up by where they were made, or else waited for."},
    {"object-levels", table_of_object_levels, "by level",
     "Waiting for each object, split by how many threads were active meanwhile."},
    {"wait-histogram", table_of_wait_histogram, "histogram",
     "How the lengths of waits are spread."},
    {"holders", table_of_holders, "holders",
     "What the holders of locks were doing while others waited."},
    {"transitions", table_of_handoffs, "transitions",
     "By how long each wait held up the critical path; in a server, idle waits last."},
    {"stalls", table_of_stalls, "stalls", "Slow jobs and long waits, worst first."},
    {"percentiles", table_of_percentiles, "percentiles",
     "All waits and cycles, by family of threads. A row leads to its longest."},
    {"spans", table_of_spans, "spans",
     "The spans that the program marked. A row leads to its longest."},
    {"path-parts", table_of_parts, "parts",
     "The critical path, by what its thread did and how many threads were active."},
    {"path", table_of_path, "behaviours", "The critical path, by what its thread did."},
    {"path-threads", table_of_path_threads, "threads",
     "The threads that the critical path runs through."},
    {"commands", table_of_commands, "commands",
     "The processes that the critical path runs through, in order. Alone: nothing else ran."},
    {"path-objects", table_of_path_objects, "objects",
     "The objects that the critical path is charged to."},
    {"path-transitions", table_of_path_transitions, "transitions",
     "Where the critical path passes from one thread to another."},
    {"concurrency", table_of_levels, "levels", "The time at each level of concurrency."},
    {"thread-counts", table_of_counts, "counts",
     "The time with each number of threads running or runnable."},
    {"cpus", table_of_cpus, "who ran", "Who ran on each CPU."},
    {"rivals", table_of_rivals, "rivals", "Who had the CPU while a thread wanted it."},
    {"stacks", table_of_cpu_stacks, "CPU samples", "Where threads ran."},
    {"wait-stacks", table_of_wait_stacks, "waits", "Where threads waited."},
    {"path-stacks", table_of_path_stacks, "critical path",
     "Where the critical path ran and waited."},
    {"functions", table_of_functions, "functions", "The functions that CPU samples fell in."},
    {"switch-outs", table_of_switch_outs, "switch-outs",
     "Where threads left their CPUs, if the trace has only samples of that."},
    {"source", table_of_source, "source",
     "The lines at which objects were waited for and released."},
};

const struct topic *topic_at(size_t index)
{
    return index < COUNT_OF(TOPICS) ? &TOPICS[index] : NULL;
}

bool topic_is_of_diagnosis(const struct topic *topic)
{
    return topic->make == table_of_findings || topic->make == table_of_causes ||
           topic->make == table_of_services || topic->make == table_of_peers ||
           topic->make == table_of_service_map || topic->make == table_of_handlers ||
           topic->make == table_of_overhead;
}

const struct topic *topic_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(TOPICS); i++)
        if (strcmp(TOPICS[i].name, name) == 0)
            return &TOPICS[i];
    return NULL;
}
