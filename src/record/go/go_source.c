/* Finds the Go programs among the recorded processes, and follows their goroutines from outside.
 * Nothing is loaded into a process, and no thread is stopped. go_process.h has the plan. */
#include <errno.h>
#include <string.h>

#include "record/go/go_process.h"
#include "record/proc/proc.h"
#include "record/source.h"

/* It is odd, so as not to beat with the program's timers. */
#define POLL_EVERY (5100 * MICROSECOND)
/* To wake up costs more than most polls do. So where there is a budget, polls are so many times
 * further apart until something is held up: a little, and more if the program is very busy. */
#define CALM_PERIODS 2
#define BUSY_PERIODS 4
#define CALM_AFTER SECOND
#define POLL_GAP_MAX SECOND
/* The flight recorder needs only enough to explain a stall. */
#define POLLS_EACH_STALL 12
#define STALLS_POLL_EVERY_MAX (50 * MILLISECOND)
/* The shares of the time, in percent of the usual ones. */
#define SHARES_WITHOUT_BUDGET 300
#define SHARES_WHILE_BUSY 50
/* Among more processes than this, one in which nothing has changed for a while is read less often.
 */
#define PROCESSES_FEW 4
#define IDLE_AFTER SECOND
#define IDLE_POLL_EVERY (50 * MILLISECOND)
/* Searching gets one part in this many of a CPU. */
#define SEARCH_TIME_SHARE 500
#define SEARCH_GAP_MAX (250 * MILLISECOND)
/* A process that has just begun has no goroutines yet. After this long it must have. */
#define START_TIME_MAX (2 * SECOND)
/* If most of its first so many stacks make no sense, the layout was not understood. */
#define STACKS_TO_JUDGE 8

struct go_file {
    struct module *module;
    bool is_examined, is_understood;
    struct go_build build;
};

struct go_source {
    struct go_recording recording;
    struct map file_by_module;
    VEC(struct go_file *) files;
    VEC(struct go_process) processes;
    uint64_t searched_changes; /* of the mappings, as far as the last search took them in */
    nanos poll_due, search_due;
    nanos least_period;
    nanos busy_at; /* when the source of switches last had to leave out detail */
    bool has_budget, wants_only_stalls;
    size_t first; /* the process that the next poll begins with, and which so gets first pick */
};

static void note_missing(struct go_source *source, enum evidence evidence)
{
    source->recording.trace->counters[COUNTER_MISSING_EVIDENCE] |= evidence;
}

/* If the process has ended, nothing is said. Its goroutines' waits were then never over, which is
 * what shows a deadlock. */
static void lose(struct go_process *process)
{
    const nanos at = (process->polled_at + process->recording->now) / 2;
    if (process->list && !proc_is_exiting(process->reader.pid))
        VEC_EACH (goroutine, &process->goroutines)
            if (goroutine->story)
                go_add_note(process, goroutine, TASK_UNSEEN, at);
    go_process_free(process);
    *process = (struct go_process){process->reader, process->recording, .is_given_up = true};
}

/* Finds its goroutines, once it has any. */
static void begin(struct go_source *source, struct go_process *process)
{
    const int32_t pid = process->reader.pid;
    const nanos now = source->recording.now;
    /* The tries grow further apart. */
    process->begin_due = now + MIN((now - process->found_at) / 2, START_TIME_MAX);
    /* Between a fork and its exec, a child has its parent's goroutines but runs none. A Go program
     * of its own has several threads before its main function begins. */
    if (proc_status_number(pid, "Threads") == 1)
        return;
    process->list = go_find_goroutines(&process->reader);
    if (process->list) {
        process->is_in_container = proc_status_number(pid, "NSpid") != pid;
        return;
    }
    const bool is_refused = errno == EPERM;
    process->is_given_up = is_refused || now - process->found_at > START_TIME_MAX;
    if (process->is_given_up && !proc_is_exiting(pid))
        note_missing(source, is_refused ? EVIDENCE_GO_ACCESS : EVIDENCE_GO_LAYOUT);
}

