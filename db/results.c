/* The tables derived for one program. */
#include "db/blocks.h"
#include "db/rows.h"

struct program_row {
    struct program_key key;
    nanos start, end;
    int64_t stalls, transitions, inferred;
    uint32_t analysis_version;
    struct usage usage;
};

struct count_row {
    uint32_t active;
    nanos time;
};

struct path_row {
    enum level level;
    enum behaviour behaviour;
    nanos time;
};

static const struct row_field PROGRAM_FIELDS[] = {
    FIELD(program_row, key.process, "process", VALUE_PROCESS),
    FIELD(program_row, key.thread, "thread", VALUE_THREAD),
    FIELD(program_row, key.end_thread, "end_thread", VALUE_THREAD),
    FIELD(program_row, key.cpus, "cpus", VALUE_UNSIGNED),
    FIELD(program_row, key.follow_holders, "follow_holders", VALUE_BOOL),
    FIELD(program_row, start, "start_ns", VALUE_TIME),
    FIELD(program_row, end, "end_ns", VALUE_TIME),
    FIELD(program_row, stalls, "stalls", VALUE_TIME),
    FIELD_SINCE(2, program_row, key.service, "service", VALUE_ENDPOINT),
    FIELD_SINCE(2, program_row, analysis_version, "analysis_version", VALUE_UNSIGNED),
    FIELD_SINCE(2, program_row, key.jobs, "jobs_asked", VALUE_UNSIGNED),
    FIELD_SINCE(2, program_row, key.idle_rules, "idle_rules", VALUE_UNSIGNED),
    FIELD_SINCE(2, program_row, transitions, "transitions", VALUE_TIME),
    FIELD_SINCE(2, program_row, inferred, "inferred_transitions", VALUE_TIME),
    FIELD_SINCE(2, program_row, usage.running, "running_ns", VALUE_TIME),
    FIELD_SINCE(2, program_row, usage.user, "user_ns", VALUE_TIME),
    FIELD_SINCE(2, program_row, usage.system, "system_ns", VALUE_TIME),
    FIELD_SINCE(2, program_row, usage.lived, "lived_us", VALUE_TIME),
    FIELD_SINCE(2, program_row, usage.unknown, "unknown_us", VALUE_TIME),
    FIELD_SINCE(2, program_row, key.inside_filter_only, "without_glimpsed", VALUE_BOOL),
};

static const struct row_field COUNT_FIELDS[] = {
    FIELD(count_row, active, "active_threads", VALUE_UNSIGNED),
    FIELD(count_row, time, "time_ns", VALUE_TIME),
};

static const struct row_field PATH_FIELDS[] = {
    ENUM_FIELD(path_row, level, "level", LEVEL_NAMES, LEVEL_IDLE),
    ENUM_FIELD(path_row, behaviour, "behaviour", BEHAVIOUR_NAMES, BEHAVIOUR_UNKNOWN),
    FIELD(path_row, time, "time_ns", VALUE_TIME),
};

static const struct row_field THREAD_FIELDS[] = {
    FIELD(thread_total, thread, "thread", VALUE_THREAD),
    FIELD(thread_total, states[STATE_RUNNING], "running_ns", VALUE_TIME),
    FIELD(thread_total, states[STATE_WOKEN], "woken_ns", VALUE_TIME),
    FIELD(thread_total, states[STATE_PREEMPTED], "preempted_ns", VALUE_TIME),
    FIELD(thread_total, states[STATE_WAITING], "waiting_ns", VALUE_TIME),
    FIELD(thread_total, states[STATE_UNKNOWN], "unknown_ns", VALUE_TIME),
    FIELD(thread_total, path, "path_ns", VALUE_TIME),
    FIELD(thread_total, waits, "waits", VALUE_SIGNED),
    FIELD(thread_total, preemptions, "preemptions", VALUE_SIGNED),
    FIELD(thread_total, switches, "switches", VALUE_TIME),
    FIELD(thread_total, wakeups, "wakeups", VALUE_TIME),
    FIELD(thread_total, slowest_wakeup, "slowest_wakeup_ns", VALUE_TIME),
};

static const struct row_field OBJECT_FIELDS[] = {
    FIELD(object_total, object, "object", VALUE_OBJECT),
    FIELD(object_total, waits, "waits", VALUE_SIGNED),
    FIELD(object_total, wait, "wait_ns", VALUE_SIGNED),
    FIELD(object_total, path, "path_ns", VALUE_TIME),
    FIELD(object_total, held_up, "held_up_ns", VALUE_TIME),
    FIELD(object_total, transitions, "transitions", VALUE_SIGNED),
    FIELD(object_total, inferred, "inferred_transitions", VALUE_SIGNED),
    FIELD(object_total, stack, "stack", VALUE_STACK),
    FIELD_SINCE(2, object_total, namesake, "namesake", VALUE_ROW),
};

static const struct row_field STALL_FIELDS[] = {
    FIELD(stall, thread, "thread", VALUE_THREAD),
    ENUM_FIELD(stall, kind, "kind", STALL_KIND_NAMES, STALL_WAIT),
    FIELD(stall, object, "object", VALUE_OBJECT),
    FIELD(stall, start, "start_ns", VALUE_TIME),
    FIELD(stall, end, "end_ns", VALUE_TIME),
    FIELD(stall, typical, "typical_ns", VALUE_TIME),
    FIELD(stall, idle, "idle", VALUE_BOOL),
};

