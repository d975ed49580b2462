/* Go's runtime/trace. It states what goroutines do, so they go straight into the trace. This file
 * merges the events of a generation's threads, in order of time as far as their sequences allow. */
#include <stdio.h>
#include <string.h>

#include "base/heap.h"
#include "base/progress.h"
#include "importers/go/samples.h"
#include "importers/importer.h"

#define FIRST_VERSION 22
#define FIRST_WITH_END_MARKS 26
#define LAST_VERSION 26
#define BATCH_EVENTS 4096
/* If so many threads all wait for an event of another, the trace lacks it. */
#define HELD_MAX 256

struct merge {
    struct go_scheduler scheduler;
    struct event_sink sink;
    VEC(struct go_cursor) cursors;
    struct heap due;    /* cursors, by the times of their events */
    VEC(uint32_t) held; /* those whose event is not ready */
};

/* The N of "go 1.N trace"; or 0. */
static int version_of(const struct input *input)
{
    char header[GO_HEADER_BYTES + 1] = "";
    int version = 0;
    int length = 0;
    memcpy(header, input->head.items, MIN(input->head.count, GO_HEADER_BYTES));
    // NOLINTNEXTLINE(cert-err34-c): three digits cannot overflow
    const bool has_form = sscanf(header, "go 1.%3d trace%n", &version, &length) == 1 && length;
    return has_form && !header[length] && version > 0 ? version : 0;
}

static bool recognise(const struct input *input)
{
    return version_of(input);
}

static bool send_events(struct merge *merge, struct error *error)
{
    struct go_rows *rows = &merge->scheduler.rows;
    const size_t count = rows->events.count;
    rows->events.count = 0;
    return trace_check_limits(rows->sites.trace, error) &&
           (progress_repeat() || progress_check(error)) &&
           (!count || merge->sink.take(merge->sink.receiver, rows->events.items, count));
}

static void queue(struct merge *merge, uint32_t number)
{
    const uint64_t ticks = merge->cursors.items[number].event.ticks;
    heap_push(&merge->due, go_generation_time(merge->scheduler.generation, ticks), number);
}

static bool is_ready(const struct merge *merge, uint32_t number)
{
    return go_scheduler_is_ready(&merge->scheduler, &merge->cursors.items[number].event);
}

static uint32_t release(struct merge *merge, size_t place)
{
    const uint32_t number = merge->held.items[place];
    memmove(merge->held.items + place, merge->held.items + place + 1,
            (--merge->held.count - place) * sizeof number);
    return number;
}

/* The cursor with the earliest event that is ready, or failing that with the earliest. */
static uint32_t take_next(struct merge *merge)
{
    for (size_t i = 0; i < merge->held.count; i++)
        if (is_ready(merge, merge->held.items[i]))
            return release(merge, i);
    while (merge->due.count && merge->held.count < HELD_MAX) {
        const uint32_t number = merge->due.items->number;
        heap_pop(&merge->due);
        if (is_ready(merge, number))
            return number;
        VEC_PUSH(&merge->held, number);
    }
    return release(merge, 0);
}

static bool merge_generation(struct merge *merge, struct error *error)
{
    struct go_scheduler *scheduler = &merge->scheduler;
    const struct go_generation *generation = scheduler->generation;
    go_scheduler_begin(scheduler);
    merge->cursors.count = 0;
    GO_EACH_THREAD (cursor, generation) {
        go_cursor_next(&cursor);
        VEC_PUSH(&merge->cursors, cursor);
        queue(merge, (uint32_t)merge->cursors.count - 1);
    }
    VEC_EACH (cursor, &merge->cursors)
        go_scheduler_thread(scheduler, cursor->last->thread)->next = cursor;
    struct go_samples samples = {0};
    while (merge->due.count || merge->held.count) {
        const uint32_t number = take_next(merge);
        struct go_cursor *cursor = &merge->cursors.items[number];
        go_samples_take(&samples, scheduler, cursor->event.ticks);
        generation->trace->counters[COUNTER_UNREADABLE_EVENTS] +=
            !go_scheduler_take(scheduler, cursor);
        if (go_cursor_next(cursor))
            queue(merge, number);
        else
            go_scheduler_thread(scheduler, cursor->last->thread)->next = NULL;
        if (scheduler->rows.events.count >= BATCH_EVENTS && !send_events(merge, error))
            return false;
    }
    return true;
}

/* A generation that is not whole lacks its stacks, and the later events of some threads. */
static bool read_generations(struct merge *merge, struct go_generation *generation,
                             struct error *error)
{
    enum go_reading reading = GO_READ_NONE;
    bool has_any = false;
    for (; (reading = go_generation_read(generation, error)) == GO_READ_WHOLE; has_any = true)
        if (!merge_generation(merge, error))
            return false;
    if (reading == GO_READ_FAILED)
        return false;
    if (!has_any)
        return FAIL(error,
                    "it is a Go trace that is cut short or damaged in its first second; have "
                    "the program call trace.Stop, or copy it again");
    if (reading == GO_READ_DAMAGED)
        generation->trace->counters[COUNTER_CUT_SHORT] = CUT_BY_FAULT;
    go_scheduler_finish(&merge->scheduler);
    return send_events(merge, error);
}

static bool check_version(int version, struct error *error)
{
    if (version < FIRST_VERSION)
        return FAIL(error,
                    "it is a Go trace in the format of Go 1.%d, and whywait reads those from 1.%d "
                    "on; build the program with a newer Go, or use: sudo whywait record",
                    version, FIRST_VERSION);
    /* Go 1.24 writes the format of 1.23. */
    if (version > LAST_VERSION || version == 24)
        return FAIL(error,
                    "it is a Go trace in the format of Go 1.%d, which this whywait does not know; "
                    "upgrade whywait, or use: sudo whywait record",
                    version);
    return true;
}

static bool read_trace(struct input *input, struct trace *trace, struct event_sink sink,
                       struct error *error)
{
    const int version = version_of(input);
    if (!check_version(version, error))
        return false;
    struct go_generation generation = {input, trace,
                                       .has_end_marks = version >= FIRST_WITH_END_MARKS};
    struct merge merge = {.scheduler.generation = &generation, .sink = sink};
    merge.scheduler.rows.sites =
        (struct go_sites){trace, .process = (process_id)trace->processes.count};
    VEC_PUSH(&trace->processes, (struct process){.pid = 1});
    trace->format = names_intern(&trace->names, "Go trace");
    trace->counters[COUNTER_STATED] = 1;
    const bool done = read_generations(&merge, &generation, error);
    go_scheduler_free(&merge.scheduler);
    go_generation_free(&generation);
    VEC_FREE(&merge.cursors);
    VEC_FREE(&merge.due);
    VEC_FREE(&merge.held);
    return done;
}

const struct importer GO_IMPORTER = {recognise, read_trace, .states_facts = true};
