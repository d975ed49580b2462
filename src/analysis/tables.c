/* Each table is its columns and a function that fills a row, cell by cell in the same order. */
#include "analysis/tables.h"

#include "analysis/words.h"

#define TABLE_TYPE(columns, fill, when_empty)                                                      \
    {                                                                                              \
        columns, COUNT_OF(columns), fill, when_empty                                               \
    }

static struct cell number(int64_t value)
{
    return (struct cell){.number = value};
}

static struct cell optional(int64_t value)
{
    return (struct cell){.number = value, .absent = value == 0};
}

static struct cell text(const char *value)
{
    return (struct cell){.text = value, .absent = *value == '\0'};
}

static struct cell kept(struct label *scratch, struct label value)
{
    *scratch = value;
    return text(scratch->text);
}

static struct cell share(nanos part, nanos whole)
{
    return number(whole > 0 ? (int64_t)(1e6 * (double)part / (double)whole) : 0);
}

static int32_t tid_of(const struct table *table, thread_id thread)
{
    return table->analysis->trace->threads.items[thread].tid;
}

static struct cell object_name(const struct table *table, object_id object)
{
    return text(trace_object_name(table->analysis->trace, object));
}

static const struct column LEVEL_COLUMNS[] = {
    {"level", "level", CELL_TEXT, 0},
    {"time_ns", "time", CELL_SPAN, 0},
    {NULL, "share", CELL_SHARE, 0},
    {NULL, "active threads", CELL_TEXT, 1},
};

static struct label level_meaning(enum level level, uint32_t cpus)
{
    switch (level) {
    case LEVEL_IDLE:
        return label("none");
    case LEVEL_SERIAL:
        return label("one");
    case LEVEL_UNDER:
        return label("several, but fewer than the CPUs");
    case LEVEL_FULL:
        return label("one for each of several CPUs");
    default:
        return label("more than the %s", label_count(cpus, "CPU").text);
    }
}

static void fill_level(const struct table *table, size_t level, struct row *row)
{
    const struct totals *totals = &table->analysis->totals;
    const uint32_t cpus = table->analysis->program.key.cpus;
    const nanos time = totals_level(totals, (enum level)level, cpus);
    struct cell *cell = row->cells;
    *cell++ = text(LEVEL_NAMES[level]);
    *cell++ = number(time);
    *cell++ = share(time, totals->end - totals->start);
    *cell = kept(row->scratch, level_meaning((enum level)level, cpus));
}

struct table table_of_levels(const struct analysis *analysis)
{
    static const struct table_type TYPE = TABLE_TYPE(LEVEL_COLUMNS, fill_level, "");
    return (struct table){&TYPE, analysis, NULL, LEVEL_COUNT};
}

static const struct column PATH_COLUMNS[] = {
    {"behaviour", "behaviour", CELL_TEXT, 0}, {"time_ns", "time", CELL_SPAN, 0},
    {NULL, "share", CELL_SHARE, 0},           {NULL, "the path's thread", CELL_TEXT, 1},
    {"idle_ns", NULL, CELL_SPAN, 0},          {"serial_ns", NULL, CELL_SPAN, 0},
    {"under_ns", NULL, CELL_SPAN, 0},         {"full_ns", NULL, CELL_SPAN, 0},
    {"over_ns", NULL, CELL_SPAN, 0},
};

static void fill_path(const struct table *table, size_t behaviour, struct row *row)
{
    static const char *const MEANINGS[BEHAVIOUR_COUNT] = {
        [BEHAVIOUR_CRUISE] = "runs, and nobody waits for it yet",
        [BEHAVIOUR_IMPACT] = "runs while the next thread waits for it",
        [BEHAVIOUR_OVERHEAD] = "is being woken",
        [BEHAVIOUR_BLOCKING] = "waits for something outside the program",
        [BEHAVIOUR_PREEMPTED] = "waits for a CPU",
        [BEHAVIOUR_UNKNOWN] = "is hidden by lost events",
    };
    const struct totals *totals = &table->analysis->totals;
    const nanos time = totals_behaviour(totals, (enum behaviour)behaviour);
    struct cell *cell = row->cells;
    *cell++ = text(BEHAVIOUR_NAMES[behaviour]);
    *cell++ = number(time);
    *cell++ = share(time, totals_path(totals));
    *cell++ = text(MEANINGS[behaviour]);
    for (enum level level = 0; level < LEVEL_COUNT; level++)
        *cell++ = number(totals->path[level][behaviour]);
}

