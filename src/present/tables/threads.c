#include <stdio.h>

#include "explain/sites/roles.h"
#include "present/tables/cells.h"
#include "present/wording/titles.h"

static const struct column THREAD_COLUMNS[] = {
    {"name", NULL, CELL_TEXT, 0},
    {NULL, "thread", CELL_TEXT, 0},
    {"tid", "tid", CELL_NUMBER, 0},
    {"pid", "pid", CELL_NUMBER, 10},
    {"path_ns", "on path", CELL_SPAN, 0},
    {"running_ns", "running", CELL_SPAN, 0},
    {"runnable_ns", "runnable", CELL_SPAN, 1},
    {"waiting_ns", "waiting", CELL_SPAN, 0},
    {NULL, "unknown", CELL_SPAN, 3},
    {NULL, "path/active/life", CELL_LAYERS, 2},
    {"switches", "switches", CELL_NUMBER, 4},
    {"preemptions", "preempted", CELL_NUMBER, 5},
    {"mean_latency_ns", "wake-up", CELL_SPAN, 6},
    {"priority", "prio", CELL_NUMBER, 8},
    {"command", "command", CELL_TEXT, 9},
    {"max_latency_ns", NULL, CELL_SPAN, 0},
    {"lifetime_ns", NULL, CELL_SPAN, 0},
    {"unknown_ns", NULL, CELL_SPAN, 0},
    {"waits", NULL, CELL_NUMBER, 0},
    {"user_ns", NULL, CELL_SPAN, 0},
    {"system_ns", NULL, CELL_SPAN, 0},
    {"samples", NULL, CELL_NUMBER, 0},
    {"created", NULL, CELL_TEXT, 0},
    {"kind", NULL, CELL_TEXT, 0},
};

#define TITLE_CELLS 20

struct title_name {
    char text[4 * TITLE_CELLS + 1];
};

/* One for each row; or NULL if no processes share a name. */
static struct title_name *name_by_titles(const struct analysis *analysis)
{
    struct title_words words = {0};
    title_words_count(&words, analysis);
    const size_t count = analysis->totals.threads.count;
    struct title_name *names = words.tells_any_apart ? mem_alloc(count, sizeof *names) : NULL;
    for (size_t i = 0; names && i < count; i++) {
        const thread_id thread = analysis->totals.threads.items[i].thread;
        snprintf(names[i].text, sizeof names[i].text, "%.*s", (int)sizeof names[i].text - 1,
                 title_words_name(&words, analysis, thread, TITLE_CELLS).text);
    }
    title_words_free(&words);
    return names;
}

static nanos runnable(const struct thread_total *total)
{
    return total->states[STATE_WOKEN] + total->states[STATE_PREEMPTED];
}

static void fill_thread(const struct table *table, size_t index, struct row *row)
{
    const struct analysis *analysis = table->analysis;
    const struct thread_total *total = &analysis->totals.threads.items[index];
    const struct thread *thread = trace_thread(analysis->trace, total->thread);
    const nanos active = total->states[STATE_RUNNING] + runnable(total);
    const nanos life = active + total->states[STATE_WAITING] + total->states[STATE_UNKNOWN];
    const bool accounted = thread->user || thread->system;
    struct cell *cell = row->cells;
    *cell++ = thread_name(table, total->thread);
    *cell++ = table->owned ? text(((const struct title_name *)table->owned)[index].text)
                           : thread_name(table, total->thread);
    *cell++ = tid_of(table, total->thread);
    *cell++ = optional(trace_pid(analysis->trace, total->thread));
    *cell++ = number(total->path);
    *cell++ = number(total->states[STATE_RUNNING]);
    *cell++ = number(runnable(total));
    *cell++ = number(total->states[STATE_WAITING]);
    *cell++ = optional(total->states[STATE_UNKNOWN]);
    *cell++ =
        number(LAYERS(share_of_window(table, total->path).number,
                      share_of_window(table, active).number, share_of_window(table, life).number));
    *cell++ = number(total->switches);
    *cell++ = number(total->preemptions);
    *cell++ = optional(total->wakeups ? total->states[STATE_WOKEN] / total->wakeups : 0);
    *cell++ = optional(thread->priority);
    *cell++ = text(words_command(analysis, thread->process));
    *cell++ = optional(total->slowest_wakeup);
    *cell++ = number(life);
    *cell++ = number(total->states[STATE_UNKNOWN]);
    *cell++ = number(total->waits);
    *cell++ = (struct cell){.number = thread->user, .absent = !accounted};
    *cell++ = (struct cell){.number = thread->system, .absent = !accounted};
    *cell++ = number(thread->samples);
    *cell++ = site(table, row, thread->creation_stack);
    *cell = text(THREAD_KIND_NAMES[thread->kind]);
    row->link = (struct link){.target = TO_THREAD, .thread = total->thread};
}

struct table table_of_threads(const struct analysis *analysis, struct link about)
{
    TABLE_TYPE(TYPE, THREAD_COLUMNS, fill_thread, "No threads.");
    (void)about;
    return (struct table){&TYPE, analysis, .count = analysis->totals.threads.count,
                          .owned = name_by_titles(analysis)};
}

#define GROUP_COLUMNS                                                                              \
    {"threads", "threads", CELL_NUMBER, 2}, {"path_ns", "on path", CELL_SPAN, 0},                  \
        {"running_ns", "running", CELL_SPAN, 0}, {"runnable_ns", "runnable", CELL_SPAN, 3},        \
    {                                                                                              \
        "waiting_ns", "waiting", CELL_SPAN, 1                                                      \
    }

static const struct column FAMILY_COLUMNS[] = {{"name", "family", CELL_TEXT, 0}, GROUP_COLUMNS};
static const struct column PROCESS_COLUMNS[] = {
    {"pid", "pid", CELL_NUMBER, 0}, GROUP_COLUMNS, {"command", "command", CELL_TEXT, 0}};

