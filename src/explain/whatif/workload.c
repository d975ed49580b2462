#include "explain/whatif/workload.h"

#include "base/invariant.h"
#include "explain/sites/pacing.h"
#include "explain/totals/distribution.h"

/* A wait longer than this part of the run decides its length, so it must happen in the replay. */
#define LONG_WAIT_PART 20
/* How many of a creator's slices after a child's end may hold the join that needed that child. */
#define JOIN_SLICES_SEARCHED 4

struct release_time {
    nanos time;
};

struct lock_history {
    VEC(struct release_time) releases;
    struct distribution holds;
    nanos typical_hold;
};

struct builder {
    struct workload *workload;
    const struct analysis *analysis;
    struct distribution latencies;
    struct lock_history *locks; /* by object id */
    size_t acquire;             /* 1 + the index of the thread's last acquire, or 0 */
};

static void add_sync_op(const struct builder *builder, thread_id thread, struct sync_op op)
{
    VEC_PUSH(&builder->workload->threads[thread].ops, op);
}

static void add_dependency(const struct builder *builder, thread_id waiter, nanos waits_at,
                           thread_id other, nanos signals_at, object_id object)
{
    const uint32_t signal = builder->workload->signals++;
    add_sync_op(builder, other,
                (struct sync_op){signals_at, .kind = SYNC_OP_SIGNAL, .signal = signal});
    add_sync_op(
        builder, waiter,
        (struct sync_op){waits_at, .kind = SYNC_OP_AWAIT, .object = object, .signal = signal});
}

static void add_stretch(struct thread_work *work, nanos start, nanos length, object_id object)
{
    const nanos before = work->stretches.count ? VEC_LAST(&work->stretches)->until : 0;
    VEC_PUSH(&work->stretches, (struct stretch){start, before + length, object, false});
}

/* A thread's uncontended acquires are not in the trace. So with a slight drift in the replay, the
 * waiter could slip past a long hold that its next acquire would have met. Such a wait is therefore
 * tied to the holder. */
static bool meets_long_hold(const struct analysis *analysis, const struct slice *wait)
{
    const nanos length = wait->end - wait->start;
    if (length > (analysis->program.end - analysis->program.start) / LONG_WAIT_PART)
        return true;
    struct slice holder;
    if (!store_slice_at(analysis->store, track_of_thread(wait->waker), wait->start + length / 2,
                        &holder))
        return false;
    return holder.state == STATE_WAITING && holder.object != wait->object;
}

static void add_lock_wait(struct builder *builder, thread_id thread, const struct slice *wait)
{
    struct thread_work *work = &builder->workload->threads[thread];
    builder->workload->lock_waits++;
    if (meets_long_hold(builder->analysis, wait))
        add_dependency(builder, thread, wait->start, wait->waker, wait->start, wait->object);
    if (!(wait->flags & SLICE_RETRY) || !builder->acquire) {
        add_sync_op(builder, thread,
                    (struct sync_op){wait->start, .kind = SYNC_OP_ACQUIRE, .object = wait->object});
        builder->acquire = work->ops.count;
    }
    INVARIANT(work->ops.items[builder->acquire - 1].kind == SYNC_OP_ACQUIRE);
    work->ops.items[builder->acquire - 1].held_since = wait->end;
    add_sync_op(builder, wait->waker,
                (struct sync_op){wait->end, .kind = SYNC_OP_RELEASE, .object = wait->object,
                                 .held_since = wait->start});
    VEC_PUSH(&builder->locks[wait->object].releases, (struct release_time){wait->end});
}

static bool comes_from_outside(const struct analysis *analysis, const struct slice *wait)
{
    return wait->ended_by != WAKE_THREAD || !analysis->program.members[wait->waker];
}

/* A futex that its own waiters release, each after one whole wait, is used as a barrier is. */
static bool is_at_barrier(const struct object *object, const struct slice *wait)
{
    const bool is_whole_wait = !(wait->flags & (SLICE_RETRY | SLICE_TIMED_OUT));
    const bool acts_as_barrier = object->kind == OBJECT_FUTEX && object->released_by_waiters;
    return object->kind == OBJECT_BARRIER || (acts_as_barrier && is_whole_wait);
}

static void add_wait(struct builder *builder, thread_id thread, const struct slice *wait)
{
    const struct analysis *analysis = builder->analysis;
    const struct object *object = trace_object(analysis->trace, wait->object);
    if (comes_from_outside(analysis, wait)) {
        struct thread_work *work = &builder->workload->threads[thread];
        add_stretch(work, wait->start, wait->end - wait->start, wait->object);
        VEC_LAST(&work->stretches)->has_deadline =
            pacing_is_wait_for_deadline(analysis, thread, wait);
        return;
    }
    builder->workload->inferred += !!(wait->flags & SLICE_INFERRED);
    if (object_is_lock(object)) {
        add_lock_wait(builder, thread, wait);
        return;
    }
    add_dependency(builder, thread, wait->start, wait->waker, wait->end, wait->object);
    /* Whoever came last to a barrier would have waited for the others, had it come first. */
    if (is_at_barrier(object, wait))
        add_dependency(builder, wait->waker, wait->end - 1, thread, wait->start - 1, wait->object);
}

