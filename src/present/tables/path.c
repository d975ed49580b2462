/* Tables of concurrency and of the critical path. */
#include "present/tables/cells.h"
#include "present/wording/plain.h"

static const char *const EXPLANATIONS[BEHAVIOUR_COUNT] = {
    [BEHAVIOUR_CRUISE] = "runs, and nobody waits for it yet",
    [BEHAVIOUR_IMPACT] = "runs while the next thread waits for it",
    [BEHAVIOUR_OVERHEAD] = "is being woken",
    [BEHAVIOUR_BLOCKING] = "waits for something outside the program, or unseen",
    [BEHAVIOUR_PREEMPTED] = "waits for a CPU",
    [BEHAVIOUR_UNKNOWN] = "is hidden by lost events",
};

/* Fills two cells: the term for programs, and for people its plain words with the term beside. */
static struct cell *fill_term(struct cell *cell, struct row *row, const char *term,
                              const char *words)
{
    *cell++ = text(term);
    *cell++ = kept(row, label("%s (%s)", words, term));
    return cell;
}

static const struct column LEVEL_COLUMNS[] = {
    {"level", NULL, CELL_TEXT, 0},          {NULL, "level", CELL_TEXT, 0},
    {"time_ns", "time", CELL_SPAN, 0},      {NULL, "share", CELL_SHARE, 0},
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
    cell = fill_term(cell, row, LEVEL_NAMES[level], LEVEL_WORDS[level]);
    *cell++ = number(time);
    *cell++ = share_of_window(table, time);
    *cell = kept(row, level_meaning((enum level)level, cpus));
    row->link = (struct link){.target = time ? TO_LEVEL : TO_NOTHING, .level = (enum level)level};
    row->meaning = meaning_of_level((enum level)level);
}

struct table table_of_levels(const struct analysis *analysis, struct link about)
{
    TABLE_TYPE(TYPE, LEVEL_COLUMNS, fill_level, "");
    (void)about;
    return (struct table){&TYPE, analysis, .count = LEVEL_COUNT};
}

static const struct column PATH_COLUMNS[] = {
    {"behaviour", NULL, CELL_TEXT, 0},       {NULL, "the path's thread is", CELL_SENTENCE, 0},
    {"time_ns", "time", CELL_SPAN, 0},       {NULL, "share", CELL_SHARE, 0},
    {NULL, "that is, it", CELL_SENTENCE, 1}, {"idle_ns", NULL, CELL_SPAN, 0},
    {"serial_ns", NULL, CELL_SPAN, 0},       {"under_ns", NULL, CELL_SPAN, 0},
    {"full_ns", NULL, CELL_SPAN, 0},         {"over_ns", NULL, CELL_SPAN, 0},
};

static void fill_path(const struct table *table, size_t behaviour, struct row *row)
{
    const struct totals *totals = &table->analysis->totals;
    const nanos time = totals_behaviour(totals, (enum behaviour)behaviour);
    struct cell *cell = row->cells;
    cell = fill_term(cell, row, BEHAVIOUR_NAMES[behaviour], BEHAVIOUR_WORDS[behaviour]);
    *cell++ = number(time);
    *cell++ = share(time, totals_path(totals));
    *cell++ = text(EXPLANATIONS[behaviour]);
    enum level most = 0;
    for (enum level level = 0; level < LEVEL_COUNT; level++) {
        *cell++ = number(totals->path[level][behaviour]);
        most = totals->path[level][behaviour] > totals->path[most][behaviour] ? level : most;
    }
    row->meaning = meaning_of_behaviour((enum behaviour)behaviour);
    row->link = (struct link){.target = time ? TO_PART : TO_NOTHING,
                              .level = most,
                              .behaviour = (enum behaviour)behaviour};
}

struct table table_of_path(const struct analysis *analysis, struct link about)
{
    TABLE_TYPE(TYPE, PATH_COLUMNS, fill_path, "");
    (void)about;
    return (struct table){&TYPE, analysis, .count = BEHAVIOUR_COUNT};
}

static const struct column COUNT_COLUMNS[] = {
    {"active_threads", "active", CELL_NUMBER, 0},
    {"level", NULL, CELL_TEXT, 0},
    {NULL, "level", CELL_TEXT, 0},
    {"time_ns", "time", CELL_SPAN, 0},
    {NULL, "share", CELL_SHARE, 0},
};

