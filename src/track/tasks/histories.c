#include "track/tasks/histories.h"

#include "base/invariant.h"
#include "model/runtimes/runtimes.h"

/* A source may lose sight of all tasks this long before their process or the trace ends. */
#define DYING_MAX (20 * MILLISECOND)
/* So many stacks of a process are looked at, to tell its runtime. */
#define STACKS_EXAMINED 16

static int by_time(const void *left, const void *right)
{
    const struct stretch *a = left;
    const struct stretch *b = right;
    /* A creator may be told of late, and dated like the task's first state. */
    if (a->start == b->start && (a->step == TASK_START) != (b->step == TASK_START))
        return a->step == TASK_START ? -1 : 1;
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->order, b->order);
}

void histories_sort_notes(struct history *history)
{
    VEC_SORT(&history->notes, by_time);
}

static void find_ends_of_processes(struct task_log *log)
{
    const struct trace *trace = log->trace;
    for (thread_id id = 1; id < trace_thread_limit(trace); id++) {
        const struct thread *thread = trace_thread(trace, id);
        if (thread->process >= log->processes.count)
            continue;
        nanos *end = &log->processes.items[thread->process].end;
        *end = MAX(*end, thread->exited ? thread->end : trace->counters[COUNTER_END]);
    }
    for (process_id id = 0; id < log->processes.count; id++) {
        struct runtime_process *process = &log->processes.items[id];
        process->end = process->gone_at =
            process->end ? process->end : trace->counters[COUNTER_END];
        const struct process *known = trace_process(trace, id);
        process->has_exited = trace_thread(trace, known->main)->exited && !known->ending.signal;
    }
    VEC_EACH (history, &log->histories) {
        struct runtime_process *process = &log->processes.items[history->process];
        if (history->is_main && history->ended >= process->end - DYING_MAX)
            process->gone_at = MIN(process->gone_at, history->ended);
    }
}

/* Each wait is a new one, but any other state only goes on. */
static bool repeats(const struct stretch *last, const struct stretch *note)
{
    if (last->step != note->step || note->step == TASK_WAIT)
        return false;
    return last->carrier == note->carrier && last->stack == note->stack;
}

static void add_stretch(struct history *history, const struct stretch *note)
{
    struct stretches *stretches = &history->stretches;
    if (stretches->count && VEC_LAST(stretches)->start == note->start)
        stretches->count--;
    if (stretches->count && repeats(VEC_LAST(stretches), note))
        return;
    if (stretches->count)
        VEC_LAST(stretches)->end = note->start;
    VEC_PUSH(stretches, *note);
}

/* What a note says of the task beside its state. Returns whether it is to stay among the notes. */
static bool take_rest_of_note(struct history *history, struct stretch *note, bool is_in_trace)
{
    if (note->step == TASK_START) {
        history->creator = note->other.task;
        history->creation_stack = note->stack;
        history->was_seen_to_start = is_in_trace;
    }
    /* A waker is a holder that is told of at the very end of the wait. */
    if (note->step == TASK_READY && actor_is_known(note->other))
        note->step = TASK_HOLDER;
    return note->step > TASK_END;
}

static void settle(struct task_log *log, struct history *history)
{
    const nanos start = log->trace->counters[COUNTER_START];
    const nanos end_of_process = log->processes.items[history->process].end;
    /* A source that finds a process gone ends all its tasks. That ends none of their waits. */
    if (!history->is_exact && history->ended >= log->processes.items[history->process].gone_at)
        history->ended = 0;
    const nanos end = history->ended ? MIN(history->ended, end_of_process) : end_of_process;
    size_t kept = 0;
    histories_sort_notes(history);
    VEC_EACH (note, &history->notes) {
        const struct task_note as_told = {.step = note->step, .wait = note->wait};
        if (task_note_has_socket(&as_told) && !note->connection.number)
            note->connection = ledger_recall(log->sockets, note->socket, note->start);
        struct stretch state = *note;
        state.start = MAX(state.start, start);
        if (state.step == TASK_START || state.step == TASK_READY)
            state = (struct stretch){state.start, .step = TASK_READY, .slack_ms = state.slack_ms};
        if (state.step < TASK_END && state.start < end)
            add_stretch(history, &state);
        if (take_rest_of_note(history, note, note->start > start))
            history->notes.items[kept++] = *note;
    }
    history->notes.count = kept;
    if (history->stretches.count)
        VEC_LAST(&history->stretches)->end = end;
}