struct table table_of_path(const struct analysis *analysis)
{
    static const struct table_type TYPE = TABLE_TYPE(PATH_COLUMNS, fill_path, "");
    return (struct table){&TYPE, analysis, NULL, BEHAVIOUR_COUNT};
}

static const struct column THREAD_COLUMNS[] = {
    {"name", "thread", CELL_TEXT, 0},
    {"tid", "tid", CELL_NUMBER, 0},
    {"pid", "pid", CELL_NUMBER, 5},
    {"path_ns", "on path", CELL_SPAN, 0},
    {"running_ns", "running", CELL_SPAN, 0},
    {"runnable_ns", "runnable", CELL_SPAN, 1},
    {"waiting_ns", "waiting", CELL_SPAN, 0},
    {NULL, "unknown", CELL_SPAN, 2},
    {"unknown_ns", NULL, CELL_SPAN, 0},
    {"waits", "waits", CELL_NUMBER, 3},
    {"preemptions", "preempted", CELL_NUMBER, 4},
};

static void fill_thread(const struct table *table, size_t index, struct row *row)
{
    const struct trace *trace = table->analysis->trace;
    const struct thread_total *total = &table->analysis->totals.threads.items[index];
    struct cell *cell = row->cells;
    *cell++ = text(trace_thread_name(trace, total->thread));
    *cell++ = number(tid_of(table, total->thread));
    *cell++ = optional(trace_pid(trace, total->thread));
    *cell++ = number(total->path);
    *cell++ = number(total->states[STATE_RUNNING]);
    *cell++ = number(total->states[STATE_WOKEN] + total->states[STATE_PREEMPTED]);
    *cell++ = number(total->states[STATE_WAITING]);
    *cell++ = optional(total->states[STATE_UNKNOWN]);
    *cell++ = number(total->states[STATE_UNKNOWN]);
    *cell++ = number(total->waits);
    *cell = number(total->preemptions);
    row->link.thread = total->thread;
}

struct table table_of_threads(const struct analysis *analysis)
{
    static const struct table_type TYPE = TABLE_TYPE(THREAD_COLUMNS, fill_thread, "No threads.");
    return (struct table){&TYPE, analysis, NULL, analysis->totals.threads.count};
}

static const struct column OBJECT_COLUMNS[] = {
    {"name", "object", CELL_TEXT, 0},
    {"kind", "kind", CELL_TEXT, 4},
    {"address", NULL, CELL_ADDRESS, 0},
    {"held_up_ns", "held up", CELL_SPAN, 0},
    {"path_ns", "on path", CELL_SPAN, 0},
    {"wait_ns", "waited", CELL_SPAN, 0},
    {"waits", "waits", CELL_NUMBER, 1},
    {"transitions", "transitions", CELL_NUMBER, 2},
    {"inferred_transitions", NULL, CELL_NUMBER, 0},
    {NULL, "held up, of the run", CELL_SHARE, 3},
};

static void fill_object(const struct table *table, size_t index, struct row *row)
{
    const struct totals *totals = &table->analysis->totals;
    const struct object_total *total = &totals->objects.items[index];
    const struct object *object = &table->analysis->trace->objects.items[total->object];
    struct cell *cell = row->cells;
    *cell++ = object_name(table, total->object);
    *cell++ = text(OBJECT_KIND_NAMES[object->kind]);
    *cell++ = optional((int64_t)object->address);
    *cell++ = number(total->held_up);
    *cell++ = number(total->path);
    *cell++ = number(total->wait);
    *cell++ = number(total->waits);
    *cell++ = number(total->transitions);
    *cell++ = number(total->inferred);
    *cell = share(total->held_up, totals->end - totals->start);
    row->link.object = total->object;
}

