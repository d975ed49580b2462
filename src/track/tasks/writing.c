/* A wait with several holders becomes one slice for each, as a thread's does that is retried. */
#include "track/tasks/writing.h"

#include <ctype.h>
#include <string.h>

#include "base/invariant.h"
#include "track/tasks/calls.h"
#include "track/tasks/histories.h"
#include "track/tasks/task_objects.h"

/* A task that has a loop's thread for this long keeps the loop from its timers and its sockets. */
#define BLOCKS_LOOP_MIN (10 * MILLISECOND)

struct writer {
    struct task_log *log;
    const struct holders *holders;
    struct task_objects objects;
    struct wait_parts parts;
    int64_t runs;
    /* Of the task in hand. */
    history_id task;
    const struct history *history;
    thread_id carrier; /* the last that it had */
};

/* An id that is an address would make a poor number, so that of the name is taken, as in "Task-5".
 */
static int32_t number_of(const struct task_log *log, const struct history *history)
{
    const char *name = names_text(&log->trace->names, history->name);
    const char *digits = name + strlen(name);
    while (digits > name && isdigit((unsigned char)digits[-1]))
        digits--;
    if (history->id <= INT32_MAX && log->processes.items[history->process].kind != THREAD_TASK)
        return (int32_t)history->id;
    if (*digits)
        return (int32_t)(strtoul(digits, NULL, 10) & INT32_MAX);
    return history->id <= UINT16_MAX ? (int32_t)history->id : (int32_t)history->kept_as;
}

static void add_row(struct task_log *log, history_id task)
{
    struct trace *trace = log->trace;
    const struct history *history = history_at(log, task);
    const struct stretches *stretches = &history->stretches;
    const enum thread_kind kind = process_of(log, task)->kind;
    const struct label numbered = label("%s %d", THREAD_KIND_NAMES[kind], number_of(log, history));
    struct thread thread = {.tid = number_of(log, history),
                            .process = history->process,
                            .name = history->name ? history->name
                                                  : names_intern(&trace->names, numbered.text),
                            .creator = history_at(log, history->creator)->kept_as,
                            .creation_stack = history->creation_stack,
                            .kind = kind,
                            .exited = history->ended != 0,
                            .start = history->needed_from,
                            .end = history->needed_to};
    thread.inherited = thread.creator && !history->was_seen_to_start;
    if (stretches->count) {
        thread.start = MIN(thread.start, stretches->items->start);
        thread.end = MAX(thread.end, VEC_LAST(stretches)->end);
    }
    INVARIANT(history->kept_as == trace_thread_limit(trace));
    VEC_PUSH(&trace->threads, thread);
    if (history->is_main && history->process && !process_of(log, task)->serves)
        trace->processes.items[history->process].main_task = history->kept_as;
}

static void put(const struct writer *writer, struct slice slice)
{
    const struct slice_sink sink = writer->log->slices;
    slice.since = slice.flags & SLICE_RETRY ? slice.since : slice.start;
    slice.cpu = CPU_UNKNOWN;
    if (slice.start < slice.end)
        sink.take(sink.receiver, track_of_thread(writer->history->kept_as), &slice);
}

static thread_id thread_of(const struct writer *writer, struct actor actor)
{
    return actor.task ? history_at(writer->log, actor.task)->kept_as : actor.thread;
}

/* The thread that runs the task after this stretch, if that was seen or there is only one. */
static thread_id next_carrier(const struct writer *writer, const struct stretch *stretch)
{
    const struct runtime_process *process = process_of(writer->log, writer->task);
    if (stretch < VEC_LAST(&writer->history->stretches) && stretch[1].step == TASK_RUN)
        return stretch[1].carrier;
    if (process->kind != THREAD_TASK)
        return 0;
    return writer->carrier || process->has_several_carriers ? writer->carrier : process->carrier;
}

/* When the task could have gone on, had it had a thread. An event loop looks at its timers and its
 * sockets only between tasks, so a wait seems to last as long as another task keeps the loop. */
static nanos ready_since(const struct writer *writer, const struct stretch *wait)
{
    const struct past_call *call = calls_of_wait(writer->log, writer->history, wait);
    const nanos doubt = 2 * history_slack_at_end(writer->history, wait) + MILLISECOND;
    if (call && !history_is_cut_short(writer->history, wait))
        return call->end < wait->end - doubt ? call->end : wait->end;
    const bool is_on_loop = process_of(writer->log, writer->task)->kind == THREAD_TASK;
    if (!is_on_loop || stretch_waits_for_lock(wait) || stretch_is_idle(wait))
        return wait->end;
    const struct task_run *run =
        histories_run_before(writer->log, next_carrier(writer, wait), wait->end - doubt);
    const bool kept_loop = run && run->task != writer->task && run->end >= wait->end - doubt &&
                           run->end - run->start >= BLOCKS_LOOP_MIN;
    const bool is_awaited =
        kept_loop && stretch_waits_for_task(wait) && writer->parts.items->holder.task;
    return kept_loop && !is_awaited ? MAX(run->start, wait->start) : wait->end;
}

static reason_id reason_of(const struct writer *writer, const struct stretch *wait, name_id address)
{
    struct trace *trace = writer->log->trace;
    struct reason reason = {0};
    if (wait->wait == TASK_WAIT_COLLECTOR)
        reason.kind = REASON_COLLECTOR;
    else if (wait->wait == TASK_WAIT_IDLE)
        reason.kind = REASON_HOUSEKEEPING;
    else if (stretch_is_idle(wait))
        reason = (struct reason){REASON_CLIENT, .subject = address};
    else if (address)
        reason = (struct reason){reason_of_answer_from(names_text(&trace->names, address)),
                                 .subject = address};
    return reasons_add(&trace->reasons, reason);
}