static void note_process(struct go_source *source, struct go_reader reader)
{
    VEC_EACH (process, &source->processes) {
        const struct go_reader *known = &process->reader;
        if (known->pid == reader.pid && known->build == reader.build &&
            known->bias == reader.bias) {
            process->is_found = true;
            return;
        }
    }
    VEC_PUSH(&source->processes,
             (struct go_process){reader, &source->recording, .found_at = source->recording.now,
                                 .is_found = true});
}

static void examine_process(struct go_source *source, struct space space)
{
    VEC_EACH (entry, &source->files) {
        struct go_file *file = *entry;
        uint64_t bias = 0;
        if (!spaces_find_module(&source->recording.symbols->spaces, space, file->module, &bias) ||
            !proc_is_alive(space.pid))
            continue;
        if (!file->is_examined)
            file->is_understood = go_build_open(&file->build, file->module->go);
        file->is_examined = true;
        if (file->is_understood)
            note_process(source, (struct go_reader){space.pid, bias, &file->build});
        else
            note_missing(source, EVIDENCE_GO_LAYOUT);
    }
}

/* A library is not opened for our sake, but counts once a stack has led into it. Returns whether
 * there are new ones. */
static bool list_files(struct go_source *source)
{
    const size_t before = source->files.count;
    VEC_EACH (entry, &source->recording.symbols->spaces.modules) {
        struct module *module = *entry;
        const char *path = module->origin.path;
        if (!module->tried && *path == '/' && !strstr(path, ".so"))
            module_open(module);
        if (!module->go || map_get(&source->file_by_module, 0, (uintptr_t)module))
            continue;
        VEC_PUSH(&source->files, (struct go_file *)mem_alloc(1, sizeof(struct go_file)));
        (*VEC_LAST(&source->files))->module = module;
        map_put(&source->file_by_module, 0, (uintptr_t)module, 1);
    }
    return source->files.count > before;
}

/* Looks for Go processes that have come or gone. */
static void search(struct go_source *source)
{
    const struct spaces *spaces = &source->recording.symbols->spaces;
    const nanos now = source->recording.now;
    if (now < source->search_due)
        return;
    const nanos began = nanos_own_cpu_time();
    const bool has_new_files = list_files(source);
    if (source->files.count &&
        (has_new_files || spaces->change_count != source->searched_changes)) {
        source->searched_changes = spaces->change_count;
        for (size_t i = 0; i < spaces->histories.count; i++) {
            const struct space space = {spaces_pid(spaces, i), now};
            if (spaces_descends(spaces, space))
                examine_process(source, space);
        }
        size_t kept = 0;
        VEC_EACH (process, &source->processes) {
            if (process->is_found)
                source->processes.items[kept++] = *process;
            else
                lose(process);
        }
        source->processes.count = kept;
        VEC_EACH (process, &source->processes)
            process->is_found = false;
    }
    source->search_due =
        now + MIN((nanos_own_cpu_time() - began) * SEARCH_TIME_SHARE, SEARCH_GAP_MAX);
}

static nanos sample_due(void *state)
{
    const struct go_source *source = state;
    VEC_EACH (process, &source->processes)
        if (process->list)
            return source->poll_due;
    return NANOS_MAX;
}

static void poll_process(struct go_source *source, struct go_process *process, nanos now)
{
    const bool is_idle =
        source->processes.count > PROCESSES_FEW && now - process->changed_at > IDLE_AFTER;
    if (!process->list || (is_idle && now - process->polled_at < IDLE_POLL_EVERY))
        return;
    if (!go_poll(process)) {
        /* It may have given up its privileges, or have made itself unreadable. */
        if (errno == EPERM && !proc_is_exiting(process->reader.pid))
            note_missing(source, EVIDENCE_GO_ACCESS);
        lose(process);
    } else if (process->stacks_read >= STACKS_TO_JUDGE &&
               2 * process->stacks_broken > process->stacks_read) {
        note_missing(source, EVIDENCE_GO_LAYOUT);
        lose(process);
    }
}

