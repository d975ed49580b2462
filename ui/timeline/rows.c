#include "ui/timeline/rows.h"

#include <string.h>

#include "base/text.h"
#include "explain/sites/roles.h"
#include "explain/totals/tally.h"
#include "present/wording/shorten.h"
#include "present/wording/words.h"
#include "ui/charts/calls.h"
#include "ui/charts/stretches.h"

#define NAME_CELLS_MAX 32
#define ROLE_CELLS_MIN 6
/* Among more rows than this, the first ones decide how wide the names are. */
#define ROWS_MEASURED 2000
/* However cramped the screen is, a family shows so many of its threads if they matter. */
#define MATTERING_SHOWN 2
/* Where not all fit, more of one family would only crowd out the stacks. */
#define CRAMPED_SHOWN_MAX 8
/* A lane is named after the programs that run most among so many of its processes. */
#define LANE_THREADS_NAMED 256
#define LANE_NAME_CELLS 16

static void add_row(struct rows *rows, const struct analysis *analysis, struct timeline_row row)
{
    VEC_PUSH(rows, row);
    if (rows->count > ROWS_MEASURED)
        return;
    const int cells = row.indent + text_width(rows_name(rows, analysis, &row, NAME_CELLS_MAX).text);
    rows->name_cells = CLAMP(cells, rows->name_cells, NAME_CELLS_MAX);
    rows->tid_cells = MAX(rows->tid_cells, text_width(rows_number(analysis->trace, &row).text));
}

static void add_thread(struct rows *rows, const struct analysis *analysis, struct timeline_row row)
{
    const uint8_t indent = row.indent + 1;
    add_row(rows, analysis, row);
    for (uint32_t depth = 0; depth < map_get(&rows->flames, 0, row.thread); depth++)
        add_row(rows, analysis,
                (struct timeline_row){ROW_FLAME, row.thread, .depth = depth, .indent = indent});
    for (uint64_t kind = 0; rows->lanes.count && kind < LANE_KIND_COUNT; kind++)
        for (uint32_t depth = 0, lane;
             depth < SPAN_ROWS_MAX &&
             (lane = map_get(&rows->lanes, row.thread, kind << 32 | depth));
             depth++)
            add_row(rows, analysis,
                    (struct timeline_row){ROW_SPANS, row.thread, .lane = lane, .indent = indent});
}

static bool can_fold(const struct timeline_row *row)
{
    return row->count && row->kind != ROW_LANE;
}

/* A folded process is ROW_PROCESS, whatever it is in the outline. */
static uint32_t scope_of(const struct timeline_row *group)
{
    return group->kind == ROW_THREAD ? ROW_PROCESS : group->kind;
}

/* How many of the rows under a group are shown, where families may show `quota` each. */
static uint32_t shown_below(const struct rows *rows, const struct timeline_row *group,
                            uint32_t quota)
{
    const enum folding chosen = map_get(&rows->choices, scope_of(group), group->identity);
    if (chosen)
        return chosen == FOLDING_NONE ? group->below : 0;
    if (scope_of(group) == ROW_PROCESS || rows->folding == FOLDING_NONE)
        return group->below;
    if (group->kind == ROW_REST || rows->folding == FOLDING_ALL)
        return 0;
    while (quota < MIN(MATTERING_SHOWN, group->below) && group[1 + quota].matters)
        quota++;
    return MIN(quota, group->below);
}

/* What the user has unfolded does not count, so that it does not fold the others. */
static size_t count_rows(const struct rows *rows, uint32_t quota)
{
    const struct rows plain = {.folding = rows->folding};
    size_t count = rows->leading.threads.count;
    for (size_t at = 0; at < rows->outline.count; at++, count++) {
        const struct timeline_row *row = &rows->outline.items[at];
        if (row->kind != ROW_FAMILY && row->kind != ROW_REST)
            continue;
        count += shown_below(&plain, row, quota);
        at += row->below;
    }
    return count;
}

static uint32_t find_quota(const struct rows *rows)
{
    if (count_rows(rows, UINT32_MAX) <= rows->room)
        return UINT32_MAX;
    uint32_t quota = 0;
    while (quota < CRAMPED_SHOWN_MAX && count_rows(rows, quota + 1) <= rows->room)
        quota++;
    return quota;
}

