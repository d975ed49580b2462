#include "analysis/tables/compare.h"

#include <ctype.h>
#include <string.h>

#include "analysis/tables/cells.h"

const char *const SECTION_NAMES[] = {"time", "concurrency", "path", "threads", "objects"};

static void add(struct comparison *comparison, enum section section, const char *text, nanos value)
{
    const name_id name = names_intern(&comparison->names, text);
    if (!map_get(&comparison->by_name, section, name)) {
        VEC_PUSH(&comparison->measures, (struct measure){.section = section, .name = name});
        map_put(&comparison->by_name, section, name, (uint32_t)comparison->measures.count);
    }
    struct measure *measure =
        &comparison->measures.items[map_get(&comparison->by_name, section, name) - 1];
    measure->values[comparison->runs] = MIN(measure->values[comparison->runs] + value, NANOS_MAX);
    measure->present |= 1U << comparison->runs;
}

/* Addresses, inodes and ports change from run to run, and lines move with the fix. An object that
 * has nothing else to go by is known by who waits for it most. */
static struct label lasting_name(const struct analysis *analysis, object_id id, thread_id waiter)
{
    const struct object *object = trace_object(analysis->trace, id);
    const char *kind = OBJECT_KINDS[object->kind].name;
    struct label name = label("%s", trace_object_name(analysis->trace, id));
    if (strstr(name.text, " 0x") || object->kind == OBJECT_PIPE || object->kind == OBJECT_SOCKET)
        return label("%s of %s", kind, words_family(analysis, waiter).text);
    if (object->kind == OBJECT_JOIN)
        return label("%s", kind);
    char *colon = strrchr(name.text, ':');
    if (colon && isdigit((unsigned char)colon[1]) && strchr(colon, ')'))
        memcpy(colon, ")", 2);
    return name;
}

void comparison_add(struct comparison *comparison, const char *title,
                    const struct analysis *analysis)
{
    const struct totals *totals = &analysis->totals;
    add(comparison, SECTION_TIME, "elapsed", totals->end - totals->start);
    add(comparison, SECTION_TIME, "running", analysis_usage(analysis).running);
    for (enum level level = 0; level < LEVEL_COUNT; level++)
        add(comparison, SECTION_LEVEL, LEVEL_NAMES[level],
            totals_level(totals, level, analysis->program.key.cpus));
    for (enum behaviour how = 0; how < BEHAVIOUR_COUNT; how++)
        add(comparison, SECTION_PATH, BEHAVIOUR_NAMES[how], totals_behaviour(totals, how));
    VEC_EACH (total, &totals->threads)
        add(comparison, SECTION_THREAD, trace_thread_name(analysis->trace, total->thread),
            total->path);

    struct table waiters = table_of_object_threads(analysis, EVERYTHING);
    struct map chief = {0};
    for (size_t i = waiters.count; i-- > 0;)
        map_put(&chief, 0, sum_at(&waiters, i)->link.object, sum_at(&waiters, i)->link.thread);
    VEC_EACH (total, &totals->objects)
        add(comparison, SECTION_OBJECT,
            lasting_name(analysis, total->object, map_get(&chief, 0, total->object)).text,
            object_is_lock(trace_object(analysis->trace, total->object)) ? total->held_up
                                                                         : total->path);
    map_free(&chief);
    table_free(&waiters);
    comparison->titles[comparison->runs++] = title;
}

static nanos largest(const struct measure *measure)
{
    nanos most = 0;
    for (size_t run = 0; run < RUNS_MAX; run++)
        most = MAX(most, measure->values[run]);
    return most;
}

static int by_section(const void *left, const void *right)
{
    const struct measure *a = left;
    const struct measure *b = right;
    if (a->section != b->section)
        return COMPARE(a->section, b->section);
    return a->section >= SECTION_THREAD && largest(a) != largest(b)
               ? COMPARE(largest(b), largest(a))
               : COMPARE(a->name, b->name);
}

static void fill(const struct table *table, size_t index, struct row *row)
{
    const struct comparison *comparison = table->source;
    const struct measure *measure = &comparison->measures.items[(size_t)table->whole + index];
    const nanos change = measure->values[comparison->runs - 1] - measure->values[0];
    struct cell *cell = row->cells;
    *cell++ = text(SECTION_NAMES[measure->section]);
    *cell++ = text(names_text(&comparison->names, measure->name));
    for (size_t run = 0; run < comparison->runs; run++)
        *cell++ =
            (struct cell){.number = measure->values[run], .absent = !(measure->present >> run & 1)};
    const struct label percent =
        measure->values[0] ? label(" (%+.0f%%)", 100 * (double)change / (double)measure->values[0])
                           : (struct label){0};
    *cell = kept(row, change ? label("%s%s%s", change > 0 ? "+" : "-",
                                     nanos_span(llabs(change)).text, percent.text)
                             : (struct label){0});
}

void comparison_finish(struct comparison *comparison)
{
    struct column *column = comparison->columns;
    VEC_SORT(&comparison->measures, by_section);
    *column++ = (struct column){"section", NULL, CELL_TEXT, 0};
    *column++ = (struct column){"name", "", CELL_TEXT, 0};
    for (size_t run = 0; run < comparison->runs; run++)
        *column++ = (struct column){comparison->titles[run], comparison->titles[run], CELL_SPAN, 0};
    *column = (struct column){NULL, "change", CELL_TEXT, 1};
    comparison->type =
        (struct table_type){comparison->columns, comparison->runs + 3, fill, "None."};
}

struct table comparison_table(const struct comparison *comparison, enum section section)
{
    struct table table = {&comparison->type, .source = comparison};
    VEC_EACH (measure, &comparison->measures) {
        table.whole +=
            measure->section < section && section != SECTION_COUNT; /* the rows before it */
        table.count += measure->section == section || section == SECTION_COUNT;
    }
    return table;
}

void comparison_free(struct comparison *comparison)
{
    names_free(&comparison->names);
    VEC_FREE(&comparison->measures);
    map_free(&comparison->by_name);
}
