/* Go keeps the address of the running goroutine's record in a register, which each sample has. A
 * sample is also the only way to know where a goroutine is while it runs. */
#include "record/go/go_process.h"

/* A running goroutine's frames are looked at no more often than this. */
#define LOOK_EVERY (20 * MILLISECOND)

/* The sample's frames in the program's own file, as return addresses and the innermost first. */
static size_t pcs_of(const struct go_process *process, stack_id stack,
                     uint64_t pcs[static GO_STACK_FRAMES_MAX])
{
    const struct symbols *symbols = process->recording->symbols;
    size_t count = 0;
    for (; stack && count < GO_STACK_FRAMES_MAX; stack = symbols->raw.items[stack - 1].caller) {
        const struct raw_frame *frame = &symbols->raw.items[stack - 1];
        const bool is_own =
            frame->location.module < MODULE_PERF_MAPS &&
            spaces_module(&symbols->spaces, frame->location)->go == process->reader.build->table;
        if (is_own)
            pcs[count++] = frame->location.address + process->reader.bias + 1;
    }
    return count;
}

bool go_read_any_stack(struct go_process *process, const struct goroutine *goroutine)
{
    struct go_stack *stack = &process->recording->stack;
    struct go_header header = {.address = goroutine->address};
    go_read_headers(&process->reader, &header, 1);
    if (header.id != goroutine->id || header.state == GO_DEAD || header.state == GO_UNREADABLE)
        return false;
    if (header.state != GO_RUNNING)
        return go_stack_read(&process->reader, &header, stack) &&
               go_is_unchanged(&process->reader, &header);
    uint64_t pcs[GO_STACK_FRAMES_MAX];
    const size_t count = pcs_of(process, goroutine->story->sample, pcs);
    return go_stack_read_sampled(&process->reader, &header, pcs, count, stack);
}

/* A thread has a stack and a record of its own for C code, and for some of the runtime's, such as a
 * goroutine's share of the collector's work. The nearest poll says for whom it works there. */
static struct goroutine *carried_by(const struct go_process *process, const struct event *sample)
{
    VEC_EACH (carried, &process->carried) {
        struct goroutine *goroutine = &process->goroutines.items[carried->index];
        const bool is_near =
            2 * llabs(sample->time - carried->time) <= process->recording->period + MILLISECOND;
        if (carried->tid == sample->tid && is_near && goroutine->id == carried->id)
            return goroutine;
    }
    return NULL;
}

void go_end_round(struct go_process *process)
{
    size_t kept = 0;
    VEC_EACH (carried, &process->carried)
        if (carried->time == process->polled_at)
            process->carried.items[kept++] = *carried;
    process->carried.count = kept;
}

void go_see_sample(struct go_process *process, const struct event *sample)
{
    struct go_recording *recording = process->recording;
    struct goroutine *goroutine = go_goroutine_at(process, sample->sample.goroutine);
    const bool is_on_own_stack = goroutine;
    goroutine = is_on_own_stack ? goroutine : carried_by(process, sample);
    if (!goroutine)
        return;
    go_activate(process, goroutine);
    struct go_story *story = goroutine->story;
    if (!story || sample->time < goroutine->born_at)
        return;
    struct event *note = go_add_note(process, goroutine, TASK_SAMPLED, sample->time);
    note->tid = sample->tid;
    note->note.slack_ms = 0;
    if (!is_on_own_stack)
        return;
    story->sample = sample->stack;
    story->sampled_at = sample->time;
    const bool is_due = recording->now - story->looked_at >= LOOK_EVERY;
    const bool runs_for_long = goroutine->state == GO_RUNNING && goroutine->has_lasted;
    if (!is_due || !runs_for_long || !go_may_spend(recording, GO_WORK_LASTING))
        return;
    const nanos began = nanos_now();
    story->looked_at = recording->now;
    const struct go_stack *stack = &recording->stack;
    if (go_read_any_stack(process, goroutine)) {
        go_learn_from_stack(process, goroutine, stack,
                            go_raw_stack(process, stack->pcs, stack->count));
        story->is_in_slow_request = go_is_in_request(story);
    }
    go_spend_since(recording, GO_WORK_LASTING, began);
}