static void fill_count(const struct table *table, size_t count, struct row *row)
{
    const nanos time = table->analysis->totals.at_count.items[count];
    const enum level level = level_of((uint32_t)count, table->analysis->program.key.cpus);
    struct cell *cell = row->cells;
    *cell++ = number((int64_t)count);
    cell = fill_term(cell, row, LEVEL_NAMES[level], LEVEL_WORDS[level]);
    *cell++ = number(time);
    *cell = share_of_window(table, time);
    row->link = (struct link){.target = time ? TO_LEVEL : TO_NOTHING, .level = level};
    row->meaning = meaning_of_level((enum level)level);
}

struct table table_of_counts(const struct analysis *analysis, struct link about)
{
    TABLE_TYPE(TYPE, COUNT_COLUMNS, fill_count, "Nothing is in this range.");
    (void)about;
    return (struct table){&TYPE, analysis, .count = analysis->totals.at_count.count};
}

#define CROSSINGS_SEARCHED 256
#define NO_PATH "The critical path does not pass through this."

static const struct column PART_COLUMNS[] = {
    {"level", NULL, CELL_TEXT, 0},           {NULL, "level", CELL_TEXT, 0},
    {"behaviour", NULL, CELL_TEXT, 0},       {NULL, "the path's thread is", CELL_SENTENCE, 0},
    {"time_ns", "time", CELL_SPAN, 0},       {NULL, "share", CELL_SHARE, 0},
    {NULL, "that is, it", CELL_SENTENCE, 1},
};

static void fill_part(const struct table *table, size_t index, struct row *row)
{
    const struct sum *sum = sum_at(table, index);
    struct cell *cell = row->cells;
    cell = fill_term(cell, row, LEVEL_NAMES[sum->link.level], LEVEL_WORDS[sum->link.level]);
    cell = fill_term(cell, row, BEHAVIOUR_NAMES[sum->link.behaviour],
                     BEHAVIOUR_WORDS[sum->link.behaviour]);
    *cell++ = number(sum->time);
    *cell++ = share(sum->time, table->whole);
    *cell = text(EXPLANATIONS[sum->link.behaviour]);
    row->link = sum->link;
    row->meaning = meaning_of_behaviour(sum->link.behaviour);
}

struct table table_of_parts(const struct analysis *analysis, struct link about)
{
    TABLE_TYPE(TYPE, PART_COLUMNS, fill_part, NO_PATH);
    struct tally tally = {0};
    (void)about;
    for (enum level level = 0; level < LEVEL_COUNT; level++)
        for (enum behaviour how = 0; how < BEHAVIOUR_COUNT; how++)
            if (analysis->totals.path[level][how])
                tally_add(&tally, level, how, analysis->totals.path[level][how],
                          (struct link){.target = TO_PART, .level = level, .behaviour = how});
    return tally_table(&tally, &TYPE, analysis, false);
}

enum share_of {
    OF_THREADS,
    OF_OBJECTS,
    OF_TRANSITIONS,
};

struct sharing {
    struct gathering gathering;
    enum share_of of;
    struct cursor levels, crossings;
};

static nanos time_in_part(struct sharing *sharing, const struct slice *step, nanos time)
{
    const struct link *about = &sharing->gathering.about;
    const nanos from = MAX(step->start, sharing->gathering.analysis->totals.start);
    nanos sum = 0;
    if (about->target != TO_PART)
        return time;
    if (step->state != about->behaviour)
        return 0;
    for (const struct slice *level = cursor_seek(&sharing->levels, from);
         level && level->start < from + time; level = cursor_next(&sharing->levels))
        if (level->state == about->level)
            sum += nanos_overlap(level->start, level->end, from, from + time);
    return sum;
}

/* What a sum keeps in its `parts`. */
enum {
    LAST_TRANSITION, /* its time, so that its other steps do not count it again */
};

