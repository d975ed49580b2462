/* Go records no lock's owner, so who holds up a wait is found in two ways.
 * - Inferred: one goroutine's stack shows that it is inside the lock. That needs no hardware and
 *   works in a deadlock, but misses a lock that a function took and returned with. See
 * go_inference.c.
 * - Seen: a watchpoint catches whoever ends the wait. The first to do so after a poll is the one
 *   that held it up at that poll.
 *
 * Waits that the same write would end make one *contention*. It is listed from the first poll at
 * which one of them has lasted, until LINGER after the last. At most WATCHED_MAX are armed. */
#include <errno.h>

#include "base/invariant.h"
#include "record/go/go_contention.h"

#define CONTENTIONS_MAX 64
#define LINGER (30 * MILLISECOND)
/* Processors have four watchpoints, and one is left for a debugger. */
#define WATCHED_MAX 3
/* What a watchpoint costs the program, as measured in a virtual machine, where it is dearest: for
 * each hit, for each switch of a thread, and at most. */
#define HIT_COST (5 * MICROSECOND)
#define SWITCH_COST (1600 * MICROSECOND / 1000)
#define ARMED_COST_SHARE 7
/* In a server, a handler that waits for this long is more likely a long poll than held up. */
#define STANDING (10 * SECOND)
#define ARM_AGAIN_AFTER (50 * MILLISECOND)

static enum go_work work_of(const struct contention *contention)
{
    return contention->urgency == URGENCY_TURN ? GO_WORK_WATCH_LOCKS : GO_WORK_WATCH_OTHERS;
}

static bool is_armed(const struct contention *contention)
{
    return contention->watchpoint.threads.count > 0;
}

static void tell_waiter(struct go_process *process, struct goroutine *waiter, struct task_note note,
                        stack_id stack)
{
    struct event *told = &waiter->story->holder;
    if (note.flags & TASK_INFERRED && told->time && told->note.other == note.other)
        return;
    struct event *event = go_add_note(process, waiter, TASK_HOLDER, note.at);
    event->note.other = note.other;
    event->note.flags |= note.flags;
    event->stack = stack;
    *told = *event;
}

/* The tracker gives a lock's holder to all of its waiters by itself. */
void go_tell_holder(struct go_process *process, const struct contention *contention,
                    const struct goroutine *holder, stack_id stack, bool is_inferred)
{
    const struct task_note note = {
        .other = holder->id, .at = contention->seen_at, .flags = is_inferred ? TASK_INFERRED : 0};
    VEC_EACH (ref, &process->active) {
        struct goroutine *waiter = &process->goroutines.items[ref->index];
        const bool is_told = ref->index == contention->waiter ||
                             (contention->urgency != URGENCY_TURN && waiter->is_rare);
        if (is_told && waiter->story && waiter->story->wait.word == contention->wait.word)
            tell_waiter(process, waiter, note, stack);
    }
}

/* A goroutine that was not there at the last poll has held nothing up. One that was may have ended
 * since, and then only its being polled says that the record was its own. */
static void see_release(struct go_process *process, struct contention *contention,
                        const struct watchpoint_hit *hit)
{
    struct goroutine *releaser = go_goroutine_at(process, hit->goroutine);
    if (!releaser || releaser->state == GO_DEAD)
        return;
    struct go_header header = {.address = releaser->address};
    go_read_headers(&process->reader, &header, 1);
    if (header.id != releaser->id && !releaser->is_active)
        return;
    go_introduce(process, releaser, &header);
    go_activate(process, releaser);
    const enum task_wait kind = releaser->story->wait.kind;
    if (kind == TASK_WAIT_SELECT || kind == TASK_WAIT_RECEIVE || kind == TASK_WAIT_CONDITION)
        contention->relay =
            (struct relay){releaser->id, (uint32_t)(releaser - process->goroutines.items),
                           MAX(releaser->since, contention->waiter_since)};
    go_tell_holder(process, contention, releaser, go_raw_stack(process, hit->pcs, hit->count),
                   false);
}

static void disarm(struct go_process *process, struct contention *contention)
{
    const nanos began = nanos_own_cpu_time();
    watchpoint_disarm(&contention->watchpoint);
    const nanos cost = nanos_own_cpu_time() - began;
    process->recording->charged += cost;
    go_spend(process->recording, work_of(contention), cost);
}

void go_holders_take_hits(struct go_process *process)
{
    struct go_recording *recording = process->recording;
    VEC_EACH (contention, &process->contentions) {
        if (!is_armed(contention))
            continue;
        watchpoint_take_hits(&contention->watchpoint, &recording->hits);
        go_spend(recording, work_of(contention), (nanos)recording->hits.count * HIT_COST);
        const struct watchpoint_hit *hit = recording->hits.items;
        const bool is_first_wanted = contention->seen_at == process->polled_at &&
                                     contention->released_at < contention->seen_at;
        size_t left = recording->hits.count;
        /* The waiters write there too. */
        for (; left && !(go_site_at(&process->reader, hit->pcs[0], true).roles & GO_ROLE_RELEASE);
             left--)
            hit++;
        if (left && is_first_wanted)
            see_release(process, contention, hit);
        if (left)
            contention->released_at = VEC_LAST(&recording->hits)->time;
        if (contention->watchpoint.hits >= WATCHPOINT_HITS_MAX)
            disarm(process, contention);
    }
}

static enum urgency urgency_of(const struct go_process *process, const struct goroutine *goroutine)
{
    const struct go_story *story = goroutine->story;
    if (go_wait_is_for_turn(&story->wait) || story->wait.kind == TASK_WAIT_SEND)
        return URGENCY_TURN;
    const nanos age = process->recording->now - goroutine->since;
    if (age < process->recording->lasting)
        return URGENCY_NONE;
    if ((go_is_in_request(story) || story->is_past_lock) && age < STANDING)
        return URGENCY_REQUEST;
    return process->listening_ports.count ? URGENCY_NONE : URGENCY_BATCH;
}