static void choose_pace(struct go_source *source, nanos now)
{
    struct go_recording *recording = &source->recording;
    const bool is_busy = now - source->busy_at < CALM_AFTER;
    const bool is_calm = source->has_budget && now - recording->held_up_at > CALM_AFTER;
    const nanos calm_period = POLL_EVERY * (is_busy ? BUSY_PERIODS : CALM_PERIODS);
    recording->period = MAX(source->least_period, is_calm ? calm_period : 0);
    recording->shares_percent = !source->has_budget  ? SHARES_WITHOUT_BUDGET
                                : is_busy && is_calm ? SHARES_WHILE_BUSY
                                                     : 100;
}

static void sample(void *state, struct events *out)
{
    struct go_source *source = state;
    struct go_recording *recording = &source->recording;
    const nanos now = nanos_now();
    const nanos began = nanos_own_cpu_time() - recording->charged;
    recording->out = out;
    source->first++;
    for (size_t i = 0; i < source->processes.count; i++)
        poll_process(source,
                     &source->processes.items[(source->first + i) % source->processes.count], now);
    go_spend(recording, GO_WORK_POLL, MAX(nanos_own_cpu_time() - recording->charged - began, 0));
    choose_pace(source, now);
    const nanos affordable = recording->allowances[GO_WORK_POLL].paid_until;
    source->poll_due = CLAMP(affordable, now + source->recording.period, now + POLL_GAP_MAX);
}

static void read_round(void *state, struct round *round)
{
    struct go_source *source = state;
    struct events *events = round->events;
    source->recording.out = events;
    source->recording.now = nanos_now();
    source->recording.wants_brief = round->detail != DETAIL_NONE && !source->wants_only_stalls;
    if (round->detail == DETAIL_NONE)
        source->busy_at = source->recording.now;
    search(source);
    VEC_EACH (process, &source->processes)
        if (!process->list && !process->is_given_up && source->recording.now >= process->begin_due)
            begin(source, process);
    /* The recorder is awake anyway. */
    if (sample_due(source) - source->recording.now < source->recording.period / 4)
        sample(source, events);
    for (size_t i = 0, count = source->processes.count ? events->count : 0; i < count; i++) {
        const struct event event = events->items[i];
        if (event.kind == EVENT_SAMPLE)
            VEC_EACH (process, &source->processes)
                if (process->reader.pid == event.pid)
                    go_see_sample(process, &event);
    }
    VEC_EACH (process, &source->processes)
        go_end_round(process);
}

static void restate(void *state, nanos since, struct events *out)
{
    struct go_source *source = state;
    source->recording.out = out;
    VEC_EACH (process, &source->processes)
        go_restate(process, since);
}

static void *open_source(const struct source_context *context, struct source_opening *opening)
{
    (void)opening;
    const struct record_request *request = context->request;
    const bool has_budget = request_has_budget(request);
    struct go_source *source = mem_alloc(1, sizeof *source);
    source->wants_only_stalls = has_budget && request->only_stalls;
    source->least_period = CLAMP(source->wants_only_stalls ? request->stall / POLLS_EACH_STALL : 0,
                                 POLL_EVERY, STALLS_POLL_EVERY_MAX);
    source->recording.trace = context->trace;
    source->recording.symbols = context->symbols;
    source->has_budget = has_budget;
    source->recording.lasting = 2 * source->least_period;
    source->recording.drops_past = request->stall != 0;
    source->recording.may_watch = !request->no_kernel;
    choose_pace(source, nanos_now());
    return source;
}

static void detach(void *state)
{
    struct go_source *source = state;
    VEC_EACH (process, &source->processes)
        go_holders_free(process);
}

static void close_source(void *state)
{
    struct go_source *source = state;
    VEC_EACH (process, &source->processes)
        go_process_free(process);
    VEC_EACH (file, &source->files) {
        if ((*file)->is_understood)
            go_build_free(&(*file)->build);
        free(*file);
    }
    VEC_FREE(&source->processes);
    VEC_FREE(&source->files);
    VEC_FREE(&source->recording.headers);
    VEC_FREE(&source->recording.hits);
    map_free(&source->file_by_module);
    free(source);
}

/* Whether a program can be read is found out only later, and is kept as missing evidence. */
const struct source GO_SOURCE = {
    .open = open_source,
    .sample_due = sample_due,
    .sample = sample,
    .read = read_round,
    .restate = restate,
    .finish = sample,
    .detach = detach,
    .close = close_source,
};
