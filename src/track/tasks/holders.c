/* A source names a holder now and then, for one waiter at one moment. What that says of other
 * moments and other waiters follows from the ends of the waits for the same object. At each the
 * object may have changed hands, so they cut its time into tenures:
 *
 *     A waits        |.....................|  A runs  |
 *     B waits            |.............................|
 *     H                 ^ is named here
 *     tenures     |--------- H ------------|-- A, inferred --|
 *
 * A holder that is named answers for its tenure. In a tenure with none, the last holder goes on if
 * it has been in one wait all along, and so cannot have released anything. Otherwise the waiter
 * that got the lock has it, unless several got it between two polls. Nobody answers for a time in
 * which it was idle. What is left has a holder that is not known. */
#include "track/tasks/holders.h"

#include "base/invariant.h"
#include "track/tasks/histories.h"

/* The earlier parts of a wait that has more than this count as one, with no holder. */
#define PARTS_MAX 256

/* Something that was seen of an object. */
struct mark {
    uint64_t object;
    nanos time;
    bool is_handover; /* `actor` stopped waiting for it. Otherwise it is named as the holder */
    bool is_inferred; /* of a holder */
    enum task_wait wait;
    struct actor actor;
    stack_id stack;
    nanos slack;
};

/* One object's tenures follow each other without gaps, from before the trace to after it. */
struct tenure {
    uint64_t object;
    struct wait_part part;
};

struct marks {
    struct mark *items;
    size_t count, capacity;
};

struct holders {
    const struct task_log *log;
    VEC(struct tenure) tenures; /* by object, and then by time */
    struct finishes finishes;
};

/* All who wait for room in one channel wait for the same consumer. In any other wait that is for no
 * lock, each waiter has a waker of its own. */
static bool is_shared(const struct stretch *wait)
{
    return wait->address && (stretch_waits_for_lock(wait) || wait->wait == TASK_WAIT_SEND);
}

static uint64_t object_of(const struct task_log *log, history_id task, const struct stretch *wait)
{
    const struct history *history = history_at(log, task);
    const uint64_t shared[] = {history->process, wait->address, wait->wait};
    const uint64_t own[] = {task, (uint64_t)(wait - history->stretches.items)};
    return is_shared(wait) ? map_hash(shared, sizeof shared) : map_hash(own, sizeof own);
}

/* The task's wait for the object at that time; or NULL. */
static const struct stretch *wait_for(const struct task_log *log, history_id task, uint64_t object,
                                      nanos time)
{
    const struct stretch *wait = history_stretch_at(history_at(log, task), time);
    const bool is_for_it =
        wait && stretch_waits_for_task(wait) && object_of(log, task, wait) == object;
    return is_for_it ? wait : NULL;
}

/* The wait that a note names a holder for. The note's time may be exact where the wait's edges are
 * not, and that of a waker is the wait's very end. */
static const struct stretch *wait_of_note(const struct history *history, const struct stretch *note)
{
    const struct stretch *at = history_stretch_from(history, note->start - 1);
    if (!at)
        at = history->stretches.count ? VEC_LAST(&history->stretches) : NULL;
    if (!at)
        return NULL;
    const bool is_near = note->start >= at->start - slack_of(at) &&
                         note->start <= at->end + history_slack_at_end(history, at);
    if (stretch_waits_for_task(at) && is_near)
        return at;
    const bool follows_wait = at > history->stretches.items && stretch_waits_for_task(at - 1);
    if (follows_wait && note->start <= at->start + slack_of(at))
        return at - 1;
    const bool precedes_wait = at < VEC_LAST(&history->stretches) && stretch_waits_for_task(at + 1);
    return precedes_wait && note->start >= at->end - slack_of(at + 1) ? at + 1 : NULL;
}

