/* The table of paced loops. */
#include "explain/sites/own_threads.h"
#include "explain/sites/pacing.h"
#include "present/tables/cells.h"

struct loop_row {
    thread_id thread;
    nanos period;
    bool has_deadlines;
    int64_t late;
    struct distribution lengths;
    struct paced_round longest;
};

static const struct column LOOP_COLUMNS[] = {
    {"name", "thread", CELL_TEXT, 0},      {"tid", "tid", CELL_NUMBER, 2},
    {"period_ns", "period", CELL_SPAN, 0}, {"rounds", "rounds", CELL_NUMBER, 0},
    {"late", "late", CELL_NUMBER, 0},      {"p50_ns", "median", CELL_SPAN, 0},
    {"p99_ns", "p99", CELL_SPAN, 1},       {"max_ns", "max", CELL_SPAN, 0},
    {"deadlines", NULL, CELL_NUMBER, 0},   {NULL, "sleeps until", CELL_TEXT, 1},
};

static void fill_loop(const struct table *table, size_t index, struct row *row)
{
    const struct loop_row *loop = (const struct loop_row *)table->owned + index;
    struct cell *cell = row->cells;
    *cell++ = thread_name(table, loop->thread);
    *cell++ = tid_of(table, loop->thread);
    *cell++ = number(loop->period);
    *cell++ = number(loop->lengths.count);
    *cell++ = number(loop->late);
    *cell++ = number(loop->lengths.median);
    *cell++ = number(loop->lengths.p99);
    *cell++ = number(loop->lengths.most);
    *cell++ = number(loop->has_deadlines);
    *cell = text(loop->has_deadlines ? "a deadline" : "");
    row->link = link_to_moment(loop->thread, 0, loop->longest.start, loop->longest.end);
}

static struct loop_row row_of(const struct analysis *analysis, thread_id thread)
{
    struct paced_loop loop = paced_loop_find(analysis, thread);
    struct loop_row row = {thread, loop.period, .has_deadlines = loop.has_deadlines};
    VEC_EACH (round, &loop.rounds) {
        const nanos length = round->end - round->start;
        if (round->end <= analysis->totals.start || round->start >= analysis->totals.end)
            continue;
        row.late += paced_round_is_late(&loop, round);
        row.longest = length >= row.longest.end - row.longest.start ? *round : row.longest;
        distribution_add(&row.lengths, length);
    }
    distribution_finish(&row.lengths);
    paced_loop_free(&loop);
    return row;
}

static int latest_first(const void *left, const void *right)
{
    const struct loop_row *a = left;
    const struct loop_row *b = right;
    if (a->has_deadlines != b->has_deadlines)
        return COMPARE(b->has_deadlines, a->has_deadlines);
    return a->late != b->late ? COMPARE(b->late, a->late) : COMPARE(a->thread, b->thread);
}

struct table table_of_loops(const struct analysis *analysis, struct link about)
{
    TABLE_TYPE(TYPE, LOOP_COLUMNS, fill_loop, "No thread has a loop that a timer paces.");
    VEC(struct loop_row) rows = {0};
    VEC_EACH (total, &analysis->totals.threads) {
        const bool is_wanted = !about.thread || about.thread == total->thread;
        if (!is_wanted || !analysis->sites.has_timer[total->thread] ||
            !own_threads_is_examined(analysis, &analysis->filter, total->thread))
            continue;
        const struct loop_row row = row_of(analysis, total->thread);
        if (row.lengths.count)
            VEC_PUSH(&rows, row);
    }
    VEC_SORT(&rows, latest_first);
    return (struct table){&TYPE, analysis, .count = rows.count, .owned = rows.items};
}
