/* The tables that say what the trace holds, whatever program is chosen. */
#include "db/rows.h"

struct named {
    name_id name;
};

struct counted {
    name_id name;
    int64_t value;
};

struct origin {
    name_id source, format;
};

static const struct row_field PROCESS_FIELDS[] = {
    FIELD(process, pid, "pid", VALUE_SIGNED),
    FIELD(process, parent, "parent", VALUE_PROCESS),
    FIELD(process, main, "main_thread", VALUE_THREAD),
    FIELD(process, born, "born", VALUE_BOOL),
    FIELD(process, arguments, "arguments", VALUE_NAME),
    FIELD(process, cpus, "cpus", VALUE_UNSIGNED),
    FIELD_SINCE(2, process, cgroup, "cgroup", VALUE_NAME),
    FIELD_SINCE(2, process, memory_limit.cgroup, "memory_cgroup", VALUE_NAME),
    FIELD_SINCE(2, process, memory_limit.size, "memory_limit", VALUE_NAME),
    FIELD_SINCE(3, process, quota_cpus, "quota_cpus", VALUE_UNSIGNED),
    FIELD_SINCE(3, process, works_on, "works_on", VALUE_NAME),
    FIELD_SINCE(3, process, ending.signal, "fatal_signal", VALUE_UNSIGNED),
    FIELD_SINCE(3, process, ending.status, "exit_status", VALUE_UNSIGNED),
    FIELD_SINCE(3, process, main_task, "main_task", VALUE_THREAD),
};

static const struct row_field THREAD_FIELDS[] = {
    FIELD(thread, tid, "tid", VALUE_SIGNED),
    FIELD(thread, name, "name", VALUE_NAME),
    FIELD(thread, process, "process", VALUE_PROCESS),
    FIELD(thread, creator, "creator", VALUE_THREAD),
    FIELD(thread, creation_stack, "creation_stack", VALUE_STACK),
    FIELD(thread, priority, "priority", VALUE_SIGNED),
    FIELD(thread, exited, "exited", VALUE_BOOL),
    FIELD(thread, in_kernel, "in_kernel", VALUE_BOOL),
    FIELD(thread, outside_filter, "glimpsed", VALUE_BOOL),
    FIELD(thread, inherited, "inherited", VALUE_BOOL),
    FIELD(thread, samples, "samples", VALUE_TIME),
    FIELD(thread, empty_wakes, "empty_wakes", VALUE_TIME),
    FIELD(thread, start, "start_ns", VALUE_TIME),
    FIELD(thread, end, "end_ns", VALUE_TIME),
    FIELD(thread, running, "running_ns", VALUE_TIME),
    FIELD(thread, user, "user_ns", VALUE_TIME),
    FIELD(thread, system, "system_ns", VALUE_TIME),
    FIELD_SINCE(2, thread, service, "service", VALUE_ENDPOINT),
    FIELD_SINCE(3, thread, affinity, "affinity", VALUE_NAME),
    FIELD_SINCE(3, thread, calls, "traced_calls", VALUE_TIME),
    ENUM_FIELD_SINCE(3, thread, kind, "kind", THREAD_KIND_NAMES, THREAD_PLAIN),
};

static const struct row_field OBJECT_FIELDS[] = {
    FIELD(object, name, "name", VALUE_NAME),
    ENUM_FIELD(object, kind, "kind", OBJECT_KINDS, OBJECT_UNKNOWN),
    FIELD(object, address, "address", VALUE_UNSIGNED),
    FIELD(object, process, "process", VALUE_PROCESS),
    FIELD(object, stack, "stack", VALUE_STACK),
    FIELD(object, created, "creation_stack", VALUE_STACK),
    FIELD(object, same_as, "same_as", VALUE_EARLIER),
    FIELD(object, released_by_waiters, "taken_in_turns", VALUE_BOOL),
    FIELD_SINCE(3, object, of_tasks, "of_tasks", VALUE_BOOL),
};

