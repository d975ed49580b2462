/* The objects that threads waited for while they had work to do. In a server, whose critical path
 * runs through idle threads, these are the ones that may have held a request up. */
#include "explain/sites/sites.h"
#include "explain/why/playback.h"
#include "present/tables/cells.h"

static const struct column COLUMNS[] = {
    {"wait_ns", "waited", CELL_SPAN, 0},   {"waits", "waits", CELL_NUMBER, 2},
    {"max_ns", "longest", CELL_SPAN, 3},   {"thread", "the longest was", CELL_TEXT, 0},
    {"text", "waiting", CELL_SENTENCE, 0}, {"site", "where", CELL_TEXT, 1},
    {"object", "object", CELL_TEXT, 4},
};

static void fill(const struct table *table, size_t index, struct row *row)
{
    const struct analysis *analysis = table->analysis;
    const struct sum *sum = sum_at(table, index);
    const thread_id thread = sum->link.thread;
    struct slice longest = {0};
    store_slice_at(analysis->store, track_of_thread(thread), sum->link.to - 1, &longest);
    /* Only its ending shows whether a wait was for a lock. */
    struct slice whole = playback_last_part(analysis, thread, &longest);
    whole.stack = whole.stack ? whole.stack : longest.stack;
    struct cell *cell = row->cells;
    *cell++ = number(sum->time);
    *cell++ = number(sum->count);
    *cell++ = number(whole.end - MIN(whole.since, longest.since));
    *cell++ = kept(row, words_thread(analysis, thread));
    *cell++ = kept(row, words_wait(analysis, thread, &whole));
    *cell++ = site(table, row, whole.stack);
    *cell = object_name(table, sum->link.object);
    row->link = (struct link){.target = TO_OBJECT, .object = whole.object, .stack = whole.stack};
}

static void add_wait(void *context, thread_id thread, const struct slice *slice, nanos time)
{
    struct gathering *gathering = context;
    if (scan_wants_wait(gathering->analysis, gathering->about, slice) &&
        !sites_is_for_work(gathering->analysis, thread, slice))
        tally_add(&gathering->tally, 0, slice->object, time, link_to_wait(thread, slice));
}

struct table table_of_waits_at_work(const struct analysis *analysis, struct link about)
{
    TABLE_TYPE(TYPE, COLUMNS, fill, "Threads waited only for work.");
    struct gathering gathering = {analysis, .about = about};
    scan_threads(analysis, about, TRACK_THREAD, add_wait, &gathering);
    return tally_table(&gathering.tally, &TYPE, analysis, false);
}
