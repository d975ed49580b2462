/* Plays a script. Running threads share the CPUs equally, so all advance by one `service` clock. A
 * lock goes to whoever asks first, in whatever order that turns out to be. */
#include "analysis/whatif/script.h"
#include "base/heap.h"

#define DONE UINT32_MAX

struct sim_thread {
    size_t stretch, sync_op;
    nanos place;
    double speed;        /* within the locks that it holds */
    double in_functions; /* the time of its samples once changed, as a share of what it was */
    thread_id next_in_queue;
    object_id wants;
};

struct lock {
    thread_id holder, first, last;
};

struct simulation {
    const struct script *script;
    const struct analysis *analysis;
    const struct changes *changes;
    struct sim_thread *sim_threads;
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
static double sampled_share(const struct simulation *simulation, thread_id thread, nanos from,
                            nanos to)
{
    struct slice sample = {.end = from};
    double count = 0;
    double changed = 0;
    while (store_slice_after(simulation->analysis->store, (struct track){TRACK_SAMPLES, thread},
                             sample.end, &sample) &&
           sample.start < to) {
        count++;
        changed += 1 / speed_of(simulation->changes->stacks, sample.stack);
    }
    return count > 0 ? changed / count : -1;
}

static void resume_later(struct simulation *simulation, thread_id thread)
{
    heap_push(&simulation->timers, (nanos)simulation->now + simulation->script->latency, thread);
}

static void pass_lock(struct simulation *simulation, struct lock *lock)
{
    lock->holder = lock->first;
    if (!lock->first)
        return;
    lock->first = simulation->sim_threads[lock->holder].next_in_queue;
    simulation->sim_threads[lock->holder].wants = 0;
    resume_later(simulation, lock->holder);
}

/* False if the thread must wait. */
static bool take_sync_op(struct simulation *simulation, thread_id thread,
                         const struct sync_op *sync_op)
{
    struct sim_thread *sim_thread = &simulation->sim_threads[thread];
    struct lock *lock = &simulation->locks[sync_op->object];
    const double speed = speed_of(simulation->changes->objects, sync_op->object);
    if ((speed >= SPEED_GONE && sync_op->kind != SYNC_OP_SIGNAL) ||
        (sync_op->kind == SYNC_OP_AWAIT && simulation->script->guesses_ignored &&
         sync_op->signal >= simulation->script->first_guessed))
        return true;
    if (sync_op->kind == SYNC_OP_SIGNAL) {
        if (simulation->signals[sync_op->signal])
            resume_later(simulation, simulation->signals[sync_op->signal]);
        simulation->signals[sync_op->signal] = DONE;
    } else if (sync_op->kind == SYNC_OP_AWAIT && simulation->signals[sync_op->signal] != DONE) {
        simulation->signals[sync_op->signal] = thread;
        return false;
    } else if (sync_op->kind == SYNC_OP_RELEASE) {
        sim_thread->speed = 1;
        if (lock->holder == thread)
            pass_lock(simulation, lock);
    } else if (sync_op->kind == SYNC_OP_ACQUIRE) {
        sim_thread->speed = speed;
        lock->holder = lock->holder ? lock->holder : thread;
        if (lock->holder == thread)
            return true;
        *(lock->first ? &simulation->sim_threads[lock->last].next_in_queue : &lock->first) = thread;
        lock->last = thread;
        sim_thread->next_in_queue = 0;
        sim_thread->wants = sync_op->object;
        return false;
    }
    return true;
}

static void begin_stretch(struct simulation *simulation, thread_id thread,
                          const struct stretch *stretch, nanos until)
{
    struct sim_thread *sim_thread = &simulation->sim_threads[thread];
    const nanos began =
        stretch->start + sim_thread->place - (sim_thread->stretch ? stretch[-1].until : 0);
    const nanos length = until - sim_thread->place;
    double time = (double)length / sim_thread->speed;
    sim_thread->place = until;
    if (stretch->object) {
        heap_push(&simulation->timers,
                  (nanos)MIN(simulation->now +
                                 time / speed_of(simulation->changes->objects, stretch->object),
                             (double)NANOS_MAX),
                  thread);
        return;
    }
    const double share =
        simulation->changes->stacks ? sampled_share(simulation, thread, began, began + length) : 1;
    time *= (share < 0 ? sim_thread->in_functions : share) /
            speed_of(simulation->changes->threads, thread);
    heap_push(&simulation->running, (nanos)MIN(simulation->service + time, (double)NANOS_MAX),
              thread);
}

static void run_thread(struct simulation *simulation, thread_id thread)
{
    const struct thread_script *part = &simulation->script->parts[thread];
    struct sim_thread *sim_thread = &simulation->sim_threads[thread];
    while (sim_thread->stretch < part->stretches.count &&
           part->stretches.items[sim_thread->stretch].until <= sim_thread->place)
        sim_thread->stretch++;
    const bool worked_out = sim_thread->stretch == part->stretches.count;
    while (sim_thread->sync_op < part->sync_ops.count &&
           (worked_out || part->sync_ops.items[sim_thread->sync_op].place <= sim_thread->place))
        if (!take_sync_op(simulation, thread, &part->sync_ops.items[sim_thread->sync_op++]))
            return;
    if (worked_out) {
        simulation->over |= thread == simulation->analysis->program.key.end_thread;
        return;
    }
    const struct stretch *stretch = &part->stretches.items[sim_thread->stretch];
    begin_stretch(simulation, thread, stretch,
                  sim_thread->sync_op < part->sync_ops.count
                      ? MIN(stretch->until, part->sync_ops.items[sim_thread->sync_op].place)
                      : stretch->until);
}

/* Guessed critical sections can tie a knot that the program never had. */
static bool break_deadlock(struct simulation *simulation)
{
    VEC_EACH (thread, &simulation->analysis->program.threads) {
        if (simulation->sim_threads[*thread].wants) {
            pass_lock(simulation, &simulation->locks[simulation->sim_threads[*thread].wants]);
            return true;
        }
    }
    return false;
}

static void advance(struct simulation *simulation, uint32_t cpus)
{
    const double rate =
        simulation->running.count > cpus ? (double)cpus / (double)simulation->running.count : 1;
    const double to_finish =
        simulation->running.count
            ? ((double)simulation->running.items->time - simulation->service) / rate
            : 0;
    const double to_timer =
        simulation->timers.count ? (double)simulation->timers.items->time - simulation->now : 0;
    struct heap *next =
        !simulation->timers.count || (simulation->running.count && to_finish <= to_timer)
            ? &simulation->running
            : &simulation->timers;
    if (!next->count)
        return;
    const double passed = MAX(next == &simulation->running ? to_finish : to_timer, 0);
    const thread_id thread = next->items->number;
    simulation->now = MIN(simulation->now + passed, (double)(NANOS_MAX >> 8));
    simulation->service += passed * rate;
    heap_pop(next);
    run_thread(simulation, thread);
}

nanos script_replay(const struct script *script, const struct analysis *analysis,
                    const struct changes *changes, uint32_t cpus)
{
    const struct trace *trace = analysis->trace;
    struct simulation simulation = {
        script,
        analysis,
        changes,
        mem_alloc(trace_thread_limit(trace), sizeof *simulation.sim_threads),
        mem_alloc(trace_object_limit(trace), sizeof *simulation.locks),
        .signals = mem_alloc(script->signals, sizeof *simulation.signals)};
    VEC_EACH (thread, &analysis->program.threads) {
        const double share =
            changes->stacks ? sampled_share(&simulation, *thread, 0, NANOS_MAX) : 1;
        simulation.sim_threads[*thread] =
            (struct sim_thread){.speed = 1, .in_functions = share < 0 ? 1 : share};
        heap_push(&simulation.timers, 0, *thread);
    }
    while (!simulation.over &&
           (simulation.running.count || simulation.timers.count || break_deadlock(&simulation)))
        advance(&simulation, cpus);
    VEC_FREE(&simulation.running);
    VEC_FREE(&simulation.timers);
    free(simulation.sim_threads);
    free(simulation.locks);
    free(simulation.signals);
    return simulation.over ? (nanos)simulation.now : 0;
}