/* THREAD_PLAIN if the stack does not tell. */
static enum thread_kind kind_by_stack(const struct trace *trace, stack_id stack)
{
    for (; stack; stack = stacks_frame(&trace->stacks, stack)->caller) {
        const struct runtime *runtime = runtime_of_frame(&trace->stacks, &trace->names, stack);
        if (runtime == &GO_RUNTIME)
            return THREAD_GOROUTINE;
        if (runtime == &JVM_RUNTIME)
            return THREAD_VIRTUAL;
        if (runtime == &PYTHON_RUNTIME)
            return THREAD_TASK;
    }
    return THREAD_PLAIN;
}

static void find_kinds(struct task_log *log)
{
    uint32_t *examined = mem_alloc(log->processes.count, sizeof *examined);
    VEC_EACH (history, &log->histories) {
        struct runtime_process *process = &log->processes.items[history->process];
        VEC_EACH (stretch, &history->stretches) {
            if (process->kind || examined[history->process] == STACKS_EXAMINED)
                break;
            examined[history->process] += stretch->stack != 0;
            process->kind = kind_by_stack(log->trace, stretch->stack);
        }
    }
    VEC_EACH (process, &log->processes)
        process->kind = process->kind ? process->kind : THREAD_TASK;
    free(examined);
}

static int by_carrier(const void *left, const void *right)
{
    const struct task_run *a = left;
    const struct task_run *b = right;
    if (a->carrier != b->carrier)
        return COMPARE(a->carrier, b->carrier);
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->task, b->task);
}

static void list_runs(struct task_log *log)
{
    for (history_id id = 1; id < log->histories.count; id++) {
        struct runtime_process *process = &log->processes.items[history_at(log, id)->process];
        VEC_EACH (run, &history_at(log, id)->stretches) {
            if (run->step != TASK_RUN || !run->carrier)
                continue;
            VEC_PUSH(&log->runs, (struct task_run){run->carrier, id, run->start, run->end});
            process->has_several_carriers |= process->carrier && process->carrier != run->carrier;
            process->carrier = run->carrier;
        }
    }
    VEC_SORT(&log->runs, by_carrier);
}

static history_id owner_of(const struct task_log *log, const struct task_sample *sample)
{
    const process_id process = trace_thread(log->trace, sample->thread)->process;
    if (process < log->processes.count && log->processes.items[process].ties_samples)
        return map_get(&log->sample_owners, sample->thread, (uint64_t)sample->time);
    const struct task_run *run = histories_run_before(log, sample->thread, sample->time + 1);
    return run && sample->time < run->end ? run->task : 0;
}

void histories_settle(struct task_log *log)
{
    find_ends_of_processes(log);
    for (history_id id = 1; id < log->histories.count; id++)
        settle(log, history_at(log, id));
    find_kinds(log);
    list_runs(log);
    VEC_EACH (sample, &log->samples)
        sample->task = owner_of(log, sample);
}

struct stretch *history_stretch_from(const struct history *history, nanos time)
{
    const size_t ended = VEC_COUNT_UP_TO(&history->stretches, end, time);
    return ended < history->stretches.count ? &history->stretches.items[ended] : NULL;
}

struct stretch *history_stretch_at(const struct history *history, nanos time)
{
    struct stretch *stretch = history_stretch_from(history, time);
    return stretch && stretch->start <= time ? stretch : NULL;
}

nanos history_slack_at_end(const struct history *history, const struct stretch *stretch)
{
    INVARIANT(stretch >= history->stretches.items && stretch <= VEC_LAST(&history->stretches));
    return stretch == VEC_LAST(&history->stretches) ? history->end_slack : slack_of(stretch + 1);
}

bool history_is_cut_short(const struct history *history, const struct stretch *stretch)
{
    if (stretch == VEC_LAST(&history->stretches))
        return !history->ended;
    return stretch[1].step == TASK_UNSEEN && stretch + 1 == VEC_LAST(&history->stretches) &&
           !history->ended && stretch[1].end - stretch[1].start < DYING_MAX;
}

const struct stretch *history_last_wait(const struct history *history)
{
    const struct stretches *stretches = &history->stretches;
    for (size_t back = 1; back <= MIN(stretches->count, 2); back++) {
        const struct stretch *stretch = &stretches->items[stretches->count - back];
        if (stretch->step == TASK_WAIT && history_is_cut_short(history, stretch))
            return stretch;
    }
    return NULL;
}

const struct task_run *histories_run_before(const struct task_log *log, thread_id carrier,
                                            nanos time)
{
    const struct task_run wanted = {carrier, UINT32_MAX, .start = time - 1};
    const size_t earlier = VEC_COUNT_NOT_AFTER(&log->runs, &wanted, by_carrier);
    const struct task_run *run = earlier ? &log->runs.items[earlier - 1] : NULL;
    return run && run->carrier == carrier ? run : NULL;
}
