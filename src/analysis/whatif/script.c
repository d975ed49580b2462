#include "analysis/whatif/script.h"

#include "analysis/totals/median.h"

#define LONG_WAIT_PART 20 /* of the run */

struct moment {
    nanos time;
};

struct lock_history {
    VEC(struct moment) releases;
    struct median holds;
    nanos typical_hold;
};

struct writer {
    struct script *script;
    const struct analysis *analysis;
    struct median latencies;
    struct lock_history *locks; /* by object id */
    size_t acquire;             /* 1 + the sync op of the thread's last */
};

static void add_sync_op(const struct writer *writer, thread_id thread, struct sync_op sync_op)
{
    VEC_PUSH(&writer->script->parts[thread].sync_ops, sync_op);
}

static void depend(const struct writer *writer, thread_id waiter, nanos waits_at, thread_id other,
                   nanos signals_at, object_id object)
{
    const uint32_t signal = writer->script->signals++;
    add_sync_op(writer, other,
                (struct sync_op){signals_at, .kind = SYNC_OP_SIGNAL, .signal = signal});
    add_sync_op(
        writer, waiter,
        (struct sync_op){waits_at, .kind = SYNC_OP_AWAIT, .object = object, .signal = signal});
}

static void add_stretch(struct thread_script *part, nanos start, nanos length, object_id object)
{
    const nanos before = part->stretches.count ? VEC_LAST(&part->stretches)->until : 0;
    VEC_PUSH(&part->stretches, (struct stretch){start, before + length, object});
}

/* The waiter's uncontended turns are unseen, so a slight drift would let it slip past a long hold
 * that its next turn would meet. Such a wait keeps its place behind the holder. */
static bool meets_long_hold(const struct analysis *analysis, const struct slice *wait)
{
    const nanos length = wait->end - wait->start;
    struct slice holder;
    return length > (analysis->program.end - analysis->program.start) / LONG_WAIT_PART ||
           (store_slice_at(analysis->store, track_of_thread(wait->waker), wait->start + length / 2,
                           &holder) &&
            holder.state == STATE_WAITING && holder.object != wait->object);
}

static void write_lock_wait(struct writer *writer, thread_id thread, const struct slice *wait)
{

    struct thread_script *part = &writer->script->parts[thread];
    writer->script->lock_waits++;
    if (meets_long_hold(writer->analysis, wait))
        depend(writer, thread, wait->start, wait->waker, wait->start, wait->object);
    if (!(wait->flags & SLICE_RETRY) || !writer->acquire) {
        add_sync_op(writer, thread,
                    (struct sync_op){wait->start, .kind = SYNC_OP_ACQUIRE, .object = wait->object});
        writer->acquire = part->sync_ops.count;
    }
    part->sync_ops.items[writer->acquire - 1].held_since = wait->end;
    add_sync_op(writer, wait->waker,
                (struct sync_op){wait->end, .kind = SYNC_OP_RELEASE, .object = wait->object,
                                 .held_since = wait->start});
    VEC_PUSH(&writer->locks[wait->object].releases, (struct moment){wait->end});
}

static bool comes_from_outside(const struct analysis *analysis, const struct slice *wait)
{
    return wait->ended_by != WAKE_THREAD || !analysis->program.members[wait->waker];
}

static void write_wait(struct writer *writer, thread_id thread, const struct slice *wait)
{
    const struct analysis *analysis = writer->analysis;
    const struct object *object = trace_object(analysis->trace, wait->object);
    if (comes_from_outside(analysis, wait)) {
        add_stretch(&writer->script->parts[thread], wait->start, wait->end - wait->start,
                    wait->object);
        return;
    }
    writer->script->inferred += !!(wait->flags & SLICE_INFERRED);
    if (object_is_lock(object)) {
        write_lock_wait(writer, thread, wait);
        return;
    }
    depend(writer, thread, wait->start, wait->waker, wait->end, wait->object);
    /* Whoever came last to a barrier would have waited for the others, had it come first. */
    if (object->kind == OBJECT_BARRIER || (object->kind == OBJECT_FUTEX && object->taken_in_turns &&
                                           !(wait->flags & (SLICE_RETRY | SLICE_TIMED_OUT))))
        depend(writer, wait->waker, wait->end - 1, thread, wait->start - 1, wait->object);
}

