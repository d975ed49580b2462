#include "ui/timeline/rows.h"

#include <string.h>

#include "base/text.h"
#include "present/wording/shorten.h"
#include "present/wording/words.h"
#include "ui/charts/stretches.h"

#define FAMILY_MIN 3
/* With more threads than this, families begin folded. */
#define UNFOLDED_MAX 48
#define NAME_CELLS_MAX 32

const char *const ROW_ORDER_NAMES[] = {"creation", "time on the path", "running time",
                                       "waiting time", "name"};

struct entry {
    const struct thread_total *total;
    const char *name;
    int64_t value;
    /* Its place alone, then the best places in its family and its process. */
    uint32_t rank, family, process;
};

static int by_value(const void *left, const void *right)
{
    const struct entry *a = left;
    const struct entry *b = right;
    const int order = a->name ? strverscmp(a->name, b->name) : COMPARE(b->value, a->value);
    return order ? order : COMPARE(a->total->thread, b->total->thread);
}

static int by_group(const void *left, const void *right)
{
    const struct entry *a = left;
    const struct entry *b = right;
    if (a->process != b->process)
        return COMPARE(a->process, b->process);
    return a->family != b->family ? COMPARE(a->family, b->family) : COMPARE(a->rank, b->rank);
}

static uint32_t best_rank(struct map *ranks, uint32_t scope, uint64_t key, uint32_t rank)
{
    if (!map_get(ranks, scope, key))
        map_put(ranks, scope, key, rank);
    return map_get(ranks, scope, key);
}

/* Processes of one thread, such as compilers or a database's workers, form families of their own.
 */
static void rank_entries(struct entry *entries, size_t count, const struct analysis *analysis,
                         uint32_t *sizes)
{
    struct map ranks = {0};
    qsort(entries, count, sizeof *entries, by_value);
    for (uint32_t i = 0; i < count; i++) {
        const thread_id thread = entries[i].total->thread;
        const process_id process = trace_thread(analysis->trace, thread)->process;
        const process_id group = sizes[process] > 1 ? process : 0;
        entries[i].rank = i + 1;
        entries[i].family = best_rank(&ranks, group, analysis->families[thread].first, i + 1);
        entries[i].process = group ? best_rank(&ranks, group, 0, i + 1) : entries[i].family;
    }
    qsort(entries, count, sizeof *entries, by_group);
    map_free(&ranks);
}

static void add_row(struct rows *rows, const struct analysis *analysis, struct timeline_row row)
{
    VEC_PUSH(rows, row);
    if (rows->name_cells < NAME_CELLS_MAX && row.kind != ROW_SPANS) {
        const int cells =
            row.indent + text_width(rows_name(rows, analysis, &row, NAME_CELLS_MAX).text);
        rows->name_cells = CLAMP(cells, rows->name_cells, NAME_CELLS_MAX);
    }
    int digits = 1 + (row.kind == ROW_FAMILY);
    for (int64_t shown = row.kind == ROW_FAMILY ? (int64_t)row.count
                                                : trace_thread(analysis->trace, row.thread)->tid;
         shown >= 10; shown /= 10)
        digits++;
    rows->tid_cells = MAX(rows->tid_cells, digits);
}

static void add_thread(struct rows *rows, const struct analysis *analysis, thread_id thread,
                       uint8_t indent)
{
    add_row(rows, analysis, (struct timeline_row){ROW_THREAD, thread, .indent = indent});
    for (uint64_t kind = 0; rows->lanes.count && kind < LANE_KIND_COUNT; kind++)
        for (uint32_t depth = 0, lane;
             depth < SPAN_ROWS_MAX && (lane = map_get(&rows->lanes, thread, kind << 32 | depth));
             depth++)
            add_row(rows, analysis,
                    (struct timeline_row){ROW_SPANS, thread, lane, .indent = indent + 1});
}

static uint64_t fold_key(const struct analysis *analysis, const struct timeline_row *row)
{
    const uint64_t process = row->kind == ROW_PROCESS || row->indent
                                 ? trace_thread(analysis->trace, row->thread)->process
                                 : 0;
    return process << 32 | (row->kind == ROW_FAMILY ? analysis->families[row->thread].first : 0);
}

/* Returns whether its members are to be shown. */
static bool add_group(struct rows *rows, const struct analysis *analysis, struct timeline_row row)
{
    row.thread = rows->members.items[row.first];
    const bool usually =
        row.kind == ROW_FAMILY && (rows->members.count > UNFOLDED_MAX) != rows->all_flipped;
    row.folded = usually != (map_get(&rows->flipped, 0, fold_key(analysis, &row)) != 0);
    add_row(rows, analysis, row);
    return !row.folded;
}

static void add_families(struct rows *rows, const struct analysis *analysis,
                         const struct entry *entries, uint32_t at, uint32_t end, uint8_t indent)
{
    for (uint32_t next = at; at < end; at = next) {
        while (next < end && entries[next].family == entries[at].family)
            next++;
        const bool grouped = next - at >= FAMILY_MIN;
        if (grouped && !add_group(rows, analysis,
                                  (struct timeline_row){ROW_FAMILY, .first = at, .count = next - at,
                                                        .indent = indent}))
            continue;
        for (uint32_t i = at; i < next; i++)
            add_thread(rows, analysis, rows->members.items[i], indent + grouped);
    }
}