static const struct row_field FRAME_FIELDS[] = {
    FIELD(frame, caller, "caller", VALUE_EARLIER),
    FIELD(frame, function, "function", VALUE_NAME),
    FIELD(frame, module, "module", VALUE_NAME),
    FIELD(frame, file, "file", VALUE_NAME),
    FIELD(frame, line, "line", VALUE_UNSIGNED),
    FIELD(frame, in_kernel, "in_kernel", VALUE_BOOL),
    FIELD_SINCE(3, frame, build_id, "build_id", VALUE_NAME),
    FIELD_SINCE(3, frame, address, "address", VALUE_UNSIGNED),
};

static const struct row_field GLOBAL_FIELDS[] = {
    FIELD(unnamed_global, pid, "pid", VALUE_SIGNED),
    FIELD(unnamed_global, address, "address", VALUE_UNSIGNED),
    FIELD(unnamed_global, module, "module", VALUE_NAME),
    FIELD(unnamed_global, build_id, "build_id", VALUE_NAME),
    FIELD(unnamed_global, address_in_file, "address_in_file", VALUE_UNSIGNED),
};

static const struct row_field LANE_FIELDS[] = {
    FIELD(lane, thread, "thread", VALUE_THREAD),
    ENUM_FIELD(lane, kind, "kind", LANE_KIND_NAMES, LANE_NESTED),
    FIELD(lane, depth, "depth", VALUE_UNSIGNED),
};

static const struct row_field REASON_FIELDS[] = {
    ENUM_FIELD(reason, kind, "kind", REASON_KINDS, REASON_NONE),
    FIELD(reason, subject, "subject", VALUE_NAME),
    FIELD(reason, detail, "detail", VALUE_NAME),
    FIELD(reason, inferred, "inferred", VALUE_BOOL),
};

static const struct row_field ENDPOINT_FIELDS[] = {
    FIELD(endpoint, name, "name", VALUE_NAME),
    FIELD(endpoint, process, "process", VALUE_PROCESS),
    FIELD_SINCE(3, endpoint, round_trip, "round_trip_ns", VALUE_TIME),
    FIELD_SINCE(3, endpoint, client_round_trip, "client_round_trip_ns", VALUE_TIME),
    FIELD_SINCE(3, endpoint, backlog, "backlog", VALUE_UNSIGNED),
    FIELD_SINCE(3, endpoint, backlog_limit, "somaxconn", VALUE_UNSIGNED),
};

static const struct row_field OVERFLOW_FIELDS[] = {
    FIELD(overflow, service, "endpoint", VALUE_ENDPOINT),
    FIELD(overflow, start, "start_ns", VALUE_TIME),
    FIELD(overflow, end, "end_ns", VALUE_TIME),
    FIELD(overflow, drops, "drops", VALUE_TIME),
};

static const struct row_field TITLE_FIELDS[] = {
    FIELD(title, process, "process", VALUE_PROCESS),
    FIELD(title, text, "text", VALUE_NAME),
    FIELD(title, first_seen, "first_seen_ns", VALUE_TIME),
    FIELD(title, last_seen, "last_seen_ns", VALUE_TIME),
};

static const struct row_field DETAIL_FIELDS[] = {
    FIELD(detail_stretch, start, "start_ns", VALUE_TIME),
    FIELD(detail_stretch, end, "end_ns", VALUE_TIME),
    ENUM_FIELD(detail_stretch, level, "level", DETAIL_LEVEL_NAMES, DETAIL_NONE),
};

static const struct row_field REQUEST_COUNT_FIELDS[] = {
    FIELD(request_count, service, "endpoint", VALUE_ENDPOINT),
    FIELD(request_count, start, "start_ns", VALUE_TIME),
    FIELD(request_count, end, "end_ns", VALUE_TIME),
    FIELD(request_count, least, "least_ns", VALUE_TIME),
    FIELD(request_count, most, "most_ns", VALUE_TIME),
    FIELD(request_count, count, "requests", VALUE_UNSIGNED),
    FIELD(request_count, name, "stack", VALUE_STACK),
};

static const struct row_field CALL_FIELDS[] = {FIELD(named, name, "name", VALUE_NAME)};

static const struct row_field COUNTER_FIELDS[] = {
    FIELD(counted, name, "name", VALUE_NAME),
    FIELD(counted, value, "value", VALUE_SIGNED),
};

