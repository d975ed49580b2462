/* Replays a workload on some number of CPUs. Running threads share the CPUs equally, so all advance
 * by one clock, `cpu_time`. A lock goes to whoever asks first, whoever that now proves to be.
 *
 * Say that A ran for 6, holding lock L until 4. B ran for 2, waited for L, ran for 3 of which it
 * held L for 1, and then joined A. In work time, that is
 *
 *     A    acquire L at 0    release L at 4    signal at 6
 *     B    acquire L at 2    release L at 3    await the signal at 5
 *
 * On 2 CPUs, B blocks at 2, gets L at 4 and ends at 7, as was recorded.
 * On 1 CPU both run at half speed, so B blocks at 4. A runs alone and releases L at 6. They share
 * the CPU until A ends at 10, and B ends at 11.
 * On 2 CPUs without L, B finishes its work at 5 and waits for A, so the run ends at 6. */
#include "explain/whatif/replay.h"

#include "base/heap.h"
#include "base/invariant.h"

#define SIGNALLED UINT32_MAX

struct sim_thread {
    size_t stretch, op; /* the next of each */
    nanos work_time;
    double speed;       /* within the locks that it holds */
    double usual_share; /* sampled_share of all its samples, for a stretch that has none */
    thread_id next_in_queue;
    object_id wants;
};

struct lock {
    thread_id holder, first, last;
};

struct simulation {
    const struct workload *workload;
    const struct analysis *analysis;
    const struct changes *changes;
    struct sim_thread *threads;
    struct lock *locks;
    thread_id *signals; /* who awaits each, or SIGNALLED */
    struct heap running, timers;
    double now, cpu_time;
    bool over;
};

static double speed_of(const double *speeds, uint32_t id)
{
    if (!speeds || id == UNCHANGEABLE)
        return 1;
    return speeds[id] > 0 ? speeds[id] : 1;
}

/* How long the code sampled in a range takes after the changes, as a share of what it took.
 * Negative if there is no sample. */
static double sampled_share(const struct simulation *sim, thread_id thread, nanos from, nanos to)
{
    struct slice sample = {.end = from};
    double count = 0;
    double changed = 0;
    while (store_slice_after(sim->analysis->store, (struct track){TRACK_SAMPLES, thread},
                             sample.end, &sample) &&
           sample.start < to) {
        count++;
        changed += 1 / speed_of(sim->changes->stacks, sample.stack);
    }
    return count > 0 ? changed / count : -1;
}

static void resume_later(struct simulation *sim, thread_id thread)
{
    heap_push(&sim->timers, (nanos)sim->now + sim->workload->latency, thread);
}

static void pass_lock(struct simulation *sim, struct lock *lock)
{
    lock->holder = lock->first;
    if (!lock->first)
        return;
    lock->first = sim->threads[lock->holder].next_in_queue;
    sim->threads[lock->holder].wants = 0;
    resume_later(sim, lock->holder);
}

/* This and the next two return false if the thread must wait. */
static bool await_signal(struct simulation *sim, thread_id thread, uint32_t signal)
{
    const bool is_guessed = signal >= sim->workload->first_guessed_join;
    const bool is_ignored = is_guessed && sim->workload->ignores_guessed_joins;
    if (is_ignored || sim->signals[signal] == SIGNALLED)
        return true;
    sim->signals[signal] = thread;
    return false;
}

static bool acquire(struct simulation *sim, thread_id thread, object_id object)
{
    struct sim_thread *state = &sim->threads[thread];
    struct lock *lock = &sim->locks[object];
    INVARIANT(!state->wants);
    state->speed = speed_of(sim->changes->objects, object);
    if (!lock->holder)
        lock->holder = thread;
    if (lock->holder == thread)
        return true;
    if (lock->first)
        sim->threads[lock->last].next_in_queue = thread;
    else
        lock->first = thread;
    lock->last = thread;
    state->next_in_queue = 0;
    state->wants = object;
    return false;
}

static bool take_sync_op(struct simulation *sim, thread_id thread, const struct sync_op *op)
{
    if (op->kind == SYNC_OP_SIGNAL) {
        INVARIANT(sim->signals[op->signal] != SIGNALLED);
        if (sim->signals[op->signal])
            resume_later(sim, sim->signals[op->signal]);
        sim->signals[op->signal] = SIGNALLED;
        return true;
    }
    if (speed_of(sim->changes->objects, op->object) >= SPEED_GONE)
        return true;
    if (op->kind == SYNC_OP_AWAIT)
        return await_signal(sim, thread, op->signal);
    if (op->kind == SYNC_OP_ACQUIRE)
        return acquire(sim, thread, op->object);
    sim->threads[thread].speed = 1;
    if (sim->locks[op->object].holder == thread)
        pass_lock(sim, &sim->locks[op->object]);
    return true;
}

