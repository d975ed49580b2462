#include "analysis/whatif/script.h"

#include "analysis/median.h"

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
    size_t acquire;             /* 1 + the cue of the thread's last */
};

static void add_cue(const struct writer *writer, thread_id thread, struct cue cue)
{
    VEC_PUSH(&writer->script->parts[thread].cues, cue);
}

static void depend(const struct writer *writer, thread_id waiter, nanos waits_at, thread_id other,
                   nanos signals_at, object_id object)
{
    const uint32_t signal = writer->script->signals++;
    add_cue(writer, other, (struct cue){signals_at, .kind = CUE_SIGNAL, .signal = signal});
    add_cue(writer, waiter,
            (struct cue){waits_at, .kind = CUE_AWAIT, .object = object, .signal = signal});
}

static void add_stretch(struct part *part, nanos start, nanos length, object_id object)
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

    struct part *part = &writer->script->parts[thread];
    writer->script->lock_waits++;
    if (meets_long_hold(writer->analysis, wait))
        depend(writer, thread, wait->start, wait->waker, wait->start, wait->object);
    if (!(wait->flags & SLICE_RETRY) || !writer->acquire) {
        add_cue(writer, thread,
                (struct cue){wait->start, .kind = CUE_ACQUIRE, .object = wait->object});
        writer->acquire = part->cues.count;
    }
    part->cues.items[writer->acquire - 1].held_since = wait->end;
    add_cue(writer, wait->waker,
            (struct cue){wait->end, .kind = CUE_RELEASE, .object = wait->object,
                         .held_since = wait->start});
    VEC_PUSH(&writer->locks[wait->object].releases, (struct moment){wait->end});
}

static bool comes_from_outside(const struct analysis *analysis, const struct slice *wait)
{
    return wait->cause != CAUSE_THREAD || !analysis->program.members[wait->waker];
}

static void write_wait(struct writer *writer, thread_id thread, const struct slice *wait)
{
    const struct analysis *analysis = writer->analysis;
    const struct object *object = &analysis->trace->objects.items[wait->object];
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
    const struct thread *thread = &analysis->trace->threads.items[id];
    struct part *part = &writer->script->parts[id];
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
    const struct thread *thread = &analysis->trace->threads.items[id];
    if (!thread->exited || !analysis->program.members[thread->creator])
        return;
    struct slice slice = {.end = thread->end - 1};
    for (int looked = 0;
         looked < 4 &&
         store_slice_after(analysis->store, track_of_thread(thread->creator), slice.end, &slice);
         looked++) {
        if (slice.state == STATE_WAITING &&
            object_is_join(&analysis->trace->objects.items[slice.object]) && slice.waker != id &&
            slice.end > thread->end) {
            depend(writer, thread->creator, slice.end, id, thread->end, slice.object);
            return;
        }
    }
}

static int by_time(const void *left, const void *right)
{
    const struct cue *a = left;
    const struct cue *b = right;
    return a->time != b->time   ? COMPARE(a->time, b->time)
           : a->kind != b->kind ? COMPARE(a->kind, b->kind)
                                : COMPARE(a->signal, b->signal);
}

static int by_place(const void *left, const void *right)
{
    const int order =
        COMPARE(((const struct cue *)left)->place, ((const struct cue *)right)->place);
    return order ? order : by_time(left, right);
}

static nanos place_of(const struct part *part, nanos time)
{
    const size_t count = VEC_COUNT_UP_TO(&part->stretches, start, time);
    const nanos before = count > 1 ? part->stretches.items[count - 2].until : 0;
    return count ? LESSER(before + time - part->stretches.items[count - 1].start,
                          part->stretches.items[count - 1].until)
                 : 0;
}

/* Only contended ends of critical sections are seen. An acquire and the thread's next release are
 * of one section unless another thread let go in between. */
static bool is_one_section(const struct lock_history *lock, const struct cue *first,
                           const struct cue *second)
{
    return first->kind == CUE_ACQUIRE && second->kind == CUE_RELEASE &&
           VEC_COUNT_UP_TO(&lock->releases, time, second->time - 1) <=
               VEC_COUNT_UP_TO(&lock->releases, time, first->held_since);
}

static void add_release(struct part *part, const struct cue *acquire, nanos place)
{
    VEC_PUSH(&part->cues,
             (struct cue){acquire->time + 1, place, CUE_RELEASE, .object = acquire->object});
}