static void write_thread(struct writer *writer, thread_id id)
{
    const struct analysis *analysis = writer->analysis;
    const struct thread *thread = trace_thread(analysis->trace, id);
    struct thread_script *part = &writer->script->parts[id];
    if (analysis->program.members[thread->creator] && !thread->inherited)
        depend(writer, id, thread->start - 1, thread->creator, thread->start, 0);
    else
        add_stretch(part, analysis->program.start, thread->start - analysis->program.start,
                    UINT32_MAX);
    writer->acquire = 0;
    struct cursor cursor = CURSOR(analysis->store, track_of_thread(id));
    for (const struct slice *slice = cursor_seek(&cursor, -1); slice;
         slice = cursor_next(&cursor)) {
        if (slice->state == STATE_RUNNING || slice->state == STATE_UNKNOWN)
            add_stretch(part, slice->start, slice->end - slice->start,
                        slice->state == STATE_RUNNING ? 0 : UINT32_MAX);
        else if (slice->state == STATE_WAITING)
            write_wait(writer, id, slice);
        else if (slice->state == STATE_WOKEN && !slice->rival && slice->object &&
                 comes_from_outside(analysis, slice))
            add_stretch(part, slice->start, slice->end - slice->start, slice->object);
        else if (slice->state == STATE_WOKEN && !slice->rival)
            median_add(&writer->latencies, slice->end - slice->start);
    }
    cursor_close(&cursor);
}

/* Joining a thread that has already ended leaves no trace, yet it would wait were that one slower.
 * So a creator is taken to need a child by the end of the first join that outlasts the child. */
static void write_hidden_join(const struct writer *writer, thread_id id)
{
    const struct analysis *analysis = writer->analysis;
    const struct thread *thread = trace_thread(analysis->trace, id);
    if (!thread->exited || !analysis->program.members[thread->creator])
        return;
    struct slice slice = {.end = thread->end - 1};
    for (int looked = 0;
         looked < 4 &&
         store_slice_after(analysis->store, track_of_thread(thread->creator), slice.end, &slice);
         looked++) {
        if (slice.state == STATE_WAITING &&
            object_is_join(trace_object(analysis->trace, slice.object)) && slice.waker != id &&
            slice.end > thread->end) {
            depend(writer, thread->creator, slice.end, id, thread->end, slice.object);
            return;
        }
    }
}

static int by_time(const void *left, const void *right)
{
    const struct sync_op *a = left;
    const struct sync_op *b = right;
    return a->time != b->time   ? COMPARE(a->time, b->time)
           : a->kind != b->kind ? COMPARE(a->kind, b->kind)
                                : COMPARE(a->signal, b->signal);
}

static int by_place(const void *left, const void *right)
{
    const int order =
        COMPARE(((const struct sync_op *)left)->place, ((const struct sync_op *)right)->place);
    return order ? order : by_time(left, right);
}

static nanos place_of(const struct thread_script *part, nanos time)
{
    const size_t count = VEC_COUNT_UP_TO(&part->stretches, start, time);
    const nanos before = count > 1 ? part->stretches.items[count - 2].until : 0;
    return count ? MIN(before + time - part->stretches.items[count - 1].start,
                       part->stretches.items[count - 1].until)
                 : 0;
}

/* Only contended ends of critical sections are seen. An acquire and the thread's next release are
 * of one section unless another thread let go in between. */
static bool is_one_section(const struct lock_history *lock, const struct sync_op *first,
                           const struct sync_op *second)
{
    return first->kind == SYNC_OP_ACQUIRE && second->kind == SYNC_OP_RELEASE &&
           VEC_COUNT_UP_TO(&lock->releases, time, second->time - 1) <=
               VEC_COUNT_UP_TO(&lock->releases, time, first->held_since);
}

static void add_release(struct thread_script *part, const struct sync_op *acquire, nanos place)
{
    VEC_PUSH(&part->sync_ops, (struct sync_op){acquire->time + 1, place, SYNC_OP_RELEASE,
                                               .object = acquire->object});
}

/* Gives each half of a section its other end. */
static void mend_gap(struct thread_script *part, const struct sync_op *before,
                     const struct sync_op *sync_op, const struct lock_history *lock)
{
    const nanos hold = lock->typical_hold;
    nanos free_from = before->place;
    if (before->kind == SYNC_OP_ACQUIRE) {
        free_from = MIN(before->place + hold, sync_op->place);
        add_release(part, before, free_from);
    }
    if (sync_op->kind == SYNC_OP_RELEASE) {
        const size_t earlier = VEC_COUNT_UP_TO(&lock->releases, time, sync_op->time - 1);
        const nanos freed = earlier ? lock->releases.items[earlier - 1].time : 0;
        const nanos place = MAX(MIN(place_of(part, sync_op->held_since), sync_op->place - hold),
                                place_of(part, freed));
        VEC_PUSH(&part->sync_ops, (struct sync_op){before->time + 2, MAX(place, free_from),
                                                   SYNC_OP_ACQUIRE, .object = sync_op->object});
    }
}