/* What a sum keeps in its `parts`. */
enum {
    GROUP_PATH,
    GROUP_RUNNING,
    GROUP_RUNNABLE,
    GROUP_WAITING,
};

static void fill_group(const struct table *table, size_t index, struct row *row)
{
    const struct analysis *analysis = table->analysis;
    const struct sum *sum = sum_at(table, index);
    const struct process *process = trace_process(analysis->trace, sum->scope);
    const char *command = words_command(analysis, sum->scope);
    struct cell *cell = row->cells;
    *cell++ = sum->key ? kept(row, words_role(analysis, sum->link.thread)) : optional(process->pid);
    *cell++ = number(sum->count);
    *cell++ = number(sum->parts[GROUP_PATH]);
    *cell++ = number(sum->parts[GROUP_RUNNING]);
    *cell++ = number(sum->parts[GROUP_RUNNABLE]);
    *cell++ = number(sum->parts[GROUP_WAITING]);
    *cell = *command ? text(command) : thread_name(table, process->main);
    row->link = sum->link;
}

/* The viewer divides a family by its roles. */
static uint64_t family_key(const struct analysis *analysis, thread_id thread)
{
    const char *role = analysis->viewer_names ? roles_of(analysis, thread) : NULL;
    return role ? map_hash(role, strlen(role)) | 1 : analysis->families[thread].first;
}

static struct table table_of_groups(const struct analysis *analysis, const struct table_type *type,
                                    bool families)
{
    struct tally tally = {0};
    VEC_EACH (total, &analysis->totals.threads) {
        const process_id process = trace_thread(analysis->trace, total->thread)->process;
        /* But for the path, a process has the time of its tasks already in that of its threads. */
        const bool counts =
            families || program_counts(&analysis->program, analysis->trace, total->thread);
        struct sum *sum = tally_add(&tally, families ? 0 : process,
                                    families ? family_key(analysis, total->thread) : 0,
                                    total->path + (counts ? total->states[STATE_RUNNING] : 0),
                                    (struct link){.target = TO_THREAD, .thread = total->thread});
        sum->parts[GROUP_PATH] += total->path;
        if (!counts)
            continue;
        sum->parts[GROUP_RUNNING] += total->states[STATE_RUNNING];
        sum->parts[GROUP_RUNNABLE] += runnable(total);
        sum->parts[GROUP_WAITING] += total->states[STATE_WAITING];
    }
    return tally_table(&tally, type, analysis, false);
}

struct table table_of_families(const struct analysis *analysis, struct link about)
{
    TABLE_TYPE(TYPE, FAMILY_COLUMNS, fill_group, "No threads.");
    (void)about;
    return table_of_groups(analysis, &TYPE, true);
}

struct table table_of_processes(const struct analysis *analysis, struct link about)
{
    TABLE_TYPE(TYPE, PROCESS_COLUMNS, fill_group, "No threads.");
    (void)about;
    return table_of_groups(analysis, &TYPE, false);
}

static const struct column WAKER_COLUMNS[] = {
    {"name", "thread", CELL_TEXT, 0},         {"tid", "tid", CELL_NUMBER, 2},
    {"waker", "woken by", CELL_TEXT, 0},      {"waker_tid", NULL, CELL_NUMBER, 0},
    {"count", "times", CELL_NUMBER, 0},       {"wait_ns", "waited", CELL_SPAN, 0},
    {"ready_ns", "then ready", CELL_SPAN, 0}, {"inferred", "inferred", CELL_NUMBER, 1},
};

/* What a sum keeps in its `parts`. */
enum {
    WAKER_READY_TIME,
    WAKER_INFERRED,
};

static void fill_waker(const struct table *table, size_t index, struct row *row)
{
    const struct sum *sum = sum_at(table, index);
    struct cell *cell = row->cells;
    *cell++ = thread_name(table, sum->scope);
    *cell++ = tid_of(table, sum->scope);
    *cell++ = kept(row, words_waker(table->analysis, (thread_id)(sum->key >> 8),
                                    (enum wake_source)(sum->key & UINT8_MAX)));
    *cell++ = tid_of(table, (thread_id)(sum->key >> 8));
    *cell++ = number(sum->count);
    *cell++ = number(sum->time);
    *cell++ = number(sum->parts[WAKER_READY_TIME]);
    *cell = optional(sum->parts[WAKER_INFERRED]);
    row->link = sum->link;
}

static void add_waking(void *context, thread_id thread, const struct slice *slice, nanos time)
{
    struct gathering *gathering = context;
    const uint64_t key = (uint64_t)slice->waker << 8 | slice->ended_by;
    const uint32_t known =
        slice->state == STATE_WOKEN ? map_get(&gathering->tally.by_key, thread, key) : 0;
    if (known && filter_has_object(&gathering->analysis->filter, slice->object))
        gathering->tally.sums.items[known - 1].parts[WAKER_READY_TIME] += time;
    else if (scan_wants_wait(gathering->analysis, gathering->about, slice) &&
             slice->ended_by != WAKE_UNFINISHED)
        tally_add(&gathering->tally, thread, key, time, link_to_wait(thread, slice))
            ->parts[WAKER_INFERRED] += !!(slice->flags & SLICE_INFERRED);
}

struct table table_of_wakers(const struct analysis *analysis, struct link about)
{
    TABLE_TYPE(TYPE, WAKER_COLUMNS, fill_waker, "Nothing was woken.");
    struct gathering gathering = {analysis, .about = about};
    scan_threads(analysis, about, TRACK_THREAD, add_waking, &gathering);
    return tally_table(&gathering.tally, &TYPE, analysis, true);
}
