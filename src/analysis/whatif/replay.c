/* Plays a script. Running threads share the CPUs equally, so all advance by one `service` clock. A
 * lock goes to whoever asks first, in whatever order that turns out to be. */
#include "analysis/whatif/script.h"
#include "base/heap.h"

#define DONE UINT32_MAX

struct actor {
    size_t stretch, cue;
    nanos place;
    double speed;        /* within the locks that it holds */
    double in_functions; /* the time of its samples once changed, as a share of what it was */
    thread_id next_in_queue;
    object_id wants;
};

struct lock {
    thread_id holder, first, last;
};

struct stage {
    const struct script *script;
    const struct analysis *analysis;
    const struct changes *changes;
    struct actor *actors;
    struct lock *locks;
    thread_id *signals; /* who awaits each, or DONE */
    struct heap running, timers;
    double now, service;
    bool over;
};

static double speed_of(const double *speeds, uint32_t id)
{
    return speeds && id != UINT32_MAX && speeds[id] > 0 ? speeds[id] : 1;
}

/* How long the samples in a range now take, for each 1 that they took; below 0 if there are none.
 */
static double sampled_share(const struct stage *stage, thread_id thread, nanos from, nanos to)
{
    struct slice sample = {.end = from};
    double count = 0;
    double changed = 0;
    while (store_slice_after(stage->analysis->store, (struct track){TRACK_SAMPLES, thread},
                             sample.end, &sample) &&
           sample.start < to) {
        count++;
        changed += 1 / speed_of(stage->changes->stacks, sample.stack);
    }
    return count > 0 ? changed / count : -1;
}

static void resume_later(struct stage *stage, thread_id thread)
{
    heap_push(&stage->timers, (nanos)stage->now + stage->script->latency, thread);
}

static void pass_lock(struct stage *stage, struct lock *lock)
{
    lock->holder = lock->first;
    if (!lock->first)
        return;
    lock->first = stage->actors[lock->holder].next_in_queue;
    stage->actors[lock->holder].wants = 0;
    resume_later(stage, lock->holder);
}

/* False if the thread must wait. */
static bool take_cue(struct stage *stage, thread_id thread, const struct cue *cue)
{
    struct actor *actor = &stage->actors[thread];
    struct lock *lock = &stage->locks[cue->object];
    const double speed = speed_of(stage->changes->objects, cue->object);
    if ((speed >= SPEED_GONE && cue->kind != CUE_SIGNAL) ||
        (cue->kind == CUE_AWAIT && stage->script->guesses_ignored &&
         cue->signal >= stage->script->first_guessed))
        return true;
    if (cue->kind == CUE_SIGNAL) {
        if (stage->signals[cue->signal])
            resume_later(stage, stage->signals[cue->signal]);
        stage->signals[cue->signal] = DONE;
    } else if (cue->kind == CUE_AWAIT && stage->signals[cue->signal] != DONE) {
        stage->signals[cue->signal] = thread;
        return false;
    } else if (cue->kind == CUE_RELEASE) {
        actor->speed = 1;
        if (lock->holder == thread)
            pass_lock(stage, lock);
    } else if (cue->kind == CUE_ACQUIRE) {
        actor->speed = speed;
        lock->holder = lock->holder ? lock->holder : thread;
        if (lock->holder == thread)
            return true;
        *(lock->first ? &stage->actors[lock->last].next_in_queue : &lock->first) = thread;
        lock->last = thread;
        actor->next_in_queue = 0;
        actor->wants = cue->object;
        return false;
    }
    return true;
}