static void list_marks(struct holders *holders, history_id task, struct marks *marks)
{
    const struct task_log *log = holders->log;
    const struct history *history = history_at(log, task);
    VEC_EACH (wait, &history->stretches) {
        const bool is_lost = wait < VEC_LAST(&history->stretches) && wait[1].step == TASK_UNSEEN;
        const bool has_ended = !is_lost && !history_is_cut_short(history, wait);
        if (stretch_waits_for_task(wait) && is_shared(wait) && has_ended)
            VEC_PUSH(marks, (struct mark){object_of(log, task, wait), wait->end, true,
                                          .wait = wait->wait, .actor.task = task,
                                          .slack = history_slack_at_end(history, wait)});
    }
    VEC_EACH (note, &history->notes) {
        const struct stretch *wait = note->step == TASK_HOLDER ? wait_of_note(history, note) : NULL;
        if (wait && !(note->flags & TASK_INFERRED))
            finishes_note_waker(&holders->finishes, wait->stack, note->other.task);
        if (wait && actor_is_known(note->other))
            VEC_PUSH(marks, (struct mark){object_of(log, task, wait),
                                          CLAMP(note->start, wait->start + 1, wait->end),
                                          .is_inferred = note->flags & TASK_INFERRED,
                                          .wait = wait->wait, .actor = note->other,
                                          .stack = note->stack, .slack = slack_of(note)});
    }
}

/* A holder that is named at the moment of a hand-over is the one before it. */
static int in_order(const void *left, const void *right)
{
    const struct mark *a = left;
    const struct mark *b = right;
    if (a->object != b->object)
        return COMPARE(a->object, b->object);
    if (a->time != b->time)
        return COMPARE(a->time, b->time);
    if (a->is_handover != b->is_handover)
        return COMPARE(a->is_handover, b->is_handover);
    return a->is_inferred != b->is_inferred ? COMPARE(b->is_inferred, a->is_inferred)
                                            : COMPARE(a->actor.task, b->actor.task);
}

/* A release has an exact time, which may fall just after the hand-over that it caused, since that
 * is dated between two polls. */
static void move_releases_back(const struct task_log *log, struct marks *marks)
{
    const struct mark *handover = NULL;
    VEC_EACH (mark, marks) {
        if (mark->is_handover) {
            handover = mark;
            continue;
        }
        const bool follows_closely = handover && handover->object == mark->object &&
                                     mark->time < handover->time + handover->slack;
        if (follows_closely && !mark->is_inferred && !mark->slack &&
            !wait_for(log, mark->actor.task, mark->object, handover->time - 1))
            mark->time = handover->time;
    }
    VEC_SORT(marks, in_order);
}

/* The wait in which the holder is at that time, if that is for something else than the object. */
static const struct stretch *other_wait_at(const struct task_log *log, struct actor holder,
                                           uint64_t object, nanos time)
{
    const struct stretch *wait = history_stretch_at(history_at(log, holder.task), time);
    const bool is_other = wait && wait->step == TASK_WAIT && !stretch_is_idle(wait) &&
                          !wait_for(log, holder.task, object, time);
    return is_other ? wait : NULL;
}

/* A named holder that has been in one wait since before its tenure has had the object as long. */
static void add_tenure(struct holders *holders, uint64_t object, struct wait_part part,
                       bool is_named)
{
    const struct stretch *wait =
        is_named ? other_wait_at(holders->log, part.holder, object, part.start) : NULL;
    while (wait && holders->tenures.count) {
        const struct tenure *last = VEC_LAST(&holders->tenures);
        const bool is_less_sure = last->part.is_inferred || !actor_is_known(last->part.holder);
        if (last->object != object || last->part.start < wait->start || !is_less_sure)
            break;
        part.start = last->part.start;
        holders->tenures.count--;
    }
    if (part.start < part.end)
        VEC_PUSH(&holders->tenures, (struct tenure){object, part});
}

/* The marks from one hand-over to the next. */
struct turn {
    uint64_t object;
    nanos start, end;
    const struct mark *handovers, *names; /* the first are at `start` */
    size_t handover_count, name_count;
};

/* A holder that was seen outranks those that were inferred before it. One that is itself waiting
 * for the object, as a writer is that keeps new readers out, is only next in line. */
static bool counts(const struct holders *holders, const struct turn *turn, size_t place,
                   size_t seen_until)
{
    const struct mark *name = &turn->names[place];
    return (!name->is_inferred || place >= seen_until) &&
           !wait_for(holders->log, name->actor.task, turn->object, name->time - 1);
}

