#include "explain/walk/handoffs.h"
#include "present/tables/cells.h"

static const struct column STALL_COLUMNS[] = {
    {"length_ns", "length", CELL_SPAN, 0},   {"name", "thread", CELL_TEXT, 0},
    {"tid", "tid", CELL_NUMBER, 2},          {NULL, "what happened", CELL_SENTENCE, 0},
    {"start_ns", "at", CELL_MOMENT, 1},      {"end_ns", NULL, CELL_MOMENT, 0},
    {"typical_ns", "typical", CELL_SPAN, 3}, {"kind", NULL, CELL_TEXT, 0},
    {"object", NULL, CELL_TEXT, 0},          {"idle", NULL, CELL_NUMBER, 0},
};

static void fill_stall(const struct table *table, size_t index, struct row *row)
{
    const struct stall *stall = &table->analysis->stalls.ranked.items[index];
    struct cell *cell = row->cells;
    *cell++ = number(stall->end - stall->start);
    *cell++ = thread_name(table, stall->thread);
    *cell++ = tid_of(table, stall->thread);
    *cell++ = kept(row, label("%s%s", stall->idle ? "delays no job: " : "",
                              words_stall(table->analysis, stall).text));
    *cell++ = number(stall->start);
    *cell++ = number(stall->end);
    *cell++ = optional(stall->typical * 2 < stall->end - stall->start ? stall->typical : 0);
    *cell++ = text(STALL_KIND_NAMES[stall->kind]);
    *cell++ = object_name(table, stall->object);
    *cell = number(stall->idle);
    row->link = link_to_moment(stall->thread, stall->object, stall->start, stall->end);
}

struct table table_of_stalls(const struct analysis *analysis, struct link about)
{
    TABLE_TYPE(TYPE, STALL_COLUMNS, fill_stall, NO_STALLS);
    const struct stalls *stalls = &analysis->stalls;
    (void)about;
    return (struct table){&TYPE, analysis, .count = stalls->ranked.count,
                          .omitted = stalls->found - (int64_t)stalls->ranked.count};
}

/* The columns that totals and steps share. */
#define STEP_COLUMNS                                                                               \
    {"name", "thread", CELL_TEXT, 0}, {"tid", "tid", CELL_NUMBER, 3},                              \
        {"behaviour", NULL, CELL_TEXT, 4}, {"text", "what it does", CELL_SENTENCE, 0},             \
        {"site", "where", CELL_TEXT, 1}, {"object", NULL, CELL_TEXT, 0},                           \
        {"call", NULL, CELL_TEXT, 0},                                                              \
    {                                                                                              \
        "preempted_by", NULL, CELL_TEXT, 0                                                         \
    }

static void fill_step_cells(const struct table *table, const struct slice *step, struct row *row,
                            struct cell *cell)
{
    *cell++ = thread_name(table, step->thread);
    /* Here the place matters more than which of several like threads it was. */
    *cell++ = optional(trace_thread(table->analysis->trace, step->thread)->tid);
    *cell++ = text(BEHAVIOUR_NAMES[step->state]);
    *cell++ = kept(row, words_step(table->analysis, step));
    *cell++ = kept(row, words_site_of(table->analysis, step));
    *cell++ = object_name(table, step->object);
    *cell++ = text(trace_call_name(table->analysis->trace, step->call));
    *cell = thread_name(table, step->state == BEHAVIOUR_PREEMPTED ? step->rival : 0);
    row->link = link_to_moment(step->thread, step->object, step->start, step->end);
    row->link.stack = step->stack;
    row->meaning = meaning_of_behaviour((enum behaviour)step->state);
}

static const struct column WHY_COLUMNS[] = {
    {"time_ns", "time", CELL_SPAN, 0},
    {NULL, "share", CELL_SHARE, 5},
    {"count", "times", CELL_NUMBER, 2},
    STEP_COLUMNS,
};

static void fill_why(const struct table *table, size_t index, struct row *row)
{
    const struct why_total *total = (const struct why_total *)table->source + index;
    row->cells[0] = number(total->cause.time);
    row->cells[1] = share(total->cause.time, table->whole);
    row->cells[2] = number(MAX(total->cause.steps, 1));
    fill_step_cells(table, &total->step, row, &row->cells[3]);
    if (total->cause.through == THROUGH_REQUEST)
        row->cells[6] = kept(row, label("for another request: %s", row->cells[6].text));
    if (total->cause.flags & CAUSE_MANY_THREADS) {
        row->cells[3] = kept(row, words_family(table->analysis, total->step.thread));
        row->cells[4].absent = true;
    }
}

struct table table_of_why(const struct analysis *analysis, const struct why *why)
{
    TABLE_TYPE(TYPE, WHY_COLUMNS, fill_why, "Nothing is known.");
    return (struct table){&TYPE, analysis, why->totals.items, why->totals.count,
                          .whole = why->time};
}

struct table table_of_holders(const struct analysis *analysis, struct link about)
{
    TABLE_TYPE(TYPE, WHY_COLUMNS, fill_why, "No lock was waited for.");
    struct why why;
    why_explain_waits(analysis, about.object, &why);
    return (struct table){
        &TYPE, analysis, why.totals.items, why.totals.count, why.totals.items, .whole = why.time};
}

static const struct column STEPS_COLUMNS[] = {
    {"start_ns", "at", CELL_MOMENT, 2},
    {"end_ns", NULL, CELL_MOMENT, 0},
    {NULL, "length", CELL_SPAN, 0},
    STEP_COLUMNS,
};

static void fill_step(const struct table *table, size_t index, struct row *row)
{
    const struct slice *step = (const struct slice *)table->source + index;
    row->cells[0] = number(step->start);
    row->cells[1] = number(step->end);
    row->cells[2] = number(step->end - step->start);
    fill_step_cells(table, step, row, &row->cells[3]);
    /* Steps go from a waiter to its holder, and those may have one name. */
    row->cells[4] = tid_of(table, step->thread);
}

struct table table_of_steps(const struct analysis *analysis, const struct slice *steps,
                            size_t count)
{
    TABLE_TYPE(TYPE, STEPS_COLUMNS, fill_step, "No steps.");
    return (struct table){&TYPE, analysis, steps, .count = count};
}