static const struct row_field VERSION_FIELDS[] = {
    FIELD_SINCE(2, program_row, analysis_version, "analysis_version", VALUE_UNSIGNED),
};

static const struct row_table PROGRAM_VERSION = ROW_TABLE("program", program_row, VERSION_FIELDS);
static const struct row_table PROGRAM = ROW_TABLE("program", program_row, PROGRAM_FIELDS);
static const struct row_table CONCURRENCY = ROW_TABLE("concurrency", count_row, COUNT_FIELDS);
static const struct row_table PATH = ROW_TABLE("path_totals", path_row, PATH_FIELDS);
static const struct row_table THREADS = ROW_TABLE("thread_totals", thread_total, THREAD_FIELDS);
static const struct row_table OBJECTS = ROW_TABLE("object_totals", object_total, OBJECT_FIELDS);
static const struct row_table STALLS = ROW_TABLE("stalls", stall, STALL_FIELDS);

void store_reset_results(struct store *store)
{
    store_forget_cached(store);
    blocks_create(store, true);
    rows_create(store, &PROGRAM);
}

static void save_breakdowns(struct store *store, const struct totals *totals)
{
    struct count_row *counts = mem_alloc(totals->at_count.count, sizeof *counts);
    for (uint32_t active = 0; active < totals->at_count.count; active++)
        counts[active] = (struct count_row){active, totals->at_count.items[active]};
    rows_save(store, &CONCURRENCY, counts, totals->at_count.count);
    free(counts);

    struct path_row path[LEVEL_COUNT][BEHAVIOUR_COUNT];
    for (enum level level = 0; level < LEVEL_COUNT; level++)
        for (enum behaviour how = 0; how < BEHAVIOUR_COUNT; how++)
            path[level][how] = (struct path_row){level, how, totals->path[level][how]};
    rows_save(store, &PATH, path, (size_t)LEVEL_COUNT * BEHAVIOUR_COUNT);
}

void store_save_results(struct store *store, const struct program_key *key,
                        const struct totals *totals, const struct stalls *stalls)
{
    const struct program_row program = {*key,
                                        totals->start,
                                        totals->end,
                                        stalls->found,
                                        totals->transitions,
                                        totals->inferred,
                                        ANALYSIS_VERSION,
                                        totals->usage};
    rows_save(store, &PROGRAM, &program, 1);
    save_breakdowns(store, totals);
    rows_save(store, &THREADS, totals->threads.items, totals->threads.count);
    rows_create(store, &OBJECTS);
    rows_append(store, &OBJECTS, totals->objects.ranked, totals->objects.count);
    rows_save(store, &STALLS, stalls->ranked.items, stalls->ranked.count);
}

static void load_breakdowns(struct store *store, struct totals *totals)
{
    VEC(struct count_row) counts = {0};
    ROWS_ALLOCATE(store, &CONCURRENCY, &counts, 0);
    rows_load(store, &CONCURRENCY, counts.items, counts.count);
    VEC_EACH (row, &counts)
        VEC_PUSH(&totals->at_count, row->time);
    VEC_FREE(&counts);

    struct path_row path[LEVEL_COUNT * BEHAVIOUR_COUNT] = {0};
    rows_load(store, &PATH, path, COUNT_OF(path));
    for (size_t i = 0; i < COUNT_OF(path); i++)
        totals->path[path[i].level][path[i].behaviour] += path[i].time;
}

static void load_objects(struct store *store, struct totals *totals)
{
    totals->objects.count = rows_count(store, &OBJECTS);
    totals->objects.ranked = mem_alloc(totals->objects.count, sizeof *totals->objects.ranked);
    totals->objects.lazy =
        rows_load_lazily(store, &OBJECTS, totals->objects.ranked, totals->objects.count);
}

static bool same_key(const struct program_key *a, const struct program_key *b)
{
    return a->process == b->process && a->thread == b->thread && a->end_thread == b->end_thread &&
           a->cpus == b->cpus && a->follow_holders == b->follow_holders && a->jobs == b->jobs &&
           a->idle_rules == b->idle_rules && a->service == b->service &&
           a->inside_filter_only == b->inside_filter_only;
}

bool store_load_results(struct store *store, const struct program_key *key, struct totals *totals,
                        struct stalls *stalls)
{
    struct program_row program = {0};
    if (store->writable)
        return false;
    /* The derived tables of another version may have other columns, so this is asked first. */
    rows_load(store, &PROGRAM_VERSION, &program, 1);
    if (program.analysis_version != ANALYSIS_VERSION)
        return false;
    rows_load(store, &PROGRAM, &program, 1);
    if (!same_key(key, &program.key))
        return false;
    *totals = (struct totals){.start = program.start,
                              .end = program.end,
                              .usage = program.usage,
                              .transitions = program.transitions,
                              .inferred = program.inferred};

    load_breakdowns(store, totals);
    ROWS_ALLOCATE(store, &THREADS, &totals->threads, 0);
    rows_load(store, &THREADS, totals->threads.items, totals->threads.count);
    load_objects(store, totals);
    if (stalls) {
        *stalls = (struct stalls){.found = program.stalls};
        ROWS_ALLOCATE(store, &STALLS, &stalls->ranked, 0);
        rows_load(store, &STALLS, stalls->ranked.items, stalls->ranked.count);
    }
    return true;
}