static bool is_wanted(const struct rows *rows, const struct timeline_row *row)
{
    return row->kind == ROW_THREAD &&
           (row->thread == rows->revealed || map_get(&rows->flames, 0, row->thread));
}

static void add_folded(struct rows *rows, const struct analysis *analysis,
                       const struct timeline_row *group, uint32_t shown)
{
    struct timeline_row head = *group;
    head.kind = scope_of(group);
    head.folded = true;
    add_row(rows, analysis, head);
    for (uint32_t i = 0; i <= group->below; i++) {
        struct timeline_row row = group[i];
        row.count = 0;
        row.indent = head.indent + 1;
        if ((i && i <= shown) || is_wanted(rows, &row))
            add_thread(rows, analysis, row);
    }
}

static void add_leading(struct rows *rows, const struct analysis *analysis)
{
    rows->pinned_rows = 0;
    for (size_t i = 0; i < rows->leading.threads.count; i++) {
        add_thread(
            rows, analysis,
            (struct timeline_row){.kind = ROW_THREAD, .thread = rows->leading.threads.items[i]});
        rows->pinned_rows = i < rows->pinned_threads ? rows->count : rows->pinned_rows;
    }
}

void rows_fold(struct rows *rows, const struct analysis *analysis)
{
    const uint32_t quota = find_quota(rows);
    rows->count = 0;
    rows->name_cells = rows->tid_cells = 0;
    rows->is_cramped = quota != UINT32_MAX;
    add_leading(rows, analysis);
    for (size_t at = 0; at < rows->outline.count; at++) {
        const struct timeline_row *row = &rows->outline.items[at];
        if (can_fold(row) && shown_below(rows, row, quota) < row->below) {
            add_folded(rows, analysis, row, shown_below(rows, row, quota));
            at += row->below;
        } else {
            (row->kind == ROW_THREAD ? add_thread : add_row)(rows, analysis, *row);
        }
    }
    const size_t found = rows_find(rows, rows->revealed);
    if (rows->revealed && (found == rows->count || row_is_group(rows->items[found].kind)))
        add_thread(rows, analysis,
                   (struct timeline_row){.kind = ROW_THREAD, .thread = rows->revealed});
}

void rows_arrange(struct rows *rows, const struct analysis *analysis,
                  const struct thread_set *pinned, const struct thread_set *involved)
{
    const struct trace *trace = analysis->trace;
    const bool condenses = rows->order == ORDER_IMPORTANCE;
    struct ranking ranking = {0};
    if (!rows->title_words.by_name.count)
        title_words_count(&rows->title_words, analysis);
    for (uint32_t id = (uint32_t)rows->lanes.count + 1; id < trace->lanes.count; id++)
        map_put(&rows->lanes, trace->lanes.items[id].thread,
                (uint64_t)trace->lanes.items[id].kind << 32 | trace->lanes.items[id].depth, id);
    rows->leading.threads.count = 0;
    VEC_EACH (thread, &pinned->threads)
        VEC_PUSH(&rows->leading.threads, *thread);
    rows->pinned_threads = pinned->threads.count;
    VEC_EACH (thread, &involved->threads)
        if (!thread_set_has(pinned, *thread))
            VEC_PUSH(&rows->leading.threads, *thread);
    if (!rows->only_leading)
        ranking_make(&ranking, analysis, rows->order);
    outline_make(&rows->outline, &rows->members, analysis, &ranking,
                 (struct outline_rules){
                     &rows->leading, &rows->flames, .hides = condenses && !analysis->filter.threads,
                     .shares_lanes = condenses && rows->folding != FOLDING_NONE});
    VEC_FREE(&ranking);
    rows_fold(rows, analysis);
}

static bool has_member(const struct rows *rows, const struct timeline_row *row, thread_id thread)
{
    for (uint32_t i = 0; i < row->count; i++)
        if (rows->members.items[row->first + i] == thread)
            return true;
    return false;
}

size_t rows_find(const struct rows *rows, thread_id thread)
{
    size_t group = rows->count;
    for (size_t at = 0; at < rows->count; at++) {
        const struct timeline_row *row = &rows->items[at];
        if (row->kind == ROW_LANE ? has_member(rows, row, thread)
                                  : row->kind == ROW_THREAD && row->thread == thread)
            return at;
        if (row->folded && has_member(rows, row, thread))
            group = at;
    }
    return group;
}