static struct contention *contention_for(struct go_process *process, const struct go_wait *wait,
                                         enum urgency urgency)
{
    struct contention *weakest = NULL;
    VEC_EACH (contention, &process->contentions) {
        if (contention->wait.word == wait->word)
            return contention;
        if (!is_armed(contention) && contention->urgency < (weakest ? weakest->urgency : urgency))
            weakest = contention;
    }
    if (process->contentions.count < CONTENTIONS_MAX) {
        VEC_PUSH(&process->contentions, (struct contention){0});
        weakest = VEC_LAST(&process->contentions);
    }
    if (weakest)
        *weakest = (struct contention){.wait = *wait};
    return weakest;
}

static void list_waiters(struct go_process *process)
{
    const nanos now = process->recording->now;
    VEC_EACH (ref, &process->active) {
        const struct goroutine *goroutine = &process->goroutines.items[ref->index];
        const bool has_word =
            goroutine->story && goroutine->story->wait.word && goroutine->seen_at == now;
        const enum urgency urgency = has_word ? urgency_of(process, goroutine) : URGENCY_NONE;
        struct contention *contention =
            urgency ? contention_for(process, &goroutine->story->wait, urgency) : NULL;
        if (!contention ||
            (contention->seen_at == now && contention->waiter_since <= goroutine->since))
            continue;
        if (goroutine->since > contention->waiter_since) {
            contention->infer_due = MIN(contention->infer_due, now + process->recording->lasting);
            contention->suspect_count = 0;
        }
        contention->wait = goroutine->story->wait;
        if (urgency == URGENCY_TURN && goroutine->has_lasted && now - goroutine->since < STANDING)
            process->recording->held_up_at = now;
        contention->urgency = urgency;
        contention->waiter = ref->index;
        contention->waiter_id = goroutine->id;
        contention->waiter_since = goroutine->since;
        contention->seen_at = now;
    }
}

static void arm(struct go_process *process, struct contention *contention)
{
    struct go_recording *recording = process->recording;
    const nanos began = nanos_own_cpu_time();
    const bool is_done =
        watchpoint_arm(&contention->watchpoint, process->reader.pid, contention->wait.word);
    const bool is_refused = errno == EACCES || errno == EPERM || errno == ENOENT ||
                            errno == EOPNOTSUPP || errno == ENOSYS;
    const nanos cost = nanos_own_cpu_time() - began;
    process->has_no_watchpoints = !is_done && is_refused;
    contention->arm_due = recording->now + (is_done ? 0 : ARM_AGAIN_AFTER);
    recording->charged += cost;
    go_spend(recording, work_of(contention), cost);
    /* The first release since the poll may have come already. */
    const struct goroutine *waiter = &process->goroutines.items[contention->waiter];
    struct go_header header = {.address = waiter->address};
    go_read_headers(&process->reader, &header, 1);
    if (header.state != GO_WAITING || header.turn != waiter->turn)
        contention->released_at = nanos_now();
}

static bool outranks(const struct contention *contention, const struct contention *other)
{
    if (!other || contention->urgency != other->urgency)
        return !other || contention->urgency > other->urgency;
    return contention->waiter_since < other->waiter_since;
}

/* Arming takes a while, so each poll arms one at most. */
static void arm_next(struct go_process *process)
{
    const struct go_recording *recording = process->recording;
    struct contention *next = NULL;
    struct contention *weakest = NULL;
    size_t armed = 0;
    VEC_EACH (contention, &process->contentions) {
        armed += is_armed(contention);
        if (is_armed(contention) && (!weakest || !outranks(contention, weakest)))
            weakest = contention;
        const bool is_ready = !is_armed(contention) && go_has_lasting_waiter(process, contention) &&
                              recording->now >= contention->arm_due;
        if (is_ready && go_may_spend(recording, work_of(contention)) && outranks(contention, next))
            next = contention;
    }
    INVARIANT(armed <= WATCHED_MAX);
    const bool is_full = armed == WATCHED_MAX;
    if (!next || (is_full && weakest->urgency >= next->urgency))
        return;
    if (is_full)
        disarm(process, weakest);
    arm(process, next);
}

/* A goroutine that parks makes its thread switch about once, at most. */
static void charge_switches(struct go_process *process)
{
    struct go_recording *recording = process->recording;
    const nanos cost = MIN((nanos)process->turns * SWITCH_COST,
                           (recording->now - process->polled_at) / ARMED_COST_SHARE);
    process->turns = 0;
    VEC_EACH (contention, &process->contentions) {
        if (!is_armed(contention))
            continue;
        go_spend(recording, work_of(contention), cost);
        /* What it has cost so far is wasted unless it sees the wait end, so it may overdraw. */
        if (go_is_overdrawn(recording, work_of(contention)))
            disarm(process, contention);
    }
}

void go_holders_update(struct go_process *process)
{
    struct go_recording *recording = process->recording;
    charge_switches(process);
    list_waiters(process);
    go_infer_holders(process);
    size_t kept = 0;
    VEC_EACH (contention, &process->contentions) {
        if (recording->now - contention->seen_at <= LINGER)
            process->contentions.items[kept++] = *contention;
        else if (is_armed(contention))
            disarm(process, contention);
    }
    process->contentions.count = kept;
    if (recording->may_watch && !process->has_no_watchpoints)
        arm_next(process);
}

void go_holders_free(struct go_process *process)
{
    VEC_EACH (contention, &process->contentions)
        watchpoint_disarm(&contention->watchpoint);
    VEC_FREE(&process->contentions);
}