/* Returns false if no holder is named in the turn. */
static bool add_named_tenures(struct holders *holders, const struct turn *turn)
{
    size_t seen_until = turn->name_count;
    while (seen_until && turn->names[seen_until - 1].is_inferred)
        seen_until--;
    struct wait_part part = {.start = turn->start};
    nanos named_at = 0;
    for (size_t i = 0; i < turn->name_count; i++) {
        const struct mark *name = &turn->names[i];
        if (!counts(holders, turn, i, seen_until))
            continue;
        if (named_at && !actors_are_same(part.holder, name->actor)) {
            const struct stretch *wait =
                other_wait_at(holders->log, part.holder, turn->object, named_at - 1);
            part.end = wait ? MIN(wait->end, name->time) : named_at;
            add_tenure(holders, turn->object, part, true);
            part = (struct wait_part){.start = part.end};
        }
        part.is_inferred = name->is_inferred && (part.is_inferred || !actor_is_known(part.holder));
        part.holder = name->actor;
        part.stack = name->stack ? name->stack : part.stack;
        named_at = name->time;
    }
    part.end = turn->end;
    if (named_at)
        add_tenure(holders, turn->object, part, true);
    return named_at;
}

/* The waiter that got the lock when the turn began, and was still at work a poll later; or 0. */
static history_id find_acquirer(const struct holders *holders, const struct turn *turn)
{
    history_id found = 0;
    for (size_t i = 0; i < turn->handover_count; i++) {
        const struct mark *handover = &turn->handovers[i];
        const struct stretch *next =
            history_stretch_at(history_at(holders->log, handover->actor.task), turn->start);
        const bool has_many_holders =
            handover->wait == TASK_WAIT_SEMAPHORE || handover->wait == TASK_WAIT_POOL;
        const bool is_at_work =
            next && !stretch_is_idle(next) &&
            !wait_for(holders->log, handover->actor.task, turn->object, turn->start);
        if (!is_at_work || handover->wait == TASK_WAIT_SEND)
            continue;
        if (found && !has_many_holders)
            return 0;
        found = handover->actor.task;
    }
    return found;
}

static void add_turn(struct holders *holders, const struct turn *turn)
{
    if (add_named_tenures(holders, turn))
        return;
    struct tenure *last = turn->handover_count ? VEC_LAST(&holders->tenures) : NULL;
    const struct stretch *wait =
        last ? other_wait_at(holders->log, last->part.holder, turn->object, turn->start - 1) : NULL;
    struct wait_part part = {turn->start, .end = turn->end, .is_inferred = true};
    if (wait && wait->end > turn->start)
        part.start = last->part.end = MIN(wait->end, turn->end);
    const bool has_changed_hands = part.start == turn->start;
    const enum task_wait kind = last ? turn->handovers->wait : TASK_WAIT_OTHER;
    if (has_changed_hands || kind == TASK_WAIT_SEMAPHORE || kind == TASK_WAIT_POOL)
        part.holder.task = find_acquirer(holders, turn);
    add_tenure(holders, turn->object, part, false);
}

/* Returns the first mark of the next object. */
static const struct mark *add_tenures_of_object(struct holders *holders, const struct mark *mark,
                                                const struct mark *end)
{
    struct turn turn = {mark->object, .start = -1};
    for (;;) {
        turn.names = mark;
        while (mark < end && mark->object == turn.object && !mark->is_handover)
            mark++;
        const bool is_last = mark == end || mark->object != turn.object;
        turn.name_count = (size_t)(mark - turn.names);
        turn.end = is_last ? INT64_MAX : mark->time;
        add_turn(holders, &turn);
        if (is_last)
            return mark;
        turn = (struct turn){turn.object, mark->time, .handovers = mark};
        for (; mark < end && mark->object == turn.object && mark->time == turn.start; mark++)
            turn.handover_count++;
    }
}