size_t rows_flip(struct rows *rows, const struct analysis *analysis, size_t row)
{
    size_t group = row;
    if (row >= rows->count)
        return row;
    while (group > 0 && rows->items[row].indent &&
           !(can_fold(&rows->items[group]) &&
             (group == row || rows->items[group].indent < rows->items[row].indent)))
        group--;
    const struct timeline_row *found = &rows->items[group];
    if (!can_fold(found))
        return row;
    map_put(&rows->choices, scope_of(found), found->identity,
            found->folded ? FOLDING_NONE : FOLDING_ALL);
    rows->revealed = 0;
    const struct timeline_row flipped = *found;
    rows_fold(rows, analysis);
    for (group = 0; group + 1 < rows->count; group++)
        if (can_fold(&rows->items[group]) && scope_of(&rows->items[group]) == scope_of(&flipped) &&
            rows->items[group].identity == flipped.identity)
            break;
    return group;
}

void rows_flip_all(struct rows *rows)
{
    const bool is_condensed = rows->is_cramped || rows->outline.has_lanes;
    if (rows->folding == FOLDING_TO_FIT)
        rows->folding = is_condensed ? FOLDING_NONE : FOLDING_ALL;
    else
        rows->folding = FOLDING_TO_FIT;
    rows->revealed = 0;
    map_free(&rows->choices);
}

void rows_reveal(struct rows *rows, const struct analysis *analysis, thread_id thread)
{
    const size_t row = rows_find(rows, thread);
    if (row < rows->count && !row_is_group(rows->items[row].kind))
        return;
    rows->revealed = thread;
    rows_fold(rows, analysis);
}

