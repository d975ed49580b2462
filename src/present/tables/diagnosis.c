/* The tables of the diagnosis. Their texts have any length, so each table words them once. */
#include <string.h>

#include "present/tables/cells.h"
#include "present/wording/findings.h"
#include "present/wording/words.h"

/* A list of texts in one allocation, which a table can own. Frees the texts that it is given. */
static char **pack_texts(char **texts, size_t count)
{
    size_t size = count * sizeof *texts;
    for (size_t i = 0; i < count; i++)
        size += strlen(texts[i]) + 1;
    char **packed = mem_alloc(size + 1, 1);
    char *at = (char *)(packed + count);
    for (size_t i = 0; i < count; i++) {
        packed[i] = at;
        at = stpcpy(at, texts[i]) + 1;
        free(texts[i]);
    }
    free(texts);
    return packed;
}

static const char *text_at(const struct table *table, size_t index)
{
    return ((char *const *)table->owned)[index];
}

static const struct column FINDING_COLUMNS[] = {
    {"kind", "kind", CELL_TEXT, 0},        {"at_stake_ns", "at stake", CELL_SPAN, 0},
    {"text", "finding", CELL_SENTENCE, 0}, {"advice", NULL, CELL_TEXT, 0},
    {"inferred", NULL, CELL_NUMBER, 0},    {"labels", NULL, CELL_WORDS, 0},
    {"time_ns", NULL, CELL_SPAN, 0},       {"slow_ns", NULL, CELL_SPAN, 0},
    {"jobs", NULL, CELL_NUMBER, 0},
};

static void fill_finding(const struct table *table, size_t index, struct row *row)
{
    const struct finding *finding = &table->analysis->diagnosis.findings.items[index];
    struct finding_words words;
    struct label labels = {0};
    finding_words_make(table->analysis, index, &words);
    finding_words_free(&words);
    for (size_t i = 0; i < FINDING_KIND_COUNT; i++) {
        const enum finding_kind kind = FINDING_KINDS_IN_ORDER[i];
        if (finding_has(finding, kind))
            labels =
                label("%s%s%s", labels.text, *labels.text ? " " : "", FINDING_KINDS[kind].name);
    }
    struct cell *cell = row->cells;
    *cell++ = text(FINDING_KINDS[finding_kind_of(finding)].name);
    *cell++ = number(finding->cost);
    *cell++ = text(text_at(table, index));
    *cell++ = text(words.advice);
    *cell++ = number(finding->inferred);
    *cell++ = kept(row, labels);
    *cell++ = number(finding->time);
    *cell++ = number(finding->slow_time);
    *cell = number(finding->jobs);
    row->link = finding_link(finding);
}

struct table table_of_findings(const struct analysis *analysis, struct link about)
{
    TABLE_TYPE(TYPE, FINDING_COLUMNS, fill_finding, "No findings.");
    (void)about;
    const size_t count = diagnosis_faults(&analysis->diagnosis);
    char **texts = mem_alloc(count, sizeof *texts);
    for (size_t i = 0; i < count; i++)
        texts[i] = finding_text(analysis, i);
    return (struct table){&TYPE, analysis, .count = count, .owned = pack_texts(texts, count)};
}

static const struct column CAUSE_COLUMNS[] = {
    {"time_ns", "time", CELL_SPAN, 0},    {NULL, "of all", CELL_SHARE, 3},
    {"slow_ns", "in slow", CELL_SPAN, 2}, {"jobs", "jobs", CELL_NUMBER, 1},
    {"what", "what", CELL_TEXT, 4},       {"through", "through", CELL_TEXT, 5},
    {"text", "cause", CELL_SENTENCE, 0},  {"reason", NULL, CELL_TEXT, 0},
    {"inferred", NULL, CELL_NUMBER, 0},   {"scaled", NULL, CELL_NUMBER, 0},
};

static void fill_cause(const struct table *table, size_t index, struct row *row)
{
    const struct diagnosis *diagnosis = &table->analysis->diagnosis;
    const struct cause *cause = &diagnosis->causes.items[index];
    struct cell *cell = row->cells;
    *cell++ = number(cause->time);
    *cell++ = share(cause->time, diagnosis->time);
    const bool is_one_job = diagnosis->lead == JOB_RUN;
    *cell++ = (struct cell){.number = cause->slow_time, .says_little = is_one_job};
    *cell++ = (struct cell){.number = cause_jobs(cause), .says_little = is_one_job};
    *cell++ = text(WHAT_NAMES[cause->what]);
    *cell++ = text(THROUGH_NAMES[cause->through]);
    *cell++ = text(text_at(table, index));
    *cell++ = text(cause->reason ? REASON_KINDS[cause->reason].name : "");
    *cell++ = number(!!(cause->flags & CAUSE_INFERRED));
    *cell = number(!!(cause->flags & CAUSE_SCALED));
    row->link = cause_link(cause);
    row->meaning = meaning_of_cause(cause->what, cause->through);
}

struct table table_of_causes(const struct analysis *analysis, struct link about)
{
    TABLE_TYPE(TYPE, CAUSE_COLUMNS, fill_cause, "There are no jobs here to explain.");
    (void)about;
    const struct causes *causes = &analysis->diagnosis.causes;
    char **texts = mem_alloc(causes->count, sizeof *texts);
    for (size_t i = 0; i < causes->count; i++)
        texts[i] = words_cause(analysis, &causes->items[i]);
    return (struct table){&TYPE, analysis, .count = causes->count,
                          .owned = pack_texts(texts, causes->count)};
}

static const struct column OVERHEAD_COLUMNS[] = {
    {"time_ns", "time", CELL_SPAN, 0}, {NULL, "of running", CELL_SHARE, 2},
    {"reason", "in", CELL_TEXT, 0},    {"object", "object", CELL_TEXT, 1},
    {"site", "site", CELL_TEXT, 0},    {"subject", NULL, CELL_TEXT, 0},
};

static void fill_overhead(const struct table *table, size_t index, struct row *row)
{
    const struct overhead *part = &table->analysis->diagnosis.budget.parts.items[index];
    struct cell *cell = row->cells;
    *cell++ = number(part->time);
    *cell++ = share(part->time, table->analysis->totals.usage.running);
    *cell++ = text(REASON_KINDS[part->reason].name);
    *cell++ = object_name(table, part->object);
    *cell++ = site(table, row, part->stack);
    *cell = text(part->subject ? part->subject : "");
    row->link = (struct link){.target = part->object ? TO_OBJECT : TO_SOURCE,
                              .object = part->object,
                              .stack = part->stack};
}

struct table table_of_overhead(const struct analysis *analysis, struct link about)
{
    TABLE_TYPE(TYPE, OVERHEAD_COLUMNS, fill_overhead, "No CPU sample shows any overhead.");
    (void)about;
    return (struct table){&TYPE, analysis, .count = analysis->diagnosis.budget.parts.count};
}