static enum wake_source ending_of(const struct writer *writer, const struct stretch *wait)
{
    if (history_is_cut_short(writer->history, wait))
        return WAKE_UNFINISHED;
    if (wait->wait == TASK_WAIT_TIMER)
        return WAKE_TIMER;
    return wait->wait == TASK_WAIT_NETWORK ? WAKE_NETWORK : WAKE_UNKNOWN;
}

static void put_wait(struct writer *writer, const struct stretch *wait)
{
    const name_id address = wait->wait == TASK_WAIT_NETWORK
                                ? calls_address_of_wait(writer->log, writer->history, wait)
                                : 0;
    const struct slice whole = {
        .since = wait->start,
        .object = task_objects_find(&writer->objects, writer->history->process, wait, address),
        .stack = wait->stack,
        .reason = reason_of(writer, wait, address),
        .call = task_objects_call(&writer->objects, wait),
        .state = STATE_WAITING};
    holders_divide(writer->holders, writer->task, wait, &writer->parts);
    const nanos end = ready_since(writer, wait);
    for (size_t i = writer->parts.count; i-- > 0;) {
        const struct wait_part *part = &writer->parts.items[i];
        const thread_id holder = thread_of(writer, part->holder);
        struct slice slice = whole;
        slice.start = part->start;
        slice.end = MIN(part->end, end);
        slice.ended_by = i ? WAKE_UNKNOWN : ending_of(writer, wait);
        slice.flags = (part->start > wait->start ? SLICE_RETRY : 0) |
                      (holder && part->is_inferred ? SLICE_INFERRED : 0);
        slice.waker_stack = holder ? part->stack : 0;
        const bool ends_run = writer->history->is_main && !stretch_waits_for_lock(wait) &&
                              process_of(writer->log, writer->task)->has_exited;
        if (slice.ended_by == WAKE_UNFINISHED && !ends_run) {
            slice.holder = holder;
        } else if (holder) {
            slice.waker = holder;
            slice.ended_by = WAKE_THREAD;
        }
        put(writer, slice);
    }
    put(writer,
        (struct slice){end, wait->end, .thread = next_carrier(writer, wait), .state = STATE_WOKEN});
}

static void put_stretch(struct writer *writer, const struct stretch *stretch)
{
    struct slice slice = {stretch->start, stretch->end, .state = STATE_UNKNOWN};
    if (stretch->step == TASK_WAIT) {
        put_wait(writer, stretch);
        return;
    }
    if (stretch->step == TASK_RUN) {
        slice.state = STATE_RUNNING;
        slice.stack = stretch->stack;
        slice.thread = writer->carrier = stretch->carrier;
        writer->log->trace->threads.items[writer->history->kept_as].running +=
            slice.end - slice.start;
        writer->runs++;
    } else if (stretch->step == TASK_READY) {
        slice.state = STATE_WOKEN;
        slice.thread = next_carrier(writer, stretch);
    }
    put(writer, slice);
}

static void put_track(struct writer *writer, history_id task)
{
    writer->task = task;
    writer->history = history_at(writer->log, task);
    writer->carrier = 0;
    const struct stretches *stretches = &writer->history->stretches;
    const struct thread *thread = trace_thread(writer->log->trace, writer->history->kept_as);
    const nanos first = stretches->count ? stretches->items->start : thread->end;
    const nanos last = stretches->count ? VEC_LAST(stretches)->end : thread->end;
    put(writer, (struct slice){thread->start, first, .state = STATE_UNKNOWN});
    VEC_EACH (stretch, stretches)
        put_stretch(writer, stretch);
    put(writer, (struct slice){last, thread->end, .state = STATE_UNKNOWN});
}

/* A task has copies of its carriers' samples. They do not count again among the trace's. */
static void put_samples(const struct task_log *log)
{
    nanos *sampled_until = mem_alloc(trace_thread_limit(log->trace), sizeof *sampled_until);
    VEC_EACH (sample, &log->samples) {
        const thread_id task = history_at(log, sample->task)->kept_as;
        struct thread *thread = &log->trace->threads.items[task];
        if (!task || sample->time < MAX(sampled_until[task], thread->start) ||
            sample->time >= thread->end)
            continue;
        const struct slice slice = {sample->time, sample->time + 1, sample->time,
                                    .weight = sample->weight, .stack = sample->stack};
        sampled_until[task] = slice.end;
        thread->samples++;
        log->slices.take(log->slices.receiver, (struct track){TRACK_SAMPLES, task}, &slice);
    }
    free(sampled_until);
}

void writing_add_tasks(struct task_log *log, const struct holders *holders)
{
    struct writer writer = {log, holders, .objects.trace = log->trace};
    int64_t *counters = log->trace->counters;
    VEC_EACH (task, &log->kept)
        add_row(log, *task);
    VEC_EACH (task, &log->kept)
        put_track(&writer, *task);
    put_samples(log);
    /* A runtime's own trace may tell of nothing but tasks. */
    if (!counters[COUNTER_SWITCHES] && !trace_is_recording(log->trace))
        counters[COUNTER_SWITCHES] = writer.runs;
    task_objects_free(&writer.objects);
    VEC_FREE(&writer.parts);
}