struct table table_of_objects(const struct analysis *analysis)
{
    static const struct table_type TYPE =
        TABLE_TYPE(OBJECT_COLUMNS, fill_object, "Nothing was waited for.");
    return (struct table){&TYPE, analysis, NULL, analysis->totals.objects.count};
}

static const struct column STALL_COLUMNS[] = {
    {"length_ns", "length", CELL_SPAN, 0},   {"name", "thread", CELL_TEXT, 0},
    {"tid", "tid", CELL_NUMBER, 2},          {NULL, "what happened", CELL_TEXT, 0},
    {"start_ns", "at (s)", CELL_MOMENT, 1},  {"end_ns", NULL, CELL_MOMENT, 0},
    {"typical_ns", "typical", CELL_SPAN, 3}, {"kind", NULL, CELL_TEXT, 0},
    {"object", NULL, CELL_TEXT, 0},          {"idle", NULL, CELL_NUMBER, 0},
};

static void fill_stall(const struct table *table, size_t index, struct row *row)
{
    const struct stall *stall = &table->analysis->stalls.ranked.items[index];
    struct cell *cell = row->cells;
    *cell++ = number(stall->end - stall->start);
    *cell++ = text(trace_thread_name(table->analysis->trace, stall->thread));
    *cell++ = number(tid_of(table, stall->thread));
    *cell++ = kept(row->scratch, label("%s%s", stall->idle ? "idle: " : "",
                                       words_stall(table->analysis, stall).text));
    *cell++ = number(stall->start);
    *cell++ = number(stall->end);
    *cell++ = optional(stall->typical * 2 < stall->end - stall->start ? stall->typical : 0);
    *cell++ = text(STALL_KIND_NAMES[stall->kind]);
    *cell++ = object_name(table, stall->object);
    *cell = number(stall->idle);
    row->link = (struct link){stall->thread, stall->object, stall->start, stall->end};
}

struct table table_of_stalls(const struct analysis *analysis)
{
    static const struct table_type TYPE =
        TABLE_TYPE(STALL_COLUMNS, fill_stall,
                   "No stalls: no wait for a lock or a CPU, or unusual wait, lasted 1 ms.");
    return (struct table){&TYPE, analysis, NULL, analysis->stalls.ranked.count};
}

static const struct column HANDOFF_COLUMNS[] = {
    {"time_ns", "at (s)", CELL_MOMENT, 0}, {"from", "released by", CELL_TEXT, 0},
    {"from_tid", NULL, CELL_NUMBER, 0},    {"to", "to", CELL_TEXT, 0},
    {"to_tid", NULL, CELL_NUMBER, 0},      {"wait_ns", "waited", CELL_SPAN, 0},
    {"delay_ns", "wake-up", CELL_SPAN, 2}, {"held_up_ns", "held up", CELL_SPAN, 0},
    {"certainty", "waker", CELL_TEXT, 1},  {"object", "object", CELL_TEXT, 3},
};

static void fill_handoff(const struct table *table, size_t index, struct row *row)
{
    const struct handoff *handoff = &((const struct handoffs *)table->source)->ranked.items[index];
    const struct slice *wait = &handoff->wait;
    struct cell *cell = row->cells;
    *cell++ = number(wait->end);
    *cell++ = kept(&row->scratch[0], wait->waker ? words_thread(table->analysis, wait->waker)
                                                 : label("(%s)", CAUSE_NAMES[wait->cause]));
    *cell++ = optional(tid_of(table, wait->waker));
    *cell++ = kept(&row->scratch[1], words_thread(table->analysis, wait->thread));
    *cell++ = number(tid_of(table, wait->thread));
    *cell++ = number(wait->end - wait->since);
    *cell++ = number(handoff->delay);
    *cell++ = number(handoff->held_up);
    *cell++ = text(slice_certainty(wait));
    *cell = object_name(table, wait->object);
    row->link = (struct link){wait->thread, wait->object, wait->since, wait->end};
}