static void add_slice(struct builder *builder, thread_id id, const struct slice *slice)
{
    struct thread_work *work = &builder->workload->threads[id];
    const nanos length = slice->end - slice->start;
    const bool wakes_on_idle_cpu = slice->state == STATE_WOKEN && !slice->rival;
    if (slice->state == STATE_RUNNING)
        add_stretch(work, slice->start, length, 0);
    else if (slice->state == STATE_UNKNOWN)
        add_stretch(work, slice->start, length, UNCHANGEABLE);
    else if (slice->state == STATE_WAITING)
        add_wait(builder, id, slice);
    else if (wakes_on_idle_cpu && slice->object && comes_from_outside(builder->analysis, slice))
        add_stretch(work, slice->start, length, slice->object);
    else if (wakes_on_idle_cpu)
        distribution_add(&builder->latencies, length);
}

static void add_thread(struct builder *builder, thread_id id)
{
    const struct analysis *analysis = builder->analysis;
    const struct thread *thread = trace_thread(analysis->trace, id);
    struct thread_work *work = &builder->workload->threads[id];
    if (analysis->program.members[thread->creator] && !thread->inherited)
        add_dependency(builder, id, thread->start - 1, thread->creator, thread->start, 0);
    else
        add_stretch(work, analysis->program.start, thread->start - analysis->program.start,
                    UNCHANGEABLE);
    builder->acquire = 0;
    struct cursor cursor = CURSOR(analysis->store, track_of_thread(id));
    for (const struct slice *slice = cursor_seek(&cursor, -1); slice;
         slice = cursor_next(&cursor)) {
        add_slice(builder, id, slice);
    }
    cursor_close(&cursor);
}

/* Joining a thread that has already ended leaves no trace, yet it would wait were that one slower.
 * So a creator is taken to need a child by the end of the first join that outlasts the child. */
static void add_guessed_join(const struct builder *builder, thread_id id)
{
    const struct analysis *analysis = builder->analysis;
    const struct thread *thread = trace_thread(analysis->trace, id);
    if (!thread->exited || !analysis->program.members[thread->creator])
        return;
    struct slice slice = {.end = thread->end - 1};
    for (int looked = 0; looked < JOIN_SLICES_SEARCHED; looked++) {
        if (!store_slice_after(analysis->store, track_of_thread(thread->creator), slice.end,
                               &slice))
            return;
        const bool is_join = slice.state == STATE_WAITING &&
                             object_is_join(trace_object(analysis->trace, slice.object));
        if (is_join && slice.waker != id && slice.end > thread->end) {
            add_dependency(builder, thread->creator, slice.end, id, thread->end, slice.object);
            return;
        }
    }
}

static int by_time(const void *left, const void *right)
{
    const struct sync_op *a = left;
    const struct sync_op *b = right;
    if (a->time != b->time)
        return COMPARE(a->time, b->time);
    return a->kind != b->kind ? COMPARE(a->kind, b->kind) : COMPARE(a->signal, b->signal);
}

static int by_work_time(const void *left, const void *right)
{
    const int order = COMPARE(((const struct sync_op *)left)->work_time,
                              ((const struct sync_op *)right)->work_time);
    return order ? order : by_time(left, right);
}