struct holders *holders_find(const struct task_log *log)
{
    struct holders *holders = mem_alloc(1, sizeof *holders);
    struct marks marks = {0};
    holders->log = log;
    for (history_id id = 1; id < log->histories.count; id++)
        list_marks(holders, id, &marks);
    VEC_SORT(&marks, in_order);
    move_releases_back(log, &marks);
    for (const struct mark *mark = marks.items; mark && mark < marks.items + marks.count;)
        mark = add_tenures_of_object(holders, mark, marks.items + marks.count);
    VEC_FREE(&marks);
    finishes_list(log, &holders->finishes);
    return holders;
}

static int by_object(const void *left, const void *right)
{
    const struct tenure *a = left;
    const struct tenure *b = right;
    return a->object != b->object ? COMPARE(a->object, b->object)
                                  : COMPARE(a->part.start, b->part.start);
}

/* Cuts the part down to its last stretch in which the holder was either at work throughout, or
 * not at all. In the second case it loses its holder. */
static void leave_out_idle_time(const struct task_log *log, struct wait_part *part)
{
    const struct history *holder = history_at(log, part->holder.task);
    const struct stretches *stretches = &holder->stretches;
    if (!stretches->count)
        return;
    const nanos born = holder->was_seen_to_start ? stretches->items->start : -1;
    const nanos ended = holder->ended ? VEC_LAST(stretches)->end : INT64_MAX;
    const struct stretch *at = history_stretch_at(holder, part->end - 1);
    if (part->end <= born || part->end > ended || (at && stretch_is_idle(at))) {
        const nanos since = part->end > ended ? ended : part->start;
        *part = (struct wait_part){MAX(part->start, at ? at->start : since), .end = part->end};
        return;
    }
    part->start = MAX(part->start, born);
    for (; at && at > stretches->items && at->start > part->start; at--)
        if (stretch_is_idle(at - 1))
            part->start = at->start;
}

static struct wait_part last_part(const struct holders *holders, history_id task,
                                  const struct stretch *wait, nanos end)
{
    const struct task_log *log = holders->log;
    const struct tenure wanted = {object_of(log, task, wait), .part.start = end - 1};
    const size_t earlier = VEC_COUNT_NOT_AFTER(&holders->tenures, &wanted, by_object);
    const struct tenure *tenure = earlier ? &holders->tenures.items[earlier - 1] : NULL;
    struct wait_part part = {wait->start, .end = end};
    if (tenure && tenure->object == wanted.object) {
        part = tenure->part;
        part.start = MAX(part.start, wait->start);
        part.end = end;
    }
    if (part.holder.task == task)
        part = (struct wait_part){part.start, .end = end};
    if (!actor_is_known(part.holder) && !stretch_waits_for_lock(wait))
        return finishes_infer_waker(log, &holders->finishes, task, wait, end);
    leave_out_idle_time(log, &part);
    /* A holder that was ahead in the queue answers for that time too, since its own wait leads on
     * to those before it. A long queue would otherwise cut each wait into as many parts. */
    const struct stretch *queued = wait_for(log, part.holder.task, wanted.object, part.start - 1);
    if (queued && queued->end < end)
        part.start = MAX(queued->start, wait->start);
    return part;
}

void holders_divide(const struct holders *holders, history_id task, const struct stretch *wait,
                    struct wait_parts *parts)
{
    parts->count = 0;
    for (nanos end = wait->end; end > wait->start; end = VEC_LAST(parts)->start) {
        struct wait_part part = {wait->start, .end = end};
        if (stretch_waits_for_task(wait) && parts->count < PARTS_MAX)
            part = last_part(holders, task, wait, end);
        INVARIANT(wait->start <= part.start && part.start < end && part.end == end);
        part.is_inferred &= actor_is_known(part.holder);
        struct wait_part *later = parts->count ? VEC_LAST(parts) : NULL;
        if (later && actors_are_same(later->holder, part.holder)) {
            later->start = part.start;
            later->is_inferred &= part.is_inferred;
        } else {
            VEC_PUSH(parts, part);
        }
    }
}

void holders_free(struct holders *holders)
{
    VEC_FREE(&holders->tenures);
    finishes_free(&holders->finishes);
    free(holders);
}