static const struct row_field ORIGIN_FIELDS[] = {
    FIELD(origin, source, "source", VALUE_NAME),
    FIELD(origin, format, "format", VALUE_NAME),
};

static const struct row_table PROCESSES = ROW_TABLE("processes", process, PROCESS_FIELDS);
static const struct row_table THREADS = ROW_TABLE("threads", thread, THREAD_FIELDS);
static const struct row_table OBJECTS = ROW_TABLE("objects", object, OBJECT_FIELDS);
static const struct row_table STACKS = ROW_TABLE("stacks", frame, FRAME_FIELDS);
static const struct row_table GLOBALS =
    ROW_TABLE_SINCE(3, "unnamed_globals", unnamed_global, GLOBAL_FIELDS);
static const struct row_table LANES = ROW_TABLE("lanes", lane, LANE_FIELDS);
static const struct row_table REASONS = ROW_TABLE_SINCE(2, "reasons", reason, REASON_FIELDS);
static const struct row_table ENDPOINTS =
    ROW_TABLE_SINCE(2, "endpoints", endpoint, ENDPOINT_FIELDS);
static const struct row_table OVERFLOWS =
    ROW_TABLE_SINCE(3, "listen_overflows", overflow, OVERFLOW_FIELDS);
static const struct row_table TITLES = ROW_TABLE_SINCE(2, "titles", title, TITLE_FIELDS);
static const struct row_table DETAIL = ROW_TABLE_SINCE(3, "detail", detail_stretch, DETAIL_FIELDS);
static const struct row_table REQUEST_COUNTS =
    ROW_TABLE_SINCE(3, "request_counts", request_count, REQUEST_COUNT_FIELDS);
static const struct row_table CALLS = ROW_TABLE("calls", named, CALL_FIELDS);
static const struct row_table COUNTERS = ROW_TABLE("counters", counted, COUNTER_FIELDS);
static const struct row_table ORIGIN = ROW_TABLE("origin", origin, ORIGIN_FIELDS);

/* Every slice that is read asks this of its object, and must not load the object to learn it. */
static void load_merges(struct store *store)
{
    const int64_t limit = trace_object_limit(&store->trace);
    sqlite3_stmt *query = store_prepare(store, "SELECT id, same_as FROM objects WHERE same_as > 0");
    while (store_step(store, query)) {
        if (!store->merged_into)
            store->merged_into = mem_alloc((size_t)limit, sizeof *store->merged_into);
        const int64_t id = sqlite3_column_int64(query, 0);
        const int64_t same_as = sqlite3_column_int64(query, 1);
        if (0 < same_as && same_as < id && id < limit)
            store->merged_into[id] = (object_id)same_as;
        else
            rows_fail(store, &OBJECTS, id);
    }
    sqlite3_finalize(query);
}

/* The index lets load_merges find its few rows among millions. */
static void save_objects(struct store *store)
{
    rows_create(store, &OBJECTS);
    store_execute(store, "CREATE INDEX merged_objects ON objects (same_as) WHERE same_as > 0");
    rows_append(store, &OBJECTS, store->trace.objects.items + 1, store->trace.objects.count - 1);
    load_merges(store);
}

void store_save_trace(struct store *store)
{
    struct trace *trace = &store->trace;
    struct counted counters[COUNTER_COUNT];
    for (enum counter i = 0; i < COUNTER_COUNT; i++)
        counters[i] =
            (struct counted){names_intern(&trace->names, COUNTER_NAMES[i]), trace->counters[i]};

    rows_save(store, &ORIGIN, &(struct origin){trace->source, trace->format}, 1);
    rows_save(store, &COUNTERS, counters, COUNTER_COUNT);
    rows_save(store, &PROCESSES, trace->processes.items + 1, trace->processes.count - 1);
    rows_save(store, &THREADS, trace->threads.items + 1, trace->threads.count - 1);
    save_objects(store);
    rows_save(store, &CALLS, trace->calls.items + 1, trace->calls.count - 1);
    rows_save(store, &LANES, trace->lanes.items + 1, trace->lanes.count - 1);
    rows_save(store, &REASONS, trace->reasons.all.items, trace->reasons.all.count);
    rows_save(store, &ENDPOINTS, trace->endpoints.items + 1, trace->endpoints.count - 1);
    rows_save(store, &OVERFLOWS, trace->overflows.items, trace->overflows.count);
    rows_save(store, &TITLES, trace->titles.all.items, trace->titles.all.count);
    rows_save(store, &GLOBALS, trace->unnamed_globals.items, trace->unnamed_globals.count);
    rows_save(store, &DETAIL, trace->detail.items, trace->detail.count);
    rows_save(store, &REQUEST_COUNTS, trace->request_counts.items, trace->request_counts.count);
    rows_save(store, &STACKS, trace->stacks.frames.items, trace->stacks.frames.count);
}