static void begin_stretch(struct stage *stage, thread_id thread, const struct stretch *stretch,
                          nanos until)
{
    struct actor *actor = &stage->actors[thread];
    const nanos began = stretch->start + actor->place - (actor->stretch ? stretch[-1].until : 0);
    const nanos length = until - actor->place;
    double time = (double)length / actor->speed;
    actor->place = until;
    if (stretch->object) {
        heap_push(
            &stage->timers,
            (nanos)LESSER(stage->now + time / speed_of(stage->changes->objects, stretch->object),
                          (double)NANOS_MAX),
            thread);
        return;
    }
    const double share =
        stage->changes->stacks ? sampled_share(stage, thread, began, began + length) : 1;
    time *= (share < 0 ? actor->in_functions : share) / speed_of(stage->changes->threads, thread);
    heap_push(&stage->running, (nanos)LESSER(stage->service + time, (double)NANOS_MAX), thread);
}

static void act(struct stage *stage, thread_id thread)
{
    const struct part *part = &stage->script->parts[thread];
    struct actor *actor = &stage->actors[thread];
    while (actor->stretch < part->stretches.count &&
           part->stretches.items[actor->stretch].until <= actor->place)
        actor->stretch++;
    const bool worked_out = actor->stretch == part->stretches.count;
    while (actor->cue < part->cues.count &&
           (worked_out || part->cues.items[actor->cue].place <= actor->place))
        if (!take_cue(stage, thread, &part->cues.items[actor->cue++]))
            return;
    if (worked_out) {
        stage->over |= thread == stage->analysis->program.key.end_thread;
        return;
    }
    const struct stretch *stretch = &part->stretches.items[actor->stretch];
    begin_stretch(stage, thread, stretch,
                  actor->cue < part->cues.count
                      ? LESSER(stretch->until, part->cues.items[actor->cue].place)
                      : stretch->until);
}

/* Guessed critical sections can tie a knot that the program never had. */
static bool untie(struct stage *stage)
{
    VEC_EACH (thread, &stage->analysis->program.threads) {
        if (stage->actors[*thread].wants) {
            pass_lock(stage, &stage->locks[stage->actors[*thread].wants]);
            return true;
        }
    }
    return false;
}

static void advance(struct stage *stage, uint32_t cpus)
{
    const double rate =
        stage->running.count > cpus ? (double)cpus / (double)stage->running.count : 1;
    const double to_finish =
        stage->running.count ? ((double)stage->running.items->time - stage->service) / rate : 0;
    const double to_timer =
        stage->timers.count ? (double)stage->timers.items->time - stage->now : 0;
    struct heap *next = !stage->timers.count || (stage->running.count && to_finish <= to_timer)
                            ? &stage->running
                            : &stage->timers;
    if (!next->count)
        return;
    const double passed = GREATER(next == &stage->running ? to_finish : to_timer, 0);
    const thread_id thread = next->items->number;
    stage->now = LESSER(stage->now + passed, (double)(NANOS_MAX >> 8));
    stage->service += passed * rate;
    heap_pop(next);
    act(stage, thread);
}

nanos script_replay(const struct script *script, const struct analysis *analysis,
                    const struct changes *changes, uint32_t cpus)
{
    const struct trace *trace = analysis->trace;
    struct stage stage = {script,
                          analysis,
                          changes,
                          mem_alloc(trace->threads.count, sizeof *stage.actors),
                          mem_alloc(trace->objects.count, sizeof *stage.locks),
                          .signals = mem_alloc(script->signals, sizeof *stage.signals)};
    VEC_EACH (thread, &analysis->program.threads) {
        const double share = changes->stacks ? sampled_share(&stage, *thread, 0, NANOS_MAX) : 1;
        stage.actors[*thread] = (struct actor){.speed = 1, .in_functions = share < 0 ? 1 : share};
        heap_push(&stage.timers, 0, *thread);
    }
    while (!stage.over && (stage.running.count || stage.timers.count || untie(&stage)))
        advance(&stage, cpus);
    VEC_FREE(&stage.running);
    VEC_FREE(&stage.timers);
    free(stage.actors);
    free(stage.locks);
    free(stage.signals);
    return stage.over ? (nanos)stage.now : 0;
}