/* A step belongs to the next transition on its object, or with none to the next of any. */
static void share_with_transition(struct sharing *sharing, const struct slice *step, nanos time)
{
    const struct slice *crossing = cursor_seek(&sharing->crossings, step->start);
    for (int passed = 0; crossing && step->object && crossing->object != step->object; passed++)
        crossing = passed < CROSSINGS_SEARCHED ? cursor_next(&sharing->crossings) : NULL;
    if (!crossing || !crossing->waker || crossing->since >= step->end)
        return;
    const struct link link = {crossing->since,  crossing->start, TO_WAKING,
                              crossing->thread, crossing->waker, .object = crossing->object};
    struct sum *sum = tally_add(&sharing->gathering.tally, crossing->object,
                                (uint64_t)crossing->waker << 32 | crossing->thread, time, link);
    sum->count -= sum->parts[LAST_TRANSITION] == crossing->start;
    sum->parts[LAST_TRANSITION] = crossing->start;
}

static void share_step(void *context, thread_id unused, const struct slice *step, nanos time)
{
    (void)unused;
    struct sharing *sharing = context;
    const struct filter *filter = &sharing->gathering.analysis->filter;
    if (!filter_has_thread(filter, step->thread) || !filter_has_object(filter, step->object))
        return;
    time = time_in_part(sharing, step, time);
    if (!time)
        return;
    const struct link link = link_to_moment(step->thread, step->object, step->start, step->end);
    if (sharing->of == OF_TRANSITIONS)
        share_with_transition(sharing, step, time);
    else if (sharing->of == OF_THREADS)
        tally_add(&sharing->gathering.tally, OF_THREADS, step->thread, time, link);
    else if (step->object)
        tally_add(&sharing->gathering.tally, OF_OBJECTS, step->object, time, link);
}

static struct table table_of_shares(const struct analysis *analysis, struct link about,
                                    enum share_of of, const struct table_type *type)
{
    struct sharing sharing = {{analysis, .about = about},
                              of,
                              CURSOR(analysis->store, CONCURRENCY_TRACK),
                              CURSOR(analysis->store, CROSSINGS_TRACK)};
    scan_track(analysis, PATH_TRACK, share_step, &sharing);
    cursor_close(&sharing.levels);
    cursor_close(&sharing.crossings);
    return tally_table(&sharing.gathering.tally, type, analysis, false);
}

static const struct column SHARE_COLUMNS[] = {
    {"name", "name", CELL_TEXT, 0},
    {"time_ns", "time", CELL_SPAN, 0},
    {NULL, "share", CELL_SHARE, 1},
    {"steps", "steps", CELL_NUMBER, 2},
};

static void fill_share(const struct table *table, size_t index, struct row *row)
{
    const struct sum *sum = sum_at(table, index);
    struct cell *cell = row->cells;
    *cell++ = sum->scope == OF_THREADS ? kept(row, words_thread(table->analysis, sum->link.thread))
                                       : object_name(table, sum->link.object);
    *cell++ = number(sum->time);
    *cell++ = share(sum->time, table->whole);
    *cell = number(sum->count);
    row->link = sum->link;
}

TABLE_TYPE(SHARE_TYPE, SHARE_COLUMNS, fill_share, "None.");

struct table table_of_path_threads(const struct analysis *analysis, struct link about)
{
    return table_of_shares(analysis, about, OF_THREADS, &SHARE_TYPE);
}

struct table table_of_path_objects(const struct analysis *analysis, struct link about)
{
    return table_of_shares(analysis, about, OF_OBJECTS, &SHARE_TYPE);
}

static const struct column TRANSITION_COLUMNS[] = {
    {"from", "from", CELL_TEXT, 0},      {"to", "to", CELL_TEXT, 0},
    {"object", "through", CELL_TEXT, 0}, {"time_ns", "time", CELL_SPAN, 0},
    {"count", "times", CELL_NUMBER, 0},
};

static void fill_transition(const struct table *table, size_t index, struct row *row)
{
    const struct sum *sum = sum_at(table, index);
    struct cell *cell = row->cells;
    *cell++ = kept(row, words_thread(table->analysis, sum->link.other));
    *cell++ = kept(row, words_thread(table->analysis, sum->link.thread));
    *cell++ = object_name(table, sum->link.object);
    *cell++ = number(sum->time);
    *cell = number(sum->count);
    row->link = sum->link;
}

struct table table_of_path_transitions(const struct analysis *analysis, struct link about)
{
    TABLE_TYPE(TYPE, TRANSITION_COLUMNS, fill_transition, "None.");
    return table_of_shares(analysis, about, OF_TRANSITIONS, &TYPE);
}
