/* The tables. Each follows the filter, is stale once that changes, and is freed by table_free.
 * Where `about` names a thread, an object or a part of the path, a table is of that alone. */
#ifndef WW_PRESENT_TABLES_TABLES_H
#define WW_PRESENT_TABLES_TABLES_H

#include "explain/why/why.h"
#include "present/tables/tally_table.h"

#define NO_STALLS "No stalls: no wait for a lock or a CPU, or unusual wait, lasted 1 ms."
#define NO_SAMPLES "No stacks here. whywait record takes CPU samples, and so does perf record -g."

typedef struct table table_maker(const struct analysis *analysis, struct link about);

table_maker table_of_threads, table_of_families, table_of_processes, table_of_wakers;
table_maker table_of_objects, table_of_object_threads, table_of_thread_objects, table_of_kinds,
    table_of_sites, table_of_object_levels, table_of_handoffs, table_of_waits_at_work;
table_maker table_of_findings, table_of_causes, table_of_overhead, table_of_services,
    table_of_peers, table_of_handlers, table_of_stalls, table_of_holders;
table_maker table_of_percentiles, table_of_spans, table_of_periods, table_of_period_histogram,
    table_of_wait_histogram;
table_maker table_of_levels, table_of_counts, table_of_path, table_of_parts, table_of_path_threads,
    table_of_path_objects, table_of_path_transitions;
table_maker table_of_latency, table_of_latency_histogram, table_of_slow_causes, table_of_slowest;
table_maker table_of_service_map;
table_maker table_of_commands, table_of_chain, table_of_loops;
table_maker table_of_cpus, table_of_rivals;
table_maker table_of_cpu_stacks, table_of_wait_stacks, table_of_path_stacks, table_of_functions,
    table_of_switch_outs, table_of_source;

/* These two borrow. */
struct table table_of_why(const struct analysis *analysis, const struct why *why);
struct table table_of_steps(const struct analysis *analysis, const struct slice *steps,
                            size_t count);

/* A table by the name that `report --view` and the viewer know it by. */
struct topic {
    const char *name;
    table_maker *make;
    const char *title; /* short */
    const char *note;  /* how to read it */
};

/* These return NULL for an unknown name, and after the last. */
const struct topic *topic_named(const char *name);
const struct topic *topic_at(size_t index);
/* Under a filter, such a table is empty until analysis_complete. */
bool topic_is_of_diagnosis(const struct topic *topic);

#endif
