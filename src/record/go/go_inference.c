/* Holders as stacks show them. A lock's holder is inside the lock, and is told at once. Of those
 * who point to a channel or a WaitGroup, the one that was awaited is known only when the wait ends:
 * it is the one that has just ended too. */
#include "record/go/go_contention.h"
#include "record/go/go_holding.h"

#define INFER_GAP_MAX SECOND
/* Two waits that are shorter than this may well begin and end together by chance. */
#define RELAYED_MIN (40 * MILLISECOND)

static bool has_holder(const struct contention *contention)
{
    return go_wait_is_for_lock(&contention->wait) || contention->wait.kind == TASK_WAIT_POOL;
}

static bool awaits_result(const struct contention *contention)
{
    const struct go_wait *wait = &contention->wait;
    return wait->kind == TASK_WAIT_GROUP || wait->kind == TASK_WAIT_RECEIVE ||
           (wait->kind == TASK_WAIT_SELECT && wait->channel);
}

static bool is_due(const struct go_process *process, const struct contention *contention)
{
    return (has_holder(contention) || awaits_result(contention)) &&
           go_has_lasting_waiter(process, contention) &&
           process->recording->now >= contention->infer_due;
}

/* What can be told without its stack. One that works for a waiter is about as old as the wait. */
static bool may_be_suspect(const struct go_process *process, const struct contention *contention,
                           const struct goroutine *goroutine)
{
    if (!is_due(process, contention))
        return false;
    if (awaits_result(contention))
        return llabs(goroutine->born_at - contention->waiter_since) <=
                   process->recording->lasting &&
               goroutine->id != contention->waiter_id;
    /* Where one runs is known only from its sample, which must be from this wait. */
    const bool is_stale =
        goroutine->state == GO_RUNNING && goroutine->story->sampled_at < contention->waiter_since;
    return goroutine->story->is_past_lock && goroutine->has_lasted && !is_stale;
}

static void examine(struct go_process *process, uint32_t index)
{
    const struct goroutine *goroutine = &process->goroutines.items[index];
    const struct go_stack *stack = &process->recording->stack;
    const nanos began = nanos_now();
    bool is_read = false;
    VEC_EACH (contention, &process->contentions) {
        if (!may_be_suspect(process, contention, goroutine) ||
            contention->suspect_count == SUSPECTS_MAX)
            continue;
        if (!is_read && !go_read_any_stack(process, goroutine))
            break;
        is_read = true;
        const bool waits_too = goroutine->story->wait.address == contention->wait.address;
        if (has_holder(contention)
                ? go_stack_holds(&process->reader, stack, &contention->wait, waits_too)
                : go_stack_points_to(stack, &contention->wait))
            contention->suspects[contention->suspect_count++] = (struct suspect){
                goroutine->id, index, go_raw_stack(process, stack->pcs, stack->count), true};
    }
    if (is_read)
        go_spend_since(process->recording, GO_WORK_LASTING, began);
}

/* Only readers and the users of a pool hold one object together, and the oldest is told. Two that
 * seem to hold a mutex show that the stacks cannot be believed. */
static void tell_lock_holder(struct go_process *process, const struct contention *contention)
{
    const struct goroutine *goroutines = process->goroutines.items;
    if (!contention->suspect_count ||
        (contention->suspect_count > 1 && contention->wait.kind == TASK_WAIT_MUTEX))
        return;
    const struct suspect *oldest = contention->suspects;
    for (const struct suspect *other = oldest + 1;
         other < contention->suspects + contention->suspect_count; other++)
        if (goroutines[other->index].since < goroutines[oldest->index].since)
            oldest = other;
    go_tell_holder(process, contention, &goroutines[oldest->index], oldest->stack, true);
}

static bool has_ended_by_now(const struct go_process *process, const struct suspect *suspect)
{
    const struct goroutine *goroutine = &process->goroutines.items[suspect->index];
    return goroutine->id != suspect->id || goroutine->state == GO_DEAD;
}