static void begin_stretch(struct simulation *sim, thread_id thread, const struct stretch *stretch,
                          nanos until)
{
    struct sim_thread *state = &sim->threads[thread];
    const nanos began =
        stretch->start + state->work_time - (state->stretch ? stretch[-1].until : 0);
    const nanos length = until - state->work_time;
    double time = (double)length / state->speed;
    state->work_time = until;
    if (stretch->object) {
        const double speed = speed_of(sim->changes->objects, stretch->object);
        const double deadline = (double)(began + length - sim->analysis->program.start);
        const bool keeps_deadline = stretch->has_deadline && speed == 1;
        const double end = keeps_deadline ? MAX(deadline, sim->now) : sim->now + time / speed;
        heap_push(&sim->timers, (nanos)MIN(end, (double)NANOS_MAX), thread);
        return;
    }
    const double share =
        sim->changes->stacks ? sampled_share(sim, thread, began, began + length) : 1;
    time *= (share < 0 ? state->usual_share : share) / speed_of(sim->changes->threads, thread);
    heap_push(&sim->running, (nanos)MIN(sim->cpu_time + time, (double)NANOS_MAX), thread);
}

static void run_thread(struct simulation *sim, thread_id thread)
{
    const struct thread_work *work = &sim->workload->threads[thread];
    struct sim_thread *state = &sim->threads[thread];
    while (state->stretch < work->stretches.count &&
           work->stretches.items[state->stretch].until <= state->work_time)
        state->stretch++;
    const bool finished = state->stretch == work->stretches.count;
    while (state->op < work->ops.count) {
        const struct sync_op *op = &work->ops.items[state->op];
        if (!finished && op->work_time > state->work_time)
            break;
        state->op++;
        if (!take_sync_op(sim, thread, op))
            return;
    }
    if (finished) {
        sim->over |= thread == sim->analysis->program.key.end_thread;
        return;
    }
    const struct stretch *stretch = &work->stretches.items[state->stretch];
    begin_stretch(sim, thread, stretch,
                  state->op < work->ops.count
                      ? MIN(stretch->until, work->ops.items[state->op].work_time)
                      : stretch->until);
}

/* Critical sections that were guessed can make a deadlock that the program never had. */
static bool break_deadlock(struct simulation *sim)
{
    VEC_EACH (thread, &sim->analysis->program.threads) {
        if (sim->threads[*thread].wants) {
            pass_lock(sim, &sim->locks[sim->threads[*thread].wants]);
            return true;
        }
    }
    return false;
}

static void advance(struct simulation *sim, uint32_t cpus)
{
    const double rate = sim->running.count > cpus ? (double)cpus / (double)sim->running.count : 1;
    const double to_finish =
        sim->running.count ? ((double)sim->running.items->time - sim->cpu_time) / rate : 0;
    const double to_timer = sim->timers.count ? (double)sim->timers.items->time - sim->now : 0;
    const bool finishes_first = sim->running.count && to_finish <= to_timer;
    struct heap *next = finishes_first || !sim->timers.count ? &sim->running : &sim->timers;
    if (!next->count)
        return;
    const double passed = MAX(next == &sim->running ? to_finish : to_timer, 0);
    const thread_id thread = next->items->number;
    sim->now = MIN(sim->now + passed, (double)(NANOS_MAX >> 8));
    sim->cpu_time += passed * rate;
    heap_pop(next);
    run_thread(sim, thread);
}

/* A dependency shows only where it made a thread wait. So once a change moves the bottleneck, the
 * replay may run ahead of work that the program needs. */
static nanos undone_work(const struct simulation *sim)
{
    double undone = 0;
    VEC_EACH (thread, &sim->analysis->program.threads) {
        const struct sim_thread *state = &sim->threads[*thread];
        nanos done = state->work_time;
        VEC_EACH (stretch, &sim->workload->threads[*thread].stretches) {
            if (!stretch->object && stretch->until > done)
                undone += (double)(stretch->until - done) * state->usual_share /
                          speed_of(sim->changes->threads, *thread);
            done = MAX(done, stretch->until);
        }
    }
    VEC_EACH (running, &sim->running)
        undone += MAX((double)running->time - sim->cpu_time, 0);
    return (nanos)MIN(undone, (double)NANOS_MAX / 2);
}

struct replay workload_replay(const struct workload *workload, const struct analysis *analysis,
                              const struct changes *changes, uint32_t cpus)
{
    const struct trace *trace = analysis->trace;
    struct simulation sim = {workload,
                             analysis,
                             changes,
                             mem_alloc(trace_thread_limit(trace), sizeof *sim.threads),
                             mem_alloc(trace_object_limit(trace), sizeof *sim.locks),
                             .signals = mem_alloc(workload->signals, sizeof *sim.signals)};
    VEC_EACH (thread, &analysis->program.threads) {
        const double share = changes->stacks ? sampled_share(&sim, *thread, 0, NANOS_MAX) : 1;
        sim.threads[*thread] =
            (struct sim_thread){.speed = 1, .usual_share = share < 0 ? 1 : share};
        heap_push(&sim.timers, 0, *thread);
    }
    while (!sim.over) {
        const bool is_stuck = !sim.running.count && !sim.timers.count;
        if (is_stuck && !break_deadlock(&sim))
            break;
        advance(&sim, cpus);
    }
    const struct replay replay = {sim.over ? (nanos)sim.now : 0, undone_work(&sim)};
    VEC_FREE(&sim.running);
    VEC_FREE(&sim.timers);
    free(sim.threads);
    free(sim.locks);
    free(sim.signals);
    return replay;
}
