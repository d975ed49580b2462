#include <inttypes.h>

#include "base/progress.h"
#include "explain/totals/level_times.h"
#include "explain/walk/handoffs.h"
#include "present/tables/cells.h"

#define NO_WAITS "Nothing was waited for."
/* Waits are split by level in parts of the window. Each part reads a block of every thread again,
 * which must be a small share of its work. */
#define LEVEL_CHANGES_MIN ((size_t)1 << 17)
#define LEVEL_CHANGES_A_THREAD 16

static const struct column OBJECT_COLUMNS[] = {
    {"name", NULL, CELL_TEXT, 0},
    {NULL, "object", CELL_TEXT, 0},
    {"kind", "kind", CELL_TEXT, 5},
    {"address", NULL, CELL_ADDRESS, 0},
    {"held_up_ns", "held up", CELL_SPAN, 0},
    {"path_ns", "on path", CELL_SPAN, 0},
    {"wait_ns", "waited", CELL_SPAN, 0},
    {"waits", "waits", CELL_NUMBER, 2},
    {"transitions", "transitions", CELL_NUMBER, 3},
    {"inferred_transitions", NULL, CELL_NUMBER, 0},
    {NULL, "held up, of the run", CELL_SHARE, 4},
    {"site", "where", CELL_TEXT, 1},
    {"created", NULL, CELL_TEXT, 0},
    {"pid", NULL, CELL_NUMBER, 0},
};

static stack_id site_of(const struct trace *trace, const struct object_total *total)
{
    const struct object *object = trace_object(trace, total->object);
    return stacks_site(&trace->stacks, &trace->names, total->stack ? total->stack : object->stack);
}

/* The name, and what tells the object from another of that name: the first caller in which their
 * stacks differ, or else its address or its process. */
static struct label name_apart(const struct analysis *analysis, const struct object_total *total,
                               const struct object_total *namesake)
{
    const struct trace *trace = analysis->trace;
    const struct object *object = trace_object(trace, total->object);
    const char *name = words_object_name(analysis, total->object);
    stack_id own = site_of(trace, total);
    for (stack_id other = site_of(trace, namesake); own && other;) {
        const struct frame *ours = stacks_frame(&trace->stacks, own);
        const struct frame *theirs = stacks_frame(&trace->stacks, other);
        if (ours->function && ours->function != theirs->function)
            return label("%s, from %s", name, names_text(&trace->names, ours->function));
        own = ours->caller;
        other = theirs->caller;
    }
    if (object->process != trace_object(trace, namesake->object)->process)
        return label("%s, of %d", name, trace_process(trace, object->process)->pid);
    return object->address ? label("%s, at 0x%" PRIx64, name, object->address) : label("%s", name);
}

static void fill_object(const struct table *table, size_t index, struct row *row)
{
    const struct trace *trace = table->analysis->trace;
    const struct totals *totals = &table->analysis->totals;
    const struct object_total *total = totals_object(totals, index);
    const struct object *object = trace_object(trace, total->object);
    struct cell *cell = row->cells;
    *cell++ = object_name(table, total->object);
    *cell++ = total->namesake ? kept(row, name_apart(table->analysis, total,
                                                     totals_object(totals, total->namesake - 1)))
                              : object_name(table, total->object);
    *cell++ = text(OBJECT_KINDS[object->kind].name);
    *cell++ = optional((int64_t)object->address);
    *cell++ = number(total->held_up);
    *cell++ = number(total->path);
    *cell++ = number(total->wait);
    *cell++ = number(total->waits);
    *cell++ = number(total->transitions);
    *cell++ = number(total->inferred);
    *cell++ = share_of_window(table, total->held_up);
    *cell++ = site(table, row, total->stack ? total->stack : object->stack);
    *cell++ = site(table, row, object->created);
    *cell = optional(trace_process(trace, object->process)->pid);
    row->link = (struct link){.target = TO_OBJECT, .object = total->object, .stack = total->stack};
}

struct table table_of_objects(const struct analysis *analysis, struct link about)
{
    TABLE_TYPE(TYPE, OBJECT_COLUMNS, fill_object, NO_WAITS);
    (void)about;
    return (struct table){&TYPE, analysis, .count = analysis->totals.objects.count};
}

#define PAIR_COLUMNS                                                                               \
    {"waits", "waits", CELL_NUMBER, 1}, {"wait_ns", "waited", CELL_SPAN, 0},                       \
        {"max_ns", "longest", CELL_SPAN, 2},                                                       \
    {                                                                                              \
        NULL, "share", CELL_SHARE, 3                                                               \
    }

static const struct column OBJECT_THREAD_COLUMNS[] = {{"object", "object", CELL_TEXT, 0},
                                                      {"name", "thread", CELL_TEXT, 0},
                                                      {"tid", "tid", CELL_NUMBER, 4},
                                                      PAIR_COLUMNS};