static nanos work_time_at(const struct thread_work *work, nanos time)
{
    const size_t count = VEC_COUNT_UP_TO(&work->stretches, start, time);
    if (!count)
        return 0;
    const struct stretch *stretch = &work->stretches.items[count - 1];
    const nanos before = count > 1 ? stretch[-1].until : 0;
    return MIN(before + time - stretch->start, stretch->until);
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

static void add_release(struct thread_work *work, const struct sync_op *acquire, nanos work_time)
{
    VEC_PUSH(&work->ops, (struct sync_op){acquire->time + 1, work_time, SYNC_OP_RELEASE,
                                          .object = acquire->object});
}

/* Adds the release that `before` lacks, and the acquire that `op` lacks, a typical hold away. */
static void complete_sections(struct thread_work *work, const struct sync_op *before,
                              const struct sync_op *op, const struct lock_history *lock)
{
    const nanos hold = lock->typical_hold;
    nanos free_from = before->work_time;
    if (before->kind == SYNC_OP_ACQUIRE) {
        free_from = MIN(before->work_time + hold, op->work_time);
        add_release(work, before, free_from);
    }
    if (op->kind == SYNC_OP_RELEASE) {
        const size_t earlier = VEC_COUNT_UP_TO(&lock->releases, time, op->time - 1);
        const nanos freed = earlier ? lock->releases.items[earlier - 1].time : 0;
        const nanos work_time = MAX(MIN(work_time_at(work, op->held_since), op->work_time - hold),
                                    work_time_at(work, freed));
        VEC_PUSH(&work->ops, (struct sync_op){before->time + 2, MAX(work_time, free_from),
                                              SYNC_OP_ACQUIRE, .object = op->object});
    }
}

/* The first pass measures the whole sections. The second, `completing`, completes the others. */
static void pair_sync_ops(struct thread_work *work, struct lock_history *locks, bool completing)
{
    struct map last = {0}; /* by lock: 1 + the index of its last op */
    const size_t count = work->ops.count;
    for (uint32_t i = 0; i < count; i++) {
        const struct sync_op op = work->ops.items[i];
        if (op.kind != SYNC_OP_ACQUIRE && op.kind != SYNC_OP_RELEASE)
            continue;
        struct lock_history *lock = &locks[op.object];
        const uint32_t number = map_get(&last, 0, op.object);
        const struct sync_op before =
            number ? work->ops.items[number - 1] : (struct sync_op){.kind = SYNC_OP_RELEASE};
        const bool whole = is_one_section(lock, &before, &op);
        map_put(&last, 0, op.object, i + 1);
        if (whole && !completing)
            distribution_add(&lock->holds, op.work_time - before.work_time);
        if (!whole && completing)
            complete_sections(work, &before, &op, lock);
    }
    for (uint32_t i = 0; completing && i < count; i++) {
        const struct sync_op op = work->ops.items[i];
        if (op.kind == SYNC_OP_ACQUIRE && map_get(&last, 0, op.object) == i + 1)
            add_release(work, &op, op.work_time + locks[op.object].typical_hold);
    }
    map_free(&last);
}

void workload_build(struct workload *workload, const struct analysis *analysis)
{
    const size_t objects = trace_object_limit(analysis->trace);
    struct lock_history *locks = mem_alloc(objects, sizeof *locks);
    struct builder builder = {.workload = workload, .analysis = analysis, .locks = locks};
    *workload = (struct workload){
        .threads = mem_alloc(trace_thread_limit(analysis->trace), sizeof *workload->threads)};
    VEC_EACH (thread, &analysis->program.threads)
        add_thread(&builder, *thread);
    workload->first_guessed_join = workload->signals;
    VEC_EACH (thread, &analysis->program.threads)
        add_guessed_join(&builder, *thread);
    distribution_finish(&builder.latencies);
    workload->latency = builder.latencies.median;
    for (size_t id = 0; id < objects; id++)
        VEC_SORT(&locks[id].releases, nanos_ascending);
    VEC_EACH (thread, &analysis->program.threads) {
        struct thread_work *work = &workload->threads[*thread];
        VEC_SORT(&work->ops, by_time);
        VEC_EACH (op, &work->ops)
            op->work_time = work_time_at(work, op->time);
        pair_sync_ops(work, locks, false);
    }
    for (size_t id = 0; id < objects; id++) {
        distribution_finish(&locks[id].holds);
        locks[id].typical_hold = locks[id].holds.median;
    }
    VEC_EACH (thread, &analysis->program.threads) {
        pair_sync_ops(&workload->threads[*thread], locks, true);
        VEC_SORT(&workload->threads[*thread].ops, by_work_time);
    }
    for (size_t id = 0; id < objects; id++)
        VEC_FREE(&locks[id].releases);
    free(locks);
}

void workload_shorten_holds(struct workload *workload, const struct analysis *analysis,
                            double share)
{
    nanos *taken = mem_alloc(trace_object_limit(analysis->trace), sizeof *taken);
    VEC_EACH (thread, &analysis->program.threads) {
        struct thread_work *work = &workload->threads[*thread];
        VEC_EACH (op, &work->ops) {
            if (op->kind == SYNC_OP_ACQUIRE)
                taken[op->object] = op->work_time;
            else if (op->kind == SYNC_OP_RELEASE)
                op->work_time -= (nanos)((double)(op->work_time - taken[op->object]) * (1 - share));
        }
        VEC_SORT(&work->ops, by_work_time);
    }
    free(taken);
}

void workload_free(struct workload *workload, const struct analysis *analysis)
{
    VEC_EACH (thread, &analysis->program.threads) {
        VEC_FREE(&workload->threads[*thread].stretches);
        VEC_FREE(&workload->threads[*thread].ops);
    }
    free(workload->threads);
}