struct table table_of_handoffs(const struct analysis *analysis, const struct handoffs *handoffs)
{
    static const struct table_type TYPE = TABLE_TYPE(HANDOFF_COLUMNS, fill_handoff, "No waits.");
    return (struct table){&TYPE, analysis, handoffs, handoffs->ranked.count};
}

/* The columns that totals and steps share. */
#define STEP_COLUMNS                                                                               \
    {"name", "thread", CELL_TEXT, 0}, {"tid", "tid", CELL_NUMBER, 3},                              \
        {"behaviour", "behaviour", CELL_TEXT, 4}, {"text", "what it does", CELL_TEXT, 0},          \
        {"site", "where", CELL_TEXT, 2}, {"object", NULL, CELL_TEXT, 0},                           \
        {"call", NULL, CELL_TEXT, 0},                                                              \
    {                                                                                              \
        "preempted_by", NULL, CELL_TEXT, 0                                                         \
    }

static void fill_step_cells(const struct table *table, const struct slice *step, struct row *row,
                            struct cell *cell)
{
    const struct trace *trace = table->analysis->trace;
    *cell++ = text(trace_thread_name(trace, step->thread));
    *cell++ = number(tid_of(table, step->thread));
    *cell++ = text(BEHAVIOUR_NAMES[step->state]);
    *cell++ = kept(&row->scratch[0], words_step(table->analysis, step));
    *cell++ = kept(&row->scratch[1], words_site(table->analysis, step->stack));
    *cell++ = object_name(table, step->object);
    *cell++ = text(trace_call_name(trace, step->call));
    *cell = text(trace_thread_name(trace, step->state == BEHAVIOUR_PREEMPTED ? step->rival : 0));
    row->link = (struct link){step->thread, step->object, step->start, step->end};
}

static const struct column WHY_COLUMNS[] = {
    {"time_ns", "time", CELL_SPAN, 0},
    {NULL, "share", CELL_SHARE, 5},
    {"count", "times", CELL_NUMBER, 1},
    STEP_COLUMNS,
};

static void fill_why(const struct table *table, size_t index, struct row *row)
{
    const struct why *why = table->source;
    const struct why_total *total = &why->totals.items[index];
    row->cells[0] = number(total->time);
    row->cells[1] = share(total->time, why->stall.end - why->stall.start);
    row->cells[2] = number(total->count);
    fill_step_cells(table, &total->step, row, &row->cells[3]);
}

struct table table_of_why(const struct analysis *analysis, const struct why *why)
{
    static const struct table_type TYPE = TABLE_TYPE(WHY_COLUMNS, fill_why, "Nothing is known.");
    return (struct table){&TYPE, analysis, why, why->totals.count};
}

static const struct column STEPS_COLUMNS[] = {
    {"start_ns", "at (s)", CELL_MOMENT, 1},
    {"end_ns", NULL, CELL_MOMENT, 0},
    {NULL, "length", CELL_SPAN, 0},
    STEP_COLUMNS,
};

static void fill_step(const struct table *table, size_t index, struct row *row)
{
    const struct slice *step = &((const struct slice *)table->source)[index];
    row->cells[0] = number(step->start);
    row->cells[1] = number(step->end);
    row->cells[2] = number(step->end - step->start);
    fill_step_cells(table, step, row, &row->cells[3]);
}

struct table table_of_steps(const struct analysis *analysis, const struct slice *steps,
                            size_t count)
{
    static const struct table_type TYPE = TABLE_TYPE(STEPS_COLUMNS, fill_step, "No steps.");
    return (struct table){&TYPE, analysis, steps, count};
}