static const struct column THREAD_OBJECT_COLUMNS[] = {{"name", "thread", CELL_TEXT, 0},
                                                      {"tid", "tid", CELL_NUMBER, 4},
                                                      {"object", "object", CELL_TEXT, 0},
                                                      PAIR_COLUMNS};

/* What a sum keeps in its `parts`. */
enum {
    PAIR_RETRIES, /* later parts of waits, which count as no waits of their own */
};

static void fill_pair(const struct table *table, size_t index, struct row *row)
{
    const struct sum *sum = sum_at(table, index);
    const bool object_first = table->type->columns == OBJECT_THREAD_COLUMNS;
    row->cells[object_first ? 0 : 2] = object_name(table, sum->link.object);
    row->cells[object_first ? 1 : 0] = thread_name(table, sum->link.thread);
    row->cells[object_first ? 2 : 1] = tid_of(table, sum->link.thread);
    row->cells[3] = number(sum->count - sum->parts[PAIR_RETRIES]);
    row->cells[4] = number(sum->time);
    row->cells[5] = number(sum->longest);
    row->cells[6] = share(sum->time, sum->group_time);
    row->link = sum->link;
}

static void add_pair(void *context, thread_id thread, const struct slice *slice, nanos time)
{
    struct gathering *gathering = context;
    if (scan_wants_wait(gathering->analysis, gathering->about, slice)) {
        struct sum *sum =
            tally_add(&gathering->tally, slice->object, thread, time, link_to_wait(thread, slice));
        sum->parts[PAIR_RETRIES] += slice->flags & SLICE_RETRY && sum->count > 1;
    }
}

struct table table_of_object_threads(const struct analysis *analysis, struct link about)
{
    TABLE_TYPE(TYPE, OBJECT_THREAD_COLUMNS, fill_pair, NO_WAITS);
    struct gathering gathering = {analysis, .about = about};
    scan_threads(analysis, about, TRACK_THREAD, add_pair, &gathering);
    return tally_table(&gathering.tally, &TYPE, analysis, true);
}

struct table table_of_thread_objects(const struct analysis *analysis, struct link about)
{
    TABLE_TYPE(TYPE, THREAD_OBJECT_COLUMNS, fill_pair, NO_WAITS);
    struct gathering gathering = {analysis, .about = about};
    scan_threads(analysis, about, TRACK_THREAD, add_pair, &gathering);
    VEC_EACH (sum, &gathering.tally.sums) {
        sum->scope = sum->link.thread;
        sum->key = sum->link.object;
    }
    return tally_table(&gathering.tally, &TYPE, analysis, true);
}

static const struct column GROUP_COLUMNS[] = {
    {"name", "group", CELL_TEXT, 0},      {"objects", "objects", CELL_NUMBER, 1},
    {"path_ns", "on path", CELL_SPAN, 0}, {"wait_ns", "waited", CELL_SPAN, 0},
    {"waits", "waits", CELL_NUMBER, 2},   {"costliest", "costliest", CELL_TEXT, 3},
};

/* What a sum keeps in its `parts`. */
enum {
    GROUP_WAIT_TIME,
    GROUP_WAITS,
};

static void fill_group(const struct table *table, size_t index, struct row *row)
{
    const struct sum *sum = sum_at(table, index);
    const char *kind = OBJECT_KINDS[sum->scope].name;
    struct cell *cell = row->cells;
    *cell++ =
        sum->key
            ? kept(row, label("%s: %s", kind, words_site(table->analysis, sum->link.stack).text))
            : text(kind);
    *cell++ = number(sum->count);
    *cell++ = number(sum->time);
    *cell++ = number(sum->parts[GROUP_WAIT_TIME]);
    *cell++ = number(sum->parts[GROUP_WAITS]);
    *cell = object_name(table, sum->link.object);
    row->link = sum->link;
}

static struct table table_of_groups(const struct analysis *analysis, bool by_site)
{
    TABLE_TYPE(TYPE, GROUP_COLUMNS, fill_group, NO_WAITS);
    const struct trace *trace = analysis->trace;
    struct tally tally = {0};
    EACH_OBJECT_TOTAL (total, &analysis->totals) {
        const struct object *object = trace_object(trace, total->object);
        const stack_id stack = object->created ? object->created : total->stack;
        struct sum *sum = tally_add(
            &tally, object->kind,
            by_site ? stacks_site_key(&trace->stacks, &trace->names, stack) : 0, total->path,
            (struct link){.target = TO_OBJECT, .object = total->object, .stack = stack});
        sum->parts[GROUP_WAIT_TIME] += total->wait;
        sum->parts[GROUP_WAITS] += total->waits;
    }
    return tally_table(&tally, &TYPE, analysis, false);
}

struct table table_of_kinds(const struct analysis *analysis, struct link about)
{
    (void)about;
    return table_of_groups(analysis, false);
}

struct table table_of_sites(const struct analysis *analysis, struct link about)
{
    (void)about;
    return table_of_groups(analysis, true);
}