/* By name, so that a later release can add counters without a new format. */
static void load_counters(struct store *store)
{
    VEC(struct counted) rows = {0};
    ROWS_ALLOCATE(store, &COUNTERS, &rows, 0);
    rows_load(store, &COUNTERS, rows.items, rows.count);
    VEC_EACH (row, &rows)
        trace_load_counter(&store->trace, names_text(&store->trace.names, row->name), row->value);
    VEC_FREE(&rows);
}

void store_load_trace(struct store *store)
{
    struct trace *trace = &store->trace;
    ROWS_ALLOCATE(store, &PROCESSES, &trace->processes, 1);
    ROWS_ALLOCATE(store, &THREADS, &trace->threads, 1);
    VEC_FREE(&trace->objects);
    trace->objects.count = trace->objects.capacity = rows_count(store, &OBJECTS) + 1;
    trace->objects.items = mem_alloc(trace->objects.count, sizeof *trace->objects.items);
    ROWS_ALLOCATE(store, &CALLS, &trace->calls, 1);
    ROWS_ALLOCATE(store, &LANES, &trace->lanes, 1);
    ROWS_ALLOCATE(store, &REASONS, &trace->reasons.all, 0);
    ROWS_ALLOCATE(store, &ENDPOINTS, &trace->endpoints, 1);
    ROWS_ALLOCATE(store, &OVERFLOWS, &trace->overflows, 0);
    ROWS_ALLOCATE(store, &TITLES, &trace->titles.all, 0);
    ROWS_ALLOCATE(store, &GLOBALS, &trace->unnamed_globals, 0);
    ROWS_ALLOCATE(store, &DETAIL, &trace->detail, 0);
    ROWS_ALLOCATE(store, &REQUEST_COUNTS, &trace->request_counts, 0);
    ROWS_ALLOCATE(store, &STACKS, &trace->stacks.frames, 0);
    trace->objects.items[0].kind = OBJECT_UNKNOWN;
    map_reserve(&trace->names.by_hash, trace->threads.count + trace->stacks.frames.count);
    rows_load(store, &PROCESSES, trace->processes.items + 1, trace->processes.count - 1);
    rows_load(store, &THREADS, trace->threads.items + 1, trace->threads.count - 1);
    trace->lazy_objects =
        rows_load_lazily(store, &OBJECTS, trace->objects.items + 1, trace->objects.count - 1);
    load_merges(store);
    rows_load(store, &CALLS, trace->calls.items + 1, trace->calls.count - 1);
    rows_load(store, &LANES, trace->lanes.items + 1, trace->lanes.count - 1);
    rows_load(store, &REASONS, trace->reasons.all.items, trace->reasons.all.count);
    rows_load(store, &ENDPOINTS, trace->endpoints.items + 1, trace->endpoints.count - 1);
    rows_load(store, &OVERFLOWS, trace->overflows.items, trace->overflows.count);
    rows_load(store, &TITLES, trace->titles.all.items, trace->titles.all.count);
    rows_load(store, &GLOBALS, trace->unnamed_globals.items, trace->unnamed_globals.count);
    rows_load(store, &DETAIL, trace->detail.items, trace->detail.count);
    rows_load(store, &REQUEST_COUNTS, trace->request_counts.items, trace->request_counts.count);
    rows_load(store, &STACKS, trace->stacks.frames.items, trace->stacks.frames.count);
    struct origin origin = {0};
    rows_load(store, &ORIGIN, &origin, 1);
    trace->source = origin.source;
    trace->format = origin.format;
    load_counters(store);
}