static void add_processes(struct rows *rows, const struct analysis *analysis,
                          const struct entry *entries, const uint32_t *sizes)
{
    const uint32_t count = (uint32_t)rows->members.count;
    for (uint32_t at = 0, next = 0; at < count; at = next) {
        while (next < count && entries[next].process == entries[at].process)
            next++;
        const process_id process = trace_thread(analysis->trace, rows->members.items[at])->process;
        const bool grouped = process && sizes[process] > 1 && next - at < count;
        if (!grouped ||
            add_group(rows, analysis,
                      (struct timeline_row){ROW_PROCESS, .first = at, .count = next - at}))
            add_families(rows, analysis, entries, at, next, grouped);
    }
}

void rows_arrange(struct rows *rows, const struct analysis *analysis,
                  const struct thread_set *pinned)
{
    const struct trace *trace = analysis->trace;
    struct map placed = {0};
    if (!rows->title_words.by_name.count)
        title_words_count(&rows->title_words, analysis);
    rows->count = rows->members.count = 0;
    rows->name_cells = rows->tid_cells = 0;
    for (uint32_t id = (uint32_t)rows->lanes.count + 1; id < trace->lanes.count; id++)
        map_put(&rows->lanes, trace->lanes.items[id].thread,
                (uint64_t)trace->lanes.items[id].kind << 32 | trace->lanes.items[id].depth, id);
    VEC_EACH (thread, &pinned->threads) {
        map_put(&placed, 0, *thread, 1);
        add_thread(rows, analysis, *thread, 0);
    }
    struct entry *entries = mem_alloc(analysis->totals.threads.count, sizeof *entries);
    uint32_t *sizes = mem_alloc(trace_process_limit(trace), sizeof *sizes);
    size_t count = 0;
    VEC_EACH (total, &analysis->totals.threads) {
        if (rows->only_pinned)
            break;
        const int64_t values[ORDER_COUNT] = {0, total->path, total->states[STATE_RUNNING],
                                             total->states[STATE_WAITING]};
        sizes[trace_thread(trace, total->thread)->process]++;
        if (!map_get(&placed, 0, total->thread))
            entries[count++] = (struct entry){
                total, rows->order == ORDER_NAME ? trace_thread_name(trace, total->thread) : NULL,
                .value = values[rows->order]};
    }
    rank_entries(entries, count, analysis, sizes);
    for (size_t i = 0; i < count; i++)
        VEC_PUSH(&rows->members, entries[i].total->thread);
    add_processes(rows, analysis, entries, sizes);
    free(entries);
    free(sizes);
    map_free(&placed);
}

size_t rows_find(const struct rows *rows, thread_id thread)
{
    VEC_EACH (row, rows) {
        bool holds = row->kind == ROW_THREAD && row->thread == thread;
        for (uint32_t i = 0; row->folded && i < row->count; i++)
            holds |= rows->members.items[row->first + i] == thread;
        if (holds)
            return (size_t)(row - rows->items);
    }
    return rows->count;
}

size_t rows_flip(struct rows *rows, const struct analysis *analysis, size_t row)
{
    size_t group = row;
    while (group > 0 && !row_is_group(rows->items[group].kind) && rows->items[group].indent)
        group--;
    if (group >= rows->count || !row_is_group(rows->items[group].kind))
        return row;
    const uint64_t key = fold_key(analysis, &rows->items[group]);
    if (map_get(&rows->flipped, 0, key))
        map_remove(&rows->flipped, 0, key);
    else
        map_put(&rows->flipped, 0, key, 1);
    return group;
}

void rows_reveal(struct rows *rows, const struct analysis *analysis,
                 const struct thread_set *pinned, thread_id thread)
{
    /* Its process may be folded, and its family inside that. */
    for (int level = 0; level < 2; level++) {
        const size_t row = rows_find(rows, thread);
        if (row < rows->count && rows->items[row].folded) {
            rows_flip(rows, analysis, row);
            rows_arrange(rows, analysis, pinned);
        }
    }
    if (rows_find(rows, thread) == rows->count)
        add_thread(rows, analysis, thread, 0);
}

struct label rows_name(const struct rows *rows, const struct analysis *analysis,
                       const struct timeline_row *row, int cells)
{
    const struct trace *trace = analysis->trace;
    const char *fold = row->folded ? "+" : "-";
    const thread_id main = trace_process(trace, trace_thread(trace, row->thread)->process)->main;
    switch (row->kind) {
    case ROW_SPANS:
        return label("%s", trace->lanes.items[row->lane].kind == LANE_NESTED
                               ? "spans"
                               : LANE_KIND_NAMES[trace->lanes.items[row->lane].kind]);
    case ROW_PROCESS:
        return label(
            "%s%s", fold,
            title_words_name(&rows->title_words, analysis, main ? main : row->thread, cells - 1)
                .text);
    case ROW_FAMILY:
        return label("%s%s", fold,
                     shorten_name(words_family(analysis, row->thread).text, cells - 1).text);
    default:
        return title_words_name(&rows->title_words, analysis, row->thread, cells);
    }
}

bool rows_thread_matches(const struct trace *trace, thread_id thread, const char *query)
{
    return strcasestr(trace_thread_name(trace, thread), query) ||
           thread_matches(trace, thread, query);
}

void rows_free(struct rows *rows)
{
    VEC_FREE(rows);
    VEC_FREE(&rows->members);
    title_words_free(&rows->title_words);
    map_free(&rows->lanes);
    map_free(&rows->flipped);
}