static const struct column LEVEL_COLUMNS[] = {
    {"name", "object", CELL_TEXT, 0},         {"wait_ns", "waited", CELL_SPAN, 1},
    {"idle_ns", "none ran", CELL_SPAN, 0},    {"serial_ns", "one ran", CELL_SPAN, 0},
    {"under_ns", "CPUs spare", CELL_SPAN, 0}, {"full_ns", "all busy", CELL_SPAN, 0},
    {"over_ns", "too few", CELL_SPAN, 0},
};

static void fill_levels(const struct table *table, size_t index, struct row *row)
{
    const struct sum *sum = sum_at(table, index);
    row->cells[0] = object_name(table, sum->link.object);
    row->cells[1] = number(sum->time);
    for (enum level level = 0; level < LEVEL_COUNT; level++)
        row->cells[2 + level] = number(sum->parts[level]);
    row->link = sum->link;
}

static void split_waits(struct gathering *gathering, const struct level_times *levels,
                        thread_id thread)
{
    struct cursor cursor = CURSOR(gathering->analysis->store, track_of_thread(thread));
    for (const struct slice *slice = cursor_seek(&cursor, levels->from);
         slice && slice->start < levels->to; slice = cursor_next(&cursor)) {
        if (!scan_wants_wait(gathering->analysis, gathering->about, slice))
            continue;
        struct sum *sum =
            tally_add(&gathering->tally, 0, slice->object,
                      nanos_overlap(slice->start, slice->end, levels->from, levels->to),
                      (struct link){.target = TO_OBJECT, .object = slice->object});
        level_times_add(levels, slice->start, slice->end, sum->parts);
    }
    cursor_close(&cursor);
}

struct table table_of_object_levels(const struct analysis *analysis, struct link about)
{
    TABLE_TYPE(TYPE, LEVEL_COLUMNS, fill_levels, NO_WAITS);
    const struct totals *totals = &analysis->totals;
    const size_t changes =
        MAX(LEVEL_CHANGES_MIN, analysis->program.threads.count * LEVEL_CHANGES_A_THREAD);
    struct gathering gathering = {analysis, .about = about};
    struct level_times levels = {0};
    bool going = true;
    while (going && level_times_advance(&levels, analysis, changes)) {
        VEC_EACH (id, &analysis->program.threads) {
            if (!scan_wants_thread(analysis, about, *id))
                continue;
            going = progress_step("Adding up", (uint64_t)(levels.from - totals->start),
                                  (uint64_t)(totals->end - totals->start));
            if (going)
                split_waits(&gathering, &levels, *id);
        }
    }
    level_times_free(&levels);
    return tally_table(&gathering.tally, &TYPE, analysis, false);
}

static const struct column HANDOFF_COLUMNS[] = {
    {"time_ns", "at", CELL_MOMENT, 0},        {"from", "released by", CELL_TEXT, 0},
    {"from_tid", NULL, CELL_NUMBER, 0},       {"to", "to", CELL_TEXT, 0},
    {"to_tid", NULL, CELL_NUMBER, 0},         {"wait_ns", "waited", CELL_SPAN, 0},
    {"delay_ns", "wake-up", CELL_SPAN, 3},    {"held_up_ns", "held up", CELL_SPAN, 1},
    {"certainty", "waker", CELL_TEXT, 2},     {"object", "object", CELL_TEXT, 4},
    {"wait_site", "waited in", CELL_TEXT, 5}, {"release_site", "released in", CELL_TEXT, 6},
};

static void fill_handoff(const struct table *table, size_t index, struct row *row)
{
    const struct handoff *handoff = (const struct handoff *)table->source + index;
    const struct slice *wait = &handoff->wait;
    struct cell *cell = row->cells;
    *cell++ = number(wait->end);
    *cell++ = kept(row, words_waker(table->analysis, wait->waker, wait->ended_by));
    *cell++ = tid_of(table, wait->waker);
    *cell++ = kept(row, words_thread(table->analysis, wait->thread));
    *cell++ = tid_of(table, wait->thread);
    *cell++ = number(wait->end - wait->since);
    *cell++ = number(handoff->delay);
    *cell++ = (struct cell){.number = handoff->held_up,
                            .says_little = table->analysis->diagnosis.lead == JOB_REQUEST};
    *cell++ = text(slice_certainty(wait));
    *cell++ = object_name(table, wait->object);
    *cell++ = site(table, row, wait->stack);
    *cell = site(table, row, wait->waker_stack);
    row->link = link_to_wait(wait->thread, wait);
}

struct table table_of_handoffs(const struct analysis *analysis, struct link about)
{
    TABLE_TYPE(TYPE, HANDOFF_COLUMNS, fill_handoff, "No waits.");
    struct handoffs handoffs;
    handoffs_find(analysis, about.object, &handoffs);
    return (struct table){&TYPE,
                          analysis,
                          handoffs.ranked.items,
                          handoffs.ranked.count,
                          handoffs.ranked.items,
                          .omitted = handoffs.found - (int64_t)handoffs.ranked.count};
}
