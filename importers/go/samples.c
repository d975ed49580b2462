#include "importers/go/samples.h"

/* Go's profiler takes 100 samples a second. */
#define PROFILE_PERIOD (10 * MILLISECOND)
#define MADE_PERIOD (2 * MILLISECOND)
/* For ten times as long as a generation lasts. */
#define MADE_MAX 5000
/* Go preempts a goroutine that has run for 10 to 20 ms. */
#define PREEMPTION_WITHIN (30 * MILLISECOND)
#define LOOK_AHEAD_EVENTS 64

static void add(struct go_rows *rows, const struct goroutine *goroutine, stack_id stack,
                nanos weight)
{
    struct event *event = go_rows_event(rows, goroutine, EVENT_SAMPLE);
    event->stack = stack;
    event->weight = weight;
}

/* 0 if the goroutine that is on the thread will not leave it in that way. */
static stack_id coming_preemption(const struct go_scheduler *scheduler,
                                  const struct go_thread *thread)
{
    const struct go_generation *generation = scheduler->generation;
    if (!thread->next)
        return 0;
    struct go_cursor ahead = *thread->next;
    for (int i = 0; i < LOOK_AHEAD_EVENTS; i++) {
        const struct go_event *event = &ahead.event;
        if (go_generation_time(generation, event->ticks) > scheduler->rows.now + PREEMPTION_WITHIN)
            return 0;
        if (event->type == GO_STOP)
            return go_generation_is(generation, event->arguments[0], GO_PREEMPTED)
                       ? go_generation_stack(generation, go_event_stack(event))
                       : 0;
        const bool leaves = event->type == GO_BLOCK || event->type == GO_DESTROY ||
                            event->type == GO_SYSCALL_END_BLOCKED || event->type == GO_SWITCH;
        if (leaves || !go_cursor_next(&ahead))
            return 0;
    }
    return 0;
}

static void make_samples(struct go_scheduler *scheduler)
{
    VEC_EACH (thread, &scheduler->threads) {
        const struct goroutine *goroutine = go_rows_find(&scheduler->rows, thread->goroutine);
        if (!goroutine || goroutine->waits_in_call)
            continue;
        stack_id stack =
            goroutine->status == GO_IS_IN_SYSCALL ? goroutine->call_stack : goroutine->assist;
        stack = stack ? stack : coming_preemption(scheduler, thread);
        stack = stack ? stack : goroutine->entry_frame;
        if (stack)
            add(&scheduler->rows, goroutine, stack, MADE_PERIOD);
    }
}

void go_samples_take(struct go_samples *samples, struct go_scheduler *scheduler, uint64_t ticks)
{
    const struct go_generation *generation = scheduler->generation;
    struct go_rows *rows = &scheduler->rows;
    for (; samples->count < generation->samples.count; samples->count++) {
        const struct go_sample *sample = &generation->samples.items[samples->count];
        const struct goroutine *goroutine = go_rows_find(rows, sample->goroutine);
        if (sample->ticks > ticks)
            return;
        rows->now = MAX(rows->now, go_generation_time(generation, sample->ticks));
        if (goroutine)
            add(rows, goroutine, go_generation_stack(generation, sample->stack), PROFILE_PERIOD);
    }
    if (!samples->due)
        samples->due = (rows->now / MADE_PERIOD + 1) * MADE_PERIOD;
    const nanos until = generation->samples.count ? 0 : go_generation_time(generation, ticks);
    for (; samples->due < until && samples->count < MADE_MAX; samples->count++) {
        rows->now = MAX(rows->now, samples->due);
        make_samples(scheduler);
        samples->due += MADE_PERIOD;
    }
}