uint32_t rows_seek_in_lane(const struct rows *rows, const struct trace *trace,
                           const struct timeline_row *lane, nanos time)
{
    uint32_t low = 0;
    for (uint32_t high = lane->count; low < high;) {
        const uint32_t middle = low + (high - low) / 2;
        if (trace_thread(trace, rows->members.items[lane->first + middle])->end > time)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

thread_id rows_thread_at(const struct rows *rows, const struct trace *trace,
                         const struct timeline_row *row, nanos time)
{
    if (row->kind != ROW_LANE)
        return row->thread;
    const thread_id *threads = rows->members.items + row->first;
    const uint32_t next = MIN(rows_seek_in_lane(rows, trace, row, time), row->count - 1);
    const bool former_is_nearer = next && time - trace_thread(trace, threads[next - 1])->end <
                                              trace_thread(trace, threads[next])->start - time;
    return threads[next - former_is_nearer];
}

/* "go refresh": a short word says that the row is no thread's. */
static struct label name_of_task(const struct analysis *analysis, thread_id task, int cells)
{
    static const char *const WORDS[THREAD_KIND_COUNT] = {
        [THREAD_TASK] = "task", [THREAD_GOROUTINE] = "go", [THREAD_VIRTUAL] = "vt"};
    const enum thread_kind kind = trace_thread(analysis->trace, task)->kind;
    const char *role = roles_of(analysis, task);
    if (!role)
        return shorten_name(THREAD_KIND_NAMES[kind], cells);
    const int left = MAX(cells - text_width(WORDS[kind]) - 1, 1);
    struct label name = calls_shorten(role, left);
    /* The number of a closure says less than the function that it is in. */
    const char *closure = strstr(role, ".func");
    if (closure && strncmp(name.text, "func", strlen("func")) == 0)
        name = calls_shorten(label("%.*s", (int)(closure - role), role).text, left);
    return label("%s %s", WORDS[kind], name.text);
}

struct label rows_thread_name(const struct rows *rows, const struct analysis *analysis,
                              thread_id thread, bool follows_name, int cells)
{
    if (trace_is_task(analysis->trace, thread))
        return name_of_task(analysis, thread, cells);
    const char *program = trace_thread_name(analysis->trace, thread);
    const struct label name = title_words_name(&rows->title_words, analysis, thread, cells);
    const int left = cells - text_width(program) - 1;
    const char *role = roles_of(analysis, thread);
    const process_id process = trace_thread(analysis->trace, thread)->process;
    const bool is_in_other_process = process && process != analysis->program.key.process;
    const bool names_program = !follows_name && is_in_other_process && left >= ROLE_CELLS_MIN;
    if (role)
        return names_program ? label("%s %s", program, calls_shorten(role, left).text)
                             : calls_shorten(role, cells);
    if (follows_name || *words_subject(analysis, thread) ||
        strncmp(name.text, program, strlen(program)) == 0)
        return name;
    return left < text_width(program)
               ? shorten_name(program, cells)
               : label("%s %s", program,
                       title_words_name(&rows->title_words, analysis, thread, left).text);
}

static struct label process_name(const struct rows *rows, const struct analysis *analysis,
                                 const struct timeline_row *row, int cells)
{
    const struct trace *trace = analysis->trace;
    const thread_id main = trace_process(trace, trace_thread(trace, row->thread)->process)->main;
    /* The options of a server's master would not tell it from anything. */
    return row->is_parent || !main
               ? shorten_name(trace_thread_name(trace, main ? main : row->thread), cells)
               : rows_thread_name(rows, analysis, main, false, cells);
}

static struct label group_name(const struct rows *rows, const struct analysis *analysis,
                               const struct timeline_row *row, int cells)
{
    const char *role = roles_of(analysis, row->thread);
    if (row->kind == ROW_REST)
        return label("hardly ran");
    if (row->kind == ROW_FAMILY && trace_is_task(analysis->trace, row->thread))
        return name_of_task(analysis, row->thread, cells);
    if (row->kind == ROW_FAMILY)
        return role ? calls_shorten(role, cells)
                    : shorten_name(words_family(analysis, row->thread).text, cells);
    return process_name(rows, analysis, row, cells);
}

static struct label lane_name(const struct rows *rows, const struct trace *trace,
                              const struct timeline_row *lane, int cells)
{
    const uint32_t count = MIN(lane->count, LANE_THREADS_NAMED);
    struct tally programs = {0};
    struct label name = {0};
    for (uint64_t i = 0; i < count; i++) {
        const struct thread *thread =
            trace_thread(trace, rows->members.items[lane->first + i * lane->count / count]);
        tally_add(&programs, 0, thread->name, thread->running, EVERYTHING);
    }
    tally_rank(&programs, false);
    VEC_EACH (program, &programs.sums) {
        const struct label longer = label("%s%s%s", name.text, *name.text ? ", " : "",
                                          names_text(&trace->names, (name_id)program->key));
        if (*name.text && text_width(longer.text) > MIN(cells, LANE_NAME_CELLS))
            break;
        name = longer;
    }
    tally_free(&programs);
    return name;
}

struct label rows_name(const struct rows *rows, const struct analysis *analysis,
                       const struct timeline_row *row, int cells)
{
    if (can_fold(row))
        return label("%s%s", row->folded ? "+" : "-",
                     group_name(rows, analysis, row, cells - 1).text);
    if (row->kind == ROW_THREAD)
        return rows_thread_name(rows, analysis, row->thread, row->follows_name, cells);
    if (row->kind == ROW_LANE)
        return lane_name(rows, analysis->trace, row, cells);
    if (row->kind == ROW_FLAME)
        return label("%s", row->depth ? "" : "calls");
    const enum lane_kind kind = analysis->trace->lanes.items[row->lane].kind;
    return label("%s", kind == LANE_NESTED ? "spans" : LANE_KIND_NAMES[kind]);
}

struct label rows_number(const struct trace *trace, const struct timeline_row *row)
{
    if (row->kind == ROW_SPANS || row->kind == ROW_FLAME)
        return (struct label){0};
    if (row->kind == ROW_THREAD || row->kind == ROW_PROCESS)
        return label("%d", row->kind == ROW_PROCESS ? trace_pid(trace, row->thread)
                                                    : trace_thread(trace, row->thread)->tid);
    return label("x%u", row->count);
}

void rows_free(struct rows *rows)
{
    VEC_FREE(rows);
    VEC_FREE(&rows->outline);
    VEC_FREE(&rows->members);
    VEC_FREE(&rows->leading.threads);
    title_words_free(&rows->title_words);
    map_free(&rows->lanes);
    map_free(&rows->choices);
    map_free(&rows->flames);
}
