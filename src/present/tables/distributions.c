/* Tables of how lengths of time are distributed. */
#include "explain/jobs/stalls.h"
#include "present/tables/cells.h"

static void each_spell(struct gathering *gathering, stall_visitor *visit, void *context)
{
    const struct analysis *analysis = gathering->analysis;
    VEC_EACH (thread, &analysis->program.threads)
        if (scan_wants_thread(analysis, gathering->about, *thread))
            stalls_each_spell(analysis, *thread, visit, context);
}

static struct link link_to_spell(const struct stall *spell)
{
    return link_to_moment(spell->thread, spell->object, spell->start, spell->end);
}

static const struct column PERCENTILE_COLUMNS[] = {
    {"name", "threads", CELL_TEXT, 0},  {"what", "what", CELL_TEXT, 0},
    {"count", "count", CELL_NUMBER, 1}, {"median_ns", "median", CELL_SPAN, 0},
    {"p90_ns", "90%", CELL_SPAN, 2},    {"p99_ns", "99%", CELL_SPAN, 0},
    {"max_ns", "max", CELL_SPAN, 0},    {"total_ns", "total", CELL_SPAN, 3},
};

/* Keys beyond any object's id. */
#define KEY_BUSY UINT64_MAX
#define KEY_RUNNABLE (UINT64_MAX - 1)

static void fill_percentiles(const struct table *table, size_t index, struct row *row)
{
    const struct sum *sum = sum_at(table, index);
    struct cell *cell = row->cells;
    *cell++ = kept(row, words_family(table->analysis, sum->scope));
    *cell++ = sum->key < KEY_RUNNABLE
                  ? object_name(table, sum->link.object)
                  : text(sum->key == KEY_BUSY ? "(between waits for work)" : "(wanting a CPU)");
    *cell++ = number(sum->count);
    *cell++ = number(sum->distribution.median);
    *cell++ = number(sum->distribution.p90);
    *cell++ = number(sum->distribution.p99);
    *cell++ = number(sum->longest);
    *cell = number(sum->time);
    row->link = sum->link;
}

static uint64_t key_of(const struct stall *spell)
{
    if (spell->kind == STALL_BUSY)
        return KEY_BUSY;
    return spell->kind == STALL_RUNNABLE ? KEY_RUNNABLE : spell->object;
}

static void add_spell(void *context, const struct stall *spell)
{
    struct gathering *gathering = context;
    if (!filter_has_object(&gathering->analysis->filter, spell->object))
        return;
    const nanos length = spell->end - spell->start;
    const thread_id family = gathering->analysis->families[spell->thread].first;
    struct sum *sum =
        tally_add(&gathering->tally, family, key_of(spell), length, link_to_spell(spell));
    distribution_add(&sum->distribution, length);
}

struct table table_of_percentiles(const struct analysis *analysis, struct link about)
{
    TABLE_TYPE(TYPE, PERCENTILE_COLUMNS, fill_percentiles, "No waits.");
    struct gathering gathering = {analysis, .about = about};
    each_spell(&gathering, add_spell, &gathering);
    return tally_table(&gathering.tally, &TYPE, analysis, false);
}

static const struct column BIN_COLUMNS[] = {
    {"from_ns", "from", CELL_SPAN, 0},   {"to_ns", "under", CELL_SPAN, 0},
    {"count", "count", CELL_NUMBER, 0},  {NULL, "share", CELL_SHARE, 0},
    {"total_ns", "total", CELL_SPAN, 1},
};

static void fill_bin(const struct table *table, size_t index, struct row *row)
{
    const struct sum *sum = sum_at(table, index);
    struct cell *cell = row->cells;
    *cell++ = number(distribution_bin_start(sum->key));
    *cell++ = number(distribution_bin_start(sum->key + 1));
    *cell++ = number(sum->count);
    *cell++ = share(sum->count, table->whole);
    *cell = number(sum->time);
    row->link = sum->link;
}

static int by_bin(const void *left, const void *right)
{
    return COMPARE(((const struct sum *)left)->key, ((const struct sum *)right)->key);
}

struct table histogram_of(struct gathering *gathering)
{
    TABLE_TYPE(TYPE, BIN_COLUMNS, fill_bin, "Nothing to count.");
    struct table table = tally_table(&gathering->tally, &TYPE, gathering->analysis, false);
    VEC_SORT(&gathering->tally.sums, by_bin);
    table.whole = 0;
    VEC_EACH (sum, &gathering->tally.sums)
        table.whole += sum->count;
    return table;
}

static void bin_wait(void *context, const struct stall *spell)
{
    struct gathering *gathering = context;
    const nanos length = spell->end - spell->start;
    const struct slice wait = {.state = STATE_WAITING, .object = spell->object};
    if (spell->kind != STALL_BUSY && spell->object &&
        scan_wants_wait(gathering->analysis, gathering->about, &wait))
        tally_add(&gathering->tally, 0, distribution_bin(length), length, link_to_spell(spell));
}

struct table table_of_wait_histogram(const struct analysis *analysis, struct link about)
{
    struct gathering gathering = {analysis, .about = about};
    each_spell(&gathering, bin_wait, &gathering);
    return histogram_of(&gathering);
}

struct activations {
    struct gathering gathering;
    bool binned;
    struct stall last;
};

/* A thread is activated when its wait for work ends. */
static void add_activation(void *context, const struct stall *spell)
{
    struct activations *activations = context;
    struct tally *tally = &activations->gathering.tally;
    if (!spell->idle || spell->cut ||
        object_is_join(trace_object(activations->gathering.analysis->trace, spell->object)))
        return;
    const nanos period = spell->end - activations->last.end;
    const struct link link = link_to_moment(spell->thread, 0, activations->last.end, spell->end);
    if (activations->last.thread == spell->thread && activations->binned)
        tally_add(tally, 0, distribution_bin(period), period, link);
    else if (activations->last.thread == spell->thread)
        distribution_add(
            &tally_add(tally, spell->thread, spell->object, period, link)->distribution, period);
    activations->last = *spell;
}

static const struct column PERIOD_COLUMNS[] = {
    {"name", "thread", CELL_TEXT, 0},
    {"tid", "tid", CELL_NUMBER, 4},
    DISTRIBUTION_COLUMNS,
    {"median_ns", "median", CELL_SPAN, 0},
    {"object", "idle in", CELL_TEXT, 3},
};

static void fill_period(const struct table *table, size_t index, struct row *row)
{
    const struct sum *sum = sum_at(table, index);
    row->cells[0] = thread_name(table, sum->scope);
    row->cells[1] = tid_of(table, sum->scope);
    struct cell *cell = fill_distribution(&row->cells[2], &sum->distribution);
    *cell++ = number(sum->distribution.median);
    *cell = object_name(table, (object_id)sum->key);
    row->link = sum->link;
}

struct table table_of_periods(const struct analysis *analysis, struct link about)
{
    TABLE_TYPE(
        TYPE, PERIOD_COLUMNS, fill_period,
        "No thread was woken twice from a wait for work. Waits of other kinds do not count here.");
    struct activations activations = {{analysis, .about = about}, .binned = false};
    each_spell(&activations.gathering, add_activation, &activations);
    return tally_table(&activations.gathering.tally, &TYPE, analysis, false);
}

struct table table_of_period_histogram(const struct analysis *analysis, struct link about)
{
    struct activations activations = {{analysis, .about = about}, .binned = true};
    each_spell(&activations.gathering, add_activation, &activations);
    return histogram_of(&activations.gathering);
}