/* Gives each half of a section its other end. */
static void mend_gap(struct part *part, const struct cue *before, const struct cue *cue,
                     const struct lock_history *lock)
{
    const nanos hold = lock->typical_hold;
    nanos free_from = before->place;
    if (before->kind == CUE_ACQUIRE) {
        free_from = LESSER(before->place + hold, cue->place);
        add_release(part, before, free_from);
    }
    if (cue->kind == CUE_RELEASE) {
        const size_t earlier = VEC_COUNT_UP_TO(&lock->releases, time, cue->time - 1);
        const nanos freed = earlier ? lock->releases.items[earlier - 1].time : 0;
        const nanos place = GREATER(LESSER(place_of(part, cue->held_since), cue->place - hold),
                                    place_of(part, freed));
        VEC_PUSH(&part->cues, (struct cue){before->time + 2, GREATER(place, free_from), CUE_ACQUIRE,
                                           .object = cue->object});
    }
}

/* First it learns how long whole sections are; then, `mending`, it completes the others. */
static void pair_cues(struct part *part, struct lock_history *locks, bool mending)
{
    struct map last = {0}; /* by lock: 1 + its last cue */
    const size_t count = part->cues.count;
    for (uint32_t i = 0; i < count; i++) {
        const struct cue cue = part->cues.items[i];
        if (cue.kind != CUE_ACQUIRE && cue.kind != CUE_RELEASE)
            continue;
        struct lock_history *lock = &locks[cue.object];
        const uint32_t number = map_get(&last, 0, cue.object);
        const struct cue before =
            number ? part->cues.items[number - 1] : (struct cue){.kind = CUE_RELEASE};
        const bool whole = is_one_section(lock, &before, &cue);
        map_put(&last, 0, cue.object, i + 1);
        if (whole && !mending)
            median_add(&lock->holds, cue.place - before.place);
        if (!whole && mending)
            mend_gap(part, &before, &cue, lock);
    }
    for (uint32_t i = 0; mending && i < count; i++) {
        const struct cue cue = part->cues.items[i];
        if (cue.kind == CUE_ACQUIRE && map_get(&last, 0, cue.object) == i + 1)
            add_release(part, &cue, cue.place + locks[cue.object].typical_hold);
    }
    map_free(&last);
}

void script_write(struct script *script, const struct analysis *analysis)
{
    const size_t objects = analysis->trace->objects.count;
    struct lock_history *locks = mem_alloc(objects, sizeof *locks);
    struct writer writer = {.script = script, .analysis = analysis, .locks = locks};
    *script =
        (struct script){.parts = mem_alloc(analysis->trace->threads.count, sizeof *script->parts)};
    VEC_EACH (thread, &analysis->program.threads)
        write_thread(&writer, *thread);
    script->first_guessed = script->signals;
    VEC_EACH (thread, &analysis->program.threads)
        write_hidden_join(&writer, *thread);
    script->latency = median_finish(&writer.latencies);
    for (size_t id = 0; id < objects; id++)
        VEC_SORT(&locks[id].releases, nanos_ascending);
    VEC_EACH (thread, &analysis->program.threads) {
        struct part *part = &script->parts[*thread];
        VEC_SORT(&part->cues, by_time);
        VEC_EACH (cue, &part->cues)
            cue->place = place_of(part, cue->time);
        pair_cues(part, locks, false);
    }
    for (size_t id = 0; id < objects; id++)
        locks[id].typical_hold = median_finish(&locks[id].holds);
    VEC_EACH (thread, &analysis->program.threads) {
        pair_cues(&script->parts[*thread], locks, true);
        VEC_SORT(&script->parts[*thread].cues, by_place);
    }
    for (size_t id = 0; id < objects; id++)
        VEC_FREE(&locks[id].releases);
    free(locks);
}

void script_shorten_holds(struct script *script, const struct analysis *analysis, double share)
{
    nanos *taken = mem_alloc(analysis->trace->objects.count, sizeof *taken);
    VEC_EACH (thread, &analysis->program.threads) {
        struct part *part = &script->parts[*thread];
        VEC_EACH (cue, &part->cues) {
            if (cue->kind == CUE_ACQUIRE)
                taken[cue->object] = cue->place;
            else if (cue->kind == CUE_RELEASE)
                cue->place -= (nanos)((double)(cue->place - taken[cue->object]) * (1 - share));
        }
        VEC_SORT(&part->cues, by_place);
    }
    free(taken);
}

void script_free(struct script *script, const struct analysis *analysis)
{
    VEC_EACH (thread, &analysis->program.threads) {
        VEC_FREE(&script->parts[*thread].stretches);
        VEC_FREE(&script->parts[*thread].cues);
    }
    free(script->parts);
}