/* First it learns how long whole sections are; then, `mending`, it completes the others. */
static void pair_sync_ops(struct thread_script *part, struct lock_history *locks, bool mending)
{
    struct map last = {0}; /* by lock: 1 + its last sync op */
    const size_t count = part->sync_ops.count;
    for (uint32_t i = 0; i < count; i++) {
        const struct sync_op sync_op = part->sync_ops.items[i];
        if (sync_op.kind != SYNC_OP_ACQUIRE && sync_op.kind != SYNC_OP_RELEASE)
            continue;
        struct lock_history *lock = &locks[sync_op.object];
        const uint32_t number = map_get(&last, 0, sync_op.object);
        const struct sync_op before =
            number ? part->sync_ops.items[number - 1] : (struct sync_op){.kind = SYNC_OP_RELEASE};
        const bool whole = is_one_section(lock, &before, &sync_op);
        map_put(&last, 0, sync_op.object, i + 1);
        if (whole && !mending)
            median_add(&lock->holds, sync_op.place - before.place);
        if (!whole && mending)
            mend_gap(part, &before, &sync_op, lock);
    }
    for (uint32_t i = 0; mending && i < count; i++) {
        const struct sync_op sync_op = part->sync_ops.items[i];
        if (sync_op.kind == SYNC_OP_ACQUIRE && map_get(&last, 0, sync_op.object) == i + 1)
            add_release(part, &sync_op, sync_op.place + locks[sync_op.object].typical_hold);
    }
    map_free(&last);
}

void script_write(struct script *script, const struct analysis *analysis)
{
    const size_t objects = trace_object_limit(analysis->trace);
    struct lock_history *locks = mem_alloc(objects, sizeof *locks);
    struct writer writer = {.script = script, .analysis = analysis, .locks = locks};
    *script = (struct script){
        .parts = mem_alloc(trace_thread_limit(analysis->trace), sizeof *script->parts)};
    VEC_EACH (thread, &analysis->program.threads)
        write_thread(&writer, *thread);
    script->first_guessed = script->signals;
    VEC_EACH (thread, &analysis->program.threads)
        write_hidden_join(&writer, *thread);
    script->latency = median_finish(&writer.latencies);
    for (size_t id = 0; id < objects; id++)
        VEC_SORT(&locks[id].releases, nanos_ascending);
    VEC_EACH (thread, &analysis->program.threads) {
        struct thread_script *part = &script->parts[*thread];
        VEC_SORT(&part->sync_ops, by_time);
        VEC_EACH (sync_op, &part->sync_ops)
            sync_op->place = place_of(part, sync_op->time);
        pair_sync_ops(part, locks, false);
    }
    for (size_t id = 0; id < objects; id++)
        locks[id].typical_hold = median_finish(&locks[id].holds);
    VEC_EACH (thread, &analysis->program.threads) {
        pair_sync_ops(&script->parts[*thread], locks, true);
        VEC_SORT(&script->parts[*thread].sync_ops, by_place);
    }
    for (size_t id = 0; id < objects; id++)
        VEC_FREE(&locks[id].releases);
    free(locks);
}

void script_shorten_holds(struct script *script, const struct analysis *analysis, double share)
{
    nanos *taken = mem_alloc(trace_object_limit(analysis->trace), sizeof *taken);
    VEC_EACH (thread, &analysis->program.threads) {
        struct thread_script *part = &script->parts[*thread];
        VEC_EACH (sync_op, &part->sync_ops) {
            if (sync_op->kind == SYNC_OP_ACQUIRE)
                taken[sync_op->object] = sync_op->place;
            else if (sync_op->kind == SYNC_OP_RELEASE)
                sync_op->place -=
                    (nanos)((double)(sync_op->place - taken[sync_op->object]) * (1 - share));
        }
        VEC_SORT(&part->sync_ops, by_place);
    }
    free(taken);
}

void script_free(struct script *script, const struct analysis *analysis)
{
    VEC_EACH (thread, &analysis->program.threads) {
        VEC_FREE(&script->parts[*thread].stretches);
        VEC_FREE(&script->parts[*thread].sync_ops);
    }
    free(script->parts);
}