static void tell_awaited(struct go_process *process, const struct contention *contention)
{
    const struct goroutine *waiter = &process->goroutines.items[contention->waiter];
    for (uint32_t i = 0; i < contention->suspect_count; i++) {
        const struct suspect *suspect = &contention->suspects[i];
        if (!suspect->was_alive || !has_ended_by_now(process, suspect))
            continue;
        struct event *event = go_add_note(process, waiter, TASK_HOLDER, contention->seen_at);
        event->note.id = contention->waiter_id;
        event->note.other = suspect->id;
        event->note.flags |= TASK_INFERRED;
        event->stack = suspect->stack;
        return;
    }
}

void go_note_end_of_wait(struct go_process *process, const struct goroutine *goroutine, nanos at)
{
    const struct event *state = &goroutine->story->state;
    const enum task_wait kind = goroutine->story->wait.kind;
    const bool is_for_peer = kind == TASK_WAIT_NETWORK && state->note.label;
    const bool is_outside =
        goroutine->state == GO_IN_CALL || kind == TASK_WAIT_TIMER || is_for_peer;
    if (is_outside && at - goroutine->since >= RELAYED_MIN)
        VEC_PUSH(&process->ended_waits,
                 (struct ended_wait){goroutine->id, goroutine->since, at, state->stack});
}

/* A result may pass through several goroutines on its way, as from etcd's log to a Put, and there
 * are too few watchpoints for all of them. It came from the goroutine whose own wait began and
 * ended with this one, if there is exactly one such. */
static void tell_origin(struct go_process *process, const struct contention *contention)
{
    const struct relay *relay = &contention->relay;
    const struct ended_wait *origin = NULL;
    VEC_EACH (ended, &process->ended_waits) {
        if (llabs(ended->since - relay->since) > process->recording->lasting)
            continue;
        if (origin)
            return;
        origin = ended;
    }
    if (!origin)
        return;
    struct event *event = go_add_note(process, &process->goroutines.items[relay->index],
                                      TASK_HOLDER, contention->seen_at);
    event->note.id = relay->id;
    event->note.other = origin->id;
    event->note.flags |= TASK_INFERRED;
    event->stack = origin->stack;
}

static void forget_ended_waits(struct go_process *process)
{
    size_t kept = 0;
    VEC_EACH (ended, &process->ended_waits)
        if (ended->until > process->polled_at)
            process->ended_waits.items[kept++] = *ended;
    process->ended_waits.count = kept;
}

void go_infer_holders(struct go_process *process)
{
    struct go_recording *recording = process->recording;
    const bool may_spend = go_may_spend(recording, GO_WORK_LASTING);
    bool is_any_due = false;
    VEC_EACH (contention, &process->contentions) {
        if (contention->relay.id)
            tell_origin(process, contention);
        contention->relay.id = 0;
        const bool has_ended =
            contention->seen_at == process->polled_at &&
            process->goroutines.items[contention->waiter].since > contention->seen_at;
        if (has_ended && awaits_result(contention) &&
            contention->released_at < contention->waiter_since)
            tell_awaited(process, contention);
        for (struct suspect *suspect = contention->suspects;
             suspect < contention->suspects + contention->suspect_count; suspect++)
            suspect->was_alive = !has_ended_by_now(process, suspect);
        if (may_spend && is_due(process, contention)) {
            is_any_due = true;
            contention->suspect_count = 0;
        }
    }
    forget_ended_waits(process);
    if (!is_any_due)
        return;
    VEC_EACH (ref, &process->active)
        if (process->goroutines.items[ref->index].is_rare &&
            process->goroutines.items[ref->index].story)
            examine(process, ref->index);
    VEC_EACH (contention, &process->contentions) {
        if (!is_due(process, contention))
            continue;
        if (has_holder(contention))
            tell_lock_holder(process, contention);
        const nanos age = recording->now - contention->waiter_since;
        contention->infer_due = recording->now + CLAMP(3 * age, recording->lasting, INFER_GAP_MAX);
    }
}
